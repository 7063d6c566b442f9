"""How well the end of one track moves on into the start of another.

Each end is filtered forwards and each start backwards, so a link is judged by the motion on both
sides of it. Every axis has a Kalman filter of its own, whose velocity slowly forgets itself.
"""

import math
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import Candidates
from trackproof.core.compiled import kernel, lean_kernel
from trackproof.core.overlap import overlapping_boxes
from trackproof.core.protocol import NO_ROW
from trackproof.trackers.hindsight.camera import BACKWARDS, FORWARDS
from trackproof.trackers.hindsight.dynamics import Dynamics
from trackproof.trackers.hindsight.observations import Observations

POSITION, VELOCITY, POSITION_VAR, COVARIANCE, VELOCITY_VAR = range(5)
_GATE = 6.0
# Degrees of freedom of Student's t, since real errors have long tails.
_FREEDOM = 3.5


class Ends(NamedTuple):
    """The last rows (tails) or the first rows (heads) of all tracks.

    Attributes:
        rows: That row of each track.
        order: The tracks, by that row's frame.
        toward: For every row of the sequence, the next one towards this end of its track.
        odds: What each track adds to the log odds of a link at this end.
    """

    rows: Ints
    order: Ints
    toward: Ints
    odds: Floats


@lean_kernel
def _begin(states: Floats, k: int, row: int, seen: Observations, model: Dynamics) -> None:
    for axis in range(states.shape[1]):
        unit = seen.units[row] ** 2 if axis < seen.dimensions else 1.0
        states[k, axis, POSITION], states[k, axis, VELOCITY] = seen.values[row, axis], 0.0
        states[k, axis, POSITION_VAR] = model.jitter[axis] * model.looseness[row] * unit
        states[k, axis, COVARIANCE], states[k, axis, VELOCITY_VAR] = 0.0, model.speed[axis] * unit


@lean_kernel
def _predict(
    states: Floats,
    k: int,
    row: int,
    step: int,
    way: int,
    seen: Observations,
    model: Dynamics,
    camera: Floats,
) -> None:
    """Move a state that last took ``row`` from ``step`` to the next frame, or the previous one."""
    later = step + 1 if way == FORWARDS else step
    span = seen.times[later] - seen.times[later - 1]
    dt = span if way == FORWARDS else -span
    last = seen.dimensions - 1
    place = states[k, 0, POSITION], states[k, 1, POSITION], states[k, last, POSITION]
    for axis in range(states.shape[1]):
        if camera.shape[1]:
            shift = camera[way, later, axis, seen.dimensions]
            for other in range(seen.dimensions):
                shift += camera[way, later, axis, other] * place[other]
            states[k, axis, POSITION] += shift
        unit = seen.units[row] ** 2 if axis < seen.dimensions else 1.0
        kept = 1 / (1 + span * model.agility[axis] / (2 * model.speed[axis]))
        fresh = (1 - kept * kept) * model.speed[axis] * unit
        both, velocity_var = states[k, axis, COVARIANCE], states[k, axis, VELOCITY_VAR]
        states[k, axis, POSITION] += dt * states[k, axis, VELOCITY]
        states[k, axis, VELOCITY] *= kept
        states[k, axis, POSITION_VAR] += (
            2 * dt * both + dt * dt * (velocity_var + fresh / 3) + span * model.wander[axis] * unit
        )
        states[k, axis, COVARIANCE] = kept * (both + dt * velocity_var) + dt * fresh / 2
        states[k, axis, VELOCITY_VAR] = kept * kept * velocity_var + fresh


@lean_kernel
def _update(states: Floats, k: int, row: int, seen: Observations, model: Dynamics) -> None:
    for axis in range(states.shape[1]):
        unit = seen.units[row] ** 2 if axis < seen.dimensions else 1.0
        noise = model.jitter[axis] * model.looseness[row] * unit
        own, both = states[k, axis, POSITION_VAR], states[k, axis, COVARIANCE]
        surprise = seen.values[row, axis] - states[k, axis, POSITION]
        # A surprise is more likely a bad box than a turn.
        spread = own + noise
        spread = max(spread, (_FREEDOM * spread + surprise * surprise) / (_FREEDOM + 1))
        states[k, axis, POSITION] += own / spread * surprise
        states[k, axis, VELOCITY] += both / spread * surprise
        states[k, axis, POSITION_VAR] -= own * own / spread
        states[k, axis, COVARIANCE] -= own * both / spread
        states[k, axis, VELOCITY_VAR] -= both * both / spread


@lean_kernel
def _filter(
    states: Floats,
    k: int,
    row: int,
    onward: Ints,
    way: int,
    seen: Observations,
    model: Dynamics,
    camera: Floats,
) -> None:
    """Filter a track from ``row`` to its other end."""
    _begin(states, k, row, seen, model)
    while onward[row] != NO_ROW:
        for step in range(seen.steps[row], seen.steps[onward[row]], 1 if way == FORWARDS else -1):
            _predict(states, k, row, step, way, seen, model, camera)
        row = onward[row]
        _update(states, k, row, seen, model)


