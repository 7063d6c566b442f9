"""What the ladder measured, and the means and paired gains that follow from it."""

from collections.abc import Collection
from statistics import fmean
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from scipy.special import stdtrit

from trackproof.benchmarks.mot17.ladder import Step
from trackproof.benchmarks.stored import StoredStudy
from trackproof.core.settings import Settings
from trackproof.workflows.vision.camera import camera_kind

Group: TypeAlias = Literal["all", "held_out", "static", "moving"]

PLAIN = "plain"
FIGURES = ("HOTA", "DetA", "AssA", "IDF1", "MOTA", "IDSW")
POOLED: tuple[Group, ...] = ("all", "held_out")


class Backbone(Settings):
    """A model at one input size, or imported detections, which have no ``size``."""

    name: str
    size: int | None = None

    @property
    def label(self) -> str:
        return self.name if self.size is None else f"{self.name} at {self.size}"


class Video(Settings):
    """One sequence.

    Attributes:
        camera_speed: In pixels a frame; None without warps.
        is_excerpt: It is the part of a lone sequence that tuning never saw, scored again alone.
    """

    name: str
    frames: int
    camera_speed: float | None
    held_out: bool
    is_excerpt: bool = False

    def belongs_to(self, group: Group) -> bool:
        if group == "held_out":
            return self.held_out
        return not self.is_excerpt and group in ("all", camera_kind(self.camera_speed))


class Score(Settings):
    """One rung's ``FIGURES`` under each protocol, ``on`` a sequence or a pooled group of them."""

    backbone: Backbone
    rung: str
    tuned: bool
    on: str
    figures: dict[str, dict[str, float]]


class Precision(Settings):
    """A backbone's AP, over all sequences."""

    backbone: Backbone
    detections: int
    ap: float | None
    ap50: float | None


class TunedRung(Settings):
    """One study's chosen settings, and HOTA before and after on the frames that it saw."""

    settings: dict[str, Any]
    before: float
    after: float


class Tuning(Settings):
    backbone: Backbone
    sequence: str
    first_frame: int
    last_frame: int
    trials: int
    seed: int
    searches: dict[str, TunedRung]


class Gain(NamedTuple):
    """A mean difference in HOTA, half the width of its 95% interval, and the cells that gained."""

    mean: float
    margin: float | None
    wins: int
    cells: int


class LadderStudy(StoredStudy):
    """What ``bench_mot17`` found.

    Attributes:
        protocols: ``plain``, and the data set's own where it has one.
        inputs: Where the warps and each embedding came from.
        settings: Each rung's tracker settings, read back from the tracker that was run.
        not_run: The reason, for each rung whose input was missing.
        pooled: Scores from the added counts of each group in ``POOLED``.
    """

    kind: ClassVar[str] = "mot17-study"

    videos: list[Video]
    protocols: list[str]
    inputs: dict[str, str]
    tuning: Tuning
    settings: dict[str, dict[str, Any]]
    not_run: dict[str, str]
    precisions: list[Precision]
    cells: list[Score]
    pooled: list[Score]

    @property
    def backbones(self) -> list[Backbone]:
        return [each.backbone for each in self.precisions]

    @property
    def main_backbones(self) -> list[Backbone]:
        """Those that means are taken over: imported ones, and models at the tuning's size."""
        sizes = [each.size for each in (self.tuning.backbone, *self.backbones) if each.size]
        return [each for each in self.backbones if each.size in (None, *sizes[:1])]

    def values(
        self,
        rung: str,
        figure: str = "HOTA",
        group: Group = "all",
        *,
        protocol: str = PLAIN,
        tuned: bool = True,
        backbones: Collection[Backbone] = (),
    ) -> dict[tuple[str, Backbone], float]:
        """The figure in each cell: a sequence of the group, with a backbone (the main ones)."""
        names = {video.name for video in self.videos if video.belongs_to(group)}
        backbones = backbones or self.main_backbones
        return {
            (cell.on, cell.backbone): cell.figures[protocol][figure]
            for cell in self.cells
            if (cell.rung, cell.tuned) == (rung, tuned)
            and cell.on in names
            and cell.backbone in backbones
        }

    def mean(
        self, rung: str, figure: str = "HOTA", group: Group = "all", **options: Any
    ) -> float | None:
        """The mean of ``values``; None where there are none."""
        values = self.values(rung, figure, group, **options).values()
        return fmean(values) if values else None

    def pooled_hota(self, rung: str, group: Group, protocol: str, tuned: bool) -> float | None:
        """HOTA as leaderboards give it, from added counts; the mean over the main backbones."""
        values = [
            each.figures[protocol]["HOTA"]
            for each in self.pooled
            if (each.rung, each.on, each.tuned) == (rung, group, tuned)
            and each.backbone in self.main_backbones
        ]
        return fmean(values) if values else None

    def gain(self, step: Step, group: Group = "all", tuned: bool = True) -> Gain | None:
        """Paired by cell. One sequence's cells are alike, so the interval is over sequences."""
        rungs = step.rung, step.base
        after, before = (self.values(rung, "HOTA", group, tuned=tuned) for rung in rungs)
        if not (after and before):
            return None
        by_sequence: dict[str, list[float]] = {}
        for cell, value in after.items():
            by_sequence.setdefault(cell[0], []).append(value - before[cell])
        means = list(map(fmean, by_sequence.values()))
        count, mean = len(means), fmean(means)
        margin = None
        if count > 1:
            variance = sum((each - mean) ** 2 for each in means) / (count - 1)
            margin = float(stdtrit(count - 1, 0.975) * (variance / count) ** 0.5)
        return Gain(mean, margin, sum(after[cell] > before[cell] for cell in after), len(after))

    def rows(self) -> list[dict[str, Any]]:
        """One flat row for each cell and protocol, as for a DataFrame."""
        return [
            {"backbone": cell.backbone.name, "size": cell.backbone.size, "sequence": cell.on}
            | {"rung": cell.rung, "tuned": cell.tuned, "protocol": protocol, **figures}
            for cell in self.cells
            for protocol, figures in cell.figures.items()
        ]
