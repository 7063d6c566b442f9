"""``audit``: rank the places where annotations disagree with their own motion."""

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.locating import Selection, Source
from trackproof.formats.reading import read_annotations
from trackproof.workflows.audit.mistakes import (
    find_absences,
    find_class_changes,
    find_duplicates,
    find_handovers,
    find_jumps,
    find_repeated_ids,
    find_splits,
    find_swaps,
)
from trackproof.workflows.audit.paths import Bridges, Paths
from trackproof.workflows.audit.results import Audit, Flag
from trackproof.workflows.audit.view import FieldOfView


def audit(
    annotations: Source, class_name: str | None = None, *, sequences: Selection = None
) -> Audit:
    """Find likely swapped IDs, splits, reused IDs, jumps, duplicates and gaps.

    Args:
        annotations: KITTI or MOTChallenge truth: a file, a folder, a zip, an array, a DataFrame
            or a ``Sequence``. Rows that it marks as ignored are left out.
        class_name: Examine one class only.
        sequences: Examine these only: their names, or a sequence map.
    """
    examined = list(map(labelled, read_annotations(annotations, class_name, sequences=sequences)))
    if not any(map(len, examined)):
        raise InputError(
            "the annotations have no box with an ID to examine; give a truth file, not detections"
        )
    flags = [flag for sequence in examined for flag in find_flags(sequence)]
    return Audit(sorted(flags, key=lambda flag: -flag.evidence), examined)


def labelled(sequence: Sequence) -> Sequence:
    """The rows that have an ID and are not to be ignored."""
    return sequence.select((sequence.ids != CLUTTER) & sequence.considered)


def find_flags(sequence: Sequence) -> list[Flag]:
    """The flags of one sequence of ``labelled`` rows. Each mistake is flagged once."""
    if len(sequence) == 0:
        return []
    if sequence.geometry is Geometry.POINT:
        raise InputError("audit measures in sizes of the object, so it needs boxes or cuboids")
    repeats, repeated = find_repeated_ids(sequence)
    paths = Paths(sequence.select(~repeated) if repeats else sequence)
    duplicates, copied = find_duplicates(paths)
    if duplicates:
        paths = Paths(paths.sequence.select(~copied))
    handovers, doubled = find_handovers(paths)
    if handovers:
        paths = Paths(paths.sequence.select(~doubled))
    bridges, view = Bridges(paths), FieldOfView(paths)
    joined = {flag.ids for flag in handovers}
    splits = [flag for flag in find_splits(bridges, view) if flag.ids not in joined]
    flags = repeats + duplicates + handovers + splits
    # A swap is also two jumps, and so on: the most telling account of a link is the one kept.
    explained = {(flag.frame + step, flag.ids[0]) for flag in repeats for step in (0, 1)}
    for found in (
        find_swaps(paths),
        find_class_changes(paths),
        find_absences(bridges, view),
        find_jumps(paths),
    ):
        for flag in found:
            links = {(flag.frame, identity) for identity in flag.ids}
            if explained.isdisjoint(links):
                explained |= links
                flags.append(flag)
    return flags
