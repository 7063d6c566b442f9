"""Score a tracker's association on annotations, or on a detector's output beside them."""

from dataclasses import dataclass
from typing import Any

from trackproof.clavia.cases import CASES, Decision
from trackproof.clavia.classification import Classification, classify
from trackproof.clavia.counts import ClaviaCounts
from trackproof.core.run import View
from trackproof.execution.identification import read_identified
from trackproof.formats.camera_motion import with_camera_motion
from trackproof.formats.classes import followed_class
from trackproof.formats.locating import Selection, Source
from trackproof.formats.reading import read_objects
from trackproof.reporting.document import Document
from trackproof.reporting.tables import Row
from trackproof.trackers.loading import TrackerLike, TrackerSpec
from trackproof.workflows.tracking import track_each


@dataclass(frozen=True)
class AssociationQuality:
    """ClavIA over a data set.

    Attributes:
        class_name: The class that was followed, if there is one.
        sequences: Each sequence's classification, with its counts by frame and its run.
    """

    tracker: str
    class_name: str | None
    sequences: dict[str, Classification]

    @property
    def combined(self) -> ClaviaCounts:
        return sum((each.counts for each in self.sequences.values()), ClaviaCounts())

    @property
    def view(self) -> View:
        """The least that the tracker showed of itself in any sequence."""
        return max((each.run.view for each in self.sequences.values()), key=list(View).index)

    def as_dict(self) -> dict[str, Any]:
        def scores(counts: ClaviaCounts) -> dict[str, Any]:
            return counts.as_dict() | {"cases": counts.cases}

        return {
            "tracker": self.tracker,
            "class": self.class_name,
            "view": self.view.value,
            "combined": scores(self.combined),
            "sequences": {name: scores(each.counts) for name, each in self.sequences.items()},
        }


def score_association(
    tracker: TrackerLike,
    annotations: Source,
    *,
    class_name: str | None = None,
    detections: Source = None,
    offset: int | None = None,
    camera_motion: Source = None,
    sequences: Selection = None,
    progress: bool = False,
) -> AssociationQuality:
    """Hand a tracker the annotations as detections, without their IDs, and classify its tracks.

    Args:
        class_name: Keep one class. It is ``car`` on KITTI and ``pedestrian`` on MOTChallenge's
            own sequences unless given.
        detections: Hand it these instead, identified by matching them to the annotations once.
        offset: Added to those detections' frame numbers.
        camera_motion: A file of camera warps, or a folder with one for each sequence.
        sequences: Only these: names, or a seqmap file.
    """
    if detections is None:
        objects = identified = read_objects(annotations, class_name, sequences=sequences)
    else:
        pairs = read_identified(
            annotations, detections, class_name, sequences=sequences, offset=offset
        )
        objects, identified = [each for each, _ in pairs], [each for _, each in pairs]
    if camera_motion is not None:
        identified = with_camera_motion(identified, camera_motion)
    spec = TrackerSpec(tracker, class_name=followed_class(objects))
    runs = track_each(spec, identified, progress)
    classified = {run.detections.name: classify(run) for run in runs}
    return AssociationQuality(spec.name, spec.class_name or class_name, classified)


_COLUMNS = ("TP", "TN", "FP", "FN", "accuracy", "precision", "recall", "F1", "F1_strict")
_VIEWS = {
    View.ALL: "all live tracks",
    View.REPORTED: "reported tracks only",
    View.INFERRED: "rows inferred from geometry",
}


def association_report(quality: AssociationQuality) -> Document:
    """A table of scores by sequence, and one of the cases that occurred."""
    combined = quality.combined
    named = [(name, each.counts) for name, each in quality.sequences.items()]
    scores = [
        {"sequence": name} | {column: counts.as_dict()[column] for column in _COLUMNS}
        for name, counts in named + [("combined", combined)] * (len(named) > 1)
    ]
    cases = [
        {
            "case": case,
            "as": CASES[case].outcome,
            "count": count,
            "the track": CASES[case].description,
        }
        for case, count in combined.cases.items()
    ]
    subject = f", class {quality.class_name}" if quality.class_name else ""
    document = Document(f"ClavIA of {quality.tracker}{subject} ({_VIEWS[quality.view]})")
    document.records(scores, ".4f")
    document.records(cases)
    document.lines(
        [
            "F1_strict also counts",
            f"  {combined.rebirths:,} births on an object that had a track before,",
            f"  {combined.split:,} matches by a track other than the object's longest, and",
            f"  {combined.untracked:,} detections of an object that had no track.",
        ]
    )
    return document


def frame_rows(quality: AssociationQuality) -> list[Row]:
    """The published counts of every frame."""
    return [
        {"sequence": name, "frame": frame} | dict(zip(Decision, counts, strict=True))
        for name, each in quality.sequences.items()
        for frame, counts in enumerate(each.by_frame.tolist(), each.run.tracks.first_frame)
    ]
