"""How many planted mistakes ``audit`` finds, and what it flags in the untouched files."""

from dataclasses import asdict, dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from trackproof.benchmarks.planting import Planter, plant, plant_split, plant_swap
from trackproof.core.sequence import Sequence
from trackproof.workflows.audit.api import audit, find_flags
from trackproof.workflows.audit.results import Audit

# The audit's constants were chosen on these sequences of KITTI and MOT17, and on no others.
TUNING = (
    *("0000", "0002", "0003", "0004", "0005", "0007", "0009", "0011", "0017", "0020"),
    *("MOT17-02", "MOT17-05", "MOT17-13"),
)
# Each kind of mistake, with the planters that the trials go through in turn.
MISTAKES: dict[str, list[Planter]] = {
    "swaps": [plant_swap],
    "splits": [plant_split],
    "splits with a gap": [partial(plant_split, gap=gap) for gap in range(1, 31)],
}


@dataclass(frozen=True)
class Recall:
    """Of the mistakes ``planted``, those ``found`` with their kind, both IDs and exact frame."""

    found: int
    planted: int


@dataclass(frozen=True)
class AuditTrial:
    """The experiment on the tuning sequences of a data set, or on those held out."""

    untouched: Audit
    recalls: dict[str, Recall]

    def as_dict(self) -> dict[str, Any]:
        recalls = {name: asdict(recall) for name, recall in self.recalls.items()}
        return {"planted": recalls, "untouched": self.untouched.as_dict()}


def bench_audit(
    annotations: Path,
    class_name: str | None = None,
    *,
    trials: int = 1000,
    seed: int = 0,
    progress: bool = False,
) -> dict[str, AuditTrial]:
    """Plant ``trials`` mistakes of each kind, one at a time, and audit the whole sequence."""
    sequences = audit(annotations, class_name).sequences
    results = {}
    for part in ("tuning", "held out"):
        chosen = [each for each in sequences if each.name.startswith(TUNING) == (part == "tuning")]
        if any(map(len, chosen)):
            recalls = {
                name: _recall(chosen, planters, trials, seed, f"{part}, {name}" if progress else "")
                for name, planters in MISTAKES.items()
            }
            results[part] = AuditTrial(audit(chosen), recalls)
    return results


def _recall(
    sequences: list[Sequence], planters: list[Planter], trials: int, seed: int, label: str
) -> Recall:
    random = np.random.default_rng(seed)
    found = []
    turns = islice(cycle(planters), trials)
    for planter in tqdm(turns, label, trials, leave=False, disable=None if label else True):
        if (planted := plant(sequences, planter, random)) is not None:
            found.append(any(map(planted.named_by, find_flags(planted.sequence))))
    return Recall(sum(found), len(found))
