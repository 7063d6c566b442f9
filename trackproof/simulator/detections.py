"""From truth to a faulty detector's output."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.columns import ROW_COLUMNS
from trackproof.core.derivatives import differentiate
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, sizes
from trackproof.core.loading import load
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.simulator.appearance import blurred
from trackproof.simulator.classes import mistaken_classes
from trackproof.simulator.clutter import DrawnRows, draw_clutter, scores_at
from trackproof.simulator.events import apply_events
from trackproof.simulator.faults import CustomFault, Faults, Noise, PoseNoise, Scores
from trackproof.simulator.randomness import hold, stream, unlucky
from trackproof.simulator.sensor import ground_warps_of, poses_at
from trackproof.simulator.shapes import Shapes
from trackproof.simulator.targets import Targets, considered

# Clutter looks only a little like the object that it is modelled on.
_CLUTTER_BLUR = 1.5
# The exponential of a long-tailed error would give boxes the size of a city.
_WORST_LOG_SIZE = 1.5


def apply_faults(truth: Sequence, faults: Faults, seed: int = 0) -> Sequence:
    """What a detector with these faults would make of simulated or real annotations.

    Real detections keep their objects' identities; clutter and duplicates have ``CLUTTER``, and
    duplicates name their object in ``duplicate_of``. Ignored truth is not detected. Each frame's
    rows are shuffled. Every fault has a random stream of its own, and one seed gives the same
    bytes.
    """
    targets = Targets(truth)
    return _degrade(targets.truth, targets, False, faults, seed)


def add_faults(detections: Sequence, faults: Faults, seed: int = 0) -> Sequence:
    """Make identified detections worse, as ``apply_faults`` does to truth.

    They keep their own velocities, their scores but for dips, and their clutter but for dropped
    frames.
    """
    targets = Targets(detections)
    return _degrade(detections, targets, True, faults, seed)


def _degrade(
    source: Sequence, targets: Targets, is_detected: bool, faults: Faults, seed: int
) -> Sequence:
    """``source`` has the rows of ``targets``, and maybe clutter."""
    truth, faults = targets.truth, Faults.parse(faults, "faults")
    found, scores = draw_found(targets, faults, seed), truth.scores if is_detected else None
    drawn, real_count = _draw_rows(source, targets, scores, found, faults, seed)
    kept = np.ones(len(drawn.frames), np.bool_)
    kept[: len(truth)] = found
    if faults.dropped_frames.rate:
        draws = stream(seed, "dropped_frames").random(len(truth.offsets) - 1)
        hold(draws, np.arange(len(draws)) - 1, faults.dropped_frames.length)
        kept &= draws[drawn.frames - truth.first_frame] >= faults.dropped_frames.rate
    rows = _shuffled(source, drawn, kept, seed)
    sensed = _sensed(source, targets, drawn.sources[rows], faults, seed, is_detected)
    detections = _assemble(source, drawn, rows, real_count, faults, seed, sensed)
    detections = apply_events(truth, detections, faults.events)
    for number, custom in enumerate(faults.custom):
        detections = _apply_custom(detections, custom, stream(seed, f"custom {number}"))
    return detections


def _draw_rows(
    source: Sequence,
    targets: Targets,
    scores: Floats | None,
    found: Bools,
    faults: Faults,
    seed: int,
) -> tuple[DrawnRows, int]:
    """The rows of ``source``, then duplicates, then clutter; and how many precede the clutter."""
    truth = targets.truth
    exact = Shapes.of(truth.boxes)
    standings = _standings(targets, faults.scores, seed)
    shapes = _measure(targets, exact, faults, standings, seed)
    if scores is None:
        scores = scores_at(standings, faults.scores.levels)
    if faults.dips.rate:
        dipped = targets.during(faults.dips, stream(seed, "dips"))
        scores = scores - dipped * faults.dips.depth * np.abs(scores)

    boxes = truth.boxes if shapes is exact else shapes.boxes()
    parts = [DrawnRows(np.arange(len(truth)), truth.frames, boxes, scores)]
    if (duplicates := faults.duplicates).rate:
        rng = stream(seed, "duplicates")
        rows = np.flatnonzero(targets.during(duplicates, rng) & found)
        normals = rng.standard_normal((len(shapes.position) + len(shapes.size), len(truth)))
        copies = shapes.take(rows)
        copies.jostle(duplicates.offset, duplicates.offset, normals.take(rows, axis=1))
        lower = scores[rows] - duplicates.depth * np.abs(scores[rows])
        parts.append(DrawnRows(rows, truth.frames[rows], copies.boxes(), lower))
    real_count = sum(len(part.frames) for part in parts) + len(source) - len(truth)
    for name, clutter in (("clutter", faults.clutter), ("ghosts", faults.ghosts)):
        if clutter.rate:
            parts.append(draw_clutter(targets, exact, clutter, seed, name))

    if source is not truth:
        parts = _with_own_clutter(source, parts)
    # Fresh pages cost more than the arithmetic on them, so the joined rows should reuse these.
    del exact, shapes, standings
    return DrawnRows(*(np.concatenate(column) for column in zip(*parts, strict=True))), real_count


def _with_own_clutter(source: Sequence, parts: list[DrawnRows]) -> list[DrawnRows]:
    """Put the clutter of ``source`` second, and make every part refer to its rows."""
    real = considered(source)
    owners, others = np.flatnonzero(real), np.flatnonzero(~real)
    first, *rest = (part._replace(sources=_inherit(owners, part.sources)) for part in parts)
    scores = np.ones(len(others)) if source.scores is None else source.scores[others]
    return [first, DrawnRows(others, source.frames[others], source.boxes[others], scores), *rest]


def _standings(targets: Targets, scores: Scores, seed: int) -> Floats:
    if len(scores.levels) == 1:
        return np.zeros(len(targets))
    wavering: Floats = targets.waver(scores, stream(seed, "scores"))[0]
    handicap = _handicap(targets, scores.by_occlusion, scores.by_remoteness)
    return scores.spread * wavering + (scores.mean - handicap)


def _handicap(targets: Targets, by_occlusion: float, by_remoteness: float) -> Floats | float:
    hidden = by_occlusion * targets.hidden if by_occlusion else 0.0
    return hidden + by_remoteness * targets.remoteness if by_remoteness else hidden


def _measure(
    targets: Targets, exact: Shapes, faults: Faults, standings: Floats, seed: int
) -> Shapes:
    """The shapes with their errors; ``exact`` itself if there are none."""
    parts = {"position": exact.position, "size": exact.size, "heading": exact.heading}
    changed = {}
    for name, values in parts.items():
        noise: Noise = getattr(faults, name)
        if len(values) and _is_on(noise):
            errors = draw_errors(targets, noise, len(values), standings, stream(seed, name))
            if name == "position" and exact.geometry is Geometry.BOX:
                errors *= exact.size
            if name == "size":
                errors.clip(-_WORST_LOG_SIZE, _WORST_LOG_SIZE, out=errors)
                changed[name] = np.multiply(values, np.exp(errors, out=errors), out=errors)
            else:
                changed[name] = np.add(values, errors, out=errors)
    if exact.geometry is not Geometry.BOX and (_is_on(faults.range) or _is_on(faults.bearing)):
        position = changed.get("position", exact.position)
        changed["position"] = _with_polar_errors(targets, position, faults, standings, seed)
    if faults.flips.rate and len(exact.heading):
        flipped = targets.during(faults.flips, stream(seed, "flips"))
        changed["heading"] = changed.get("heading", exact.heading) + math.pi * flipped
    return Shapes(exact.geometry, **(parts | changed)) if changed else exact


def _is_on(noise: Noise) -> bool:
    return bool(noise.std or noise.bias)


def _with_polar_errors(
    targets: Targets, position: Floats, faults: Faults, standings: Floats, seed: int
) -> Floats:
    """Errors along and across the line of sight, on the ground. Bearings grow to the left."""
    along, across = (
        draw_errors(targets, getattr(faults, name), 1, standings, stream(seed, name))[0]
        for name in ("range", "bearing")
    )
    places, moved = position[0] + 1j * position[-1], position.copy()
    places = np.maximum(np.abs(places) + along, 0) * np.exp(1j * (np.angle(places) + across))
    moved[0], moved[-1] = places.real, places.imag
    return moved


def draw_errors(
    targets: Targets, noise: Noise, axes: int, standings: Floats, rng: np.random.Generator
) -> Floats:
    """``(axes, N)`` errors, for rows whose scores have these ``standings``."""
    errors = targets.waver(noise, rng, axes)
    growth = _handicap(targets, noise.by_occlusion, noise.by_remoteness)
    if noise.by_score:
        growth = growth - noise.by_score * standings
    if noise.most_growth:
        growth = np.minimum(growth, math.log(noise.most_growth))
    if noise.tails:
        growth = growth + noise.tails * (targets.waver(noise, rng)[0] - noise.tails)
    errors *= noise.std * np.exp(growth)
    for values, factor in zip(errors, noise.axes, strict=False):
        values *= factor
    for values, bias in zip(errors, noise.bias, strict=False):
        values += bias
    return errors


def draw_found(targets: Targets, faults: Faults, seed: int) -> Bools:
    """Which rows escape every kind of miss."""
    missed = np.zeros(len(targets), np.bool_)
    for name, spells in (("misses", faults.misses), ("bursts", faults.bursts)):
        if spells.rate:
            missed |= targets.during(spells, stream(seed, name))
    for name, curve in (("occlusion", faults.occlusion), ("distance", faults.distance)):
        if curve.rate:
            if name == "occlusion":
                excess = targets.hidden + (curve.midpoint - 1)
            else:
                excess = targets.remoteness - curve.midpoint
            luck = targets.waver(curve, stream(seed, name))[0]
            missed |= unlucky(luck, excess / curve.softness, curve.rate)
    return ~missed


def _shuffled(truth: Sequence, drawn: DrawnRows, kept: Bools, seed: int) -> Ints:
    """The rows that are ``kept``, by frame and at random within each."""
    places = stream(seed, "order").random(len(kept))
    places += drawn.frames - truth.first_frame
    rows = np.flatnonzero(kept)
    return rows[np.argsort(places[rows], kind="stable")]


def _sensed(
    source: Sequence, targets: Targets, rows: Ints, faults: Faults, seed: int, is_detected: bool
) -> dict[str, Any]:
    """The classes, velocities and poses of detections that are modelled on these ``rows``."""
    truth, classes = targets.truth, mistaken_classes(targets, faults, seed)
    velocities = source.velocities if is_detected else None
    if source is not truth and classes is not None:
        own, classes = (
            classes,
            np.zeros(len(source), np.int64) if source.classes is None else source.classes.copy(),
        )
        classes[considered(source)] = own
    if noise := faults.velocity:
        velocities = _true_velocities(source, is_detected).copy()
        standings, rng = _standings(targets, faults.scores, seed), stream(seed, "velocity")
        errors = draw_errors(targets, noise, velocities.shape[1], standings, rng).T
        if truth.geometry is Geometry.BOX:
            errors = errors * sizes(truth.boxes)
        velocities[considered(source)] += errors
    columns = {"classes": classes, "velocities": velocities}
    inherited = {name: _inherit(x, rows) for name, x in columns.items() if x is not None}
    return inherited | _with_pose_errors(source, faults.pose, seed)


def _true_velocities(source: Sequence, is_detected: bool) -> Floats:
    if source.velocities is not None and source.velocity_frame == "sensor":
        return source.velocities
    if is_detected:
        raise InputError(
            "velocity noise needs detections that have velocities, and these have none"
        )
    return differentiate(source, "sensor")[0]


def _with_pose_errors(source: Sequence, noise: PoseNoise, seed: int) -> dict[str, Floats]:
    if not (noise.std or noise.yaw):
        return {}
    if source.poses is None:
        raise InputError("pose noise needs poses: give the scene a sensor, or the data --poses")
    # The platform is one object that is in every frame.
    frames = np.arange(source.length)
    platform = Sequence(frames=frames + 1, ids=0 * frames, boxes=np.zeros((len(frames), 2)))
    x, z, turns = Targets(platform).waver(noise, stream(seed, "pose"), 3)
    poses = source.poses @ poses_at(noise.std * (x + 1j * z), noise.yaw * turns)
    if source.warps is None or source.geometry is Geometry.BOX:
        return {"poses": poses}
    return {"poses": poses, "warps": ground_warps_of(poses)}


def _assemble(
    truth: Sequence,
    drawn: DrawnRows,
    rows: Ints,
    real_count: int,
    faults: Faults,
    seed: int,
    sensed: dict[str, Any],
) -> Sequence:
    """These ``rows`` of ``drawn``, which has the truth's rows, then duplicates, then clutter."""
    embeddings = None
    if truth.embeddings is not None:
        embeddings = _inherit(truth.embeddings, drawn.sources)
        false = embeddings[real_count:]
        false[:] = blurred(false, _CLUTTER_BLUR, stream(seed, "clutter appearance"))
        if faults.appearance.std:
            embeddings = blurred(embeddings, faults.appearance.std, stream(seed, "embeddings"))
        embeddings = embeddings.take(rows, axis=0)
    ids, duplicate_of = _inherit(truth.ids, drawn.sources), np.full(len(drawn.frames), CLUTTER)
    if truth.duplicate_of is not None:
        duplicate_of[: len(truth)] = truth.duplicate_of[drawn.sources[: len(truth)]]
    duplicate_of[len(truth) : real_count] = ids[len(truth) : real_count]
    ids[len(truth) :] = CLUTTER
    sources = drawn.sources[rows]
    detected = {
        "frames": drawn.frames[rows],
        "ids": ids[rows],
        "duplicate_of": duplicate_of[rows],
        "boxes": drawn.boxes.take(rows, axis=0),
        "scores": drawn.scores[rows],
        "embeddings": embeddings,
        **sensed,
    }
    extras = {name: _inherit(values, sources) for name, values in truth.extras.items()}
    # The truth's other columns are what a detector cannot know.
    columns = dict.fromkeys(ROW_COLUMNS) | detected
    return truth.replace(adopt=True, extras=extras, velocity_frame="sensor", **columns)


def _inherit(column: NDArray[Any], sources: Ints) -> NDArray[Any]:
    if len(column) == 0:
        return np.zeros((len(sources), *column.shape[1:]), column.dtype)
    return column.take(sources, axis=0)


def _apply_custom(detections: Sequence, custom: CustomFault, rng: np.random.Generator) -> Sequence:
    function = load(custom.function) if isinstance(custom.function, str) else custom.function
    name = custom.model_dump()["function"]
    try:
        changed = function(detections, rng, **custom.settings)
    except Exception as error:
        raise InputError(f"the fault {name} raised {type(error).__name__}: {error}") from error
    if not isinstance(changed, Sequence):
        raise InputError(f"the fault {name} must return a Sequence, not {type(changed).__name__}")
    # DrawnRows that the fault appended would otherwise come last in their frames.
    return changed.select(rng.permutation(len(changed)))
