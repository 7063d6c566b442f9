"""Run a tracker over files and data sets."""

from collections.abc import Iterator

from tqdm import tqdm

from trackproof.core.protocol import Detections
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.formats.classes import followed_class, in_geometry
from trackproof.formats.locating import Selection, Source
from trackproof.formats.reading import read_detections
from trackproof.trackers.loading import TrackerLike, TrackerSpec
from trackproof.trackers.running import track, wanted_geometry

_QUIET_SECONDS = 2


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
    return list(track_each(spec, found, progress))


def track_each(spec: TrackerSpec, sequences: list[Sequence], progress: bool) -> Iterator[Run]:
    """Give each sequence, in the geometry that it wants, to a fresh tracker."""
    total = sum(sequence.length for sequence in sequences)
    hidden = None if progress else True
    with tqdm(total=total, unit="frame", delay=_QUIET_SECONDS, leave=False, disable=hidden) as bar:

        def counted(sequence: Sequence) -> Iterator[Detections]:
            for frame in sequence.steps():
                yield frame
                bar.update()

        for sequence in sequences:
            tracker = spec()
            shaped = in_geometry(sequence, wanted_geometry(tracker) or sequence.geometry)
            yield track(tracker, shaped, counted(shaped))
