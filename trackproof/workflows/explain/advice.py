"""Trying a tracker's settings one at a time, and keeping what a rerun on everything confirms.

Each setting of the search space is moved half-way to either end of its range, and further where
that helps or changes nothing. A tracker with no space has each number tried from a third to three
times. The best three are then tried together. All but the last four runs see at most 10,000 frames,
and go without the footage's pixels if the tracker does about as well on the warps alone.

Without labels, a change must also gain against the other truths that ``hindsight`` finds plausible,
and the smaller gain counts. A second setting is then advised only if it adds to the first: labels
seldom bear out the others.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Origin, inferred_examples
from trackproof.execution.workers import Workers
from trackproof.metrics.hota import HotaCounts
from trackproof.trackers.configured import Range, SearchSpace
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.explain.causes import SwitchCause
from trackproof.workflows.explain.diagnosis import hota_of
from trackproof.workflows.explain.results import Advice, Explanation
from trackproof.workflows.explain.stints import Stints, common_switches
from trackproof.workflows.explain.subject import FilmedExample
from trackproof.workflows.tuning.space import guessed_space, own_space

MOST_ADVISED = 3
# Settings are screened on at most this many frames, so that an hour takes only a few whole runs.
_SCREENING_FRAMES = 10_000
_SAME_WITHOUT_PIXELS = 0.015
# In longer footage the luck of single links evens out, and two draws do.
_DRAWN_ROWS = 150_000
_SHOWN_CHANGES = ("DetA", "AssA", "DetRe", "DetPr")

Change = tuple[tuple[str, Any], ...]


class _Rerun(NamedTuple):
    """The counts of each clip, and each switch's sequence and object with its frame.

    ``drawn`` are the counts against all of the examples' ``draws``.
    """

    counts: list[HotaCounts]
    switches: list[tuple[Hashable, int]]
    drawn: list[HotaCounts]

    @property
    def hota(self) -> float:
        return hota_of(self.counts)

    @classmethod
    def of(cls, tracked: Iterable[tuple[FilmedExample, Sequence]]) -> "_Rerun":
        rerun = cls([], [], [])
        for clip, results in tracked:
            example = clip.example
            all_stints = list(map(Stints, example.scope.match(example.truth, results)))
            rerun.counts.append(sum((each.counts for each in all_stints), HotaCounts()))
            for each in all_stints:
                rerun.switches.extend(((example.name, who), at) for who, at in each.switched())
            for truth in example.draws:
                rerun.drawn.extend(s.matching.hota() for s in example.scope.match(truth, results))
        return rerun

    def gain_on(self, before: "_Rerun") -> float:
        drawn = hota_of(self.drawn) - hota_of(before.drawn) if self.drawn else np.inf
        return min(self.hota - before.hota, drawn)


@dataclass(frozen=True)
class _Attempt:
    change: Change
    spec: TrackerSpec
    clips: list[FilmedExample]
    timeout: float

    def run(self) -> _Rerun | str:
        """The cause, if the tracker refuses these settings or fails with them."""
        spec = TrackerSpec(self.spec, dict(self.change))
        try:
            return _Rerun.of((clip, clip.run(spec, self.timeout).results) for clip in self.clips)
        except InputError as error:
            return str(error)


class _Reruns:
    """Each change is run once on these clips."""

    def __init__(self, attempt: _Attempt, workers: Workers, bar: Any) -> None:
        self._attempt, self._workers, self._bar = attempt, workers, bar
        self.done: dict[Change, _Rerun] = {}
        self.tried: set[Change] = set()

    def run(self, changes: Iterable[Change]) -> None:
        new = [each for each in dict.fromkeys(changes) if each not in self.tried]
        self.tried.update(new)
        attempts = (replace(self._attempt, change=each) for each in new)
        for attempt, rerun in self._workers.map(_Attempt.run, attempts):
            if isinstance(rerun, _Rerun):
                self.done[attempt.change] = rerun
            self._bar.update()

    def gains(self, changes: Iterable[Change]) -> dict[Change, float]:
        """Of those that ran, the best first."""
        self.run([(), *(changes := list(changes))])
        if () not in self.done or (changes and self.done.keys().isdisjoint(changes)):
            # Perhaps nothing runs there, as on a cluster that lacks the footage.
            ((_, rerun),) = self._workers.map(_Attempt.run, [self._attempt])
            if not isinstance(rerun, _Rerun):
                cause = f": {rerun}" if isinstance(rerun, str) else ""
                raise InputError(f"{self._attempt.spec.name} failed when it was run again{cause}")
            self.done[()] = rerun
        before = self.done[()]
        gains = {each: ran.gain_on(before) for each in changes if (ran := self.done.get(each))}
        return dict(sorted(gains.items(), key=lambda each: -each[1]))

    def screening(self) -> "_Reruns":
        """Runs that are cheaper than these, if there are any that can stand in for them."""
        clips, screen = self._attempt.clips, self
        share = _SCREENING_FRAMES / sum(each.example.detections.length for each in clips)
        if share < 1:
            clips = [c.first_frames(int(share * c.example.detections.length) + 1) for c in clips]
            screen = self._on(clips)
        if any(each.footage for each in clips):
            blind = self._on([FilmedExample(each.example) for each in clips])
            for each in (screen, blind):
                each.run([()])
            ours, theirs = screen.done.get(()), blind.done.get(())
            if ours and theirs and abs(ours.hota - theirs.hota) < _SAME_WITHOUT_PIXELS:
                return blind
        return screen

    def _on(self, clips: list[FilmedExample]) -> "_Reruns":
        return _Reruns(replace(self._attempt, clips=clips), self._workers, self._bar)


def advised(
    explanation: Explanation,
    workers: Workers,
    timeout: float,
    progress: bool,
) -> Explanation:
    """The explanation with its ``advice``."""
    spec = explanation.tracker
    assert spec is not None
    tracked = list({id(each): each for each, _ in explanation.sightings}.values())
    clips = [each.clip for each in tracked]
    causes = {each.name for each in explanation.causes}
    ladders = _ladders(spec, [each.example.detections for each in clips], causes)
    if not ladders:
        return explanation
    if is_inferred := explanation.origin is Origin.INFERRED:
        clips = _with_draws(clips)
    least = explanation.least_gain
    with tqdm(None, "Trying settings", None, False, disable=None if progress else True) as bar:
        whole = _Reruns(_Attempt((), spec, clips, timeout), workers, bar)
        # The run that was explained need not be made again.
        whole.tried.add(())
        whole.done[()] = _Rerun.of(zip(clips, (each.results for each in tracked), strict=True))
        screen = whole.screening()
        gains = whole.gains(_promising(ladders, screen, least, is_inferred))
    confirmed = [each for each, gain in gains.items() if gain >= least and _is_broad(each, whole)]
    advice = [_advice(each, gains[each], whole, explanation) for each in confirmed]
    return replace(explanation, advice=advice, tried=len(screen.done) - 1)


def _with_draws(clips: list[FilmedExample]) -> list[FilmedExample]:
    found = [each.example.detections for each in clips]
    count = max(_DRAWN_ROWS // sum(map(len, found)), 2)
    return [
        replace(clip, example=clip.example.but(draws=drawn.draws[:count]))
        for clip, drawn in zip(clips, inferred_examples(found), strict=True)
    ]


def _promising(
    ladders: list[list[Change]], reruns: _Reruns, least: float, is_inferred: bool
) -> list[Change]:
    """The best value of each of the best few settings, and these together if that is better."""
    gains = reruns.gains(ladder[0] for ladder in ladders)
    further = [step for each in ladders if gains.get(each[0], 0) > 0 for step in each[1:]]
    # A longer memory, for one, changes nothing until it outlasts a gap.
    further += [each[-1] for each in ladders if gains.get(each[0]) == 0]
    best: dict[str, Change] = {}
    for change, gain in (gains := reruns.gains([*gains, *further])).items():
        if gain >= least:
            best.setdefault(change[0][0], change)
    singles = list(best.values())[:MOST_ADVISED]
    together: Change = ()
    so_far = 0.0
    for single in singles:
        wider: Change = (*together, *single)
        if (gain := reruns.gains([wider]).get(wider, 0)) >= so_far + least:
            together, so_far = wider, gain
    if is_inferred:
        singles = [each for each in singles if each[0] in together]
    return [together, *singles] if len(together) > 1 else singles


def _is_broad(change: Change, reruns: _Reruns) -> bool:
    """Whether it helps in more of the data than it harms, and is not one sequence's luck."""
    before, after = reruns.done[()], reruns.done[change]
    pairs = zip(before.counts, after.counts, strict=True)
    return bool(sum(np.sign(hota_of([new]) - hota_of([old])) for old, new in pairs) >= 0)


