"""The faults and difficulties that are swept, and how each changes the scene or the detector."""

from typing import Any, Literal, NamedTuple

from pydantic import Field

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.settings import Settings
from trackproof.harness.stress.results import Measured
from trackproof.simulator.detector import Detector
from trackproof.simulator.faults import CustomFault, Faults
from trackproof.simulator.scene import Scene

FRAMES_BETWEEN_GAPS = 60


class Knob(Settings):
    """What an axis turns.

    Attributes:
        setting: ``scene.NAME``, ``faults.NAME``, ``custom.NAME`` (a setting of the custom faults),
            ``detector.NAME`` (a multiple of its misses, noise or clutter) or ``gaps``.
        given: Further fault settings that hold off the operating point. A rate among them is
            never lowered.
    """

    setting: str
    given: dict[str, float] = Field(default_factory=dict)

    @property
    def target(self) -> str:
        return self.setting.partition(".")[0]

    @property
    def name(self) -> str:
        return self.setting.partition(".")[2]

    @property
    def adds(self) -> bool:
        """Where scenes differ at the operating point, a level adds as much to each one's own."""
        return self.name in ("clutter.rate", "ghosts.rate", "camera_motion")

    def operating(self, scene: Scene | None, faults: Faults) -> float:
        """The knob's value at the operating point: 0 if it shapes a fault that is rare there."""
        value: Any = None
        if self.target == "detector" and self.name in ("misses", "noise", "clutter"):
            value = 1.0
        elif self.target == "gaps":
            value = 0.0
        elif self.target == "scene" and scene is not None:
            value = scene.value(self.name)
        elif self.target == "faults":
            rates = {name: rate for name, rate in self.given.items() if _is_rate(name)}
            off = any(faults.value(name) < rate / 2 for name, rate in rates.items())
            value = 0.0 if off else faults.value(self.name)
        elif self.target == "custom":
            values = [each.settings[self.name] for each in faults.custom if self._sets(each)]
            value = values[0] if values else None
        if not isinstance(value, int | float):
            raise InputError(
                f"{self.setting} is not a number that can be swept here; name one such as "
                "faults.misses.rate, scene.density (in simulated scenes) or custom.strength"
            )
        return float(value)

    def turn_scene(self, scene: Scene, value: float) -> Scene:
        return scene.changed({self.name: value}) if self.target == "scene" else scene

    def turn_detector(self, detector: Detector, value: float) -> Detector:
        faults = detector.faults
        if self.target == "detector":
            return detector.but(faults=detector.scaled(**{self.name: value}))
        changes: dict[str, Any] = {
            name: max(given, faults.value(name)) if _is_rate(name) else given
            for name, given in self.given.items()
        }
        if self.target == "faults":
            changes[self.name] = value
        elif self.target == "gaps":
            # Gaps come equally often at every length; at a fixed rate, longer would mean fewer.
            seen = FRAMES_BETWEEN_GAPS / (FRAMES_BETWEEN_GAPS + max(value, 0))
            changes["bursts.rate"] = 1 - (1 - faults.bursts.rate) * seen
            changes["bursts.length"] = max(value * seen, 1)
        elif self.target == "custom":
            changes["custom"] = [
                each.but(settings=each.settings | {self.name: value}) if self._sets(each) else each
                for each in faults.custom
            ]
        return detector.but(faults=faults.changed(changes))

    def _sets(self, custom: CustomFault) -> bool:
        return self.name in custom.settings


def _is_rate(name: str) -> bool:
    return name.endswith(".rate")


Needs = Literal["classes", "poses", "asking"]


class AxisTemplate(NamedTuple):
    """An axis of the catalogue.

    Attributes:
        levels: From mild to harsh.
        probe: The one among them at which weaknesses are judged: harsh, but met in real footage.
        shows: What is measured to label a level with, in place of its value.
        scale: ``absolute`` levels are swept only beyond the operating value. ``relative`` ones
            multiply it.
        needs: It is swept without being asked for only if the input has this: ``poses``, or
            ``classes`` for several of them. With ``asking``, never.
    """

    knob: Knob
    label: str
    meaning: str
    unit: str
    levels: tuple[float, ...]
    probe: float | None = None
    scale: Literal["absolute", "relative"] = "absolute"
    shows: Measured | None = None
    needs: Needs | None = None


DEFAULT_PAIRS = (
    ("misses", "clutter"),
    ("gaps", "manoeuvre"),
    ("camera_motion", "misses"),
    ("noise", "density"),
    ("noise", "misses"),
    ("gaps", "ghosts"),
)
# How many objects the default scenes have in view.
OBJECTS = 10
_TIMES = "times"
# Noise of a stated size is Gaussian, and alike for all objects.
_PLAIN = dict.fromkeys(("tails", "by_occlusion", "by_remoteness", "by_score"), 0.0)


