"""What is explained: a tracker's runs or its output files, each with truth and detections."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.heartbeat import HANG_SECONDS
from trackproof.core.run import Run, View
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.examples import (
    Example,
    annotated_examples,
    inferred_examples,
    read_examples,
    require_no_labels_needed,
)
from trackproof.execution.running import fresh, globally_seeded, track, wanted_geometry
from trackproof.formats.alignment.mismatches import refuse_other_unit
from trackproof.formats.classes import followed_class, in_geometry, select_class
from trackproof.formats.coverage import closed_up
from trackproof.formats.detected_classes import of_detected_classes
from trackproof.formats.format import Role
from trackproof.formats.frames import chosen, spanning
from trackproof.formats.loading import load_alone
from trackproof.formats.locating import Entry, Selection, Source, base_name, located
from trackproof.formats.options import read_options, reading
from trackproof.formats.pairing import read_detection_pairs, read_pairs
from trackproof.formats.reading import read_detections
from trackproof.metrics.pairs import DEFAULT_DISTANCE
from trackproof.trackers.inference import infer_rows
from trackproof.trackers.loading import TrackerSpec, is_output_path
from trackproof.workflows.tracking import inputs_of, steps_with_images
from trackproof.workflows.vision.footage import Footage

_OUTPUT_FILES = (".txt", ".csv")


@dataclass(frozen=True)
class FilmedExample:
    """An example, and the footage that it was detected in."""

    example: Example
    footage: Footage | None = None

    @property
    def frame_numbers(self) -> Ints:
        """The number that the user's files give to each of its frames."""
        numbers, rows = self.example.frame_numbers, self.example.detections
        return rows.first_frame + np.arange(rows.length) if numbers is None else numbers

    def number(self, frame: int) -> int:
        numbers, first = self.example.frame_numbers, self.example.detections.first_frame
        return frame if numbers is None else int(numbers[frame - first])

    def first_frames(self, count: int) -> "FilmedExample":
        start = self.example.detections.first_frame
        cut = self.example.clip(start, start + count).but(frame_numbers=self.frame_numbers[:count])
        return FilmedExample(cut, self.footage)

    def run(self, spec: TrackerSpec, hang_seconds: float, progress: bool = False) -> Run:
        detections = self.example.detections
        with globally_seeded(0), fresh(spec, hang_seconds, detections.frame_rate) as tracker:
            footage = self.footage if "image" in inputs_of(tracker) else None
            steps = steps_with_images(detections, footage, self.example.frame_numbers)
            hidden, title = None if progress else True, f"{self.example.name}: tracking"
            with tqdm(steps, title, detections.length, False, delay=2, disable=hidden) as counted:
                return track(tracker, detections, iter(counted), hang_seconds=hang_seconds)


@dataclass(frozen=True)
class Tracked:
    """A clip with what the tracker made of it. ``results`` are the run's reported rows."""

    clip: FilmedExample
    run: Run
    results: Sequence


def is_output(subject: Any) -> bool:
    """Whether a SUBJECT is a tracker's output, and not a TRACKER."""
    if not isinstance(subject, str | os.PathLike):
        return not callable(subject)
    is_mistyped = Path(subject).suffix.lower() in _OUTPUT_FILES and ":" not in str(subject)[2:]
    return is_mistyped or is_output_path(subject)


def sized_like(footage: list[Footage]) -> AbstractContextManager[None]:
    """Read files at the size of this footage, if it has but one and the user gave none."""
    sizes = set() if read_options().image_size else {each.image_size for each in footage}
    return reading(image_size=sizes.pop() if len(sizes) == 1 else None)


def tracker_runs(
    spec: TrackerSpec,
    data: Source,
    detections: Source,
    footage: list[Footage],
    timeout: float = HANG_SECONDS,
    progress: bool = False,
    **options: Any,
) -> tuple[TrackerSpec, list[Tracked]]:
    """Run a tracker, as it is set for the class that it follows. ``options`` go to the readers."""
    with fresh(spec) as tracker:
        geometry = wanted_geometry(tracker)
    if data is None:
        require_no_labels_needed(options.pop("protocol"), options.pop("offset"))
        found = read_detections(detections, spec.class_name, geometry=geometry, **options)
        examples = _inferred(found, spec.class_name or followed_class(found))
    else:
        examples = read_examples(data, detections, spec.class_name, geometry=geometry, **options)
    spec = TrackerSpec(spec, class_name=examples[0].class_name)
    clips = _clips(examples, footage)
    runs = (clip.run(spec, timeout, progress) for clip in clips)
    return spec, [Tracked(c, run, run.results) for c, run in zip(clips, runs, strict=True)]


