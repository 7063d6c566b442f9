"""How well each true object of a trial was tracked."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import Geometry, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.base import NotApplicable
from trackproof.harness.invariants.margins import History, Quantity
from trackproof.harness.invariants.wording import object_name
from trackproof.metrics.following import pair_by_identity
from trackproof.metrics.kinematics import StateErrors, error_lengths, state_errors

# Time stamps are differences of floats: nine frames at 30 a second must be 0.3 s.
_DECIMALS = 9
_LONG_LOSS = 5


class TrackedObject:
    """A true object, and the reported tracks that followed it.

    It *appears* in the first frame in which any of it can be seen. A track follows the object
    whose detection it last took, however far it then drifts. Every quantity of an object that no
    reported track ever followed is infinite, and so breaks any bound.

    Attributes:
        truth: Its rows of the truth, from its appearance on.
    """

    def __init__(self, name: str, rows: Ints, following: "_Following") -> None:
        truth, results, self._following = following.truth, following.results, following
        if truth.visibility is not None:
            rows = rows[np.argmax(truth.visibility[rows] > 0) :]
        self.name, self._whole, self._rows, self._results = name, truth, rows, results
        self._frames, self._followers = truth.frames[rows], following.rows[rows]
        self._followed = self._followers != NO_ROW
        stamps, steps = truth.time_stamps, self._frames - truth.first_frame
        self._second = "frames" if stamps is None else "s"
        times = steps if stamps is None else stamps[steps]
        self._ages = np.round(times - times[0], _DECIMALS)

    def __repr__(self) -> str:
        return f"<TrackedObject {self.name}>"

    @cached_property
    def truth(self) -> Sequence:
        return self._whole.select(self._rows)

    @property
    def tracked(self) -> bool:
        """Whether a reported track ever followed it."""
        return bool(self._followed.any())

    @property
    def track_ids(self) -> list[int]:
        """The tracks that followed it, in turn."""
        return list(dict.fromkeys(self._results.ids[self._followers[self._followed]].tolist()))

    @property
    def time_to_confirm(self) -> Quantity:
        """Seconds from its appearance until a track on it is first reported."""
        waited = np.minimum(self._ages, self._ages[np.argmax(self._followed)]).astype(float)
        return self._in_frames(self._greatest("time_to_confirm", self._second, waited))

    @property
    def switches(self) -> Quantity:
        """How often it passed from one track to another."""
        ids = self._results.ids[self._followers[self._followed]]
        changes = np.zeros(len(self._rows))
        changes[np.flatnonzero(self._followed)[1:]] = ids[1:] != ids[:-1]
        switches = self._greatest("switches", "", np.cumsum(changes))
        if self.tracked:
            # A switch follows a long loss, or a track that strays.
            loss, error = self.longest_loss, self.position_error()
            size = sizes(self._whole.boxes[self._rows]).mean() if self._has_size else 1.0
            strains = loss / self._frame_time / _LONG_LOSS, error / size
            switches.leeway = 1 / (1 + sum(strains))
            switches.frame = switches.frame if switches else (loss, error)[np.argmax(strains)].frame
        return switches

    @property
    def longest_loss(self) -> Quantity:
        """The most seconds in a row without a reported track, once it has had one."""
        steps = np.arange(len(self._rows))
        last = np.maximum.accumulate(np.where(self._followed, steps, -1))
        lost = np.round(self._ages - self._ages[last], _DECIMALS)
        lost = np.where(last < 0, np.nan, lost)
        return self._in_frames(self._greatest("longest_loss", self._second, lost))

    def position_error(self, after: float = 0.0) -> Quantity:
        """The greatest distance to its track, from ``after`` seconds after it appears."""
        return self._error("position_error", self._length, self._following.errors.position, after)

    def velocity_error(self, after: float = 0.0) -> Quantity:
        """The same for the velocity that its track reports."""
        if self._whole.velocities is None:
            raise NotApplicable("the truth has no velocities")
        unit = f"{self._length}/{'s' if self._second == 's' else 'frame'}"
        return self._error("velocity_error", unit, self._following.errors.velocity, after)

    @property
    def _length(self) -> str:
        return "px" if self._whole.geometry is Geometry.BOX else "m"

    @property
    def _has_size(self) -> bool:
        return self._whole.geometry is not Geometry.POINT

    @property
    def _frame_time(self) -> float:
        return float(self._ages[-1] / max(len(self._ages) - 1, 1)) or 1.0

    def _in_frames(self, quantity: Quantity) -> Quantity:
        """The more frames lack a track, the likelier it is that one more would."""
        quantity.leeway = self._frame_time * float(self._followed.mean())
        return quantity

    def _error(self, name: str, unit: str, errors: Floats, after: float) -> Quantity:
        values = np.full(len(self._rows), np.nan)
        pairs = self._following.followed.searchsorted(self._rows[self._followed])
        values[self._followed] = error_lengths(errors[pairs])
        name += f"(after={after:g})" if after else "()"
        first = int(np.searchsorted(self._ages, round(after, _DECIMALS)))
        if self.tracked and first == len(values):
            raise NotApplicable(f"{self.name} never stayed in view for {after:g} {self._second}")
        if self.tracked and not self._followed[first:].any():
            why = (
                f"No track follows {self.name} once it has been there for {after:g} {self._second}"
            )
            return self._absent(name, unit, why)
        if self.tracked and np.isnan(values[first:]).all():
            return self._absent(name, unit, "The tracker reports no velocities")
        return self._greatest(name, unit, values, first)

    def _greatest(self, name: str, unit: str, values: Floats, first: int = 0) -> Quantity:
        if not self.tracked:
            return self._absent(name, unit, f"No track is ever reported on {self.name}")
        worst = first + int(np.nanargmax(values[first:]))
        history = History(self._frames, values, int(self._frames[first]))
        return self._quantity(values[worst], name, worst, unit=unit, history=history)

    def _absent(self, name: str, unit: str, why: str) -> Quantity:
        return self._quantity(math.inf, name, -1, unit=unit, absent=why)

    def _quantity(self, value: float, name: str, step: int, **about: object) -> Quantity:
        frame, identity = int(self._frames[step]), int(self._whole.ids[self._rows[step]])
        return Quantity.of(
            value, name=f"{self.name}.{name}", frame=frame, identity=identity, **about
        )


class _Following:
    """Which result follows each row of the truth, found once for all objects.

    Attributes:
        rows: For each row of the truth, that of the results, or ``NO_ROW``.
        followed: The rows of the truth that have one, ascending. ``errors`` are theirs.
    """

    def __init__(self, truth: Sequence, run: Run) -> None:
        self.truth, self.results, self.rows = truth, run.results, np.full(len(truth), NO_ROW)
        self.followed, followers = pair_by_identity(truth, run)
        self.rows[self.followed] = followers

    @cached_property
    def errors(self) -> StateErrors:
        return state_errors(self.truth, self.results, self.followed, self.rows[self.followed])


class TrackedObjects(Mapping[str, TrackedObject]):
    """A trial's objects by their actors' names, or else as A, B, C and so on."""

    def __init__(self, truth: Sequence, run: Run) -> None:
        self._truth, self._run, self._following = truth, run, _Following(truth, run)
        self._identities: dict[str, list[int]] = {}
        for identity in np.unique(truth.ids).tolist():
            name = truth.id_names.get(identity) or object_name(identity)
            self._identities.setdefault(name, []).append(identity)

    def __getitem__(self, name: str) -> TrackedObject:
        if name not in self._identities:
            if name in self._truth.id_names.values():
                raise NotApplicable(f"{name} never came into view")
            raise KeyError(f"there is no object {name}, only {', '.join(self._identities)}")
        # An actor that leaves the view and returns is a new object then; this is its first visit.
        rows = np.flatnonzero(self._truth.ids == self._identities[name][0])
        hidden = self._truth.visibility is not None and not self._truth.visibility[rows].any()
        if hidden and self._truth.ids[rows[0]] not in self._run.detections.ids:
            raise NotApplicable(f"{name} never came into view")
        return TrackedObject(name, rows, self._following)

    def __contains__(self, name: object) -> bool:
        return name in self._identities

    def __iter__(self) -> Iterator[str]:
        return iter(self._identities)

    def __len__(self) -> int:
        return len(self._identities)
