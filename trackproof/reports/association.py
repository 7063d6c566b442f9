"""ClavIA's counts as text."""

from trackproof.clavia.cases import CASES, Outcome
from trackproof.core.run import View
from trackproof.reports.tables import Row, printable, text_table
from trackproof.workflows.association import AssociationQuality

_COLUMNS = ("TP", "TN", "FP", "FN", "accuracy", "precision", "recall", "F1", "F1_strict")
_VIEWS = {
    View.ALL: "all live tracks",
    View.REPORTED: "reported tracks only",
    View.INFERRED: "rows inferred from geometry",
}


def association_text(quality: AssociationQuality) -> str:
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
    parts = [
        printable(f"ClavIA of {quality.tracker}{subject} ({_VIEWS[quality.view]})"),
        text_table(scores, ".4f"),
        text_table(cases),
        "F1_strict also counts\n"
        f"  {combined.rebirths:,} births on an object that had a track before,\n"
        f"  {combined.split:,} matches by a track other than the object's longest, and\n"
        f"  {combined.untracked:,} detections of an object that had no track.",
    ]
    return "\n\n".join(filter(None, parts))


def frame_rows(quality: AssociationQuality) -> list[Row]:
    """The published counts of every frame."""
    return [
        {"sequence": name, "frame": frame} | dict(zip(Outcome, counts, strict=True))
        for name, each in quality.sequences.items()
        for frame, counts in enumerate(each.by_frame.tolist(), each.run.tracks.first_frame)
    ]
