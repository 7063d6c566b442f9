"""The commands that an explanation offers. None replaces what another has written."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from trackproof.core.system import command_line
from trackproof.reporting.commands import in_own_folder, own_folder
from trackproof.trackers.loading import TrackerSpec

_OF_DETECTING = ("model", "detections", "embedder", "size", "min-score", "device", "cache")
_OF_BOTH = ("class", "sequences")
_OF_TUNING = ("data", "protocol", "offset", "camera-motion", "workers", "scheduler", "timeout")
_YAML_LIBRARIES = ("ultralytics:", "boxmot:")


@dataclass(frozen=True)
class Commands:
    """What the user typed.

    Attributes:
        options: Their values, by their names without the dashes.
        reading: The words that say how files are read, such as ``--frames``.
    """

    subject: TrackerSpec | str
    options: Mapping[str, object]
    reading: list[str] = field(default_factory=list)
    advises: bool = True

    def page(self, first: int) -> str:
        """The page that plays from this error on."""
        words = self._explain() + ["--no-advice"] * (not self.advises)
        return in_own_folder(words + ["--play", str(first)] * (first > 1), "explain")

    def play(self, number: int) -> str:
        return replace(self, advises=False).page(number)

    def shrink(self, number: int) -> str:
        return command_line([*self._explain(), "--shrink", str(number)])

    def with_settings(self, settings: dict[str, Any]) -> str:
        return replace(self, subject=TrackerSpec(self.subject, settings)).play(1)

    def tune(self) -> list[str]:
        """``tune`` takes no footage, so ``detect`` first writes out what it has in its cache."""
        words, lines = ["trackproof", "tune", *self._subject(), *self._typed(_OF_TUNING)], []
        selection = self._typed(_OF_BOTH) + self.reading
        if "footage" in self.options:
            detect = ["trackproof", "detect", str(self.options["footage"])]
            detect += self._typed(_OF_DETECTING) + selection
            lines.append(in_own_folder(detect, "detections"))
            words += ["--detections", own_folder(detect, "detections")]
            words += selection * ("data" in self.options)
        else:
            words += self._typed(["detections"]) + selection
        name = self._subject()[0].lower()
        is_yaml = name.startswith(_YAML_LIBRARIES) or name.endswith((".yaml", ".yml"))
        tuned = own_folder(words, "tuned") + (".yaml" if is_yaml else ".toml")
        return [*lines, command_line([*words, "-o", tuned])]

    def _explain(self) -> list[str]:
        return [
            "trackproof",
            "explain",
            *self._subject(),
            *self._typed(self.options),
            *self.reading,
        ]

    def _subject(self) -> list[str]:
        return [self.subject] if isinstance(self.subject, str) else self.subject.arguments()

    def _typed(self, names: Collection[str]) -> list[str]:
        given = (name for name in names if name in self.options)
        return [word for name in given for word in (f"--{name}", str(self.options[name]))]