def catalogue(geometry: Geometry, detector: Detector) -> dict[str, AxisTemplate]:
    """Every built-in axis that applies to ``geometry``, by name."""
    return (
        _detector_axes(detector)
        | _shape_axes(geometry)
        | _finding_axes(detector.faults)
        | _class_axes()
        | ({} if geometry is Geometry.BOX else _sensor_axes())
        | _scene_axes()
    )


def _fault(name: str, **given: float) -> Knob:
    section = name.partition(".")[0]
    others = {f"{section}.{key}": value for key, value in given.items()}
    return Knob(setting=f"faults.{name}", given=others)


def _detector_axes(detector: Detector) -> dict[str, AxisTemplate]:
    # A detector that misses half of all objects cannot miss three times as many.
    possible = [
        times for times in (1.25, 1.5, 1.75, 2, 3, 5) if times * detector.observed.misses < 0.95
    ]
    levels = {
        "misses": (0, 0.5, *possible[-4:][::2]),
        "noise": (0, 1.5, 2, 4),
        "clutter": (0, 2, 4, 8),
    }
    probes = {"misses": 1.25, "noise": 2, "clutter": 2}
    shown: dict[str, Measured] = {"misses": "missed", "clutter": "clutter"}
    return {
        f"detector_{name}": AxisTemplate(
            Knob(setting=f"detector.{name}"),
            f"the detector's {name}",
            f"More or less of the detector's own {name}, of every kind and with its own pattern.",
            _TIMES,
            values,
            probes[name],
            "relative",
            shown.get(name),
        )
        for name, values in levels.items()
    }


def _shape_axes(geometry: Geometry) -> dict[str, AxisTemplate]:
    unit, levels = ("m", (0.15, 0.25, 0.4, 0.6, 0.9))
    error = "standard deviation of the error in position"
    if geometry is Geometry.BOX:
        unit, levels = ("%", (0.06, 0.09, 0.13, 0.18, 0.25))
        error += ", as a share of the box's size"
    axes = {
        "noise": AxisTemplate(
            _fault("position.std", correlated=0, **_PLAIN),
            "position noise",
            f"The {error}; it is new in every frame.",
            unit,
            levels,
            levels[2],
        ),
        "drift": AxisTemplate(
            _fault("position.std", correlated=1, **_PLAIN),
            "position drift",
            f"The {error}; it persists from frame to frame.",
            unit,
            levels,
            levels[2],
        ),
    }
    if geometry is not Geometry.POINT:
        axes["size_noise"] = AxisTemplate(
            _fault("size.std", **_PLAIN),
            "size noise",
            "The standard deviation of the error in size.",
            "%",
            (0.1, 0.15, 0.2, 0.3, 0.45),
            0.3,
        )
    if geometry is Geometry.CUBOID:
        axes["heading_noise"] = AxisTemplate(
            _fault("heading.std", **_PLAIN),
            "heading noise",
            "The standard deviation of the error in yaw.",
            "rad",
            (0.1, 0.2, 0.35, 0.6, 1),
            0.35,
        )
        axes["flips"] = AxisTemplate(
            _fault("flips.rate"),
            "heading flips",
            "The share of detections that point backwards.",
            "%",
            (0.05, 0.1, 0.2, 0.35, 0.5),
            0.2,
        )
    return axes


def _finding_axes(faults: Faults) -> dict[str, AxisTemplate]:
    def clutter(
        name: str, label: str, meaning: str, levels: tuple[float, ...], probe: float
    ) -> AxisTemplate:
        unit = "per frame"
        if getattr(faults, name).per_object:
            unit, levels = "per object", tuple(level / OBJECTS for level in levels)
            probe /= OBJECTS
        return AxisTemplate(
            _fault(f"{name}.rate"), label, meaning, unit, levels, probe, shows="clutter"
        )

    return {
        "misses": AxisTemplate(
            _fault("misses.rate"),
            "missed detections",
            "Detections are lost at random, beside the detector's other misses.",
            "%",
            (0.1, 0.2, 0.35, 0.5, 0.7),
            0.35,
            shows="missed",
        ),
        "gaps": AxisTemplate(
            Knob(setting="gaps"),
            "gaps",
            f"The mean length of spells of misses, about {FRAMES_BETWEEN_GAPS} frames apart.",
            "frames",
            (2, 5, 10, 20, 40),
            20,
        ),
        "occlusion": AxisTemplate(
            _fault("occlusion.midpoint", rate=1),
            "occlusion misses",
            "Objects are missed when less and less of them is hidden.",
            "%",
            (0.3, 0.45, 0.6, 0.75, 0.9),
            0.75,
            shows="missed",
        ),
        "dropped_frames": AxisTemplate(
            _fault("dropped_frames.rate"),
            "dropped frames",
            "The share of frames that come with no detections.",
            "%",
            (0.05, 0.15, 0.3, 0.5, 0.7),
            0.15,
        ),
        "score_dips": AxisTemplate(
            _fault("dips.rate"),
            "score dips",
            "The share of detections whose score is low for a spell.",
            "%",
            (0.1, 0.2, 0.35, 0.5, 0.7),
            0.35,
        ),
        "duplicates": AxisTemplate(
            _fault("duplicates.rate"),
            "duplicates",
            "The share of objects that are detected twice.",
            "%",
            (0.02, 0.05, 0.15, 0.3, 0.5),
            0.05,
        ),
        "clutter": clutter(
            "clutter", "clutter", "False detections that come and go.", (1, 2, 4, 8, 16, 32), 16
        ),
        "ghosts": clutter(
            "ghosts", "persistent clutter", "False detections that stay.", (0.5, 1, 2, 4, 8), 4
        ),
    }


