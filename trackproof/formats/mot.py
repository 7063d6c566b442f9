"""MOTChallenge's rows of ``frame, id, left, top, width, height, ...``, and their neighbours."""

import configparser
import math
import re
from typing import Any

import numpy as np

from trackproof.core.errors import InputError, refusing
from trackproof.core.geometry import sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.columns import CORNER_AND_SIZE, read_columns
from trackproof.formats.files import File
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.tables.headers import in_order, meaning_of
from trackproof.formats.tables.table import MOT_REQUIRED, Table, or_else, render_rows

SEQINFO = "seqinfo.ini"
MAX_LABELS_BYTES = 2**20
_LARGEST_SIDE = 20
_MOT = ("frame", "id", *CORNER_AND_SIZE, "score", "class", "visibility")


def read(table: Table, request: Request) -> Contents:
    """Read any table that no other format knows, or say why it is not of this one either."""
    named = table.meanings
    if "image" in named and "frame" not in named:
        raise InputError(
            f"{table.origin} has an image_id and no frame, as a COCO results list has, and only "
            "COCO-style truth tells which frame an image is; give that truth, or add frames"
        )
    _require_mot_order(table, named)
    if table.width < MOT_REQUIRED:
        raise table.error(
            0,
            f"{table.width} columns, but MOTChallenge rows have at least 6 (frame, id, left, top, "
            "width, height); for other columns add a header row, such as 'frame,id,x,y' for points",
        )
    if not (named or request.trusted):
        _refuse_class_before_id(table, request.role)
    if not (named.keys() & set(CORNER_AND_SIZE) or request.trusted):
        _refuse_cuboids(table)
    if request.role is Role.DETECTIONS and "id" not in named:
        _require_id_column(table)
    has_flags = request.role is Role.TRUTH and table.width > MOT_REQUIRED
    if has_flags and not named.keys() & {"consider", "score"}:
        _require_flags(table)
    beyond = {name: at for name, at in named.items() if at >= MOT_REQUIRED and name != "score"}
    at = in_order(_MOT[: _mot_width(table)])
    at = {name: column for name, column in at.items() if column not in beyond.values()} | beyond
    return read_columns(table, at, request)


def _require_mot_order(table: Table, named: dict[str, int]) -> None:
    """A header that is only partly understood must not contradict the usual order."""
    usual = in_order(_MOT[:7])
    misplaced = any(named.get(name, at) != at for name, at in usual.items())
    if (
        misplaced
        or (named and table.width < MOT_REQUIRED)
        or named.keys() & {"right", "centre x", "length", "yaw"}
    ):
        unknown = ", ".join(name for name in table.header if name and not meaning_of(name))[:200]
        raise InputError(
            f"{table.origin}: the header {', '.join(table.header)[:200]!r} does not name every "
            f"column that is needed{f' (not understood: {unknown})' * bool(unknown)}; "
            "use frame, id and one of (left, top, width, height), (x1, y1, x2, y2), "
            "(cx, cy, width, height), (x, y) or (x, y, z, yaw, length, width, height)"
        )


def _refuse_class_before_id(table: Table, role: Role) -> None:
    """With a class in column 2, as DarkLabel may write it, each part of the box slips by one."""
    if table.width == MOT_REQUIRED:
        return
    frames, second, third, seventh = (table.values[at] for at in (0, 1, 2, 6))
    if not (np.mean(seventh > 1) > 0.9 and (third == np.rint(third)).all()):
        return
    # A score in per cent is above 1 too, but then the third column is a left edge, and moves.
    is_steady = len(np.unique(third)) <= 2 * len(third) / len(np.unique(frames)) + len(third) / 5
    is_class = np.isnan(second).all() or (role is Role.TRUTH and np.ptp(seventh) > 0)
    if is_steady and is_class and len(np.unique(frames + 1j * third)) == len(table):
        raise table.error(
            0,
            "column 2 seems to be a class and column 3 the ID, as DarkLabel writes them; add the "
            "header row 'frame,class,id,left,top,width,height' (or x1,y1,x2,y2 for corners; if the "
            "rows are MOTChallenge's, 'frame,id,left,top,width,height,score')",
        )


def _refuse_cuboids(table: Table) -> None:
    """Frame, ID and a cuboid's seven numbers would pass for boxes of a few pixels."""
    if table.width < 9 or not (table.values[7][0] > 0 and table.values[6][0] != 1):
        return
    is_small = np.percentile(table.values[4:8], 95) < _LARGEST_SIDE
    if is_small and (table.values[7] % 1 > 0).any():
        raise table.error(
            0,
            "these numbers seem to be cuboids in metres, and no boxes in pixels; use a header row "
            "such as 'frame,id,x,y,z,length,width,height,yaw'",
        )


