"""Trackers, each through its own per-frame call, with the thresholds of our defaults."""

from collections.abc import Callable, Iterable
from itertools import chain, islice, starmap
from typing import Any

import numpy as np

from trackproof.benchmarks.speed.inputs import Input
from trackproof.benchmarks.speed.race import Prepared
from trackproof.core.arrays import Floats
from trackproof.core.geometry import HEIGHT, LENGTH, WIDTH, YAW, X, Y, Z, sizes
from trackproof.core.protocol import Detections, Tracks
from trackproof.core.sequence import Sequence
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.evaluation.api import evaluate

WITH_EMBEDDINGS = ("botsort", "deepsort")
_SORT = {"max_age": 1, "min_hits": 3, "iou_threshold": 0.3}
_BYTETRACK = {"track_thresh": 0.5, "track_buffer": 30, "match_thresh": 0.8}
_TRACKFORGE = {
    "sort": _SORT,
    "bytetrack": _BYTETRACK | {"det_thresh": 0.6},
    "botsort": _BYTETRACK | {"det_thresh": 0.6, "proximity_thresh": 0.5, "appearance_thresh": 0.25},
    # We remember one embedding for each track, so it is spared its gallery of 100 too.
    "deepsort": {"max_age": 30, "n_init": 3, "max_cosine_distance": 0.3, "nn_budget": 1},
}
_AS_KITTI = [HEIGHT, WIDTH, LENGTH, X, Y, Z, YAW]


def ours(name: str, data: Input) -> Prepared:
    def rows(tracks: Tracks) -> Floats:
        table: Floats = np.column_stack([tracks.boxes, tracks.ids])[tracks.reported]
        return table

    spec = TrackerSpec(name, {"min_score": 0.0} if name == "deepsort" else {})
    return _entry(name, data, lambda: spec().step, lambda frame: (frame,), rows)


def trackforge(name: str, data: Input) -> Prepared:
    import trackforge

    def arguments(frame: Detections) -> tuple[Any, ...]:
        # It reads tuples faster than lists, and lists faster than arrays.
        boxes = map(tuple, np.hstack([frame.boxes[:, :2], sizes(frame.boxes)]).tolist())
        found = [(box, score, 0) for box, score in zip(boxes, frame.scores.tolist(), strict=True)]
        if frame.embeddings is None:
            return (found,)
        return found, list(map(tuple, frame.embeddings.tolist()))

    def rows(tracks: list[Any]) -> Floats:
        table = [(x, y, x + w, y + h, number) for number, (x, y, w, h), *_ in tracks]
        return np.array(table).reshape(-1, 5)

    kind = getattr(trackforge, name.upper())
    return _entry(name, data, lambda: kind(**_TRACKFORGE[name]).update, arguments, rows)


def pyxtrackers(name: str, data: Input) -> Prepared:
    from pyxtrackers import BYTETracker, Sort

    def start() -> Any:
        # mot20 turns off score fusion, which the others do without.
        return (Sort(**_SORT) if name == "sort" else BYTETracker(**_BYTETRACK, mot20=True)).update

    def arguments(frame: Detections) -> tuple[Floats]:
        return (np.column_stack([frame.boxes, frame.scores]),)

    return _entry(name, data, start, arguments, lambda table: table.reshape(-1, 5))


def pure_ab_3d_mot(name: str, data: Input) -> Prepared:
    from pure_ab_3d_mot.tracker import Ab3DMot

    def arguments(frame: Detections) -> tuple[dict[str, Floats]]:
        return ({"dets": frame.boxes[:, _AS_KITTI], "info": frame.scores[:, None]},)

    columns = [*np.argsort(_AS_KITTI), len(_AS_KITTI)]
    return _entry(name, data, lambda: Ab3DMot().track, arguments, lambda out: out[0][:, columns])


def _entry(
    name: str,
    data: Input,
    start: Callable[[], Callable[..., Any]],
    arguments: Callable[[Detections], tuple[Any, ...]],
    rows: Callable[[Any], Floats],
) -> Prepared:
    """Time a fresh tracker on each sequence, and judge it by HOTA.

    Args:
        start: Makes a tracker, and gives its per-frame call.
        arguments: For that call, built before the clock starts.
        rows: Turns its output into rows of a shape and an ID, after the clock stops.
    """
    sequences = data.embedded if name in WITH_EMBEDDINGS else data.detections
    prepared = [[arguments(frame) for frame in each.steps()] for each in sequences]

    def hota(outputs: list[Any]) -> float:
        tables = map(rows, outputs)
        results = [_joined(each, islice(tables, each.length)) for each in sequences]
        return float(evaluate(data.truth, results, protocol=data.protocol).combined["HOTA"])

    return Prepared(lambda: chain.from_iterable(starmap(start(), each) for each in prepared), hota)


def _joined(detections: Sequence, tables: Iterable[Floats]) -> Sequence:
    parts = list(tables)
    table = np.concatenate(parts)
    return Sequence(
        frames=detections.first_frame + np.repeat(np.arange(len(parts)), list(map(len, parts))),
        ids=table[:, -1].astype(np.int64),
        boxes=table[:, :-1],
        name=detections.name,
        first_frame=detections.first_frame,
        length=detections.length,
    )
