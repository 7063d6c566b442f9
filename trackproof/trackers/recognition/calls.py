"""The ordinary ways to hand a frame to a tracker."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trackproof.core.errors import InputError
from trackproof.core.geometry import positions
from trackproof.core.protocol import Detections
from trackproof.trackers.adapters.base import classes_of
from trackproof.trackers.parameters import Parameter, signature_of
from trackproof.trackers.recognition.layouts import Layout


class Meaning(StrEnum):
    """What a parameter is handed, in the words that tell the user."""

    DETECTIONS = "the detections"
    SCORES = "the scores"
    CLASSES = "the classes"
    EMBEDDINGS = "the embeddings"
    IMAGE = "the image"
    SHAPE = "(height, width)"
    SIZE = "(width, height)"
    WIDTH = "the image's width"
    HEIGHT = "the image's height"
    TIME = "the time in seconds"
    MILLISECONDS = "the time in milliseconds"
    NANOSECONDS = "the time in nanoseconds"
    WAIT = "the seconds since the last frame"
    NUMBER = "the frame's number"
    WARP = "the 2 x 3 warp"
    FLAT_WARP = "the warp's 6 numbers"
    SQUARE_WARP = "the 3 x 3 warp"
    POSE = "the pose"
    CENTRE = "the centre"
    NOTHING = "None"


class Packing(StrEnum):
    """How the detections are put together. ``{}`` stands for a shape's numbers."""

    SCORE = "rows of {}, score"
    SCORE_CLASS = "rows of {}, score, class"
    CLASS_SCORE = "rows of {}, class, score"
    SHAPES = "rows of {}"
    OWN_CLASS = "its own detection objects, with {}"
    OWN_BATCH = "its own object for all detections, with {}"
    TRIPLES = "a list of (({}), score, class)"
    PAIRS = "a list of (({}), score)"
    DICTS = "a list of dicts, with {}"
    OBJECTS = "a list of objects, with {}"
    SUPERVISION = "supervision's Detections"


TABLES = (Packing.SCORE, Packing.SCORE_CLASS, Packing.CLASS_SCORE)
ARRAYS = ("float64", "float32", "float32 and unsigned integers", "lists", "tensors")

_PICTURE = r"((ori|orig|raw|curr|current|input|bgr|rgb)_?)?(im|im0|img|image|frame)(_?(bgr|rgb))?"
_NAMES = {
    r"_+\w*|unused\w*": (Meaning.NOTHING,),
    r"(\w+_)?(scores?|confs?|confidences?|probs?|probabilities)": (Meaning.SCORES,),
    r"(\w+_)?(cls|clss|class|classes|labels?|categor(y|ies))(_?ids?)?": (Meaning.CLASSES,),
    r"(\w+_)?(embs?|embeds?|embeddings?|feats?|features?|descriptors?)": (Meaning.EMBEDDINGS,),
    r"(img|image|frame)_?(w|width)|w|width": (Meaning.WIDTH,),
    r"(img|image|frame)_?(h|height)|h|height": (Meaning.HEIGHT,),
    r"(\w+_)?(shape|hw)|(im|img|image|frame)_?info|img_?size|imgsz": (Meaning.SHAPE, Meaning.SIZE),
    r"(\w+_)?(size|wh|resolution)": (Meaning.SIZE, Meaning.SHAPE),
    r"dt|delta_?(t|time)|time_?(step|delta)|elapsed": (Meaning.WAIT,),
    r"((curr|current|frame)_)?(t|ts|now|time|stamp|time_?stamp)(_s|_secs?|_seconds)?": (
        Meaning.TIME,
    ),
    r"(t|ts|time|stamp|time_?stamp)_ms": (Meaning.MILLISECONDS,),
    r"(t|ts|time|stamp|time_?stamp)_ns": (Meaning.NANOSECONDS,),
    r"frame_?(id|idx|index|no|nr|num|number|count)|fid|n_frame|index|idx|step": (Meaning.NUMBER,),
    "frame": (Meaning.IMAGE, Meaning.NUMBER),
    _PICTURE: (Meaning.IMAGE,),
    r"(\w+_)?(warp|affine|homography)(_\w+)?|camera_motion|[gc]mc": (
        *(Meaning.WARP, Meaning.FLAT_WARP, Meaning.SQUARE_WARP),
    ),
    r"(\w+_)?pose": (Meaning.POSE,),
}
# For a parameter that must be given, and whose name says nothing.
UNNAMED = (
    Meaning.NOTHING,
    Meaning.SCORES,
    Meaning.CLASSES,
    Meaning.IMAGE,
    Meaning.SHAPE,
    Meaning.TIME,
)
_TICKS = {Meaning.MILLISECONDS: 1e3, Meaning.NANOSECONDS: 1e9}
# The detections may lack these.
_MISSING = {
    Meaning.EMBEDDINGS: "embeddings; use detections that have them, as `trackproof detect` makes",
    **dict.fromkeys((Meaning.TIME, Meaning.WAIT, *_TICKS), "time stamps; give --frame-rate"),
    Meaning.POSE: "poses; give --poses",
}
_FIELDS = {
    Meaning.DETECTIONS: ("box", "bbox", "rect"),
    Meaning.CENTRE: ("position", "center", "centroid"),
    Meaning.SCORES: ("score", "conf", "confidence"),
    Meaning.CLASSES: ("class", "cls", "class_id", "label", "category_id"),
    Meaning.EMBEDDINGS: ("embedding", "feature"),
}
_SPELT_OUT = {"xyxy": Layout.CORNERS, "tlbr": Layout.CORNERS, "tlwh": Layout.SIZES}


