"""Reading truth, detections and results.

A source is a file, a folder in any usual layout, a zip, an array or DataFrame with a file's
columns, a ``Sequence``, a list of those, or a mapping from sequence names to any of them. Every
reader returns one ``Sequence`` for each sequence found; ``sequences`` keeps only the named ones,
or those in a seqmap file.
"""

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.formats.camera_motion import with_camera_motion
from trackproof.formats.classes import (
    benchmark_of,
    default_class,
    in_geometry,
    objects_to_follow,
    select_class,
)
from trackproof.formats.format import Role
from trackproof.formats.frames import chosen
from trackproof.formats.loading import load_alone
from trackproof.formats.locating import Selection, Source, located, one_copy


def read_truth(
    source: Source, class_name: str | None = None, *, sequences: Selection = None
) -> list[Sequence]:
    """Read annotations with every row that a protocol needs, or only those of one class.

    Rows that are not to be considered, and KITTI's DontCare regions, are marked ``ignored``.
    """
    return _read(source, Role.TRUTH, class_name, sequences)


def read_annotations(
    source: Source, class_name: str | None = None, *, sequences: Selection = None
) -> list[Sequence]:
    """Read truth in order to find mistakes in it: an ID may come twice in a frame.

    Otherwise as ``read_truth``, with one of MOT17's three copies of each sequence.
    """
    with located(source, Role.TRUTH, class_name, sequences) as entries:
        truth = [
            chosen(*load_alone(entry, Role.TRUTH, allow_slips=True)) for entry in one_copy(entries)
        ]
    return select_class(truth, class_name) if class_name else truth


def read_objects(
    source: Source,
    class_name: str | None = None,
    *,
    geometry: Geometry | str | None = None,
    sequences: Selection = None,
) -> list[Sequence]:
    """Read the objects that a tracker should follow: the considered truth of one class.

    Without ``class_name`` that is cars and vans on KITTI, pedestrians on MOTChallenge's own
    sequences, and every class in other data; ``followed_class`` tells which it was. Of MOT17's
    three copies of a sequence, one is read. ``geometry`` asks for KITTI's image boxes (``box``)
    or for positions (``point``).
    """
    with located(source, Role.TRUTH, class_name, sequences) as entries:
        truth = [chosen(*load_alone(entry, Role.TRUTH)) for entry in one_copy(entries)]
    objects = objects_to_follow(truth, class_name)
    if not any(map(len, objects)):
        subject = f"object of class {class_name!r}" if class_name else "object"
        raise InputError(
            f"the annotations have no {subject} to follow (rows with 0 in the seventh column of a "
            "MOTChallenge file are not considered)"
        )
    return [in_geometry(each, geometry) for each in objects] if geometry else objects


def read_detections(
    source: Source,
    class_name: str | None = None,
    *,
    identified: bool = False,
    geometry: Geometry | str | None = None,
    camera_motion: Source = None,
    sequences: Selection = None,
) -> list[Sequence]:
    """Read a detector's output; on KITTI without ``class_name``, its cars.

    Args:
        identified: Take the second column as each detection's true identity, as ``simulate``
            writes it. Otherwise every ID is ``CLUTTER``.
        geometry: As for ``read_objects``.
        camera_motion: A camera-motion file, or a folder with one for each sequence.
    """
    with located(source, Role.DETECTIONS, class_name, sequences) as entries:
        loaded = [load_alone(entry, Role.DETECTIONS, identified) for entry in entries]
    found = detections_to_follow([each for each, _ in loaded], class_name)
    if camera_motion is not None:
        found = with_camera_motion(found, camera_motion)
    found = [chosen(each, source) for each, (_, source) in zip(found, loaded, strict=True)]
    return [in_geometry(each, geometry) for each in found] if geometry else found


def detections_to_follow(detections: list[Sequence], class_name: str | None) -> list[Sequence]:
    if not class_name and any(benchmark_of(each) == "kitti" for each in detections):
        class_name = default_class(detections)
    return select_class(detections, class_name) if class_name else detections


def read_results(
    source: Source, class_name: str | None = None, *, sequences: Selection = None
) -> list[Sequence]:
    """Read a tracker's output. To score it, use ``read_pairs``, which checks it against truth."""
    return _read(source, Role.RESULTS, class_name, sequences)


def _read(source: Source, role: Role, class_name: str | None, names: Selection) -> list[Sequence]:
    with located(source, role, class_name, names) as entries:
        found = [chosen(*load_alone(entry, role)) for entry in entries]
    return select_class(found, class_name) if class_name else found
