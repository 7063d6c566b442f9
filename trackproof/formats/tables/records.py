"""JSON and JSON Lines: a record for each shape, perhaps grouped by frame or by track."""

import csv
import dataclasses
import io
import json
import re
from contextlib import suppress
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.wording import first_few
from trackproof.formats import coco
from trackproof.formats.tables.headers import meanings
from trackproof.formats.tables.memory import (
    gathered_parts,
    has_shape,
    memory_table,
    records_table,
    wanted_columns,
)
from trackproof.formats.tables.table import Table

_SPACE = re.compile(r"\s*")
_FRAME_KEY = re.compile(r"(?:frame[-_ ]?)?(\d{1,18})")
_LIST = re.compile(r"[\[(][-+\d.e, ]{3,200}[\])]")
_FASTEST = 1e6


def tables(origin: str, content: bytes) -> list[Table]:
    document = parse(origin, content)
    if (
        isinstance(document, dict)
        and "annotations" in document
        and ("images" in document or "videos" in document)
    ):
        return coco.tables(origin, document)
    rows = rows_in(origin, document)
    is_cells = rows and all(isinstance(row, list) for row in rows)
    table = (memory_table if is_cells else records_table)(origin, rows)
    rate = document.get("fps", document.get("frame_rate")) if isinstance(document, dict) else None
    if isinstance(rate, int | float) and 0 < rate < _FASTEST:
        table = dataclasses.replace(table, facts={"frame_rate": float(rate)})
    return [table]


def with_lists_in_cells(origin: str, text: bytes) -> Table | None:
    """A CSV file whose boxes are lists in one cell each, as pandas and ``csv`` write them."""
    header, _, first = text[:4096].decode(errors="replace").partition("\n")
    names = header.split(",")
    if not (_LIST.search(first) and any(map(gathered_parts, names))):
        return None
    if meanings(names).keys() & {"left", "x", "centre x"}:
        return None
    reader, rows, lines = csv.DictReader(io.StringIO(text.decode(errors="replace"))), [], []
    try:
        for row in reader:
            lines.append(reader.line_num)
            if None in row or None in row.values():
                raise csv.Error("the row and the header differ in length")
            rows.append({name: _cell(cell) for name, cell in row.items()})
    except csv.Error as error:
        raise InputError(f"{origin}, line {reader.line_num}: {error}") from error
    return dataclasses.replace(records_table(origin, rows), line=lambda row: f"line {lines[row]}")


def _cell(text: str) -> Any:
    if _LIST.fullmatch(text):
        return [_cell(part) for part in text[1:-1].replace(",", " ").split()]
    with suppress(ValueError):
        return json.loads(text) if text[-1:].isdecimal() and text[0] not in "[{" else text
    return text


def parse(origin: str, content: bytes) -> Any:
    """One JSON document, or a list of those that follow one another."""
    decoder, documents, at = json.JSONDecoder(), [], 0
    try:
        text = content.decode("utf-8-sig")
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
    except RecursionError as error:
        raise InputError(f"{origin} is JSON that is nested too deeply to read") from error
    except ValueError as error:
        raise InputError(f"{origin} is not valid JSON in UTF-8: {error}") from error
    return documents[0] if len(documents) == 1 else documents


def rows_in(origin: str, document: Any) -> list[Any]:
    """The document's records or rows of cells, however it groups them."""
    if isinstance(document, dict):
        document = _ungrouped(origin, document)
    if not isinstance(document, list):
        raise InputError(f"{origin} is JSON, but holds no list of records")
    if all(map(_is_records, document)):
        return [{"frame": n} | row for n, rows in enumerate(document, start=1) for row in rows]
    if all(isinstance(row, list) for row in document):
        return list(document)
    if not _is_records(document) or not any(document):
        raise InputError(f"{origin} is a JSON list, but not of records with a frame and a box")
    if has_shape(document[0]):
        return list(document)
    keys = list({key: None for row in document for key, v in row.items() if _is_records(v) and v})
    keys = keys or [key for key, value in document[0].items() if value == []][:1]
    if len(keys) > 1:
        raise InputError(f"{origin} has both {keys[0]!r} and {keys[1]!r} in a record; keep one")
    if not keys:
        return list(document)
    rows = []
    for number, group in enumerate(document, start=1):
        if not _is_records(inner := group.get(keys[0]) or []):
            raise InputError(f"{origin}, record {number}: {keys[0]!r} is not a list of records")
        shared = {key: group[key] for key in wanted_columns(group) if key != keys[0]}
        rows += [shared | row for row in inner]
    return rows


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _ungrouped(origin: str, document: dict[str, Any]) -> Any:
    """The records of an object: by frame number, as pandas writes them, or under one key."""
    frames = [_FRAME_KEY.fullmatch(key) for key in document]
    if document and all(frames) and all(map(_is_records, document.values())):
        if _is_by_track(document):
            return [{"id": key, "rows": rows} for key, rows in document.items()]
        by_frame = zip(filter(None, frames), document.values(), strict=True)
        return [{"frame": int(found[1]), "rows": rows} for found, rows in by_frame]
    if document and all(frames) and _is_records(list(document.values())):
        return list(document.values())
    is_grouping = _is_records(document.get("frames")) and document["frames"]
    if meanings(document).keys() & {"frame", "time"} and not is_grouping:
        columns = [list(v.values()) if isinstance(v, dict) else v for v in document.values()]
        if not all(isinstance(column, list) for column in columns):
            return [document]
        if len(set(map(len, columns))) == 1 and not any(map(_is_records, columns)):
            return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(type(r) is list for r in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    lists = [value for value in document.values() if value and _is_records(value)]
    if len(lists) != 1:
        raise InputError(
            f"{origin} is JSON with the keys {first_few(document, 8)[:200] or '(none)'}, "
            "which is no format that trackproof reads; give a list of records, each with a frame, "
            "an ID and a box"
        )
    return lists[0]


def _is_by_track(groups: dict[str, list[dict[str, Any]]]) -> bool:
    """Whether the keys are IDs: the records have none, and those under one key differ in frame."""
    longest = max(groups.values(), key=len)
    names = list(longest[0]) if longest else []
    at = meanings(names)
    if "id" in at or (column := at.get("frame", at.get("time"))) is None:
        return False
    return len({str(row.get(names[column])) for row in longest}) > 1
