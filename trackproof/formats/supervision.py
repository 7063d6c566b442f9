"""What supervision's ``CSVSink`` and ``JSONSink`` write."""

from trackproof.core.errors import InputError
from trackproof.formats.format import Contents, Request
from trackproof.formats.named import read_tracked
from trackproof.formats.tables.table import Table

_COLUMNS = {"x_min", "y_min", "x_max", "y_max", "class_id", "confidence", "tracker_id"}


def read(table: Table, request: Request) -> Contents | None:
    if not _COLUMNS.issubset(table.header):
        return None
    if not table.meanings.keys() & {"frame", "time"}:
        raise InputError(
            f"{table.origin} is from one of supervision's sinks, but has no frame numbers; write "
            "it with sink.append(detections, {'frame': number})"
        )
    return read_tracked(table, request)
