"""The rungs, what each needs, and the comparisons that isolate one idea."""

from typing import Any, NamedTuple

from trackproof.trackers.botsort import FUSION_SPACE
from trackproof.trackers.bytetrack import ByteTrackSettings
from trackproof.trackers.configured import NOISE_SPACE

WARPS, OSNET, RESNET = "warps", "osnet", "resnet"


class Rung(NamedTuple):
    """A built-in tracker with the switches that are never tuned.

    Attributes:
        studies: The searches whose settings it takes.
    """

    label: str
    tracker: str
    switches: dict[str, Any]
    needs: tuple[str, ...]
    studies: tuple[str, ...]

    @property
    def embedding(self) -> str | None:
        return next((each for each in self.needs if each != WARPS), None)


def _botsort(label: str, *needs: str) -> Rung:
    # Never "auto", under which a missing input would quietly give the rung below.
    switches = {"camera_motion": WARPS in needs, "appearance": OSNET in needs}
    studies = ("bytetrack", "fusion") if OSNET in needs else ("bytetrack",)
    return Rung(label, "botsort", switches, needs, studies)


def _deepsort(label: str, embedding: str, cascade: bool) -> Rung:
    return Rung(label, "deepsort", {"cascade": cascade}, (embedding,), (f"deepsort-{embedding}",))


RUNGS = {
    "bytetrack": Rung("1 ByteTrack", "bytetrack", {}, (), ("bytetrack",)),
    # BoT-SORT also has another box filter, whose effect must not be credited to the warps.
    "control": _botsort("control: BoT-SORT, neither"),
    "botsort-cmc": _botsort("2 BoT-SORT, CMC", WARPS),
    "botsort-osnet": _botsort("3 BoT-SORT, OSNet", OSNET),
    "botsort-both": _botsort("4 BoT-SORT, both", WARPS, OSNET),
    "deepsort-resnet": _deepsort("5 DeepSORT, ResNet18", RESNET, cascade=False),
    "deepsort-osnet": _deepsort("6 DeepSORT, OSNet", OSNET, cascade=False),
    "deepsort-cascade": _deepsort("7 DeepSORT, OSNet, cascade", OSNET, cascade=True),
}

# Each search, in order, runs on the first of its rungs that has its inputs. One embedder's cosines
# say nothing of another's, so each has its own.
STUDIES = {
    "bytetrack": ("bytetrack",),
    "fusion": ("botsort-both", "botsort-osnet"),
    "deepsort-resnet": ("deepsort-resnet",),
    "deepsort-osnet": ("deepsort-osnet",),
}
# Other searches use their tracker's space. The filter's noise is left alone: fitted to one static
# camera, it loses moving ones, and the gain from warps would then be mostly a repair of that.
SPACES = {
    "bytetrack": {k: v for k, v in ByteTrackSettings.search_space.items() if k not in NOISE_SPACE},
    "fusion": FUSION_SPACE,
}


class Step(NamedTuple):
    """``rung`` is ``base`` with one more idea."""

    idea: str
    rung: str
    base: str


STEPS = (
    Step("Width-and-height filter (control - 1)", "control", "bytetrack"),
    Step("CMC (2 - control)", "botsort-cmc", "control"),
    Step("Appearance (3 - control)", "botsort-osnet", "control"),
    Step("CMC beside appearance (4 - 3)", "botsort-both", "botsort-osnet"),
    Step("Appearance beside CMC (4 - 2)", "botsort-both", "botsort-cmc"),
    Step("Appearance for IoU (5 - 1)", "deepsort-resnet", "bytetrack"),
    Step("OSNet for ResNet18 (6 - 5)", "deepsort-osnet", "deepsort-resnet"),
    Step("The cascade (7 - 6)", "deepsort-cascade", "deepsort-osnet"),
)
