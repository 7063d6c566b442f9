"""What a comparison found."""

from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from pydantic import Field

from trackproof.core.settings import Settings
from trackproof.core.storage import read_json, write_json
from trackproof.execution.examples import Origin
from trackproof.harness.stress.clips import Clip
from trackproof.harness.stress.estimates import Estimate
from trackproof.harness.stress.results import FailedCell, LimitVerdict, StressResults

FORMAT = ("comparison", 2)
DECIDED = ("regressed", "improved")
COMPARISON_FILE = "comparison.json"

Verdict: TypeAlias = Literal["better", "worse", "trade-off", "same", "undecided"]
Part: TypeAlias = Literal["operating", "detector", "overall", "axis", "pair", "condition"]


class Change(Settings):
    """The paired difference in one score, at the operating point or under a fault.

    Attributes:
        scope: "operating" for the operating point. Where nothing is known of the user's detector,
            "detector" is that point with a modern one. Only release 0.1.0 had "overall".
        name: What ``compare`` takes as ``only``.
        condition: The key of the condition.
        label: The condition in words.
        difference: Candidate minus baseline. Under faults, the intervals all hold at once.
        p: Of no difference; under faults, multiplied by the number of such comparisons.
        points: The gain in points, so that scores in any unit compare. A loss is negative.
        verdict: "unclear" if the evidence neither shows a loss nor rules out one of a point.
    """

    scope: Part
    name: str
    condition: str = ""
    label: str
    metric: str
    baseline: float
    candidate: float
    difference: Estimate
    p: float
    points: float = 0.0
    verdict: Literal["regressed", "improved", "unchanged", "unclear"]

    @property
    def is_sure(self) -> bool:
        """Whether the interval leaves out 0."""
        return self.difference.low > 0 or self.difference.high < 0


class Parting(Settings):
    """A scene in which the candidate does worse than the baseline.

    Attributes:
        baseline: The baseline's tracks over the same frames; None if they are not at hand.
        command: The command that shows this scene again.
    """

    caption: str
    candidate: Clip
    baseline: Clip | None
    command: str = ""


SIDES = ("baseline", "candidate")


class Disagreement(Settings):
    """Between two frames, one output keeps an ID and the other changes it.

    Attributes:
        baseline, candidate: That side's IDs in the frame ``since``, and in ``frame``.
        right: The side that the truth bears out.
        frames: How many frames are at stake: the shorter of the two stretches.
    """

    sequence: str
    since: int
    frame: int
    baseline: list[int | str]
    candidate: list[int | str]
    right: str
    frames: int

    @property
    def sentence(self) -> str:
        deeds = [
            f"the {side} " + (f"keeps ID {old}" if old == new else f"goes from ID {old} to {new}")
            for side, (old, new) in zip(SIDES, (self.baseline, self.candidate), strict=True)
        ]
        objects = "one object" if len(set(getattr(self, self.right))) == 1 else "two objects"
        return (
            f"In {self.sequence}, frames {self.since} to {self.frame}, {' and '.join(deeds)}. "
            f"It is {objects}, so the {self.right} is right."
        )


class Disagreements(Settings):
    """How often each side is ``right``, the ``gravest`` places, and a few of each side to play."""

    right: dict[str, int]
    gravest: list[Disagreement]
    played: list[Parting]


class SideSummary(Settings):
    """The baseline or the candidate.

    Attributes:
        name: With its settings.
        seconds_a_frame: Its median time at the operating point; None if it was not run.
        sequences: Its HOTA on each sequence there.
    """

    name: str
    seconds_a_frame: float | None = None
    sequences: dict[str, float] = Field(default_factory=dict)