def _class_axes() -> dict[str, AxisTemplate]:
    def entry(name: str, meaning: str, needs: Needs) -> AxisTemplate:
        levels = (0.03, 0.1, 0.3)
        return AxisTemplate(
            _fault(f"{name}.rate"), f"class {name}", meaning, "%", levels, 0.1, needs=needs
        )

    return {
        "class_flicker": entry("flicker", "The share of detections with a wrong class.", "classes"),
        # A class that never changes troubles few trackers.
        "class_confusion": entry(
            "confusion", "The share of objects with a wrong class for life.", "asking"
        ),
    }


def _sensor_axes() -> dict[str, AxisTemplate]:
    def entry(setting: str, label: str, error: str, unit: str, *levels: float) -> AxisTemplate:
        meaning = f"The standard deviation of the error in {error}."
        return AxisTemplate(_fault(setting), label, meaning, unit, levels, levels[1], needs="poses")

    metres, radians = (0.1, 0.2, 0.4, 0.8), (0.005, 0.01, 0.02, 0.04)
    return {
        "range_noise": entry("range.std", "range noise", "distance", "m", *metres),
        "bearing_noise": entry("bearing.std", "bearing noise", "direction", "rad", *radians),
        "pose_noise": entry("pose.std", "pose noise", "the sensor's own place", "m", *metres),
        "pose_yaw_noise": entry(
            "pose.yaw", "pose yaw noise", "the sensor's own heading", "rad", *radians
        ),
    }


OPTIONAL_AXES = _class_axes().keys() | _sensor_axes().keys()


def _scene_axes() -> dict[str, AxisTemplate]:
    def entry(
        name: str, label: str, meaning: str, unit: str, levels: tuple[float, ...], probe: float
    ) -> AxisTemplate:
        knob = Knob(setting=f"scene.{name}")
        return AxisTemplate(knob, label, meaning, unit, levels, probe, "relative")

    return {
        "density": entry(
            "density",
            "density",
            "More objects in the same place.",
            _TIMES,
            (0.5, 1.5, 2, 3, 4, 6),
            4,
        )._replace(shows="objects"),
        "speed": entry(
            "speed", "speed", "The same paths, played faster.", _TIMES, (0.5, 1.5, 2.5, 4, 6), 2.5
        ),
        "manoeuvre": entry(
            "manoeuvre",
            "manoeuvring",
            "A multiple of the objects' turning, weaving and stopping.",
            _TIMES,
            (0, 2, 4, 7, 12),
            7,
        ),
        "frame_rate": entry(
            "frame_rate",
            "frame rate",
            "The same scene in fewer frames.",
            "frames/s",
            (2 / 3, 1 / 2, 1 / 3, 1 / 5, 1 / 10),
            1 / 3,
        ),
        "duration": entry(
            "duration", "sequence length", "The same scene, watched for longer.", "s", (2.5, 5), 5
        ),
        "camera_motion": AxisTemplate(
            Knob(setting="scene.camera_motion"),
            "camera motion",
            "Pan and shake: 1 is a hand-held camera that swings to and fro.",
            "\N{MULTIPLICATION SIGN} hand-held",
            (0.5, 1, 2, 3, 5),
            3,
        ),
        "lookalikes": AxisTemplate(
            Knob(setting="scene.distinctness"),
            "distinctness of looks",
            "How unlike two objects' embeddings are; at 0 they all look the same.",
            "",
            (0.3, 0.1, 0),
            0.1,
        ),
    }
