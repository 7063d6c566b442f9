"""CVAT's XML, for video or for images. Its frames count from 0, and are read as from 1."""

import dataclasses
import io
import math
import re
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter
from statistics import median
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse

from trackproof.core.errors import InputError, refusing
from trackproof.core.wording import first_few
from trackproof.formats.tables.headers import meanings
from trackproof.formats.tables.memory import records_table
from trackproof.formats.tables.table import Table

MAX_DEPTH = 32
MAX_FILLED = 2_000_000

_AREAS = ("box", "polygon", "ellipse", "mask")
_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_Row = dict[str, Any]


def tables(origin: str, content: bytes) -> list[Table]:
    meta, tracks, others, size = Element("meta"), [], set(), None
    for element in _top_elements(origin, content):
        if element.tag == "meta":
            meta = element
        elif element.tag not in ("track", "image", "version"):
            others.add(element.tag)
        elif element.tag != "version":
            others |= {shape.tag for shape in element} - {*_AREAS, "tag", "attribute"}
            tracks.append([_row(origin, element, shape) for shape in element if _is_read(shape)])
            size = size or (element.get("width") and (element.get("width"), element.get("height")))
    if len(meta.findall("project/tasks/task")) > 1:
        raise InputError(f"{origin} is a CVAT project of several tasks; export each task alone")
    with refusing(f"{origin}: its <meta> or an image's size is amiss", ValueError, TypeError):
        facts, step = _facts(meta, size)
    if any("xtl" in row for track in tracks for row in track):
        tracks = [[row for row in track if "xtl" in row] for track in tracks]
    elif others and not any(tracks):
        raise InputError(
            f"{origin} has only {first_few(sorted(others), 5)} elements; boxes are needed"
        )
    rows = [row for row in _with_frames_between(origin, tracks, step) if not row.pop("outside")]
    first, stop = facts.get("first_frame", 0), facts.get("first_frame", 0) + facts.get("length", 0)
    if not all(first <= row["frame"] < stop for row in rows):
        facts = {key: value for key, value in facts.items() if key not in ("first_frame", "length")}
    labels = [name.text or "" for name in meta.iterfind(".//labels/label/name")]
    labels = list(dict.fromkeys([*labels, *(row["class"] for row in rows)]))
    numbers = {label: number for number, label in enumerate(labels, start=1)}
    for row in rows:
        row["class"] = numbers[row["class"]]
    places = [row.pop("place") for row in rows]
    facts["class_names"] = dict(enumerate(labels, start=1))
    return [dataclasses.replace(records_table(origin, rows), line=places.__getitem__, facts=facts)]


