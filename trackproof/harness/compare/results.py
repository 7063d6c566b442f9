"""What a comparison found."""

from pathlib import Path
from typing import Literal, Self

from trackproof.core.settings import Settings
from trackproof.core.storage import read_json, write_json
from trackproof.harness.stress.clips import Clip
from trackproof.harness.stress.estimates import Estimate
from trackproof.harness.stress.results import FailedCell, LimitVerdict, StressResults

FORMAT = ("comparison", 1)
COMPARISON_FILE = "comparison.json"


class Change(Settings):
    """The paired difference in one metric over one part of the suite.

    Attributes:
        scope: The whole suite, the levels of one axis or pair, or a single condition.
        name: "overall", or what ``StressResults.command`` takes as ``only``.
        label: The same in words.
        difference: Candidate minus baseline, with a 95% interval that is not adjusted.
        p: Adjusted for all the comparisons made, of a change beyond the tolerance.
    """

    scope: Literal["overall", "axis", "pair", "condition"]
    name: str
    label: str
    metric: str
    baseline: float
    candidate: float
    difference: Estimate
    p: float
    verdict: Literal["regressed", "improved", "unchanged"]


class Parting(Settings):
    """A scene in which the candidate does worse than the baseline.

    Attributes:
        baseline: The baseline's tracks over the same frames; None if its code is not at hand.
    """

    caption: str
    candidate: Clip
    baseline: Clip | None


class Comparison(Settings):
    """Two runs on the same input, each of one tracker, and how they differ.

    Attributes:
        command: The command that reproduces it.
        tolerance: The loss in a score that is accepted, as a fraction.
        alpha: The chance of any false alarm among all the comparisons.
        changes: The whole suite, every axis and every pair, whatever their verdict; and single
            conditions that changed although their axis or pair as a whole did not.
        newly_failing: Names of error invariants that the candidate alone fails. Their shrunk
            cases are in the candidate's ``invariants``.
        newly_warning: The same for warnings, which are no regression.
        newly_passing: Names of invariants that the baseline alone fails.
        newly_failed_cells: Cells that the candidate alone failed, each with its condition's key.
        newly_broken_limits: Limits of the suite that the candidate alone breaks.
    """

    command: str
    baseline: StressResults
    candidate: StressResults
    tolerance: float
    alpha: float
    changes: list[Change]
    newly_failing: list[str]
    newly_warning: list[str]
    newly_passing: list[str]
    newly_failed_cells: list[tuple[str, FailedCell]]
    newly_broken_limits: list[LimitVerdict]
    partings: list[Parting]

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.verdict == "regressed"]

    @property
    def improvements(self) -> list[Change]:
        return [change for change in self.changes if change.verdict == "improved"]

    @property
    def regressed(self) -> bool:
        """Whether the candidate is worse, for any of the reasons."""
        return bool(
            self.regressions
            or self.newly_failing
            or self.newly_failed_cells
            or self.newly_broken_limits
        )

    def save(self, path: Path) -> None:
        write_json(path, *FORMAT, self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        return cls.parse(read_json(Path(path), *FORMAT), path)