def output_runs(
    output: Source,
    data: Source,
    detections: Source,
    footage: list[Footage],
    *,
    class_name: str | None,
    protocol: str | None,
    camera_motion: Source,
    **options: Any,
) -> list[Tracked]:
    """Read a tracker's output. Where there are no ``detections``, its own boxes stand in."""
    found: list[Sequence] | None = None
    if data is not None:
        pairs = read_pairs(data, output, class_name, **options)
        truths, outputs = map(list, zip(*pairs, strict=True))
        if detections is not None:
            beside = read_detection_pairs(
                data,
                detections,
                class_name,
                camera_motion=camera_motion,
                sequences=[each.name for each in truths],
            )
            found = [each for _, each in beside]
            outputs = of_detected_classes(outputs, found, class_name, truths)
    else:
        require_no_labels_needed(protocol, options["offset"] if detections is None else None)
        if detections is None:
            outputs = _read_alone(output, footage, class_name, options["sequences"])
        else:
            found = read_detections(
                detections, class_name, camera_motion=camera_motion, sequences=options["sequences"]
            )
            class_name = class_name or followed_class(found)
            pairs = read_pairs(found, output, class_name, offset=options["offset"])
            found, outputs = map(list, zip(*pairs, strict=True))
            outputs = of_detected_classes(outputs, found, class_name)
    _refuse_outlasting(outputs, footage)
    outputs, found = _at_their_rates(outputs, footage), found and _at_their_rates(found, footage)
    if data is not None:
        examples = annotated_examples(list(zip(truths, outputs, strict=True)), protocol, class_name)
    else:
        examples = _inferred(found or list(map(_as_detections, outputs)), class_name)
    tracked = []
    for index, clip in enumerate(_clips(examples, footage)):
        results = outputs[index]
        if found is None:
            seen = _as_detections(results)
        else:
            seen = in_geometry(found[index], results.geometry)
            seen = seen.replace(**spanning(seen, results), adopt=True)
        if (numbers := clip.example.frame_numbers) is not None:
            results, seen = closed_up(results, numbers), closed_up(seen, numbers)
        rows = np.arange(len(results)) if found is None else infer_rows(results, seen)
        run = Run(seen, results, rows, np.ones(len(results), bool), View.INFERRED)
        tracked.append(Tracked(clip, run, results))
    return tracked


def _read_alone(
    output: Source, footage: list[Footage], class_name: str | None, sequences: Selection
) -> list[Sequence]:
    """As ``read_results``, with each sequence at the size of its own footage."""
    outputs = []
    with located(output, Role.RESULTS, class_name, sequences) as entries:
        for entry, film in zip(entries, _films(entries, footage), strict=True):
            with sized_like([film] if film else []):
                outputs.append(chosen(*load_alone(entry, Role.RESULTS)))
    return select_class(outputs, class_name) if class_name else outputs


def _at_their_rates(sequences: list[Sequence], footage: list[Footage]) -> list[Sequence]:
    """Those that have no frame rate take their footage's."""
    return [
        rows.replace(frame_rate=film.frame_rate) if film and not rows.frame_rate else rows
        for rows, film in zip(sequences, _films(sequences, footage), strict=True)
    ]


def _refuse_outlasting(outputs: list[Sequence], footage: list[Footage]) -> None:
    for rows, film in zip(outputs, _films(outputs, footage), strict=True):
        if film is None or len(rows) == 0:
            continue
        # Images may be numbered from 0 where their tracks are from 1.
        needed = rows.frames[-1] - max(film.first_frame, 1) + 1
        # A video may understate its length, but to count its frames takes a pass through it.
        if needed > film.header()[0] and needed > (length := film.count()):
            raise film.stray_rows("tracks", rows.frames, film.first_frame, length)


def _inferred(detections: list[Sequence], class_name: str | None) -> list[Example]:
    # Only this needs SciPy's trees, which are slow to import.
    from trackproof.workflows.explain.reference import made_whole

    examples = inferred_examples(detections, class_name, fragments=True)
    refuse_other_unit(((each.truth, each.detections) for each in examples), DEFAULT_DISTANCE)
    return [each.but(truth=made_whole(each.truth, each.detections)) for each in examples]


def _as_detections(results: Sequence) -> Sequence:
    return results.replace(ids=np.full(len(results), CLUTTER), id_names={}, adopt=True)


def _clips(examples: list[Example], footage: list[Footage]) -> list[FilmedExample]:
    if footage and any(each.truth.geometry is not Geometry.BOX for each in examples):
        raise InputError("only 2D boxes can be drawn on footage; leave out --footage")
    return list(map(FilmedExample, examples, _films(examples, footage)))


def _films(
    sequences: Iterable[Entry | Example | Sequence], footage: list[Footage]
) -> list[Footage | None]:
    """The footage of each of these sequences."""
    names = [each.name for each in sequences]
    if not footage:
        return [None] * len(names)
    if len(names) == len(footage) == 1:
        return [footage[0]]
    by_name = {base_name(each.name): each for each in footage}
    if missing := [name for name in names if base_name(name) not in by_name]:
        raise InputError(
            f"there is no footage named {missing[0]} (there is {', '.join(list(by_name)[:5])}); "
            "name the video or folder like its sequence, or choose --sequences"
        )
    return [by_name[base_name(name)] for name in names]
