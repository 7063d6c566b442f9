"""How an axis changes the scene or the detector."""

from typing import Any

from pydantic import Field

from trackproof.core.errors import InputError
from trackproof.core.settings import Settings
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