def _require_id_column(table: Table) -> None:
    """Detections need no IDs, so people leave that column out; the score then lands in a size."""
    second, width, height = table.values[1], table.values[4], table.values[5]
    is_score = (height <= 1).all() and (width > 2).all()
    if is_score or (np.abs(second - np.rint(second)) > 0).any():
        raise table.error(
            0,
            "the ID column seems to be left out: MOTChallenge rows are frame, id (-1 will do), "
            "left, top, width, height, score; for other columns add a header row, such as "
            "'frame,x1,y1,x2,y2,score'",
        )


def _require_flags(table: Table) -> None:
    """Classes in the place of the consider flag would have class 0 dropped."""
    flags = table.values[MOT_REQUIRED]
    if (flags == 0).any():
        cause = (
            "column 7 is {} here and 0 elsewhere, but it should be the consider flag, 0 or 1; if "
            "it is a class, add the header row 'frame,id,left,top,width,height,class'"
        )
        table.refuse(flags > 1, cause, flags)


def _mot_width(table: Table) -> int:
    """How many columns count. After the seventh come class and visibility, or a world position."""
    if table.width < 8:
        return table.width
    classes, rest = table.values[7], table.values[8:]
    is_whole = not (np.abs(classes - np.rint(classes)) > 0).any()
    if not is_whole or (classes < -1).any():
        return 7
    if any((z != -1).any() for z in rest[1:2]):
        # VisDrone has levels of truncation and occlusion there.
        return 8 if classes.any() and np.isin(rest[:2], (-1, 0, 1, 2)).all() else 7
    is_share = bool(rest) and not ((rest[0] < -1) | (rest[0] > 1.001)).any()
    return 9 if is_share else 8


def render(sequence: Sequence, role: Role) -> bytes:
    # A coasting filter can shrink a box past nothing, which no reader should accept.
    extents = np.maximum(sizes(sequence.boxes), 0)
    columns = [sequence.frames, sequence.ids, *sequence.boxes[:, :2].T, *extents.T]
    if role is Role.TRUTH:
        columns += [
            ~or_else(sequence.ignored, False, len(sequence)),
            or_else(sequence.classes, 1, len(sequence)),
            or_else(sequence.visibility, 1, len(sequence)),
        ]
        ending = "%d,%d,%f\n"
    else:
        columns += [
            or_else(sequence.scores, 1, len(sequence)),
            or_else(sequence.classes, -1, len(sequence)),
        ]
        ending = "%f,%d,-1,-1\n"
    return render_rows("%d,%d," + "%f," * 4 + ending, columns)


def seqinfo_for(file: File, name: str) -> File | None:
    """The ``seqinfo.ini`` of the sequence folder that a file lies in, if there is one."""
    path = file.path if file.archive else file.absolute_path
    folders = (folder for folder in path.parents[:2] if folder.name.removesuffix(".zip") == name)
    return next(filter(None, (file.beside(folder / SEQINFO) for folder in folders)), None)


def labels_for(file: File) -> tuple[str, ...]:
    """The classes in the ``labels.txt`` that CVAT writes beside ``gt.txt``, or YOLO's list."""
    found = (file.beside(file.path.with_name(name)) for name in ("labels.txt", "classes.txt"))
    listing = next((each for each in found if each and each != file), None)
    # A file of rows may have that name too.
    if listing is None or re.search(rb"(\d[,;\t| ]+-?){4}|(,.*){4}", listing.start()):
        return ()
    return tuple(filter(None, map(str.strip, listing.lines(MAX_LABELS_BYTES))))


def read_seqinfo(file: File) -> dict[str, Any]:
    """Arguments for ``Sequence``, as far as the file gives them."""
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=("#", ";")
    )
    with refusing(f"{file.path} cannot be read; correct or delete it", configparser.Error):
        parser.read_file(map(str.strip, file.lines()), source=str(file.path))
    entries = {key: text for section in parser.values() for key, text in section.items()}

    def number(key: str, whole: bool = True) -> Any:
        text = entries.get(key.lower(), "").strip("\"'")
        try:
            value = float(text or 0)
        except ValueError:
            value = math.nan
        if not 0 <= value < 2**53 or (whole and not value.is_integer()):
            raise InputError(f"{file.path}: {key} is {text!r}; give a positive number")
        return int(value) if whole else value

    size = number("imWidth"), number("imHeight")
    fields = {
        "length": number("seqLength"),
        "frame_rate": number("frameRate", whole=False),
        "image_size": size if all(size) else None,
    }
    return {key: value for key, value in fields.items() if value}


def seqinfo_text(name: str, sequence: Sequence) -> str:
    entries: dict[str, object] = {"name": name, "imDir": "img1"}
    if sequence.frame_rate is not None:
        entries["frameRate"] = str(float(sequence.frame_rate)).removesuffix(".0")
    entries["seqLength"] = sequence.length
    if sequence.image_size is not None:
        entries["imWidth"], entries["imHeight"] = sequence.image_size
    entries["imExt"] = ".jpg"
    return "[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in entries.items())
