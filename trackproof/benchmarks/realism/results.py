"""What the realism benchmark measured, and the correlations that follow from it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.stats import rankdata

from trackproof.benchmarks.stored import StoredStudy
from trackproof.core.arrays import Floats
from trackproof.core.settings import Settings

CONDITIONS = {
    "clean": "Clean annotations",
    "white": "White noise, uniform misses and clutter",
    "fitted": "Fitted faults on real annotations",
    "scenes": "Fitted faults in fitted scenes",
}
_RESAMPLES = 2000


class Setting(NamedTuple):
    tracker: str
    values: dict[str, Any]


@dataclass(frozen=True)
class TunedScores:
    """One tracker's HOTA on the held-out real detections: untuned, and tuned with each seed."""

    tracker: str
    untuned: float
    in_simulation: list[float]
    on_real: list[float]


class Correlation(NamedTuple):
    """Spearman's correlation, averaged over seeds, with a 95% interval."""

    value: float
    low: float
    high: float


def spearman(first: Floats, second: Floats) -> Floats:
    """Along the last axis; 0 where either side is all ties."""
    one, other = (rankdata(each, axis=-1) - (each.shape[-1] + 1) / 2 for each in (first, second))
    scale = np.sqrt((one**2).sum(axis=-1) * (other**2).sum(axis=-1))
    correlation: Floats = (one * other).sum(axis=-1) / np.maximum(scale, 1e-12)
    return correlation


def correlate(real: list[float], by_seed: list[list[float]]) -> Correlation:
    """The interval is a percentile bootstrap that resamples both the settings and the seeds."""
    wanted, found, rng = np.array(real), np.array(by_seed), np.random.default_rng(0)
    settings = rng.integers(len(wanted), size=(_RESAMPLES, 1, len(wanted)))
    seeds = rng.integers(len(found), size=(_RESAMPLES, len(found), 1))
    resampled = spearman(wanted[settings], found[seeds, settings]).mean(axis=1)
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return Correlation(float(spearman(wanted, found).mean()), low, high)


@dataclass(frozen=True)
class Ranking:
    """One detector's study.

    Attributes:
        fitting, held_out: The names of the sequences.
        real: Each metric of each setting, on the held-out real detections.
        simulated: For each of ``CONDITIONS``, HOTA by seed and setting.
        on_fitting: Each setting's HOTA on the real detections that were fitted.
    """

    name: str
    fitting: list[str]
    held_out: list[str]
    settings: list[Setting]
    real: dict[str, list[float]]
    simulated: dict[str, list[list[float]]]
    tuning: TunedScores | None
    on_fitting: list[float] | None = None

    def correlation(self, condition: str) -> Correlation:
        return correlate(self.real["HOTA"], self.simulated[condition])

    def by_family(self, condition: str) -> dict[str, float]:
        """The correlation among the settings of each tracker alone; ``fitting`` is real data."""
        by_seed = [self.on_fitting] if condition == "fitting" else self.simulated[condition]
        names = np.array([setting.tracker for setting in self.settings])
        real, found = np.array(self.real["HOTA"]), np.array(by_seed)
        return {
            name: float(spearman(real[names == name], found[:, names == name]).mean())
            for name in dict.fromkeys(names.tolist())
        }

    def regret(self, condition: str) -> float:
        """The real HOTA lost by taking the simulation's best setting, averaged over seeds."""
        real = np.array(self.real["HOTA"])
        return float(real.max() - real[np.argmax(self.simulated[condition], axis=1)].mean())

    def with_association(self, metric: str) -> Correlation:
        """How ``F1`` or ``F1_strict`` correlates with AssA, both on real detections."""
        return correlate(self.real["AssA"], [self.real[metric]])

    def summary(self) -> dict[str, Any]:
        return {
            "spearman": {name: self.correlation(name)._asdict() for name in CONDITIONS},
            "by_family": {name: self.by_family(name) for name in CONDITIONS},
            "tuning": self.tuning and asdict(self.tuning),
            "regret": {name: self.regret(name) for name in CONDITIONS},
            "with_AssA": {
                name: self.with_association(name)._asdict() for name in ("F1", "F1_strict")
            },
        }


GIVEN = {
    "real": "Truth and detections",
    "calibrated": "A calibrated detector",
    "nothing": "Nothing",
}
# Both real scores move by less than this many points in a neutral change.
NEUTRAL = 0.25


class Judged(Settings):
    """One change on one data set.

    Attributes:
        hota, idf1: The real gain in points.
        verdicts: That of ``compare``, for each of ``GIVEN`` that was run.
    """

    footage: str
    tracker: str
    change: str
    hota: float
    idf1: float
    verdicts: dict[str, str]

    @property
    def is_large(self) -> bool:
        """It moves HOTA by a point or more, and IDF1 the same way."""
        return abs(self.hota) >= 1 and self.hota * self.idf1 > 0

    @property
    def is_neutral(self) -> bool:
        return max(abs(self.hota), abs(self.idf1)) < NEUTRAL

    def agreement(self, given: str) -> int:
        """1 if the verdict is right, -1 if it is backwards, and 0 if it takes no side."""
        side = {"better": 1, "trade-off": 1, "worse": -1}.get(self.verdicts[given], 0)
        return side if self.hota > 0 else -side


class Agreement(NamedTuple):
    """Counts of changes. The last three are among the neutral ones.

    Attributes:
        borne_out: The ``alarms`` on changes that lose a point of HOTA on some other real data.
    """

    large: int
    right: int
    backwards: int
    neutral: int
    alarms: int
    borne_out: int
    undecided: int

    @classmethod
    def of(cls, changes: Iterable[Judged], given: str, panel: Iterable[Judged] = ()) -> "Agreement":
        harmful = {(each.tracker, each.change) for each in panel if each.hota <= -1}
        changes = [each for each in changes if given in each.verdicts]
        sides = [each.agreement(given) for each in changes if each.is_large]
        neutral = [each.verdicts[given] for each in changes if each.is_neutral]
        counts = len(sides), sides.count(1), sides.count(-1)
        alarms = [x for x in changes if x.is_neutral and x.verdicts[given] == "worse"]
        borne_out = sum((each.tracker, each.change) in harmful for each in alarms)
        return cls(*counts, len(neutral), len(alarms), borne_out, neutral.count("undecided"))


class Realism(StoredStudy):
    kind: ClassVar[str] = "realism"

    rankings: tuple[Ranking, ...]
    panel: tuple[Judged, ...] = ()

    def agreements(self) -> dict[str, dict[str, Agreement]]:
        """By data set, and by what ``compare`` was given."""
        return {
            name: {
                given: Agreement.of(changes, given, self.panel)
                for given in GIVEN
                if any(given in each.verdicts for each in changes)
            }
            for name in dict.fromkeys(each.footage for each in self.panel)
            for changes in [[each for each in self.panel if each.footage == name]]
        }

    def summary(self) -> dict[str, Any]:
        panel = {
            name: {given: each._asdict() for given, each in found.items()}
            for name, found in self.agreements().items()
        }
        return {ranking.name: ranking.summary() for ranking in self.rankings} | {"panel": panel}
