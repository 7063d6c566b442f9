"""Run a tracker over files, data sets and footage."""

import logging
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.core.protocol import Detections
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.running import fresh, track, wanted_geometry
from trackproof.formats.classes import followed_class, in_geometry
from trackproof.formats.coverage import closed_up, sampled_frames, spread_out, usual_step
from trackproof.formats.locating import Selection, Source
from trackproof.formats.options import read_options
from trackproof.formats.reading import read_detections
from trackproof.trackers.builtin import HINDSIGHT
from trackproof.trackers.loading import TrackerLike, TrackerSpec
from trackproof.workflows.vision.api import detect
from trackproof.workflows.vision.footage import Footage, Image, require_footage
from trackproof.workflows.vision.libraries import set_safe_defaults

_QUIET_SECONDS = 2
_SAMPLED = (
    "%s has detections in one frame in %d, so only those are tracked; --frames all steps through "
    "the others too."
)
_notices = logging.getLogger("trackproof")


def track_dataset(
    tracker: TrackerLike,
    detections: Source,
    *,
    class_name: str | None = None,
    camera_motion: Source = None,
    sequences: Selection = None,
    progress: bool = False,
) -> list[Run]:
    """Track every sequence of a file, folder or zip of detections, each with a fresh tracker.

    Args:
        class_name: Keep one class. On KITTI it is ``car`` unless given.
        camera_motion: A file of camera warps, or a folder with one for each sequence.
        sequences: Only these: names, or a seqmap file.
    """
    found = read_detections(
        detections, class_name, camera_motion=camera_motion, sequences=sequences
    )
    spec = TrackerSpec(tracker, class_name=followed_class(found))
    return _finished(spec, list(track_each(spec, found, progress)))


def track_footage(
    tracker: TrackerLike,
    source: str | os.PathLike[str],
    model: str | Path | None = None,
    *,
    progress: bool = False,
    **options: Any,
) -> list[Run]:
    """Detect and track in a video, a folder of images or a data set. ``options`` are ``detect``'s.

    A built-in tracker gets warps if it uses them. Any other gets warps, and each frame's image.
    """
    spec = TrackerSpec(tracker)
    found = detect_for(spec, source, model, progress=progress, **options)
    footage = require_footage(Path(source), options.get("sequences"))
    runs = track_each(spec, found, progress, {each.name: each for each in footage})
    return _finished(spec, list(runs))


def _finished(spec: TrackerSpec, runs: list[Run]) -> list[Run]:
    """``hindsight`` looks at all the sequences together once more."""
    if spec.name.lower() == HINDSIGHT:
        from trackproof.execution.trust import doubt_about
        from trackproof.trackers.hindsight.pooling import without_false_tracks

        runs = without_false_tracks(runs)
        if doubt := doubt_about(runs):
            _notices.warning(doubt)
    return runs


def detect_for(
    spec: TrackerSpec,
    source: str | os.PathLike[str],
    model: str | Path | None = None,
    **options: Any,
) -> list[Sequence]:
    """``detect``, with warps only if this tracker has a use for them."""
    # The tracker may be the first to import Ultralytics.
    set_safe_defaults()
    with fresh(spec) as tracker:
        geometry, inputs = wanted_geometry(tracker), inputs_of(tracker)
        insists = getattr(getattr(tracker, "design", None), "appearance", False) is True
    if geometry == "cuboid":
        raise InputError(f"{spec.name} follows {geometry}s, and footage gives 2D boxes")
    if insists and not (options.get("embedder") or options.get("detections")):
        raise InputError(f"{spec.name} matches by appearance; give --embedder, such as resnet18")
    options.setdefault("warps", "warp" in inputs)
    return detect(source, model, **options)


def inputs_of(tracker: object) -> Collection[str]:
    return getattr(tracker, "inputs", {"warp", "image"})


def steps_with_images(
    sequence: Sequence, footage: Footage | None, frames: Ints | None
) -> Iterator[Detections]:
    """``frames`` are the footage's numbers for a sequence that has been closed up."""
    images: Iterator[Image] = iter(())
    if footage and frames is not None:
        images = footage.images_at((frames - footage.first_frame).tolist())
    elif footage:
        images = footage.images(max(sequence.first_frame - footage.first_frame, 0))
    for frame in sequence.steps():
        frame.image = next(images, None)
        yield frame


def track_each(
    spec: TrackerSpec,
    sequences: list[Sequence],
    progress: bool,
    footage: Mapping[str, Footage] | None = None,
) -> Iterator[Run]:
    """Give each sequence, in the geometry that it wants and with any images, to a fresh tracker."""
    total = sum(sequence.length for sequence in sequences)
    hidden = None if progress else True
    with tqdm(total=total, unit="frame", delay=_QUIET_SECONDS, leave=False, disable=hidden) as bar:

        def counted(steps: Iterator[Detections]) -> Iterator[Detections]:
            for frame in steps:
                yield frame
                bar.update()

        for sequence in sequences:
            frames = sampled_frames(sequence)
            rate = (sequence if frames is None else closed_up(sequence, frames)).frame_rate
            with fresh(spec, frame_rate=rate) as tracker:
                shaped = in_geometry(sequence, wanted_geometry(tracker) or sequence.geometry)
                if frames is not None and read_options().frames is None:
                    _notices.warning(_SAMPLED, sequence.name, usual_step(frames))
                closed = shaped if frames is None else closed_up(shaped, frames)
                film = footage[sequence.name] if footage and "image" in inputs_of(tracker) else None
                run = track(tracker, closed, counted(steps_with_images(closed, film, frames)))
            if frames is not None:
                bar.update(shaped.length - closed.length)
                run = replace(run, detections=shaped, tracks=spread_out(run.tracks, frames, shaped))
            yield run
