"""What Ultralytics writes: a ``save_txt`` folder with a file for each frame, or ``to_json``."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from trackproof.core.errors import InputError
from trackproof.formats.files import File, plain_lines
from trackproof.formats.format import Contents, Request
from trackproof.formats.named import read_tracked
from trackproof.formats.tables import records
from trackproof.formats.tables.delimited import text_table
from trackproof.formats.tables.memory import records_table
from trackproof.formats.tables.table import MAX_ROWS, Table

MAX_FRAME_BYTES = 2**24

_NUMBERED = re.compile(r"(.*?)[-_]?(?<!\d)(\d{1,18})")
_SHARE = rb"[ \t,]+(?:0?\.\d+|[01](?:\.0*)?|\d(?:\.\d+)?e-\d+)"
_ROW = re.compile(rb"(?=.*\.)\s*\d+(?:%s){4}(?![\d.])" % _SHARE)
_RECORD = re.compile(rb'\s*\[\s*\{\s*"name"[^{}]*"confidence"[^{}]*"box"')
_TEXT_COLUMNS = ["frame", "class", "cx", "cy", "w", "h"]
_JSON_COLUMNS = {"name", "class", "confidence", "box_x1"}


def frame_files(files: Iterable[File]) -> dict[tuple[Path, str], dict[int, File]]:
    """The files that each hold one frame, by folder and video, and then by frame number."""
    groups: defaultdict[tuple[Path, str, str], dict[int, File]] = defaultdict(dict)
    for file in files:
        if file.suffix in (".txt", ".json") and (found := _NUMBERED.fullmatch(file.stem)):
            groups[file.path.parent, found[1], file.suffix].setdefault(int(found[2]), file)
    return {
        (folder, video): dict(sorted(group.items()))
        for (folder, video, _), group in groups.items()
        if _is_one_frame(group.values())
    }


def _is_one_frame(files: Iterable[File]) -> bool:
    starts = (plain_lines(file.start()).strip() for file in files)
    start = next((each for each in starts if each not in (b"", b"[]")), b"")
    return bool(_ROW.match(start) or (_RECORD.match(start) and b'"frame' not in start))


def frames_table(files: dict[int, File]) -> Table:
    """One video's rows. Those of text files are in shares of the image."""
    first = next(iter(files.values()))
    origin = str(first.path.parent)
    if first.suffix == ".json":
        by_frame = {
            str(frame): records.parse(str(file.path), file.unpacked(MAX_FRAME_BYTES))
            for frame, file in files.items()
        }
        return records_table(origin, records.rows_in(origin, by_frame))
    rows, places = [], []
    for frame, file in files.items():
        name, lines = file.path.name, plain_lines(file.unpacked(MAX_FRAME_BYTES)).splitlines()
        for number, line in enumerate(lines, 1):
            cells = line.replace(b",", b" ").split()
            if not cells or line.startswith(b"#"):
                continue
            if not 5 <= len(cells) <= 7 or not _ROW.match(line + b" ."):
                raise InputError(
                    f"{file.path}, line {number}: expected class, centre x, centre y, width and "
                    "height in shares of the image, then perhaps a score and an ID; for masks, "
                    "keypoints or turned boxes, save each result's to_json() instead"
                )
            rows.append(b"%d,%s%s\n" % (frame, b",".join(cells), b"," * (7 - len(cells))))
            places.append((name, number))
        if len(rows) > MAX_ROWS:
            raise InputError(f"{origin} has over {MAX_ROWS:,} rows for one video")
    names = ",".join([*_TEXT_COLUMNS, "score", "id"]).encode()
    table = text_table(origin, b"%s\n%s" % (names, b"".join(rows)))
    if table.width == 7 and not (table.values[6] % 1 > 0).any():
        # Without save_conf, the ID follows the box.
        table = dataclasses.replace(table, header=[*_TEXT_COLUMNS, "id"])
    return dataclasses.replace(
        table, line=lambda row: "{}, line {}".format(*places[row]), text=None, in_shares=True
    )


def read(table: Table, request: Request) -> Contents | None:
    """Ultralytics leaves a frame's detections without IDs where its tracker has no track yet."""
    if table.in_shares or _JSON_COLUMNS.issubset(table.header):
        if "id" not in table.meanings and request.identified:
            raise table.error(
                0, "no row has an ID, so these are detections; use model.track, not model.predict"
            )
        return read_tracked(table, request)
    if not table.header and 5 <= table.width <= 7 and not request.trusted:
        shares = np.array(table.values[1:5])
        if ((shares >= 0) & (shares <= 1)).all() and (shares[0] % 1).any():
            raise table.error(
                0, "this seems to be one frame's YOLO labels; give the folder of all the frames"
            )
    return None
