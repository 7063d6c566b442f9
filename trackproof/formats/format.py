"""What a format's module is given, and what it gives back.

Its ``read(table, request)`` returns ``Contents``, or None for a table of another format.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from trackproof.core.arrays import Bools
from trackproof.formats.files import File
from trackproof.formats.tables.table import Table


class Role(StrEnum):
    TRUTH = "truth"
    DETECTIONS = "detections"
    RESULTS = "results"
    CAMERA_MOTION = "camera motion"


@dataclass(frozen=True)
class Request:
    """What a table is read as.

    Attributes:
        identified: Whether its IDs are wanted.
        trusted: Whether trackproof wrote it, so that its columns are what they seem.
        name: The sequence's.
        file: Where it is from, for a format that has neighbouring files.
        labels: The classes that a neighbouring file names, in its order.
    """

    role: Role
    identified: bool = True
    trusted: bool = False
    name: str = ""
    file: File | None = None
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Contents:
    """What a format makes of a table, as arguments for ``Sequence``.

    Attributes:
        rows: The columns, with the rows in the table's order, and the names of IDs and classes.
        facts: What holds for the whole sequence. A ``first_frame`` is where the format starts.
        kept: The rows that count, if not all do.
        has_sizes: As in ``Provenance``, like the flags after it.
        table: The rows that were read, where they are not just those of the given table.
        time_column: Where the table has each row's time, if ``facts`` has no ``times``.
    """

    rows: dict[str, Any]
    facts: dict[str, Any] = field(default_factory=dict)
    kept: Bools | None = None
    table: Table | None = None
    time_column: int | None = None
    has_sizes: bool = False
    by_time: bool = False
    is_turned: bool = False
    has_class_numbers: bool = False


@dataclass(frozen=True)
class Provenance:
    """What the comparison with another file needs to know of a sequence's source.

    Attributes:
        first_place: The file and line of the row with the lowest frame; likewise ``last_place``.
        is_bounded: Whether its frames were stated, rather than taken from its rows.
        is_foreign: Whether another program made it, whose conventions may not be ours.
        has_sizes: Whether its boxes were read as a corner and a size for want of a header.
        from_file: False for a ``Sequence``, which has been read before.
        by_time: Whether it has no frame numbers, so that its times were counted off.
        is_turned: Whether its cuboids had z up.
        has_class_numbers: Whether it gives its classes numbers as well as names.
        in_shares: Whether its boxes are still in shares of the image, for want of its size.
        listed: The frames that it lists, if it leaves some out between them.
    """

    first_place: str
    last_place: str
    is_bounded: bool = False
    is_foreign: bool = False
    has_sizes: bool = False
    from_file: bool = True
    by_time: bool = False
    is_turned: bool = False
    has_class_numbers: bool = False
    in_shares: bool = False
    listed: tuple[int, ...] = ()
