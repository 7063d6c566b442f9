"""The realism benchmark's tables and page."""

import json
from pathlib import Path
from statistics import fmean

import numpy as np

from trackproof.benchmarks.realism.results import (
    CONDITIONS,
    GIVEN,
    NEUTRAL,
    Agreement,
    Correlation,
    Ranking,
    Realism,
)
from trackproof.benchmarks.study import write_study
from trackproof.core.wording import listed
from trackproof.reporting.charts import Curves, Series
from trackproof.reporting.document import Document, Finding

Rows = list[dict[str, object]]
_TITLE = "Does simulation predict reality?"
_TRUSTWORTHY = 0.8
_MOST_ALARMS = 0.05


def _interval(correlation: Correlation) -> str:
    return f"{correlation.value:.2f} ({correlation.low:.2f} to {correlation.high:.2f})"


def _tables(realism: Realism) -> dict[str, Rows]:
    rankings = realism.rankings
    tables: dict[str, Rows] = {
        "The verdicts of compare: on changes of a point or more, and on neutral ones": [
            {
                "Data": name,
                "Given": GIVEN[given],
                "Right": f"{each.right} of {each.large}",
                "Backwards": each.backwards,
                "False alarms": f"{each.alarms} of {each.neutral}",
                "Those that lose on other data": each.borne_out,
                "Undecided": each.undecided,
            }
            for name, found in realism.agreements().items()
            for given, each in found.items()
        ],
        "Spearman's correlation of simulated with real HOTA, and its 95% interval": [
            {
                "Simulation": label,
                **{name: _interval(each) for name, each in found.items()},
                "Mean": f"{fmean(each.value for each in found.values()):.2f}",
            }
            for condition, label in CONDITIONS.items()
            if rankings
            for found in [{each.name: each.correlation(condition) for each in rankings}]
        ],
        "The same among one tracker's settings: on real annotations, and in fitted scenes": [
            {
                "Detector": each.name,
                "Tracker": tracker,
                "Annotations": f"{value:.2f}",
                "Scenes": f"{each.by_family('scenes')[tracker]:.2f}",
                "Other real data": each.on_fitting and f"{each.by_family('fitting')[tracker]:.2f}",
            }
            for each in rankings
            for tracker, value in each.by_family("fitted").items()
        ],
        "Correlation of ClavIA's scores with AssA, on real detections": [
            {"Score": name}
            | {each.name: _interval(each.with_association(name)) for each in rankings}
            for name in ("F1", "F1_strict")
            if rankings
        ],
        "HOTA points on held-out real detections after tuning, averaged over seeds": [
            {
                "Detector": each.name,
                "Tracker": tuning.tracker,
                "Untuned": f"{100 * tuning.untuned:.1f}",
                "Tuned in simulation": f"{100 * fmean(tuning.in_simulation):.1f}",
                "Tuned on real": f"{100 * fmean(tuning.on_real):.1f}",
            }
            for each in rankings
            if (tuning := each.tuning)
        ],
    }
    return {title: rows for title, rows in tables.items() if rows}


def realism_report(realism: Realism) -> Document:
    document = Document(_TITLE, "Verdicts on changes, and rankings of settings, against real HOTA")
    document.findings([_verdicts(realism, given) for given in GIVEN if realism.panel])
    document.findings([_finding(ranking) for ranking in realism.rankings])
    document.command(realism.command, typed=True)
    for title, rows in _tables(realism).items():
        document.heading(title, level=3)
        document.table(list(rows[0]), [list(row.values()) for row in rows])
    with document.only("html"):
        if realism.panel:
            document.heading("The panel")
            document.text(
                f"A change is neutral if it moves neither HOTA nor IDF1 by {NEUTRAL} points. "
                "Undecided counts neutral changes too. Those in between are not judged."
            )
            with document.details(f"All {len(realism.panel):,} verdicts"):
                document.records(_panel_rows(realism), "+.2f")
        for ranking in realism.rankings:
            document.heading(ranking.name)
            document.text(
                f"Each point is one of {len(ranking.settings)} settings. Fitted on "
                f"{listed(ranking.fitting)}; ranked on {listed(ranking.held_out)}.",
                muted=True,
            )
            document.charts(*(_scatter(ranking, condition) for condition in reversed(CONDITIONS)))
    return document


def _scatter(ranking: Ranking, condition: str) -> Curves:
    names = np.array([setting.tracker for setting in ranking.settings])
    real, simulated = np.array(ranking.real["HOTA"]), np.mean(ranking.simulated[condition], axis=0)
    return Curves(
        title=CONDITIONS[condition],
        x_label="Simulated HOTA, mean of the seeds",
        y_label="Real HOTA",
        series=[
            Series(name, real[names == name], x=simulated[names == name])
            for name in dict.fromkeys(names.tolist())
        ],
        joined=False,
        caption=f"Spearman {_interval(ranking.correlation(condition))}.",
    )


def _verdicts(realism: Realism, given: str) -> Finding:
    found = Agreement.of(realism.panel, given)
    is_right = found.right >= _TRUSTWORTHY * found.large
    is_calm = found.alarms <= _MOST_ALARMS * found.neutral
    return Finding(
        f"Given {GIVEN[given].lower()}, compare is right on {found.right} of {found.large} changes "
        f"of a point or more, and backwards on {found.backwards}.",
        "good" if is_right and is_calm else "warning",
        f"It calls {found.alarms} of {found.neutral} neutral changes worse.",
    )


def _panel_rows(realism: Realism) -> Rows:
    return [
        {"detector": each.footage, "tracker": each.tracker, "change": each.change}
        | {"HOTA gain": each.hota, "IDF1 gain": each.idf1}
        | {given: each.verdicts.get(given, "") for given in GIVEN}
        for each in realism.panel
    ]


def _finding(ranking: Ranking) -> Finding:
    clean, white, fitted, scenes = (ranking.correlation(name).value for name in CONDITIONS)
    return Finding(
        f"{ranking.name}: rankings under fitted faults correlate {fitted:.2f} with real ones.",
        "good" if fitted >= _TRUSTWORTHY and fitted > max(clean, white) else "warning",
        f"In wholly simulated scenes, {scenes:.2f}. Clean annotations give {clean:.2f}, and white "
        f"noise {white:.2f}.",
    )


def _rows(realism: Realism) -> Rows:
    return [
        {
            "detector": ranking.name,
            "tracker": setting.tracker,
            "settings": json.dumps(setting.values),
        }
        | {f"real {metric}": values[k] for metric, values in ranking.real.items()}
        | {
            f"{condition} HOTA": fmean(seed[k] for seed in seeds)
            for condition, seeds in ranking.simulated.items()
        }
        for ranking in realism.rankings
        for k, setting in enumerate(ranking.settings)
    ]


def write_realism_report(realism: Realism, folder: Path) -> Path:
    """Write the results, page, tables and figures, and return the page's path."""
    figures = {each.name: _scatter(each, "fitted") for each in realism.rankings}
    rows = _rows(realism) + _panel_rows(realism)
    return write_study(folder, realism, realism_report(realism), rows, figures)