@lean_kernel
def _agreement(
    ends: Floats, i: int, starts: Floats, j: int, unit: float, dimensions: int, model: Dynamics
) -> float:
    """The log density of a start if it continues an end, less that of its velocity if not."""
    volume, linked, alone = 1.0, 1.0, 1.0
    for axis in range(ends.shape[1]):
        apart = starts[j, axis, POSITION] - ends[i, axis, POSITION]
        faster = starts[j, axis, VELOCITY] - ends[i, axis, VELOCITY]
        own = starts[j, axis, POSITION_VAR] + ends[i, axis, POSITION_VAR]
        both = starts[j, axis, COVARIANCE] + ends[i, axis, COVARIANCE]
        velocity_var = starts[j, axis, VELOCITY_VAR] + ends[i, axis, VELOCITY_VAR]
        determinant = own * velocity_var - both * both
        distance = velocity_var * apart**2 - 2 * both * apart * faster + own * faster**2
        usual = model.speed[axis] * (unit**2 if axis < dimensions else 1.0)
        usual += starts[j, axis, VELOCITY_VAR]
        volume *= 2 * math.pi * determinant / usual
        linked *= 1 + distance / determinant / _FREEDOM
        alone *= 1 + starts[j, axis, VELOCITY] ** 2 / usual / _FREEDOM
    tails = (_FREEDOM + 1) * math.log(alone) - (_FREEDOM + 2) * math.log(linked)
    return (tails - math.log(volume)) / 2


@lean_kernel
def _reach(states: Floats, k: int, boxes: Floats, place: int) -> None:
    for axis in range(2):
        reach = _GATE * math.sqrt(states[k, axis, POSITION_VAR])
        boxes[place, axis] = states[k, axis, POSITION] - reach
        boxes[place, axis + 2] = states[k, axis, POSITION] + reach


@kernel
def list_links(
    tails: Ends,
    heads: Ends,
    gap_odds: Floats,
    least_odds: float,
    crowd: int,
    seen: Observations,
    model: Dynamics,
    camera: Floats,
    found: Candidates,
) -> int:
    """Write to ``found`` the pairs of tracks that may be one, with the log odds that they are.

    Returns their number. Unless ``found`` is longer than that, call again with one that is.

    Args:
        gap_odds: What a link over 1, 2, ... frames adds to its odds. No longer one is made.
        crowd: More than the tails that wait at once, and than the heads in a frame.
    """
    shape = crowd, seen.values.shape[1], VELOCITY_VAR + 1
    waiting, fresh = np.empty(shape), np.empty(shape)
    waiting_boxes, fresh_boxes = np.empty((crowd, 4)), np.empty((crowd, 4))
    # The tails from ``oldest`` up to ``newest`` in their order wait, in a ring.
    oldest, newest, begun, count, step = 0, 0, 0, 0, 0
    while begun < len(heads.rows):
        first, next_step = begun, seen.steps[heads.rows[heads.order[begun]]]
        while begun < len(heads.rows) and seen.steps[heads.rows[heads.order[begun]]] == next_step:
            far, k = tails.rows[heads.order[begun]], begun - first
            _filter(fresh, k, far, heads.toward, BACKWARDS, seen, model, camera)
            _reach(fresh, k, fresh_boxes, k)
            begun += 1
        while seen.steps[tails.rows[tails.order[oldest]]] < next_step - len(gap_odds):
            oldest += 1
        waited, newest = newest, max(oldest, newest)
        while seen.steps[tails.rows[tails.order[newest]]] < next_step:
            far = heads.rows[tails.order[newest]]
            _filter(waiting, newest % crowd, far, tails.toward, FORWARDS, seen, model, camera)
            newest += 1
        for place in range(oldest, newest):
            row = tails.rows[tails.order[place]]
            for earlier in range(step if place < waited else seen.steps[row], next_step):
                _predict(waiting, place % crowd, row, earlier, FORWARDS, seen, model, camera)
            _reach(waiting, place % crowd, waiting_boxes, place - oldest)
        step = next_step
        old, new, _ = overlapping_boxes(
            waiting_boxes[: newest - oldest], fresh_boxes[: begun - first], 0.0
        )
        for pair in range(len(old)):
            tail, head = tails.order[oldest + old[pair]], heads.order[first + new[pair]]
            slot, unit = (oldest + old[pair]) % crowd, seen.units[heads.rows[head]]
            odds = _agreement(waiting, slot, fresh, new[pair], unit, seen.dimensions, model)
            odds += tails.odds[tail] + heads.odds[head]
            odds += gap_odds[step - seen.steps[tails.rows[tail]] - 1]
            place = min(count, len(found.rows) - 1)
            found.rows[place], found.columns[place], found.gains[place] = tail, head, odds
            count += odds > least_odds
    return count
