"""The flags of an audit, for the terminal and as a page with a picture of each."""

from collections import Counter

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.sequence import Sequence
from trackproof.core.wording import capitalised, counted, first_few, listed
from trackproof.reporting.document import TEXT, Document, Finding
from trackproof.reporting.pictures import Picture
from trackproof.reporting.tables import Cell, Tone
from trackproof.reporting.text import shortened
from trackproof.workflows.audit.paths import Paths
from trackproof.workflows.audit.results import Audit, Flag, Kind
from trackproof.workflows.audit.view import FieldOfView

MOST_PICTURES = 1000
_MOST_LINES = 30
# Evidence from which a flag is seldom a false alarm.
_STRONG = 3.0
_LEAD_IN = 8
_NOUNS = {Kind.REUSE: "reused ID"}
_MEANINGS = {
    Kind.SWAP: "two IDs trade objects",
    Kind.SPLIT: "one object has two IDs in turn",
    Kind.REUSE: "an ID comes back on another object",
    Kind.JUMP: "a box leaves its path",
    Kind.DUPLICATE: "one object has two IDs at once, or one ID two boxes",
    Kind.GAP: "an object has no labels for a while",
}


def audit_report(audit: Audit, command: str = "") -> Document:
    names = [shortened(each.name, 40) for each in audit.sequences if each.name]
    extent = ": ".join(
        filter(None, [counted(len(audit.sequences), "sequence"), first_few(names, 3)])
    )
    document = Document("Annotation audit", extent)
    document.findings([_verdict(audit)])
    if audit.flags:
        document.text(
            "The strongest come first. An evidence of 1 is only just enough for a flag: look at "
            "the video before you change a label, since two people who cross behind something can "
            "look like one."
        )
    document.command(command, typed=True)
    with document.only(*TEXT):
        _add_strongest(document, audit)
    if audit.flags:
        with document.only("html"):
            _add_flags(document, audit)
    return document


def _add_strongest(document: Document, audit: Audit) -> None:
    rows = [
        {
            "evidence": flag.evidence,
            "kind": flag.kind,
            "sequence": flag.sequence,
            "finding": flag.message,
        }
        for flag in audit.flags[:_MOST_LINES]
    ]
    document.records(rows, ".1f")
    if len(audit.flags) > _MOST_LINES:
        document.text(f"... and {len(audit.flags) - _MOST_LINES:,} more; --json lists them all.")


def _add_flags(document: Document, audit: Audit) -> None:
    flagged = {flag.sequence for flag in audit.flags}
    sequences = {each.name: each for each in audit.sequences if each.name in flagged}
    views = {name: FieldOfView(Paths(each)).outline() for name, each in sequences.items()}
    document.heading("Flags")
    document.table(
        ["Flag", "Sequence", "Frame", "IDs", "Evidence"],
        (
            [
                Cell(_title(rank, flag), link=f"flag-{rank}" if rank <= MOST_PICTURES else ""),
                flag.sequence,
                str(flag.frame),
                ", ".join(map(str, flag.ids)),
                f"{flag.evidence:.1f}",
            ]
            for rank, flag in enumerate(audit.flags, 1)
        ),
    )
    document.heading("Pictures")
    if len(audit.flags) > MOST_PICTURES:
        document.text(
            f"These are the {MOST_PICTURES:,} strongest. Audit fewer sequences for the rest."
        )
    for rank, flag in enumerate(audit.flags[:MOST_PICTURES], 1):
        tone: Tone = "bad" if flag.evidence >= _STRONG else "warning"
        with document.card(f"{_title(rank, flag)} in {flag.sequence}", tone, f"flag-{rank}"):
            document.text(flag.message)
            document.picture(_picture(flag, sequences[flag.sequence], views[flag.sequence]))


def _title(rank: int, flag: Flag) -> str:
    return f"{rank}. {capitalised(_noun(flag.kind))}"


def _noun(kind: Kind) -> str:
    return _NOUNS.get(kind, kind.value)


def _verdict(audit: Audit) -> Finding:
    boxes = counted(audit.boxes, "box", "boxes")
    if not audit.flags:
        return Finding(f"No likely mistakes in {boxes}.", "good")
    kinds = Counter(flag.kind for flag in audit.flags).most_common()
    return Finding(
        f"{counted(len(audit.flags), 'likely mistake')} in {boxes} ({audit.rate:.2f} per 1,000):",
        "bad",
        f"{listed([f'{counted(n, _noun(kind))} ({_MEANINGS[kind]})' for kind, n in kinds])}.",
    )


def _picture(flag: Flag, sequence: Sequence, view: Floats | None) -> Picture:
    """The frames on either side of the mistake, and one more some way off on each."""
    near = sequence.clip(flag.since - _LEAD_IN, flag.frame + _LEAD_IN + 1)
    seen = near.frames[np.isin(near.ids, flag.ids)]
    frames = {int(seen[0]), flag.since, flag.frame, int(seen[-1])}
    return Picture(truth=near, frame=flag.frame, objects=flag.ids, frames=frames, view=view)
