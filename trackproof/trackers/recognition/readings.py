"""The ordinary forms of a tracker's output: a record for each track, and fields within it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, TypeAlias
from uuid import UUID

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.errors import TrackerError
from trackproof.core.protocol import NO_ROW, Tracks
from trackproof.trackers.adapters.base import returned_tracks
from trackproof.trackers.recognition.layouts import Layout

# Each step is "[]" with a key, "." with a name, or "()" with the name of a method.
Field: TypeAlias = tuple[tuple[str, Any], ...]

_DEEPEST, _WIDEST = 3, 16
# No other method of a track is ever called.
_GETTERS = re.compile(
    r"(to_|as_|get_)?(b?box|tlbr|ltrb|xyxy|tlwh|ltwh|xywh|state|id)|is_(confirmed|activated)"
)


class Listing(NamedTuple):
    """How the output lists its tracks.

    Attributes:
        kind: ``rows``; ``items`` of a dict; ``columns`` side by side; or ``aligned``, with an
            entry for each detection.
        part: Which part of a tuple or dict holds them; None for the whole.
    """

    kind: str
    part: int | str | None = None

    def records(self, output: Any, boxes: Floats) -> list[Any]:
        """``boxes`` are the frame's detections."""
        if output is not None and self.part is not None:
            output = output[self.part]
        if output is None:
            return []
        if hasattr(output, "reset_index"):
            return list(output.reset_index().to_dict("records"))
        if hasattr(output, "detach"):
            output = output.detach().cpu().numpy()
        if self.kind == "items":
            return [{"id": key, "value": value} for key, value in output.items()]
        if self.kind == "columns":
            return _zipped(output)
        if isinstance(output, Mapping | str):
            raise TypeError("not a list")
        if self.kind == "rows":
            # Some trackers squeeze the table of a single track.
            squeezed = isinstance(output, np.ndarray) and output.ndim == 1 and output.size
            rows = output[None] if squeezed and output.dtype.kind in "fiu" else output
            return [each for each in rows if each is not None]
        pairs = enumerate(zip(output, boxes, strict=True))
        return [
            {"track": track, "box": box, "row": row}
            for row, (track, box) in pairs
            if track is not None and not (isinstance(track, Real) and track < 0)
        ]


def listings_of(output: Any) -> Iterator[Listing]:
    parts: list[Any] = [None]
    if isinstance(output, tuple):
        parts += range(min(len(output), _WIDEST))
    elif isinstance(output, Mapping):
        parts += [key for key in output if isinstance(key, str) and key.isidentifier()][:_WIDEST]
    for kind in ("rows", "items", "columns", "aligned"):
        yield from (Listing(kind, part) for part in parts)


def _zipped(output: Any) -> list[dict[Any, Any]]:
    if isinstance(output, np.ndarray):
        raise TypeError("an array has rows")
    columns: dict[Any, Any] = {
        step[1]: values
        for step, values in _members(output)
        if isinstance(values, Sized) and not isinstance(values, str | Mapping)
    }
    lengths = Counter(map(len, columns.values()))
    count = max(lengths, key=lambda length: (lengths[length], length), default=0)
    columns = {name: values for name, values in columns.items() if len(values) == count}
    return [{name: values[k] for name, values in columns.items()} for k in range(count)]


def _members(value: Any) -> Iterator[tuple[tuple[str, Any], Any]]:
    if isinstance(value, Mapping):
        yield from ((("[]", key), item) for key, item in value.items())
    elif names := getattr(value, "_fields", None) or getattr(
        getattr(value, "dtype", 0), "names", 0
    ):
        access = "." if isinstance(value, tuple) else "[]"
        yield from (((access, name), value[k]) for k, name in enumerate(names))  # type: ignore[arg-type]
    elif _is_array(value) and value.ndim > 1:
        yield ("()", "ravel"), value.ravel()
    elif isinstance(value, list | tuple) or _is_array(value):
        yield from ((("[]", k), item) for k, item in enumerate(value[:_WIDEST]))
    else:
        for name in dir(value):
            with suppress(Exception):
                if name.startswith("_"):
                    continue
                if not callable(member := getattr(value, name)):
                    yield (".", name), member
                elif _GETTERS.fullmatch(name):
                    yield ("()", name), member()