def meanings_of(parameter: Parameter) -> tuple[Meaning, ...]:
    """What a parameter's name may mean, the likeliest first."""
    name = parameter.name.lower()
    meanings = next(
        (meanings for words, meanings in _NAMES.items() if re.fullmatch(words, name)), ()
    )
    if Meaning.NUMBER in meanings and parameter.annotation in (int, "int"):
        return (Meaning.NUMBER,)
    if Meaning.TIME in meanings and parameter.annotation in (int, "int"):
        # It may count frames, milliseconds or nanoseconds.
        return ()
    return () if isinstance(parameter.default, bool) else meanings


class Argument(NamedTuple):
    name: str
    meaning: Meaning
    required: bool
    by_keyword: bool


class FrameContext(NamedTuple):
    """What a frame does not say of itself."""

    number: int
    wait: float | None
    image_size: tuple[int, int]


@dataclass(frozen=True)
class Call:
    """One way to call a tracker.

    Attributes:
        arrays: One of ``ARRAYS``.
        own_class: The class of detection that goes with the tracker, for ``Packing.OWN_CLASS``.
    """

    method: str
    arguments: tuple[Argument, ...]
    packing: Packing
    arrays: str = ARRAYS[0]
    layout: Layout = Layout.CORNERS
    own_class: type | None = None

    @property
    def meanings(self) -> set[Meaning]:
        return {argument.meaning for argument in self.arguments}

    def values(self, frame: Detections, moment: FrameContext) -> tuple[list[Any], dict[str, Any]]:
        """The positional arguments and the keywords. All but the image are new objects."""
        positional, keywords = [], {}
        for name, meaning, required, by_keyword in self.arguments:
            value = self._value(meaning, frame, moment)
            if value is None and required and meaning in _MISSING:
                raise InputError(f"its {self.method}() needs {_MISSING[meaning]}")
            if not by_keyword:
                positional.append(value)
            elif required or value is not None:
                keywords[name] = value
        return positional, keywords

    def _value(self, meaning: Meaning, frame: Detections, moment: FrameContext) -> Any:
        match meaning:
            case Meaning.DETECTIONS:
                return self._packed(frame)
            case Meaning.SCORES:
                return self._array(frame.scores)
            case Meaning.CLASSES:
                return self._array(classes_of(frame))
            case Meaning.EMBEDDINGS:
                return None if frame.embeddings is None else self._array(frame.embeddings)
            case Meaning.MILLISECONDS | Meaning.NANOSECONDS:
                return None if frame.time is None else round(frame.time * _TICKS[meaning])
            case Meaning.WARP | Meaning.FLAT_WARP | Meaning.SQUARE_WARP:
                warp = np.eye(3)
                warp[:2] = warp[:2] if frame.warp is None else frame.warp
                forms = {Meaning.WARP: warp[:2], Meaning.FLAT_WARP: warp[:2].ravel().tolist()}
                return forms.get(meaning, warp)
        width, height = moment.image_size
        return {
            Meaning.IMAGE: frame.image,
            Meaning.SHAPE: (height, width),
            Meaning.SIZE: (width, height),
            Meaning.WIDTH: width,
            Meaning.HEIGHT: height,
            Meaning.TIME: frame.time,
            Meaning.WAIT: moment.wait,
            Meaning.NUMBER: moment.number,
            Meaning.POSE: frame.pose,
        }.get(meaning)

    def _array(self, values: NDArray[Any]) -> Any:
        if self.arrays == "lists":
            return values.tolist()
        single = self.arrays != "float64" and values.dtype.kind == "f"
        values = values.astype(np.float32) if single else values.copy()
        if "unsigned" in self.arrays and values.dtype.kind == "i":
            return values.astype(np.uintp)
        if self.arrays == "tensors":
            return importlib.import_module("torch").from_numpy(values)
        return values

    def _packed(self, frame: Detections) -> Any:
        shapes, scores, classes = self.layout.of(frame.boxes), frame.scores, classes_of(frame)
        match self.packing:
            case Packing.SHAPES:
                return self._array(shapes)
            case Packing.SCORE:
                return self._array(np.column_stack([shapes, scores]))
            case Packing.SCORE_CLASS:
                return self._array(np.column_stack([shapes, scores, classes]))
            case Packing.CLASS_SCORE:
                return self._array(np.column_stack([shapes, classes, scores]))
            case Packing.TRIPLES:
                return list(zip(shapes.tolist(), scores.tolist(), classes.tolist(), strict=True))
            case Packing.PAIRS:
                return list(zip(shapes.tolist(), scores.tolist(), strict=True))
            case Packing.OWN_BATCH if self.own_class:
                columns = {
                    Meaning.DETECTIONS: shapes,
                    Meaning.CENTRE: positions(frame.boxes),
                    Meaning.SCORES: scores,
                    Meaning.CLASSES: classes,
                    Meaning.EMBEDDINGS: frame.embeddings,
                }
                fields = (fields_of(self.own_class) or {}).items()
                given = ((name, columns[meaning]) for name, meaning in fields)
                return self.own_class(**{k: self._array(v) for k, v in given if v is not None})
            case Packing.SUPERVISION:
                from trackproof.trackers.adapters.sv_detections import to_supervision

                return to_supervision(frame)
        return list(self._records(frame, shapes))

    def _records(self, frame: Detections, shapes: NDArray[Any]) -> Iterator[Any]:
        classes = classes_of(frame).tolist()
        for row, shape in enumerate(shapes):
            values = {
                Meaning.DETECTIONS: self._array(shape),
                Meaning.CENTRE: self._array(positions(frame.boxes[row : row + 1])[0]),
                Meaning.SCORES: float(frame.scores[row]),
                Meaning.CLASSES: classes[row],
                Meaning.EMBEDDINGS: None
                if frame.embeddings is None
                else frame.embeddings[row].copy(),
            }
            if self.own_class and self.packing is Packing.OWN_CLASS:
                fields = fields_of(self.own_class) or {}
                yield self.own_class(**{name: values[meaning] for name, meaning in fields.items()})
                continue
            record = {name: values[meaning] for meaning, names in _FIELDS.items() for name in names}
            if len(shape) == 4:
                box = frame.boxes[row : row + 1]
                record |= {name: self._array(each.of(box)[0]) for name, each in _SPELT_OUT.items()}
            yield record if self.packing is Packing.DICTS else SimpleNamespace(**record)

    def text(self, shape: str) -> str:
        """Such as ``update(dets: rows of x1, y1, x2, y2, score; img: the image)``."""
        arrays = "" if self.arrays == ARRAYS[0] else f", as {self.arrays}"
        words = {Meaning.DETECTIONS: self.packing.format(shape) + arrays}
        parts = (f"{name}: {words.get(meaning, meaning)}" for name, meaning, *_ in self.arguments)
        return f"{self.method}({'; '.join(parts)})"


@lru_cache(maxsize=64)
def fields_of(kind: type) -> dict[str, Meaning] | None:
    """What to hand to each parameter of a class of detections; None if one is unknown."""
    fields: dict[str, Meaning] = {}
    for parameter in signature_of(kind) or ():
        meaning = next(iter(meanings_of(parameter)), None)
        if parameter.name in _FIELDS[Meaning.CENTRE]:
            meaning = Meaning.CENTRE
        elif meaning is None and re.search("box|rect|xy|tl|lt", parameter.name):
            meaning = None if Meaning.DETECTIONS in fields.values() else Meaning.DETECTIONS
        if meaning in _FIELDS:
            fields[parameter.name] = meaning
        elif parameter.required:
            return None
    return fields if {Meaning.DETECTIONS, Meaning.CENTRE} & {*fields.values()} else None
