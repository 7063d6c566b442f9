"""Run the cells of a plan, and spend further ones only where an answer is open."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from trackproof.core.geometry import Geometry
from trackproof.execution.supervisor import Lost
from trackproof.harness.stress.analysis import summarise
from trackproof.harness.stress.cells import CellJob
from trackproof.harness.stress.course import probe_laps
from trackproof.harness.stress.entrants import Entrant, failure_of
from trackproof.harness.stress.inputs import CellInput, Description, plan_inputs
from trackproof.harness.stress.laps import SequenceCounts, lap_of, measures_of
from trackproof.harness.stress.plan import Plan, with_values
from trackproof.harness.stress.references import score_scale_of
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    Condition,
    ConditionScores,
    FailedCell,
)
from trackproof.harness.stress.runner import JobResult, KeptJob, Runner
from trackproof.harness.stress.scorecard import Lap
from trackproof.harness.stress.suite import EFFORTS
from trackproof.harness.stress.weaknesses import open_levels, open_seeds
from trackproof.metrics.table import METRICS

CellResult: TypeAlias = dict[str, Any] | FailedCell


class Sweeps:
    """The cells of all trackers, which run in waves.

    A hang or a crash is dear, so once one has struck a condition its later waves are skipped; if
    it strikes the very first cell, all are. That, and which seeds and levels are added, is decided
    between waves, for each axis alone. So results are the same for any number of workers, and for
    an axis that is run by itself. A level that one tracker needs is run for all.

    Attributes:
        plan: With only the levels that are run.
        score_scale: For the reference tracker; the same under every condition.
        inputs: For each condition that may be run, one for each seed.
        cells: For each tracker, by condition, a result for each seed that has had its turn.
    """

    def __init__(
        self, runner: Runner, plan: Plan, entrants: list[Entrant], references: bool
    ) -> None:
        self.plan, self.inputs = plan.before_the_search(), plan_inputs(plan)
        self.cells: list[dict[str, list[CellResult]]] = [
            {key: [] for key in self.inputs} for _ in entrants
        ]
        self._runner, self._ladders, self._entrants = runner, plan.axes, entrants
        self._beside = plan.breaking.metric if references else ""
        self.score_scale = 1.0
        # The default detectors need none, which spares this process the simulator.
        if references and plan.geometry is Geometry.BOX and not plan.detectors:
            first = self.inputs[OPERATING_POINT][: plan.least_seeds]
            self.score_scale = score_scale_of(each.generate(embeddings=False)[1] for each in first)
        self._own = tuple({each.metric: None for each in plan.limits if each.metric not in METRICS})
        probes = plan.course.probes if plan.course else []
        self._laps = {key: probe_laps(plan, self.inputs[key]) for key in probes}
        self._lap_measures = measures_of(plan)
        self._described: dict[CellInput, Description] = {}
        self._summaries: list[dict[str, ConditionScores]] = [{} for _ in entrants]
        self._hopeless: dict[tuple[int, str], str] = {}

    def pilot(self, tracker: int, beside: list[KeptJob]) -> CellResult:
        """Run a tracker's first cell, before the others: kernels then compile only once."""
        result = self._runner.run([self._job(tracker, OPERATING_POINT, 0), *beside])[0]
        self._record(tracker, OPERATING_POINT, result)
        if isinstance(result, Lost):
            reason = f"not run, after a {result.kind} in the very first cell"
            self._hopeless |= {(tracker, key): reason for key in self.inputs}
        return self.cells[tracker][OPERATING_POINT][0]

    def run_least(self) -> None:
        least = self.plan.least_cells()
        self._wave([dict.fromkeys(least, 1)] * len(self.cells))
        self._wave([least] * len(self.cells))

    def settle(self, affords: Callable[[int, int], bool]) -> None:
        """Add seeds where a weakness is in question, and then levels where they tell something.

        Args:
            affords: Whether a tracker, by its number, may take so many steps in the sweeps.
        """
        trackers = range(len(self.cells))

        def more_seeds(tracker: int) -> dict[str, int]:
            wanted = open_seeds(self.plan, self.outcomes(tracker))
            return wanted if wanted and affords(tracker, self.steps(tracker, wanted)) else {}

        while any(wanted := list(map(more_seeds, trackers))):
            self._wave(wanted)
        for _ in range(EFFORTS[self.plan.effort].searches):
            axes = dict(self.plan.axes)
            for outcomes in map(self.outcomes, trackers):
                for name in self.plan.searched:
                    levels = open_levels(self.plan, self._ladders[name], outcomes)
                    axes[name] = with_values(axes[name], [*axes[name].values, *levels])
            further = self.plan.but(axes=axes)
            if axes == self.plan.axes or not all(
                affords(each, self.steps(each, further.least_cells())) for each in trackers
            ):
                return
            self.plan = further
            self.run_least()

    def steps(self, tracker: int, wanted: dict[str, int]) -> int:
        """How many a tracker will have taken once these conditions have so many seeds."""
        return sum(
            each.frames
            for key, cells in self.cells[tracker].items()
            for each in self.inputs[key][: max(len(cells), wanted.get(key, 0))]
        )

    def outcomes(self, tracker: int) -> dict[str, ConditionScores]:
        """Each condition is summarised again only once it has more cells."""
        known, keys = self._summaries[tracker], list(self.plan.conditions())
        for key in keys:
            cells = self.cells[tracker][key]
            if key not in known or known[key].runs != len(cells):
                start = None if key == OPERATING_POINT else known[OPERATING_POINT]
                known[key] = summarise(cells, start, self.plan.independent, self.plan.least_seeds)
        return {key: known[key] for key in keys}

    def conditions(self) -> dict[str, Condition]:
        """The input of each. That of cells which told nothing is generated here."""
        return {
            key: describe_condition(
                self.inputs[key][: self.plan.seeds_at(levels)],
                levels,
                self.plan.least_seeds,
                self._described,
            )
            for key, levels in self.plan.conditions().items()
        }

    def laps(self, tracker: int) -> dict[str, list[Lap]]:
        """For a baseline: the course's laps under each fault, as far as their cells were run."""
        return {key: list(self._laps_of(tracker, key)) for key in self._laps}

    def _laps_of(self, tracker: int, key: str) -> Iterator[Lap]:
        cells = self.cells[tracker][key]
        for size in map(len, self._laps[key]):
            lap, cells = cells[:size], cells[size:]
            if failed := next((each for each in lap if isinstance(each, FailedCell)), None):
                yield Lap(failure=failed)
            if failed or len(lap) < size:
                return
            yield lap_of([SequenceCounts.from_dict(x["lap"]) for x in lap if isinstance(x, dict)])

    def _job(self, tracker: int, key: str, seed: int) -> CellJob:
        given = self.inputs[key][seed]
        size = next((len(lap) for lap in self._laps.get(key, []) if given in lap), 0)
        lap = (self._lap_measures, size) if size else None
        entrant = self._entrants[tracker]
        return CellJob(entrant, given, self._own, self._beside, self.score_scale, lap)

    def _wave(self, wanted: list[dict[str, int]]) -> None:
        """Bring each tracker's conditions up to so many seeds."""
        due = []
        for tracker, counts in enumerate(wanted):
            for key, count in counts.items():
                cells, reason = self.cells[tracker][key], self._hopeless.get((tracker, key))
                if reason is None:
                    due += [(seed, key, tracker) for seed in range(len(cells), count)]
                    continue
                for skipped in self.inputs[key][len(cells) : count]:
                    cells.append(FailedCell(seed=skipped.seed, kind="skipped", message=reason))
        # Cells with the same input come together, and a worker then generates it once.
        due.sort()
        results = self._runner.run([self._job(tracker, key, seed) for seed, key, tracker in due])
        for (_, key, tracker), result in zip(due, results, strict=True):
            self._record(tracker, key, result)

    def _record(self, tracker: int, key: str, result: JobResult) -> None:
        cells = self.cells[tracker][key]
        given = self.inputs[key][len(cells)]
        if isinstance(result, Lost):
            reason = f"not run, after a {result.kind} at this condition with seed {given.seed}"
            self._hopeless.setdefault((tracker, key), reason)
        else:
            self._described[given] = Description(*result["input"])
        if failure := failure_of(result, given.seed):
            cells.append(failure)
        elif isinstance(result, dict):
            cells.append(result)


def describe_condition(
    inputs: list[CellInput],
    levels: dict[str, float],
    measured_on: int | None = None,
    known: Mapping[CellInput, Description] = {},
) -> Condition:
    """Levels are measured on the first ``measured_on`` seeds, which all conditions share."""
    described = [known.get(x) or x.describe(*x.generate(embeddings=False)) for x in inputs]
    frames, boxes, found, false = (
        sum(getattr(each, name) for each in described[:measured_on])
        for name in ("frames", "boxes", "found", "false")
    )
    return Condition(
        levels=levels,
        frames=sum(each.frames for each in described),
        boxes=sum(each.boxes for each in described),
        digest=hashlib.sha256("".join(each.digest for each in described).encode()).hexdigest()[:16],
        measured={
            "missed": round(1 - found / boxes, 4) if boxes else 0.0,
            "clutter": round(false / frames, 4),
            "objects": round(boxes / frames, 4),
        },
    )