def fields_in(value: Any, field: Field = ()) -> Iterator[tuple[Field, Any]]:
    """Every number and text within a record."""
    value = value.item() if _is_array(value) and not value.ndim and not _is_record(value) else value
    if value is None or isinstance(value, int | float | str | UUID):
        yield field, value
    elif len(field) <= _DEEPEST and not isinstance(value, Enum | type):
        with suppress(Exception):
            for step, member in _members(value):
                yield from fields_in(member, (*field, step))


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "ndim")


def _is_record(value: Any) -> bool:
    return bool(getattr(getattr(value, "dtype", None), "names", None))


def _at(value: Any, field: Field) -> Any:
    for access, key in field:
        value = value[key] if access == "[]" else getattr(value, key)
        value = value() if access == "()" else value
    return value


def name_of(field: Field) -> str:
    """The last name along a field, in lower case; empty if it has only positions."""
    names = [key for _, key in field if isinstance(key, str) and key not in ("ravel", "value")]
    return names[-1].lower() if names else ""


def spelt(field: Field) -> str:
    forms = {"[]": "[{!r}]", ".": ".{}", "()": ".{}()"}
    return "".join(forms[access].format(key) for access, key in field)


@dataclass(frozen=True)
class Reading:
    """Where a tracker's output has each thing.

    Attributes:
        others: Fields by their name in ``Tracks``: ``scores``, ``classes``, ``rows``, ``reported``.
    """

    listing: Listing
    box: tuple[Field, ...]
    layout: Layout
    track_id: Field
    others: tuple[tuple[str, Field], ...] = ()

    def tracks(self, output: Any, boxes: Floats, numbers: dict[object, int]) -> Tracks:
        """``numbers`` has a number for each ID that is text, and gains the new ones."""

        def column(field: Field) -> Any:
            return output[:, field[0][1]] if is_table else [_at(each, field) for each in records]

        try:
            is_table = self._is_table and isinstance(output, np.ndarray) and output.ndim == 2
            records = output if is_table else self.listing.records(output, boxes)
            if not len(records):
                return Tracks([], boxes[:0])
            shapes = self.layout.corners(np.array(list(map(column, self.box)), float).T)
            ids = [_number(each, numbers) for each in column(self.track_id)]
            others = {name: _filled(name, column(field)) for name, field in self.others}
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise TrackerError(
                f"the tracker's output lacks its usual form, {self.text()}: {error}"
            ) from error
        return returned_tracks(ids, shapes, **others)

    @cached_property
    def _is_table(self) -> bool:
        fields = *self.box, self.track_id, *(field for _, field in self.others)
        return self.listing == ("rows", None) and all(
            len(f) == 1 and not name_of(f) for f in fields
        )

    def text(self, shape: str = "") -> str:
        if self.listing.kind == "aligned":
            return "an ID for each detection"
        first, last = self.box[0], self.box[-1]
        box = ", ".join(map(spelt, self.box))
        if isinstance(start := first[-1][1], int):
            box = f"{spelt(first[:-1])}[{start}:{last[-1][1] + 1}]"
            box = box.removesuffix(f"[0:{len(self.box)}]") or box
        words = {"scores": "score", "classes": "class", "rows": "row", "reported": "confirmed"}
        parts = [f"{box}: {shape or self.layout}", f"{spelt(self.track_id)}: ID"]
        parts += [f"{spelt(field)}: {words[name]}" for name, field in self.others]
        return f"tracks with {'; '.join(parts)}"


def _number(track_id: Any, numbers: dict[object, int]) -> Any:
    """Whole numbers are kept, as text too, unless they are too long."""
    if isinstance(track_id, str) and re.fullmatch("0|[1-9][0-9]{0,17}", track_id):
        return int(track_id)
    if isinstance(track_id, str | UUID) or (isinstance(track_id, int) and track_id >= 2**63):
        return numbers.setdefault(track_id, len(numbers) + 1)
    return track_id


def _filled(name: str, values: Any) -> Any:
    """A track that took no detection may have None for its row, score or class."""
    if name == "rows":
        return [NO_ROW if each is None else each for each in values]
    values = np.array(values, bool if name == "reported" else float)
    return values if np.isfinite(values).all() else None
