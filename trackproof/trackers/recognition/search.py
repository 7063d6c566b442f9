"""Choosing among the ways to call a tracker, and saying what was chosen or why none was."""

import inspect
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from importlib.util import find_spec
from io import StringIO
from itertools import islice, product
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any
from warnings import catch_warnings
from weakref import WeakKeyDictionary

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.heartbeat import optional_work
from trackproof.core.loading import described
from trackproof.core.protocol import Tracker
from trackproof.trackers.adapters.array import COLUMNS, ArrayAdapter
from trackproof.trackers.parameters import Parameter, signature_of
from trackproof.trackers.recognition.adapter import RecognisedAdapter
from trackproof.trackers.recognition.calls import (
    ARRAYS,
    TABLES,
    UNNAMED,
    Argument,
    Call,
    Meaning,
    Packing,
    fields_of,
    meanings_of,
)
from trackproof.trackers.recognition.experiments import Laboratory, TriedCall
from trackproof.trackers.recognition.fitting import Fit, fit_of
from trackproof.trackers.recognition.layouts import Layout, layout_named
from trackproof.trackers.recognition.readings import spelt

METHODS = ("step", "update", "update_tracks", "update_with_detections", "track", "process")
# Tried only by an object that has none of the others.
_LAST_RESORTS = ("process_frame", "predict", "__call__")
_MOST_CHOICES = 36
# What Python and NumPy say when a function is handed another kind of thing than it expects.
_WRONG_KIND = re.compile(
    r"numpy\.|ndarray|'Detections' object|only integers|index to scalar|too many indices|to unpack"
    r"|argument|cannot be converted"
)
_WRAPPER = """\
import trackproof
from {module} import {kind}


class Wrapper:
    def __init__(self, **settings):
        self.tracker = {kind}(**settings)

    def step(self, detections):
        # Edit: detections has boxes ({shape}), scores, classes, time and embeddings.
        tracks = self.tracker.{method}({arguments})
        # Edit: each track's ID, which is a whole number, and its {shape}.
        return trackproof.Tracks([t{track_id} for t in tracks], [t.box for t in tracks])"""

Adapt = Callable[[Any], Tracker]
_known: WeakKeyDictionary[type, dict[str, Adapt]] = WeakKeyDictionary()
_notices = logging.getLogger("trackproof")


class Undecided(Exception):
    """Two readings fit, and nothing tells them apart."""


def recognised(
    name: str, made: Any, make: Callable[[], Any], settings: Mapping[str, Any]
) -> Tracker:
    """``made`` with a ``step`` of our protocol. ``make`` gives others like it to experiment on.

    Raises:
        InputError: No one way to call it was found. The message has a wrapper to edit.
    """
    if _knows_our_protocol(made):
        tracker: Tracker = made
        return tracker
    # A switch or a word may change the interface, and a number hardly does.
    values = {**getattr(made, "__dict__", {}), **settings}
    key = repr([item for item in values.items() if isinstance(item[1], bool | str)])
    known = _known.setdefault(type(made), {})
    if key not in known:
        with optional_work(name) as worthwhile, _silenced():
            known[key], line = _Search(name, made, make).conclusion(worthwhile)
        if line:
            _notices.info("%s: %s.", name, line)
    return known[key](made)


@contextmanager
def _silenced() -> Iterator[None]:
    """What a tracker prints or logs of calls that it does not understand would only confuse."""
    streams = [each for each in (sys.stdout, sys.stderr) if each]
    with ExitStack() as stack, Path(os.devnull).open("w") as nowhere:
        stack.enter_context(catch_warnings(action="ignore"))
        for number, stream in enumerate(streams, start=1):
            stream.flush()
            stack.callback(os.close, kept := os.dup(number))
            stack.callback(os.dup2, kept, number)
            stack.callback(stream.flush)
            os.dup2(nowhere.fileno(), number)
        stack.enter_context(redirect_stdout(StringIO()))
        yield


def _knows_our_protocol(made: Any) -> bool:
    """Whether it has a ``step``, and was written with trackproof at hand. That spares a trial."""
    if not callable(step := getattr(made, "step", None)):
        return False
    if sum(each.required for each in signature_of(step) or ()) > 1:
        return False
    used = getattr(getattr(step, "__code__", None), "co_names", ())
    return bool({"Tracks", "step", "boxes"} & {*used}) and _has_ours(
        getattr(step, "__globals__", {})
    )


def _has_ours(members: Mapping[str, Any]) -> bool:
    """Whether any is a module, class, function or object of trackproof's."""
    for each in members.values():
        named = each if isinstance(each, type | FunctionType) else type(each)
        home = each.__name__ if isinstance(each, ModuleType) else str(named.__module__)
        if home.partition(".")[0] == "trackproof":
            return True
    return False


