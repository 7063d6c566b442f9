"""ClavIA's counts, which add across frames and sequences, and the scores made from them."""

from dataclasses import dataclass
from operator import add
from typing import Any, Self

import numpy as np

from trackproof.clavia.cases import CASES, Decision
from trackproof.core.addable import Addable
from trackproof.core.arrays import Ints


@dataclass(frozen=True)
class CaseCounts:
    """How often each case occurred. A ratio is 0 where its denominator is."""

    tally: tuple[int, ...] = (0,) * len(CASES)

    @classmethod
    def of(cls, cases: Ints) -> Self:
        return cls(tuple(np.bincount(cases, minlength=len(CASES) + 1)[1:].tolist()))

    def __add__(self, other: Self) -> Self:
        return type(self)(tuple(map(add, self.tally, other.tally)))

    @property
    def cases(self) -> dict[int, int]:
        """The count of each case that occurred, by its number."""
        return {case: count for case, count in zip(CASES, self.tally, strict=True) if count}

    def total(self, outcome: Decision) -> int:
        return sum(count for case, count in self.cases.items() if CASES[case].outcome is outcome)

    def as_dict(self) -> dict[str, Any]:
        """``TP``, ``TN``, ``FP``, ``FN``, ``accuracy``, ``precision``, ``recall`` and ``F1``."""
        tp, tn, fp, fn = totals = [self.total(outcome) for outcome in Decision]
        return {
            **{outcome.value: total for outcome, total in zip(Decision, totals, strict=True)},
            "accuracy": _ratio(tp + tn, sum(totals)),
            "precision": _ratio(tp, tp + fp),
            "recall": _ratio(tp, tp + fn),
            "F1": _f1(tp, fp + fn),
        }


@dataclass(frozen=True)
class ClaviaCounts(Addable):
    """The published counts beside the strict ones. ``ClaviaCounts()`` is zero.

    Attributes:
        published: Every live track after every step.
        strict: Also tracks in the step that ends them, but without the two kinds below;
            either copy of a duplicate counts as the object.
        rebirths: Births on an object that an earlier track carried. Each is a strict FN.
        split: Matches of an object by a track that was born on it, but is not the one that took
            it most often. Each is a strict FP for that track, and an FN for the object.
        untracked: Detections of an object that no track took or carries. Each is a strict FN.
    """

    published: CaseCounts = CaseCounts()
    strict: CaseCounts = CaseCounts()
    rebirths: int = 0
    split: int = 0
    untracked: int = 0

    @property
    def cases(self) -> dict[int, int]:
        return self.published.cases

    @property
    def f1_strict(self) -> float:
        errors = self.strict.total(Decision.FP) + self.strict.total(Decision.FN)
        errors += self.rebirths + 2 * self.split + self.untracked
        return _f1(self.strict.total(Decision.TP), errors)

    def as_dict(self) -> dict[str, Any]:
        """The published counts and scores, ``F1_strict``, and the errors that it adds."""
        return self.published.as_dict() | {
            "F1_strict": self.f1_strict,
            "rebirths": self.rebirths,
            "split": self.split,
            "untracked": self.untracked,
        }


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def _f1(hits: int, errors: int) -> float:
    return _ratio(2 * hits, 2 * hits + errors)
