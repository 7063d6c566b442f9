"""An example: one sequence's truth with its detections, wherever they came from."""

import dataclasses
import hashlib
import math
import pickle
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import starmap
from typing import Any, Self

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.identification import identify_all, of_one_class
from trackproof.execution.scope import Scope, choose_scope
from trackproof.formats.alignment.mismatches import refuse_other_unit
from trackproof.formats.classes import default_class, followed_class, in_geometry
from trackproof.formats.coverage import closed_up, closed_up_pair, sampled_frames
from trackproof.formats.pairing import Pair, read_detection_pairs
from trackproof.formats.reading import read_detections
from trackproof.metrics.pairs import DEFAULT_DISTANCE


class Origin(StrEnum):
    """Where truth comes from. Scoring is the same for all, but every result says which it had."""

    SIMULATED = "simulated"
    ANNOTATED = "annotated"
    INFERRED = "inferred"


@dataclass(frozen=True, eq=False)
class Example:
    """What a tracker is given, and what its tracks are held against.

    Attributes:
        truth: All its rows; ``scope`` says which of them count.
        scope: The protocol and classes that it is scored under, as in ``eval``.
        class_name: The class that the tracker is to follow, if there is one.
        has_identities: Each detection carries its object's ID, as ClavIA needs.
        seed: For a tracker that draws random numbers.
        doubt: Why the truth cannot be trusted, as a sentence; empty if it can. No verdict rests
            on truth that is in doubt.
        frame_numbers: Where the files have only every so many frames, these are numbered one
            after another here, and this has the files' number for each.
        draws: Where the truth is inferred, several that are plausible. Scores are then taken over
            all of these together, and ``truth`` is the likeliest, for showing and simulating.
    """

    truth: Sequence
    detections: Sequence
    origin: Origin
    scope: Scope = field(default_factory=lambda: Scope("plain"))
    class_name: str | None = None
    has_identities: bool = False
    seed: int = 0
    doubt: str = ""
    frame_numbers: Ints | None = None
    draws: tuple[Sequence, ...] = ()

    @property
    def name(self) -> str:
        return self.truth.name

    @cached_property
    def digest(self) -> str:
        """A hash that is the same on every machine; see ``digest``."""
        return digest(self.truth, self.detections)

    @cached_property
    def key(self) -> str:
        """A hash that differs wherever the truth or the detections do."""
        hashed = hashlib.sha256(self.digest.encode())
        for rows in (self.truth, self.detections):
            for column in (rows.classes, rows.ignored, rows.embeddings, *rows.extras.values()):
                hashed.update(b"" if column is None else column.tobytes())
        return hashed.hexdigest()

    def but(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def clip(self, start: int, stop: int) -> Self:
        """Frames ``start`` up to but excluding ``stop``."""
        truth, detections = self.truth.clip(start, stop), self.detections.clip(start, stop)
        draws = tuple(each.clip(start, stop) for each in self.draws)
        return self.but(truth=truth, detections=detections, draws=draws)

    @cached_property
    def identified(self) -> Self:
        """Only the objects to follow, with detections that carry their IDs.

        Detections of what is not to be followed are left out, so the protocol is ``plain``.
        """
        if self.has_identities:
            return self
        marked = of_one_class(self.truth, self.class_name or default_class([self.truth]))
        ((truth, found),) = identify_all([(marked, self.detections)])
        plain = self.but(scope=Scope("plain"), has_identities=True, draws=())
        return plain.but(truth=truth, detections=found)


def read_examples(
    data: Any,
    detections: Any,
    class_name: str | None = None,
    *,
    geometry: Geometry | None = None,
    protocol: str | None = None,
    distance: float = DEFAULT_DISTANCE,
    **options: Any,
) -> list[Example]:
    """Annotations with a real detector's output, under the protocol that ``eval`` would choose.

    Where ``data`` is None, the truth is inferred from the detections. Points that then lie too
    far from it for ``distance`` are refused.

    ``geometry`` converts both, as ``in_geometry`` does. Other ``options`` (``camera_motion``,
    ``sequences``, ``offset``) are those of ``read_detection_pairs``.
    """
    if data is None:
        require_no_labels_needed(protocol, options.pop("offset", None))
        found = read_detections(detections, class_name, geometry=geometry, **options)
        examples = _inferred_once(_Detected(found, class_name or followed_class(found)))
        refuse_other_unit(((each.truth, each.detections) for each in examples), distance)
        return list(examples)
    pairs = read_detection_pairs(data, detections, class_name, **options)
    class_name = class_name or followed_class(found for _, found in pairs)
    if geometry is not None:
        pairs = [(in_geometry(a, geometry), in_geometry(b, geometry)) for a, b in pairs]
    return annotated_examples(pairs, protocol, class_name)


def require_no_labels_needed(protocol: str | None, offset: int | None) -> None:
    if offset or protocol not in (None, "plain"):
        raise InputError("--offset and --protocol need labels; give --data, or leave them out")


def annotated_examples(
    pairs: list[Pair], protocol: str | None = None, class_name: str | None = None
) -> list[Example]:
    """From pairs of truth and detections, as ``read_detection_pairs`` gives them."""
    refuse_other_unit(pairs, DEFAULT_DISTANCE)
    scope = choose_scope(pairs, protocol, class_name, False)
    return [
        Example(*pair, Origin.ANNOTATED, scope, class_name, frame_numbers=numbers)
        for pair, numbers in starmap(closed_up_pair, pairs)
    ]


class _Detected:
    """Detections and their class, as a key that is equal wherever their content is."""

    def __init__(self, sequences: list[Sequence], class_name: str | None) -> None:
        self.sequences, self.class_name = sequences, class_name
        hashed = hashlib.sha256()
        # The columns go to the hash directly, without a copy.
        hashed.update(
            pickle.dumps(
                (sequences, class_name),
                5,
                buffer_callback=lambda column: hashed.update(column.raw()),
            )
        )
        self._digest = hashed.digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Detected) and self._digest == other._digest


