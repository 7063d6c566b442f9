"""``explain`` as one call."""

import logging
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.heartbeat import HANG_SECONDS
from trackproof.execution.workers import Workers
from trackproof.formats.classes import require_one_class
from trackproof.formats.locating import Selection, Source
from trackproof.trackers.loading import TrackerLike, TrackerSpec
from trackproof.workflows.explain.diagnosis import diagnose
from trackproof.workflows.explain.results import Explanation
from trackproof.workflows.explain.subject import is_output, output_runs, sized_like, tracker_runs
from trackproof.workflows.tracking import detect_for
from trackproof.workflows.vision.api import EVERY_CLASS, detect
from trackproof.workflows.vision.footage import require_footage
from trackproof.workflows.vision.report import classes_text


def explain(
    subject: TrackerLike | Source,
    *,
    detections: Source = None,
    data: Source = None,
    footage: str | os.PathLike[str] | None = None,
    class_name: str | None = None,
    sequences: Selection = None,
    protocol: str | None = None,
    offset: int | None = None,
    camera_motion: Source = None,
    advise: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = HANG_SECONDS,
    progress: bool = False,
    **detection: Any,
) -> Explanation:
    """Find where a tracker loses points, why each of its identities breaks, and what to change.

    Args:
        subject: Any TRACKER, or a tracker's output.
        detections: What the tracker is, or was, given. A tracker takes those in ``data`` otherwise.
        data: Annotations. Without them, ``hindsight``'s tracks stand in.
        footage: A video, a folder of images, or a data set of either, to draw under each error.
        offset: Added to the frame numbers of the output or, for a tracker, of the detections.
        advise: Try a tracker's other settings, in ``workers`` processes or on a Dask ``scheduler``.
        detection: ``detect``'s arguments, such as ``model``, to find the detections in ``footage``.
    """
    if detection and footage is None:
        raise InputError(f"--{min(detection).replace('_', '-')} needs --footage")
    if data is not None or not detection.get("model"):
        require_one_class(class_name, "with --model and no --data")
    # A cluster's workers have folders of their own.
    films = [] if footage is None else require_footage(Path(footage).absolute(), sequences)
    options: dict[str, Any] = {"sequences": sequences, "protocol": protocol, "offset": offset}
    spec = None if is_output(subject) else TrackerSpec(subject, class_name=class_name)
    if spec is not None and detections is None and not detection.get("model"):
        if data is None:
            # A mistyped path is no tracker at all, which this says first.
            spec.defaults()
            raise InputError(
                f"{spec.name} needs something to track: give --detections, or --footage with "
                "--model (such as yolo11n)"
            )
        detections = data
    if footage is not None and (spec is not None or detection):
        detection |= {"detections": detections, "camera_motion": camera_motion}
        detection |= {"class_name": class_name, "sequences": sequences, "progress": progress}
        detections = found = (
            detect_for(spec, footage, **detection) if spec else detect(footage, **detection)
        )
        camera_motion = None
        if detection.get("model"):
            logging.getLogger("trackproof").info(classes_text(found[0]))
            if data is None or class_name == EVERY_CLASS:
                # The model's classes have been chosen, in a form that only ``detect`` takes.
                class_name, spec = None, spec and TrackerSpec(subject)
    options["camera_motion"] = camera_motion

    if spec is None:
        with sized_like(films):
            options["class_name"] = class_name
            tracked = output_runs(subject, data, detections, films, **options)
        name = os.fspath(subject) if isinstance(subject, str | os.PathLike) else "the tracks"
        return diagnose(name, None, tracked, detections is not None)
    # A wrong address is refused before the tracker is run.
    with Workers(workers, scheduler) if advise else nullcontext() as pool:
        spec, tracked = tracker_runs(spec, data, detections, films, timeout, progress, **options)
        explanation = diagnose(spec.name, spec, tracked, True)
        if pool is None or explanation.doubt:
            return explanation
        # This brings in Optuna.
        from trackproof.workflows.explain.advice import advised

        return advised(explanation, pool, timeout, progress)
