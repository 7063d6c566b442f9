"""Making a failure as mild as it can be, while it stays a draw from its scenario."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile
from operator import ne

from trackproof.harness.check.shrinking import fewest
from trackproof.harness.invariants.mishaps import mishaps_of
from trackproof.harness.requirements.draws import Draw
from trackproof.harness.requirements.examining import Examined, Examiner
from trackproof.harness.requirements.parameters import ScenarioParameter, Token

_MOST_ROUNDS = 3


def mildest(
    examiner: Examiner, failed: Examined, kind: str, slopes: Mapping[str, float], scenes: int
) -> Examined:
    """The mildest parameters and the fewest mishaps that still give a failure of this kind.

    Args:
        slopes: For each parameter, how surely the margin grows with it. The mild end of a range
            is its high one where this is positive, and else its low one.
        scenes: The most that may be run.
    """
    shrinker = _Softener(examiner, failed, kind)
    end, every = examiner.runs + scenes, examiner.renderer.scenario.parameters
    for _ in range(_MOST_ROUNDS):
        before = shrinker.best
        # The parameters may not use up the scenes that the mishaps need.
        shrinker.limit = (examiner.runs + end) // 2
        shrinker.drop_patches()
        # Those that matter least go first, so that most parameters end at their mild end.
        for name in sorted(slopes, key=lambda name: (not every[name].ordered, abs(slopes[name]))):
            shrinker.soften(name, upwards=slopes[name] > 0)
        shrinker.limit = end
        shrinker.mend()
        if shrinker.best is before:
            break
    return shrinker.best


class _Softener:
    def __init__(self, examiner: Examiner, failed: Examined, kind: str) -> None:
        self.examiner, self.best, self.kind = examiner, failed, kind
        self.limit = 0

    @property
    def draw(self) -> Draw:
        return self.best.draw

    def _fails(self, draw: Draw) -> bool:
        if draw == self.draw:
            return True
        if self.examiner.runs >= self.limit:
            return False
        examined = self.examiner.examine(draw)
        if fails := self.kind in examined.kinds:
            self.best = examined
        return fails

    def _fails_at(self, name: str, token: Token) -> bool:
        return self._fails(self._with(name, token))

    def _with(self, name: str, token: Token) -> Draw:
        return replace(self.draw, tokens={**self.draw.tokens, name: token})

    def drop_patches(self) -> None:
        for patch in self.draw.patches:
            others = tuple(each for each in self.draw.patches if each != patch)
            self._fails(replace(self.draw, patches=others))

    def soften(self, name: str, *, upwards: bool) -> None:
        parameter = self.examiner.renderer.scenario.parameters[name]
        if parameter.ordered:
            self._bisect(name, parameter, upwards and self._matters(name, parameter))
        if not (parameter.ordered and self.draw.tokens[name] in parameter.ladder):
            self._simplify(name, parameter)

    def _matters(self, name: str, parameter: ScenarioParameter) -> bool:
        """Whether the two ends of its range differ at all, for this failure."""
        ends = (self._with(name, parameter.ladder[end]) for end in (0, -1))
        low, high = (
            (each.kinds, each.clauses.get(self.kind)) for each in map(self.examiner.examine, ends)
        )
        return low != high

    def _bisect(self, name: str, parameter: ScenarioParameter, upwards: bool) -> None:
        ladder, token = parameter.ladder, self.draw.tokens[name]
        rung = parameter.rung(token)
        milder = ladder[rung:][::-1] if upwards else ladder[: rung + (ladder[rung] == token)]
        if not milder or self._fails_at(name, milder[0]):
            return
        # After the first round, most parameters are where they will stay.
        if milder[-1] != token or self._fails_at(name, milder[-2]):
            bisect_left(milder, True, lo=1, key=partial(self._fails_at, name))

    def _simplify(self, name: str, parameter: ScenarioParameter) -> None:
        """Take the first simpler token that fails, and again from there."""
        tried = {repr(parameter.value(self.draw.tokens[name]))}

        def is_new(token: Token) -> bool:
            count = len(tried)
            tried.add(repr(parameter.value(token)))
            return len(tried) > count

        while self.examiner.runs < self.limit:
            simpler = takewhile(
                partial(ne, self.draw.tokens[name]), parameter.simpler(self.draw.tokens[name])
            )
            if not any(self._fails_at(name, token) for token in filter(is_new, simpler)):
                return

    def mend(self) -> None:
        example = self.examiner.renderer.example(replace(self.draw, kept=None))
        kept = mishaps_of(example.truth, example.detections)
        if self.draw.kept is not None:
            kept = sorted({*kept} & {*self.draw.kept})
        fewest(kept, lambda fewer: self._fails(replace(self.draw, kept=tuple(fewer))))