@lru_cache(maxsize=1)
def _inferred_once(found: _Detected) -> list[Example]:
    """A command reads its detections several times, and an hour of them takes a while to track."""
    return inferred_examples(found.sequences, found.class_name)


def inferred_examples(
    detections: list[Sequence], class_name: str | None = None, fragments: bool = False
) -> list[Example]:
    """With ``hindsight``'s tracks as their truth. They are in doubt all together, or not at all.

    With ``fragments``, it is those tracks and no more, in which ``explain`` looks for errors.
    """
    # Only this needs SciPy's solvers, which are slow to import.
    from trackproof.execution.trust import doubt_about
    from trackproof.trackers.hindsight.draws import as_truths, draw_count, likeliest_truths, redraw
    from trackproof.trackers.hindsight.pooling import without_false_tracks
    from trackproof.trackers.hindsight.tracker import Hindsight, run_of

    def drawn(found: Sequence, frames: Ints | None) -> list[Run]:
        found = found if frames is None else closed_up(found, frames)
        linker = Hindsight(fragments=fragments).link(found)
        return redraw(run_of(found, linker), linker, 1 if fragments else draw_count(detections))

    numbers = list(map(sampled_frames, detections))
    by_draw = zip(*map(drawn, detections, numbers), strict=True)
    runs = [without_false_tracks(list(each)) for each in by_draw]
    shared: dict[str, Any] = {"class_name": class_name, "doubt": doubt_about(runs[0])}
    examples = [
        Example(run.tracks, run.detections, Origin.INFERRED, frame_numbers=frames, **shared)
        for run, frames in zip(runs[0], numbers, strict=True)
    ]
    if fragments:
        return examples
    truths = zip(examples, likeliest_truths(runs[0]), as_truths(runs), strict=True)
    return [example.but(truth=truth, draws=draws) for example, truth, draws in truths]


def digest(truth: Sequence, detections: Sequence) -> str:
    """A hash of what trackers see and are scored on, which ignores the last bits of each number.

    Numbers are put in steps of 1/256. The steps' edges are irrational, so round numbers never lie
    on one; an error of 1e-13 carries about one number in 4e10 across. Embeddings have single
    precision, so only a few of the truth's count, in coarser steps.
    """
    hashed = hashlib.sha256()
    columns = [None if truth.embeddings is None else truth.embeddings[:1, :4].astype(float) / 64]
    for rows in (truth, detections):
        for exact in (np.array([rows.length]), rows.frames, rows.ids):
            hashed.update(exact.astype("<i8", copy=False).tobytes())
        columns += [rows.boxes, rows.scores, rows.time_stamps, rows.warps, rows.poses]
    columns.append(None if detections.velocities is None else np.nan_to_num(detections.velocities))
    for values in columns:
        if values is not None:
            hashed.update(np.floor(values * 256 + 1 / math.pi).astype("<f8", copy=False).tobytes())
    return hashed.hexdigest()[:16]