class Comparison(Settings):
    """Two trackers on the same input, and how they differ.

    Attributes:
        command: The command that reproduces it.
        baseline, candidate: Each side as the results of ``stress``; None beside output files.
        origin: Where the truth came from.
        source: What the operating point consists of, as a phrase.
        frames, objects: How many of each the operating point had, over all its laps.
        doubt: Why no verdict can rest on the scores; empty if one can.
        tolerance: The loss in a score that is accepted, as a fraction.
        alpha: One less the confidence of the intervals.
        trade_offs: Whether a trade-off passes.
        changes: Each score at the operating point and under each fault, whatever its verdict.
        missing_scores: Those that the baseline has and the candidate no longer gives.
        newly_failing: Names of error invariants that the candidate alone fails. Their shrunk
            cases are in the candidate's ``invariants``.
        newly_warning: The same for warnings, which are no regression.
        newly_passing: Names of invariants that the baseline alone fails.
        newly_failed_cells: Runs that the candidate alone failed, each with its condition's key.
        newly_broken_limits: Limits of the suite that the candidate alone breaks.
        not_tried: What a whole run of two trackers would have judged too, as phrases.
        labels: The conditions of those runs and of the partings in words, by key.
        disagreements: Where the IDs of two outputs differ; None unless both sides are outputs.
    """

    verdict: Verdict
    command: str
    baseline: StressResults | None = None
    candidate: StressResults | None = None
    sides: tuple[SideSummary, SideSummary]
    origin: Origin
    source: str
    frames: int = 0
    objects: int = 0
    doubt: str = ""
    tolerance: float
    alpha: float
    trade_offs: bool = True
    changes: list[Change]
    missing_scores: list[str] = Field(default_factory=list)
    newly_failing: list[str] = Field(default_factory=list)
    newly_warning: list[str] = Field(default_factory=list)
    newly_passing: list[str] = Field(default_factory=list)
    newly_failed_cells: list[tuple[str, FailedCell]] = Field(default_factory=list)
    newly_broken_limits: list[LimitVerdict] = Field(default_factory=list)
    not_tried: list[str] = Field(default_factory=list)
    partings: list[Parting] = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    disagreements: Disagreements | None = None

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.verdict == "regressed"]

    @property
    def improvements(self) -> list[Change]:
        return [change for change in self.changes if change.verdict == "improved"]

    @property
    def depends_on_detector(self) -> bool:
        """Whether the candidate gains with one of the two default detectors, and loses with one."""
        usual, modern = (
            {each.verdict for each in self.changes if each.scope == scope} & set(DECIDED)
            for scope in ("operating", "detector")
        )
        return len(usual) == len(modern) == 1 and usual != modern

    @property
    def breaks_something(self) -> bool:
        """Whether the candidate is worse for a reason other than the size of a score."""
        failures = self.newly_failing, self.newly_failed_cells, self.newly_broken_limits
        return any(failures) or bool(self.missing_scores)

    @property
    def regressed(self) -> bool:
        """Whether the change is to be refused."""
        return self.verdict == "worse" or (self.verdict == "trade-off" and not self.trade_offs)

    @property
    def status(self) -> int:
        """The exit status: 0 passes, 1 is a regression, and 2 is undecided."""
        return 2 if self.verdict == "undecided" else int(self.regressed)

    def as_dict(self) -> dict[str, Any]:
        """What ``--json`` prints: all but the two runs."""
        summary = self.model_dump(mode="json", exclude={"baseline", "candidate"})
        return {"regressed": self.regressed, **summary}

    def save(self, path: Path) -> None:
        write_json(path, *FORMAT, self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        values = read_json(Path(path), *FORMAT)
        if "verdict" in values:
            return cls.parse(values, path)
        # Version 1, whose verdict was that of any part of the suite.
        old, new = (StressResults.parse(values.get(key), path) for key in ("baseline", "candidate"))
        values |= {
            "verdict": "same",
            "sides": [{"name": " ".join(each.trackers[0].arguments)} for each in (old, new)],
            "origin": Origin.ANNOTATED if new.suite.get("data") else Origin.SIMULATED,
            "source": f"{new.scenes}, with {new.detector}",
            "labels": {key: new.describe(key) for key in new.conditions},
        }
        found = cls.parse(values, path)
        changes = [each.but(points=100 * each.difference.mean) for each in found.changes]
        verdict = "better" if found.improvements else "same"
        worse = found.regressions or found.breaks_something
        return found.but(verdict="worse" if worse else verdict, changes=changes)