class _Search:
    def __init__(self, name: str, made: Any, make: Callable[[], Any]) -> None:
        self.name, self.made = name, made
        self.laboratory = Laboratory(make, made)
        self.attempts: list[TriedCall] = []
        self.fit: Fit | None = None
        self.note = ""
        usual = [each for each in METHODS if self._parameters(each)]
        self.methods = usual or [each for each in _LAST_RESORTS if self._parameters(each)]

    def conclusion(self, worthwhile: bool) -> tuple[Adapt, str]:
        """How to adapt such a tracker, and what to tell the user."""
        if not self.methods:
            kind = "None" if self.made is None else f"a {type(self.made).__name__}"
            raise InputError(
                f"{self.name} made {kind}, which has neither step(detections) nor "
                "update(detections) nor track_sequence(detections)"
            )
        if self.methods[0] == "step" and worthwhile and self.laboratory.speaks_our_protocol():
            return _as_it_is, ""
        try:
            fit = self.fit = self._best() if worthwhile else None
            if fit and fit.doubt:
                raise Undecided(fit.doubt)
        except Undecided as doubt:
            raise self._refusal(f"trying it does not show how to read it: {doubt}") from None
        if fit is None:
            return self._assumed()
        shape = self._shape(fit.call.layout)
        line = f"{fit.call.text(shape)} returns {fit.reading.text(self._shape(fit.reading.layout))}"
        if self._is_plain(fit):
            return ArrayAdapter, line + self.note
        # Anything that it asked of this image would raise.
        blind = Meaning.IMAGE in fit.call.meanings and fit_of(
            self.laboratory.attempt(fit.call, object())
        )
        reads_pixels = not (blind and blind.merit == fit.merit)
        call, reading = fit.call, fit.reading
        return lambda made: RecognisedAdapter(made, call, reading, reads_pixels), line + self.note

    def _assumed(self) -> tuple[Adapt, str]:
        """A tracker that follows nothing is taken at its word, if its signature is documented.

        Its faults are then for ``check`` to find, unless it plainly wants or gives something else.
        """
        method = self.methods[0]
        one = sum(each.required for each in self._parameters(method)) <= 1
        if method == "step" and one and not self._is_foreign():
            return _as_it_is, ""
        first = next((each for each in self.attempts if each.call.method == method), None)
        refused = first and not first.glimpses and _WRONG_KIND.search(str(first.error))
        if (
            method == "update"
            and one
            and not refused
            and (not first or self._is_table(first.first))
        ):
            shape = self._shape(Layout.CORNERS)
            return (
                ArrayAdapter,
                f"update() is taken to get rows of {shape}, score, and to return {shape}, ID",
            )
        best = max(
            self.attempts,
            key=lambda each: (each.first is not None, len(each.glimpses)),
            default=None,
        )
        if best is None:
            raise self._refusal("it hung or died when it was tried")
        call = best.call.text(self._shape(best.call.layout))
        if best.error:
            raise self._refusal(f"no ordinary call works: {call} raised {described(best.error)}")
        output = "no tracks" if best.first is None else f"{best.first!r:.200}"
        raise self._refusal(
            f"no ordinary call gives a box and a lasting ID: {call} returned {output}"
        )

    def _is_foreign(self) -> bool:
        """Whether its ``step`` was written for others' types, and so cannot be ours gone wrong."""
        homes = getattr(self.made.step, "__globals__", {}), getattr(self.made, "__dict__", {})
        return not any(map(_has_ours, homes)) and bool(
            _WRONG_KIND.search(self.laboratory.complaint)
        )

    def _is_table(self, output: Any) -> bool:
        """Whether an output is no more than shapes and IDs, however wrong those are."""
        if output is None or isinstance(output, str):
            return True
        try:
            table = np.asarray(output, float)
        except (TypeError, ValueError):
            return False
        return table.ndim == 2 and table.shape[1] <= len(COLUMNS[self.laboratory.geometry]) + 1

    def _is_plain(self, fit: Fit) -> bool:
        """Whether it is SORT's convention, whose adapter also takes points of any dimension."""
        call, reading = fit.call, fit.reading
        columns = [(("[]", k),) for k in range(len(reading.box) + 1)]
        first = next(each.first for each in self.attempts if each.call == call)
        return (
            call == Call("update", call.arguments[:1], Packing.SCORE, own_class=call.own_class)
            and (reading.listing, reading.layout) == (("rows", None), Layout.CORNERS)
            and [*reading.box, reading.track_id] == columns
            and self._is_table(first)
            and np.shape(first)[1] == len(columns)
        )

    def _best(self) -> Fit | None:
        point = self.laboratory.geometry is Geometry.POINT
        for method, dimensions in product(self.methods, (2, 3) if point else (2,)):
            self.laboratory.dimensions = dimensions
            for calls in self._rivals(method):
                fits = [fit for call in calls for fit in self._fits(call)]
                if fits:
                    return self._chosen(fits)
        return None

    def _rivals(self, method: str) -> Iterator[list[Call]]:
        """Groups of calls, the likeliest first. Only within a group can two be confused."""
        parameters = self._parameters(method)
        own_class = self._own_class(method)
        separate = any(meanings_of(each) == (Meaning.SCORES,) for each in parameters)
        groups: list[tuple[Packing, ...]] = [TABLES, (Packing.SHAPES,)][:: -1 if separate else 1]
        if not separate and sum(each.required and not meanings_of(each) for each in parameters) > 1:
            groups = [(Packing.SCORE, Packing.SHAPES), TABLES[1:]]
        own = [Packing.OWN_CLASS, Packing.OWN_BATCH] if own_class else []
        lists = [Packing.TRIPLES, Packing.PAIRS, Packing.DICTS, Packing.OBJECTS]
        groups += [(each,) for each in own + lists]
        if "supervision" in sys.modules:
            groups.append((Packing.SUPERVISION,))
        every = _arguments(parameters, optional=True)
        for choices in dict.fromkeys([every, _arguments(parameters, optional=False)]):
            for packings, arrays in product(groups, ARRAYS):
                if self._may_help(arrays, packings):
                    yield [
                        Call(method, arguments, packing, arrays, own_class=own_class)
                        for packing, arguments in product(packings, choices)
                    ]

    def _may_help(self, arrays: str, packings: tuple[Packing, ...]) -> bool:
        """Each try builds a tracker, so another kind of array is tried only on a complaint."""
        if arrays == ARRAYS[0]:
            return True
        errors = [each.error for each in self.attempts if each.call.packing in packings]
        complaints = " ".join(map(str, filter(None, errors)))
        words = {
            "float32": r"float|dtype|PyArray|double|incompatible|instance of 'ndarray",
            "float32 and unsigned integers": r"PyArray|instance of 'ndarray",
            "lists": r"truth value|list|sequence|PyString|no attribute '(append|index|pop|remove)",
            "tensors": r"[Tt]ensor|no attribute '(numpy|cpu|clone|detach|to|dim|float|device)'",
        }[arrays]
        if arrays == "tensors" and not find_spec("torch"):
            return False
        return bool(re.search(words, complaints, re.IGNORECASE))

    def _fits(self, call: Call) -> Iterator[Fit]:
        """The call in each layout in which the tracker follows the objects."""
        boxes = self.laboratory.geometry is Geometry.BOX and call.packing is not Packing.SUPERVISION
        for layout in Layout if boxes else [Layout.CORNERS]:
            self.attempts.append(attempt := self.laboratory.attempt(replace(call, layout=layout)))
            if fit := fit_of(attempt):
                yield fit
            elif not attempt.glimpses:
                return

    def _chosen(self, fits: list[Fit]) -> Fit:
        """The layout is settled first, and then the columns and arguments."""
        most = max(fit.followed for fit in fits)
        fits = sorted((f for f in fits if f.followed == most), key=lambda f: f.merit, reverse=True)
        # A tracker that merely passes a further column through has no need of it.
        plain = [f for f in fits if self._is_plain(f) and f.merit[:3] == fits[0].merit[:3]]
        by_layout = {fit.call.layout: fit for fit in reversed(plain + fits)}
        self.fit = best = self._by_layout(by_layout)
        rivals = [f for f in fits if (f.merit, f.call.layout) == (best.merit, best.call.layout)]
        for k, (name, meaning, *_) in enumerate(best.call.arguments):
            meanings = dict.fromkeys(fit.call.arguments[k].meaning for fit in rivals)
            named = meanings_of(Parameter(name))
            if len(meanings) > 1 and meaning is not Meaning.NOTHING and not named:
                raise Undecided(f"{name} may be {' or '.join(meanings)}")
        return best

    def _by_layout(self, fits: dict[Layout, Fit]) -> Fit:
        """Many trackers hand back the numbers that they got, and so seem to take any layout."""
        laboratory, call = self.laboratory, next(iter(fits.values())).call
        for test in (laboratory.is_fair_in_contests, laboratory.has_an_even_gate):
            if len(fits) > 1:
                fits = {k: fit for k, fit in fits.items() if test(fit.call, fit.reading)} or fits
        if len(fits) == 1:
            return next(iter(fits.values()))
        names = [
            argument.name for argument in call.arguments if argument.meaning is Meaning.DETECTIONS
        ]
        if call.own_class and call.packing in (Packing.OWN_CLASS, Packing.OWN_BATCH):
            names += [*(fields_of(call.own_class) or ()), inspect.getdoc(call.own_class) or ""]
        doc = (inspect.getdoc(getattr(self.made, call.method)) or "").partition("Return")[0]
        if (named := layout_named(" ".join(names)) or layout_named(doc)) in fits:
            return fits[named]
        if Layout.CORNERS in fits and call.packing in TABLES:
            self.note = ". It acts alike on widths and heights, so it gets corners, the default"
            return fits[Layout.CORNERS]
        self.fit = next(iter(fits.values()))
        raise Undecided(
            f"it may take {' or '.join(f'({each})' for each in Layout if each in fits)}"
        )

    def _parameters(self, method: str) -> list[Parameter]:
        if not callable(function := getattr(self.made, method, None)):
            return []
        parameters = signature_of(function)
        if parameters is None:
            return [Parameter("detections")]
        named = [each for each in parameters if not each.name.startswith("*")]
        if parameters and not named and (inner := _decorated(function, method)):
            named = [each for each in signature_of(inner) or () if each.name[0] != "*"][1:]
        return named or [Parameter("detections")] * bool(parameters)

    def _own_class(self, method: str) -> type | None:
        """A class of detections that the method's module knows."""
        members = getattr(getattr(self.made, method), "__globals__", None)
        members = members or getattr(sys.modules.get(type(self.made).__module__), "__dict__", {})
        # The shortest name is that of the plain one, and not of a pending or a matched one.
        names = sorted((k for k in members if re.fullmatch(r"\w*Det(ection)?\w*", k)), key=len)
        kinds = map(members.get, names)
        return next((kind for kind in kinds if isinstance(kind, type) and fields_of(kind)), None)

    def _shape(self, layout: Layout) -> str:
        geometry = self.laboratory.geometry
        if geometry is Geometry.POINT:
            return "coordinates"
        return layout if geometry is Geometry.BOX else ", ".join(COLUMNS[geometry])

    def _refusal(self, why: str) -> InputError:
        method = self.fit.call.method if self.fit else self.methods[0]
        parameters, kind = self._parameters(method), type(self.made)
        given = {Meaning.DETECTIONS: "boxes", Meaning.SCORES: "scores", Meaning.CLASSES: "classes"}
        given |= {Meaning.EMBEDDINGS: "embeddings", Meaning.IMAGE: "image", Meaning.TIME: "time"}
        arguments = (
            f"detections.{given[each.meaning]}" if each.meaning in given else f"{each.name}=..."
            for each in _arguments(parameters, optional=False)[0]
        )
        module = self.name.rpartition(":")[0] if kind.__module__ == "builtins" else kind.__module__
        wrapper = _WRAPPER.format(
            module=module.removeprefix("_trackproof_") or "my_module",
            kind=kind.__name__,
            shape=self._shape(Layout.CORNERS),
            method=method,
            arguments=", ".join(arguments),
            track_id=spelt(self.fit.reading.track_id) if self.fit else ".id",
        )
        return InputError(
            f"{self.name} has {method}({', '.join(each.name for each in parameters)}), and {why}."
            "\nThis is a matter of its interface, not a fault of the tracker. Save this as "
            f"wrapper.py, edit it, and name it as wrapper.py:Wrapper.\n\n{wrapper}\n"
        )


