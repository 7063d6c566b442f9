"""The invariants of ``check``, as one more job of a stress run."""

from dataclasses import dataclass
from typing import Any, Self

from trackproof.harness.check.declarations import Declarations
from trackproof.harness.stress.cells import Entrant, Work
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.suite import MAX_SEEDS


@dataclass(frozen=True)
class Invariants(Work):
    effort: str
    seed: int
    declared: Declarations

    @classmethod
    def of(cls, entrant: Entrant, plan: Plan) -> Self:
        # They are read here, since a cluster's workers have no project folder.
        declared = Declarations.find()
        if entrant.flexible and declared.geometry is None:
            declared = declared.but(geometry=plan.geometry)
        return cls(entrant, plan.effort, plan.seeds[0] // MAX_SEEDS, declared)

    @property
    def key(self) -> str | None:
        if self.declared.invariants:
            return None  # The user's own may have been edited.
        return f"{self.effort} {self.seed} {self.declared.model_dump_json()}"

    def run(self) -> dict[str, Any]:
        # Only one worker needs Hypothesis.
        from trackproof.harness.check.api import check_tracker

        spec = self.entrant.spec
        found = check_tracker(spec, seed=self.seed, effort=self.effort, declared=self.declared)
        return found.as_dict() | {"tracker": self.entrant.name, "arguments": self.entrant.arguments}
