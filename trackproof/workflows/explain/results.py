"""What ``explain`` found. Scores and gains are HOTA, as fractions."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from trackproof.core.errors import InputError
from trackproof.execution.examples import Origin
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.explain.causes import Sightings, SwitchCause
from trackproof.workflows.explain.subject import Tracked

# The least gain that is worth a word.
MIN_GAIN = 0.002
# Smaller gains against inferred truth are often none against labels.
_MIN_INFERRED_GAIN = 0.005


class Whereabouts(NamedTuple):
    """Where an error lies, in its example's frames and IDs. Its own object comes first."""

    tracked: Tracked
    sightings: Sightings
    left: int
    frame: int
    objects: tuple[int, ...]
    tracks: tuple[int, ...]


@dataclass(frozen=True)
class IdentityError:
    """One switch or takeover, with frames and IDs as the user's files have them.

    Attributes:
        number: Its rank, from 1 for the one that parts the longest stretches of an object's path.
        since: The last frame in which the previous track took a detection of the object.
        story: What happened, in a sentence or two.
    """

    number: int
    sequence: str
    frame: int
    kind: str
    truth_id: int | str
    track_id: int | str
    previous_track_id: int | str
    cause: SwitchCause
    since: int
    story: str
    whereabouts: Whereabouts = field(repr=False, compare=False)

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "whereabouts"}


@dataclass(frozen=True)
class Loss:
    """A kind of mistake, how many there are, and what mending only those would gain."""

    name: str
    count: int
    cost: float


@dataclass(frozen=True)
class Advice:
    """Settings that a rerun on all of the data showed to be better.

    Attributes:
        mended: The switches that are gone, by cause.
        broken: How many new ones there are.
        changes: In ``DetA``, ``AssA``, ``DetRe`` and ``DetPr``.
    """

    settings: dict[str, Any]
    gain: float
    mended: dict[str, int]
    broken: int
    changes: dict[str, float]


@dataclass(frozen=True, repr=False)
class Explanation:
    """Where a tracker loses points, why its identities break, and what to change.

    Attributes:
        tracker: None where only its output was given.
        origin: Whether the truth was annotated, or inferred by ``hindsight``.
        doubt: Why inferred truth cannot be trusted here; empty if it can.
        losses: ``misses``, ``false_detections``, ``loose_boxes`` and ``association``, worst first.
        undetected: How many of the misses had no detection; None if the detections were not given.
        causes: Those of the ``errors``, the costliest first.
        takeovers: Where a track passes to an object that had no ID yet, which is no switch.
        taken_over: Those as errors, numbered after the switches. There are none without labels,
            since then most are breaks in ``hindsight``'s own tracks.
        tried: How many other settings were run.
    """

    name: str
    tracker: TrackerSpec | None
    origin: Origin
    doubt: str
    protocol: str
    sequences: list[str]
    hota: float
    losses: list[Loss]
    undetected: int | None
    errors: list[IdentityError]
    causes: list[Loss]
    takeovers: Loss
    taken_over: list[IdentityError]
    sightings: list[tuple[Tracked, Sightings]]
    advice: list[Advice] = field(default_factory=list)
    tried: int = 0

    def __repr__(self) -> str:
        return f"<Explanation of {self.name}: HOTA {self.hota:.4f}, {len(self.errors)} switches>"

    @property
    def least_gain(self) -> float:
        """What a change must gain to be advised."""
        return _MIN_INFERRED_GAIN if self.origin is Origin.INFERRED else MIN_GAIN

    def save_case(self, number: int, folder: str | os.PathLike[str] = "trackproof-cases") -> Path:
        """Shrink the error of this number to the detections that cause it, and save it."""
        from trackproof.workflows.explain.cases import case_of

        case = case_of(self, number)
        case.save(path := Path(folder) / case.file_name)
        return path

    def save_advice(self, path: Path) -> Path | None:
        """Write the best advice as Ultralytics' or BoxMOT's YAML, if the tracker is one of theirs.

        A file that the user has edited is left as it is.
        """
        if self.tracker is None or not self.advice:
            return None
        try:
            TrackerSpec(self.tracker, self.advice[0].settings).save(path)
        except InputError:
            return None
        return path

    def as_dict(self) -> dict[str, Any]:
        """The document that ``trackproof explain --json`` prints."""
        return {
            "subject": self.name,
            "truth": self.origin,
            "doubt": self.doubt or None,
            "protocol": self.protocol,
            "HOTA": self.hota,
            "losses": list(map(asdict, self.losses)),
            "undetected": self.undetected,
            "causes": list(map(asdict, self.causes)),
            "takeovers": asdict(self.takeovers),
            "advice": list(map(asdict, self.advice)),
            "tried": self.tried,
            "errors": [error.as_dict() for error in self.errors],
            "taken_over": [error.as_dict() for error in self.taken_over],
        }
