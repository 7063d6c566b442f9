"""What a check found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from trackproof.harness.check.cases import Case
from trackproof.harness.requirements.results import Instance, Survey

Status: TypeAlias = Literal["passed", "failed", "skipped", "expected"]


class Trigger(NamedTuple):
    """The rarest thing that a failure needs.

    Attributes:
        text: Empty if it needs nothing out of the ordinary.
        usual: Roughly how often that occurs in 1,000 frames of ordinary input.
        times: How often it occurs in the user's own ``frames``, if those were given and tell.
    """

    text: str
    usual: float
    times: int | None = None
    frames: int = 0

    @property
    def rate(self) -> float:
        # What the user's detections lack still ranks by how usual it is elsewhere.
        if self.times is None:
            return self.usual
        return min(1000 * self.times / self.frames, 999.0) + self.usual * 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """How one invariant fared.

    Attributes:
        why: Why the invariant matters.
        reason: Why it was skipped, or why its failure is expected.
        scenes: How many scenes it applied to.
        path: Where its case was saved, if it was.
        others: The same outcome with the case of each further, different crash.
        survey: For a requirement, what the search of its scenario found.
        same_as: The failed invariant whose cause explains this failure too.
        blocked: It was skipped because the tracker broke down on all its scenes.
    """

    name: str
    status: Status
    severity: Literal["error", "warning"]
    why: str
    reason: str = ""
    scenes: int = 0
    case: Case | None = None
    path: str | None = None
    others: tuple["Outcome", ...] = ()
    survey: Survey | None = None
    trigger: Trigger | None = None
    same_as: str = ""
    blocked: bool = False

    @property
    def _instance(self) -> Instance | None:
        if self.case:
            return self.case.instance
        return (
            min(self.survey.worst, key=lambda each: each.margin or 0.0, default=None)
            if self.survey
            else None
        )

    @property
    def parameters(self) -> dict[str, Any] | None:
        """For a requirement, those of its case or, if it has none, of its least margin."""
        return self._instance.parameters if self._instance else None

    @property
    def margin(self) -> float | None:
        """The least of any clause with those parameters; negative where one is broken."""
        return self._instance.margin if self._instance else None

    @property
    def is_error(self) -> bool:
        return self.status == "failed" and self.severity == "error"

    def summary(self) -> dict[str, Any]:
        """Its entry under ``--json``, where ``case`` is the path of the saved file."""
        case = self.case
        requirement: dict[str, Any] = {}
        if self.survey or self.parameters is not None:
            requirement = {"parameters": self.parameters, "margin": self.margin}
        if survey := self.survey:
            rate = survey.rate
            requirement["failure_rate"] = rate and {"estimate": rate.estimate, **dict(rate)}
            requirement["found_after"] = survey.found_after
            requirement["worst"] = [
                each.readings[0].model_dump(exclude={"identity", "frames", "values", "counts_from"})
                | {"parameters": each.parameters}
                for each in survey.worst
            ]
        return {
            "name": self.name,
            "status": self.status,
            "severity": self.severity,
            "case": self.path,
            "reason": self.reason or None,
            "scenes": self.scenes,
            "message": case and case.message,
            "frame": case and case.frame,
            "ids": case and case.ids,
            "objects": case and case.objects,
            "settings": case and dict(case.settings),
            "same_as": self.same_as or None,
            "trigger": self.trigger and {"text": self.trigger.text, "times": self.trigger.times},
            "others": [other.summary() for other in self.others],
            **requirement,
        }

    def as_dict(self) -> dict[str, Any]:
        others = [other.as_dict() for other in self.others]
        case, survey = (
            self.case and self.case.as_dict(),
            self.survey and self.survey.model_dump(mode="json"),
        )
        return vars(self) | {"case": case, "others": others, "survey": survey}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        case = content["case"] and Case.from_dict(content["case"])
        others = tuple(map(cls.from_dict, content.get("others", ())))
        survey = content.get("survey") and Survey.parse(content["survey"], "a requirement's survey")
        trigger = content.get("trigger") and Trigger(*content["trigger"])
        return cls(
            **{**content, "case": case, "others": others, "survey": survey, "trigger": trigger}
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckResult:
    """Every invariant's outcome for one tracker. Index it by an invariant's name.

    Attributes:
        arguments: The words that name the tracker on a command line.
        probed: What probing found: ``geometry``, ``inputs``, ``confirm``, ``longest_gap`` and
            ``thresholds``, as in ``World``; the ``variants`` of the settings that were tried, and
            the ``inert`` settings, which changed nothing.
        steps: How many steps the tracker took in all.
    """

    tracker: str
    arguments: list[str]
    seed: int
    effort: str
    probed: dict[str, Any]
    steps: int
    outcomes: tuple[Outcome, ...]

    @property
    def ok(self) -> bool:
        """Whether something ran, and no error failed. Warnings and expected failures are none."""
        return self.ran and not any(outcome.is_error for outcome in self.outcomes)

    @property
    def ran(self) -> bool:
        """Whether anything was judged. Where crashes kept others from it, something must pass."""
        statuses = {outcome.status for outcome in self.outcomes}
        return "passed" in statuses if self.blocked else statuses != {"skipped"}

    @property
    def blocked(self) -> bool:
        return any(outcome.blocked for outcome in self.outcomes)

    @property
    def findings(self) -> list[Outcome]:
        """One failure for each cause."""
        return [outcome for outcome in self.failures if not outcome.same_as]

    @property
    def failures(self) -> list[Outcome]:
        """The failed errors, then the failed warnings; of each, the likeliest to be met first."""
        failed = [outcome for outcome in self.outcomes if outcome.status == "failed"]
        return sorted(
            failed, key=lambda each: (not each.is_error, -each.trigger.rate if each.trigger else 0)
        )

    def __getitem__(self, name: str) -> Outcome:
        return {outcome.name: outcome for outcome in self.outcomes}[name]

    def __bool__(self) -> bool:
        """So that ``assert check_tracker(...)`` means what it says."""
        return self.ok

    def __repr__(self) -> str:
        failures = [f"{each.name}: {each.case and each.case.message}" for each in self.failures]
        return f"<CheckResult of {self.tracker}: {' '.join(failures) or 'nothing failed'}>"

    def as_dict(self) -> dict[str, Any]:
        """Plain JSON data, with the cases in full."""
        plain = {name: value for name, value in vars(self).items() if name != "outcomes"}
        return plain | {"invariants": [outcome.as_dict() for outcome in self.outcomes]}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        plain = {name: value for name, value in content.items() if name != "invariants"}
        return cls(**plain, outcomes=tuple(map(Outcome.from_dict, content["invariants"])))
