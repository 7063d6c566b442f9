"""Sides that are not run: the stored results of ``stress``, and a tracker's output files."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from trackproof import __version__
from trackproof.core.columns import WITHOUT_FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.loading import split_reference
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Example, Origin
from trackproof.execution.scope import choose_scope
from trackproof.formats.alignment.mismatches import refuse_other_unit
from trackproof.formats.classes import in_geometry
from trackproof.formats.coverage import closed_up
from trackproof.formats.detected_classes import of_detected_classes
from trackproof.formats.pairing import read_pairs
from trackproof.harness.stress.api import is_results
from trackproof.harness.stress.laps import Contender, SequenceCounts, lap_of
from trackproof.harness.stress.results import ConditionScores, StressResults
from trackproof.harness.stress.scorecard import OPERATING_POINT, Lap
from trackproof.harness.stress.suite import portable
from trackproof.metrics.pairs import DEFAULT_DISTANCE
from trackproof.metrics.table import MEASURES, Measures
from trackproof.trackers.loading import is_output_path

_STAMP = b'"trackproof-'


def is_output(side: object) -> bool:
    """Whether this names a file or folder of tracks, rather than a tracker or stored results."""
    if not isinstance(side, Path | str) or not is_output_path(side):
        return False
    if (path := Path(side)).is_dir():
        return not is_results(side)
    if path.suffix.lower() == ".json":
        with path.open("rb") as file:
            return _STAMP not in file.read(200)
    return True


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False  # The command line of a program may be too long for a path.


def require_found(side: object) -> None:
    """A mistyped file is not to be taken for an unknown tracker."""
    if isinstance(side, str) and ":" not in side and not split_reference(side):
        path = Path(side)
        if (path.suffix or len(path.parts) > 1) and not _exists(path):
            raise InputError(f"{side} does not exist")


def stored_results(side: object, output: Path | None) -> StressResults | None:
    """The results that a side names; None if it is something else."""
    if isinstance(side, Path | str) and is_results(side) and not is_output(side):
        path = Path(side).resolve()
        if output is not None and output.resolve() in (path, path.parent):
            raise InputError(f"the output would replace {side}; choose another folder with -o")
        side = StressResults.load(side)
    if not isinstance(side, StressResults):
        return None
    if side.trackproof != __version__:
        logging.getLogger("trackproof").info(
            "The stored results are from trackproof %s, and this is %s. If scoring has changed "
            "since, that shows as a change in the tracker: renew them.",
            side.trackproof,
            __version__,
        )
    return side


def with_one_tracker(results: StressResults, pick: str | None) -> StressResults:
    trackers = [x for x in results.trackers if len(results.trackers) == 1 or x.name == pick]
    if not trackers:
        names = ", ".join(each.name for each in results.trackers)
        raise InputError(f"the results hold several trackers; choose one with --pick: {names}")
    return results.but(trackers=trackers)


def stored_contender(results: StressResults, keys: Iterable[str], by_seed: bool) -> Contender:
    """Its scorecard's laps or else, and always if ``by_seed``, one for each seed of its sweeps."""
    tracker = results.trackers[0]
    scored = {} if by_seed or tracker.scorecard is None else tracker.scorecard.parts
    # Release 0.1.0, whose suites have no course, took kinematic errors in another way.
    outdated = () if "course" in results.suite else MEASURES["kinematic"].metrics
    parts = {
        key: scored.get(key) or _laps(tracker.outcomes[key], results.seeds, outdated)
        for key in keys
        if key in scored or key in tracker.outcomes
    }
    return Contender(" ".join(tracker.arguments), None, parts)


def _laps(outcome: ConditionScores, seeds: list[int], without: Iterable[str]) -> list[Lap]:
    failures = {each.seed: each for each in outcome.failures}
    columns = {name: values for name, values in outcome.scores.items() if name not in without}
    return [
        Lap(
            scores={name: x for name, values in columns.items() if (x := values[k]) is not None},
            failure=failures.get(seed),
        )
        for k, seed in enumerate(
            seeds[: outcome.runs or max(map(len, columns.values()), default=1)]
        )
    ]


def examples_beside(data: Path, output: Path, class_name: str | None) -> list[Example]:
    """The annotations as ``eval`` reads them for this output. They come with no detections."""
    pairs = read_pairs(data, output, class_name)
    refuse_other_unit(pairs, DEFAULT_DISTANCE)
    scope = choose_scope(pairs, None, class_name, False)
    return [
        Example(truth, truth.select(slice(0)), Origin.ANNOTATED, scope, class_name)
        for truth, _ in pairs
    ]


def read_output(output: Path, data: Path | None, examples: list[Example]) -> dict[str, Sequence]:
    """The tracks for each of the examples that the output covers, by its name."""
    by_name = {each.name: each for each in examples}
    truth = data or {name: _as_in_files(each) for name, each in by_name.items()}
    tracks = {}
    for paired, rows in read_pairs(truth, output, examples[0].class_name):
        if (example := by_name.get(paired.name)) is None:
            continue
        if (frames := example.frame_numbers) is not None:
            rows = closed_up(rows.select(np.isin(rows.frames, frames)), frames)
        tracks[example.name] = rows
    if not tracks:
        raise InputError(f"{output} has none of the sequences {', '.join(list(by_name)[:5])}")
    own = [by_name[name] for name in tracks]
    labels = None if data is None else [each.truth for each in own]
    found = [each.detections for each in own]
    kept = of_detected_classes(list(tracks.values()), found, own[0].class_name, labels)
    return {
        example.name: in_geometry(rows, example.truth.geometry)
        for example, rows in zip(own, kept, strict=True)
    }


def _as_in_files(example: Example) -> Sequence:
    truth, frames = example.truth, example.frame_numbers
    if frames is None:
        return truth
    numbers = frames[truth.frames - truth.first_frame]
    return truth.replace(frames=numbers, length=0, **WITHOUT_FRAME_COLUMNS)


def output_contender(
    output: Path, tracks: dict[str, Sequence], examples: list[Example], measures: Measures
) -> Contender:
    if missing := [each.name for each in examples if each.name not in tracks]:
        raise InputError(f"{output} has no tracks for {missing[0]}, which the other side has")
    counts = [
        SequenceCounts.of(each, _run_of(tracks[each.name]), measures, len(examples))
        for each in examples
    ]
    # Rounded as those from workers are, which also drops each row's detail.
    lap = lap_of([SequenceCounts.from_dict(each.as_dict()) for each in counts])
    return Contender(portable(output), None, {OPERATING_POINT: [lap]}, tracks=tracks)


def _run_of(tracks: Sequence) -> Run:
    count = len(tracks)
    nothing = tracks.select(slice(0))
    return Run(nothing, tracks, np.full(count, NO_ROW), np.ones(count, bool), View.INFERRED)