def _decorated(wrapper: Any, name: str, depth: int = 4) -> FunctionType | None:
    """The method behind decorators that take ``*args``, and do not say what they wrap."""
    held = list(getattr(wrapper, "__dict__", {}).values())
    for cell in getattr(wrapper, "__closure__", None) or ():
        with suppress(ValueError):
            held.append(cell.cell_contents)
    for each in held:
        if isinstance(each, FunctionType) and each.__name__ == name:
            return each
    found = (_decorated(each, name, depth - 1) for each in held if depth)
    return next(filter(None, found), None)


def _arguments(parameters: list[Parameter], optional: bool) -> tuple[tuple[Argument, ...], ...]:
    """Each way to fill the parameters; with ``optional``, also those that have a default."""
    first = next((each for each in parameters if not meanings_of(each)), parameters[0])
    choices, by_keyword = [], False
    for each in parameters:
        meanings = (Meaning.DETECTIONS,) if each is first else meanings_of(each)
        if not (each.required or each is first or (optional and meanings)):
            by_keyword = True
            continue
        if Meaning.IMAGE in meanings and not each.required:
            meanings = (Meaning.IMAGE,)
        keyword = by_keyword or each.keyword_only or not (each.required or each is first)
        by_keyword = keyword
        choices.append(
            [Argument(each.name, r, each.required, keyword) for r in meanings or UNNAMED]
        )
    return tuple(islice(product(*choices), _MOST_CHOICES))


def _as_it_is(made: Any) -> Tracker:
    tracker: Tracker = made
    return tracker
