"""The one table of columns, which every copy, selection and serialiser goes through.

To add a column, add it here and as a field of ``Sequence``, and of ``Detections`` or ``Tracks`` if
trackers see or report it. The tests of this table then show whether anything drops it.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np


class Column(NamedTuple):
    """One array of a ``Sequence``.

    Attributes:
        shape: That of one row's or one frame's value; None stands for any length.
        per_frame: It has a value for each frame, not for each row.
        finite: NaN and infinity are refused.
        handed_as: Its name in ``Detections``, if trackers are handed it.
        in_tracks: Trackers may report it, under the same name in ``Tracks``.
        in_text: The text formats of the benchmarks have a place for it.
        since: The first version of the side file that holds it.
    """

    name: str
    dtype: type
    shape: tuple[int | None, ...] = ()
    per_frame: bool = False
    finite: bool = False
    handed_as: str | None = None
    in_tracks: bool = False
    in_text: bool = False
    since: int = 1


_FLOAT, _INT = np.float64, np.int64

COLUMNS = (
    Column("frames", _INT, in_text=True),
    Column("ids", _INT, in_tracks=True, in_text=True),
    Column("boxes", _FLOAT, (None,), finite=True, handed_as="boxes", in_tracks=True, in_text=True),
    Column("scores", _FLOAT, finite=True, handed_as="scores", in_tracks=True, in_text=True),
    Column("classes", _INT, handed_as="classes", in_tracks=True, in_text=True),
    Column("ignored", np.bool_, in_text=True),
    Column("visibility", _FLOAT, in_text=True),
    Column("times", _FLOAT, per_frame=True, finite=True, handed_as="time"),
    Column("warps", _FLOAT, (2, 3), per_frame=True, finite=True, handed_as="warp"),
    Column("poses", _FLOAT, (4, 4), per_frame=True, finite=True, handed_as="pose", since=2),
    Column("velocities", _FLOAT, (None,), handed_as="velocities", in_tracks=True),
    Column("accelerations", _FLOAT, (None,), in_tracks=True),
    Column("covariances", _FLOAT, (None, None), in_tracks=True),
    Column("embeddings", np.float32, (None,), finite=True, handed_as="embeddings"),
    Column("duplicate_of", _INT),
)

ROW_COLUMNS = tuple(column.name for column in COLUMNS if not column.per_frame)
FRAME_COLUMNS = tuple(column.name for column in COLUMNS if column.per_frame)
TRACK_COLUMNS = tuple(column.name for column in COLUMNS if column.in_tracks)
# From each name in ``Sequence`` to that in ``Detections``.
INPUT_COLUMNS = {column.name: column.handed_as for column in COLUMNS if column.handed_as}
# For ``replace``, where a sequence comes to span other frames than these have values for.
WITHOUT_FRAME_COLUMNS: Mapping[str, None] = MappingProxyType(dict.fromkeys(FRAME_COLUMNS))


# Keys of ``Sequence.extras`` that readers fill and protocols go by: KITTI's boxes in the image, the
# rows that are regions to ignore, and UAVDT's mark.
IMAGE_BOXES = "image_boxes"
REGIONS = "regions"
OUT_OF_VIEW = "out_of_view"