def _advice(change: Change, gain: float, reruns: _Reruns, explanation: Explanation) -> Advice:
    before, after = reruns.done[()], reruns.done[change]
    places = [error.whereabouts for error in explanation.errors]
    old = [((at.tracked.clip.example.name, at.objects[0]), at.frame) for at in places]
    stay, _ = common_switches(old, after.switches)
    mended = Counter(
        str(error.cause) for error in explanation.errors if error.number - 1 not in stay
    )
    figures = [sum(each.counts, HotaCounts()).as_dict() for each in (before, after)]
    changes = {name: figures[1][name] - figures[0][name] for name in _SHOWN_CHANGES}
    broken = len(after.switches) - len(stay)
    return Advice(dict(change), gain, dict(mended.most_common()), broken, changes)


def _ladders(spec: TrackerSpec, detections: list[Sequence], causes: set[str]) -> list[list[Change]]:
    """For each setting and direction, a first value to try, and then any others that lie beyond."""
    values = spec.defaults()
    space = dict(_space(spec, detections, values))
    if SwitchCause.CLASS_CHANGE in causes and values.get("per_class") is True:
        space["per_class"] = [False]
    ladders: list[list[Change]] = []
    for name, options in space.items():
        now = values.get(name)
        steps = [[each] for each in options] if isinstance(options, list) else _steps(options, now)
        for ladder in steps:
            if others := [each for each in dict.fromkeys(ladder) if each != now]:
                ladders.append([((name, each),) for each in others])
    return ladders


def _space(spec: TrackerSpec, detections: list[Sequence], values: dict[str, Any]) -> SearchSpace:
    """What the user has set is tried too, since it may be the mistake."""
    for each in (replace(spec, settings={}), spec):
        with suppress(InputError):
            return own_space(each, detections)
    return guessed_space(values)


def _steps(options: Any, now: Any) -> list[list[Any]]:
    """Half-way from the present value to each end of its range; then a quarter, and all the way."""
    low, high, log = Range(*options)
    is_whole = isinstance(low, int) and isinstance(high, int) and not isinstance(now, float)
    scale, back = (np.log, np.exp) if log else (float, float)

    def between(start: float, end: float, share: float) -> Any:
        value = float(back(scale(start) + share * (scale(end) - scale(start))))
        return round(value) if is_whole else float(f"{value:.2g}")

    if isinstance(now, int | float) and low <= now <= high:
        return [[between(now, end, share) for share in (0.5, 0.25, 1)] for end in (low, high)]
    return [[between(low, high, share) for share in part] for part in ((0.25, 0, 0.5), (0.75, 1))]
