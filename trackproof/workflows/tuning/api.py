"""``tune`` as one call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.heartbeat import HANG_SECONDS
from trackproof.execution.running import wanted_geometry
from trackproof.execution.workers import Workers
from trackproof.formats.locating import Selection
from trackproof.harness.stress.suite import Suite
from trackproof.metrics.table import MetricLike, metric_named
from trackproof.trackers.loading import TrackerLike, TrackerSpec
from trackproof.workflows.tuning.search import Tuned, search
from trackproof.workflows.tuning.split import (
    recorded_split,
    require_own_detections,
    simulated_split,
)


def tune(
    tracker: TrackerLike,
    *,
    data: Path | str | None = None,
    detections: Path | str | None = None,
    offset: int | None = None,
    camera_motion: Path | str | None = None,
    class_name: str | None = None,
    protocol: str | None = None,
    sequences: Selection = None,
    hold_out: str | None = None,
    suite: Suite | Path | str | None = None,
    detector: Path | str | None = None,
    objective: MetricLike = "HOTA",
    space: Mapping[str, Any] | None = None,
    trials: int = 60,
    seed: int = 0,
    studies: Path | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = HANG_SECONDS,
    progress: bool = False,
) -> Tuned:
    """Search for the settings that score best, and measure them on held-out data too.

    It tunes on real detections where ``data`` or ``detections`` comes with no ``suite`` or
    ``detector``, and otherwise on simulated ones: at the detector's operating point, or over all of
    a ``suite``.

    Args:
        data: Annotations: a file, folder or zip.
        detections: A detector's output for them; by default the data set's own. Without ``data``,
            ``hindsight``'s tracks stand in for the labels.
        offset: Added to those detections' frame numbers.
        hold_out: The sequences not to tune on, with commas, or ``"none"``; by default every third.
        objective: Any score that ``compare`` takes, a function of one's own included.
        space: For each setting, ``(low, high)``, ``(low, high, True)`` for a log scale, or a list
            of choices. By default the tracker's own ``search_space``.
        studies: A folder in which to keep each trial, so that the same call resumes.
        workers: How many processes, or with ``scheduler`` a Dask cluster, as for ``stress``.
        timeout: The seconds after which one step counts as a hang.
    """
    spec = TrackerSpec(tracker, class_name=class_name)
    # A wrong name is refused before the data is read.
    metric_named(objective)
    if (found := detections or data) and suite is None and detector is None:
        if detections is None:
            require_own_detections(Path(found), class_name)
        split = recorded_split(
            Path(data) if data else None,
            Path(found),
            wanted_geometry(spec()),
            class_name=class_name,
            protocol=protocol,
            offset=offset,
            camera_motion=Path(camera_motion) if camera_motion else None,
            sequences=sequences,
            hold_out=hold_out,
        )
    else:
        if camera_motion or protocol or sequences or offset:
            raise InputError(
                "--camera-motion, --offset, --protocol and --sequences are for real detections: "
                "give --data or --detections, and neither --suite nor --detector"
            )
        if not isinstance(suite, Suite):
            suite = Suite(axes=[], pairs=[]) if suite is None else Suite.load(suite)
        given = {
            "data": data,
            "detections": detections,
            "detector": detector,
            "class_name": class_name,
        }
        suite = suite.but(**{name: value for name, value in given.items() if value is not None})
        split = simulated_split(suite, suite.geometry or spec.geometry, hold_out)
    with Workers(workers, scheduler) as pool:
        return search(
            spec,
            split,
            pool,
            objective=objective,
            space=space,
            trials=trials,
            seed=seed,
            studies=Path(studies) if studies else None,
            timeout=timeout,
            progress=progress,
        )