def _top_elements(origin: str, content: bytes) -> Iterator[Element]:
    """Each child of the root, which is forgotten once it has been used."""
    # Entities, with which a small file can expand without end, are declared there.
    if b"<!DOCTYPE" in content:
        raise InputError(f"{origin} has a DOCTYPE, which CVAT never writes; remove it")
    depth, stream = 0, io.BytesIO(content.lstrip())
    with refusing(f"{origin} is not valid XML", ParseError, LookupError, ValueError):
        for event, element in iterparse(stream, ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth == 1 and event == "start" and element.tag != "annotations":
                kind = {"annotation": "Pascal VOC", "sequence": "UA-DETRAC", "html": "a web page"}
                raise InputError(
                    f"{origin} is XML with the root <{element.tag[:40]}>"
                    f"{f' ({kind[element.tag]})' if element.tag in kind else ''}; of XML, only "
                    "CVAT's is read"
                )
            if depth > MAX_DEPTH:
                raise InputError(f"{origin} is XML that is nested over {MAX_DEPTH} levels deep")
            if depth == 1 and event == "end":
                yield element
                if element.tag != "meta":
                    element.clear()


def _is_read(shape: Element) -> bool:
    return shape.tag in _AREAS or (shape.tag == "points" and ";" not in shape.get("points", ""))


def _row(origin: str, parent: Element, shape: Element) -> _Row:
    is_track = parent.tag == "track"
    place = f"{parent.tag} {parent.get('id')}" + f", frame {shape.get('frame')}" * is_track
    notes = {each.get("name", "").casefold(): each.text for each in shape.findall("attribute")}
    try:
        row: _Row = {
            "frame": int(shape.attrib["frame"] if is_track else parent.attrib["id"]) + 1,
            "id": parent.attrib["id"] if is_track else _noted_id(notes),
            "class": (parent if is_track else shape).attrib["label"],
            **_outline(shape),
            "visibility": float(notes.get("visibility") or shape.get("occluded") != "1"),
            "ignore": str(notes.get("ignored")).casefold() == "true",
            "outside": shape.get("outside") == "1",
            "place": place,
            "is_key": is_track and shape.get("keyframe") == "1",
        }
    except KeyError as error:
        raise InputError(f"{origin}, {place}: the {shape.tag} lacks {error}") from error
    except ValueError as error:
        raise InputError(f"{origin}, {place}: the {shape.tag} is amiss: {error}") from error
    if "score" in notes:
        row["score"] = notes["score"]
    return row


def _noted_id(notes: dict[str, str | None]) -> str | int | None:
    """In an image, a shape's ID is an attribute that the labeller defined."""
    column = meanings(notes).get("id")
    return -1 if column is None else list(notes.values())[column]


def _outline(shape: Element) -> dict[str, float]:
    """The upright box around a shape, or a point."""

    def numbers(*names: str) -> Iterator[float]:
        return map(float, itemgetter(*names)(shape.attrib))

    if shape.tag in ("points", "polygon"):
        points = [map(float, each.split(",")) for each in shape.attrib["points"].split(";")]
        xs, ys = zip(*points, strict=True)
        if shape.tag == "points":
            return {"x": xs[0], "y": ys[0]}
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
    elif shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        right, bottom = left + width, top + height
    elif shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        left, top, right, bottom = x - across, y - down, x + across, y + down
    else:
        left, top, right, bottom = numbers(*_CORNERS)
    if angle := math.radians(float(shape.get("rotation") or 0)):
        x, y, across, down = left + right, top + bottom, right - left, bottom - top
        cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
        reach = math.hypot if shape.tag == "ellipse" else lambda a, b: a + b
        across, down = reach(across * cos, down * sin), reach(across * sin, down * cos)
        left, top, right, bottom = (v / 2 for v in (x - across, y - down, x + across, y + down))
    return {"xtl": left, "ytl": top, "xbr": right, "ybr": bottom}


def _facts(meta: Element, size: Any) -> tuple[dict[str, Any], int]:
    """The frames and image size that a task or job states, and its step between frames."""
    facts: dict[str, Any] = {}
    found = re.search(r"step\s*=\s*([1-9]\d*)", meta.findtext(".//frame_filter") or "")
    step = int(found[1]) if found else 1
    if count := int(meta.findtext(".//size") or 0):
        first = int(meta.findtext(".//start_frame") or 0) + 1
        facts |= {"first_frame": first, "length": (count - 1) * step + 1}
    if (stated := meta.find(".//original_size")) is not None:
        size = stated.findtext("width"), stated.findtext("height")
    if size:
        facts["image_size"] = int(size[0]), int(size[1])
    return facts, step


def _with_frames_between(origin: str, tracks: list[list[_Row]], step: int) -> list[_Row]:
    """CVAT exports every frame, but also takes files of key frames, and fills them in linearly."""
    rows = [row for track in tracks for row in track]
    are_keys = [row.pop("is_key") for row in rows]
    spans = [
        (before, after, after["frame"] - before["frame"])
        for track in (tracks if all(are_keys) else ())
        for before, after in pairwise(sorted(track, key=itemgetter("frame")))
        if not before["outside"]
    ]
    gaps = [gap for *_, gap in spans]
    if not gaps or median(gaps) <= step:
        return rows
    if sum(gaps) // step > MAX_FILLED:
        raise InputError(f"{origin} has key frames for over {MAX_FILLED:,} boxes; split it")
    for before, after, gap in spans:
        keys = before.keys() & {*_CORNERS, "x", "y"}
        for ahead in range(step, gap, step):
            moved = {k: before[k] + (after[k] - before[k]) * ahead / gap for k in keys}
            rows.append(before | moved | {"frame": before["frame"] + ahead})
    return rows
