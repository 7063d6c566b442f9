"""What ``bench realism --part unlabelled`` found, and its report. HOTA is in points."""

from pathlib import Path
from typing import ClassVar

import numpy as np

from trackproof.benchmarks.realism.results import Agreement, Judged, spearman
from trackproof.benchmarks.stored import StoredStudy
from trackproof.benchmarks.study import write_study
from trackproof.core.settings import Settings
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.tables import Row
from trackproof.trackers.builtin import HINDSIGHT

INFERRED = "inferred"
# The constants of hindsight's linking were chosen on these alone.
DESIGNED_ON = ("mot17-frcnn", "kitti-pointrcnn")


class RankedSettings(Settings):
    """Each setting's HOTA against the labels, and against ``hindsight``'s tracks."""

    tracker: str
    real: list[float]
    inferred: list[float]

    @property
    def correlation(self) -> float:
        return float(spearman(np.array(self.real), np.array(self.inferred)))


class TunedBothWays(Settings):
    """HOTA against the labels: untuned, tuned on them, and tuned without them."""

    tracker: str
    defaults: float
    real: float
    inferred: float


class UnlabelledSet(Settings):
    """One detector's output.

    Attributes:
        defaults: The HOTA of each built-in tracker.
        misses: The share of objects that ``calibrate`` finds missed, with labels and without.
    """

    name: str
    doubt: str
    defaults: dict[str, float]
    misses: tuple[float, float]
    rankings: list[RankedSettings]
    panel: list[Judged]
    tunings: list[TunedBothWays]

    @property
    def best_online(self) -> str:
        online = self.defaults.keys() - {HINDSIGHT}
        return max(sorted(online), key=self.defaults.__getitem__)

    @property
    def lead(self) -> float:
        return self.defaults[HINDSIGHT] - self.defaults[self.best_online]


class Unlabelled(StoredStudy):
    kind: ClassVar[str] = "realism-unlabelled"

    sets: list[UnlabelledSet]

    def summary(self) -> list[Row]:
        """A row for each data set, and one for all but ``DESIGNED_ON``."""
        groups = {each.name: [each] for each in self.sets}
        if len(others := [each for each in self.sets if each.name not in DESIGNED_ON]) > 1:
            groups["all the others"] = others
        return [_summary(name, sets) for name, sets in groups.items()]


def _summary(name: str, sets: list[UnlabelledSet]) -> Row:
    correlations = [ranking.correlation for each in sets for ranking in each.rankings]
    verdicts = Agreement.of((change for each in sets for change in each.panel), INFERRED)
    tunings = [tuning for each in sets for tuning in each.tunings]
    return {
        "Data": name,
        "Lead": float(np.mean([each.lead for each in sets])),
        "Spearman": float(np.mean(correlations)) if correlations else None,
        "Least": min(correlations, default=None),
        "Right": f"{verdicts.right} of {verdicts.large}",
        "Backwards": verdicts.backwards,
        "False alarms": f"{verdicts.alarms} of {verdicts.neutral}",
        "Tuning trails": float(np.mean([x.real - x.inferred for x in tunings]))
        if tunings
        else None,
        "Least gain": min((x.inferred - x.defaults for x in tunings), default=None),
    }


def unlabelled_report(study: Unlabelled) -> Document:
    document = Document("Without labels", "Choices by hindsight's tracks, against those by labels")
    document.findings(Finding(f"{x.name}: {x.doubt}", "warning") for x in study.sets if x.doubt)
    document.records(study.summary(), ".2f")
    document.text(
        "Lead: hindsight's HOTA less that of the best built-in online tracker. Spearman: the mean "
        "and the least, over trackers, of the correlation between the two rankings of a tracker's "
        "settings. Right and backwards: the verdicts of compare on changes of a point or more. "
        "False alarms: neutral changes that it calls worse. Tuning trails: how far tuning without "
        "labels ends below tuning on them; its least gain is over the defaults.",
        muted=True,
    )
    document.command(study.command, typed=True)
    document.heading("By tracker")
    document.records(_tracker_rows(study), ".2f")
    document.heading("Objects missed, by calibrate")
    document.records(
        [{"Data": x.name, "With labels": x.misses[0], "Without": x.misses[1]} for x in study.sets],
        ".0%",
    )
    with document.details("Every verdict"):
        document.records(_change_rows(study), "+.2f")
    return document


def _tracker_rows(study: Unlabelled) -> list[Row]:
    return [
        {
            "Data": each.name,
            "Tracker": ranking.tracker,
            "Spearman": ranking.correlation,
            "Defaults": ranking.real[0],
            "Tuned without labels": tuning and tuning.inferred,
            "Tuned on labels": tuning and tuning.real,
            "hindsight": each.defaults[HINDSIGHT],
        }
        for each in study.sets
        for ranking in each.rankings
        for tuning in [next((x for x in each.tunings if x.tracker == ranking.tracker), None)]
    ]


def _change_rows(study: Unlabelled) -> list[Row]:
    return [
        {"data": each.name, "tracker": change.tracker, "change": change.change}
        | {"HOTA gain": change.hota, "IDF1 gain": change.idf1}
        | {"with labels": change.verdicts["real"], "without": change.verdicts[INFERRED]}
        for each in study.sets
        for change in each.panel
    ]


def write_unlabelled_report(study: Unlabelled, folder: Path) -> Path:
    return write_study(folder, study, unlabelled_report(study), _change_rows(study), {})
