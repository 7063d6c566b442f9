"""The report, tables and figures of the KITTI study."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trackproof.benchmarks.kitti.results import (
    CATEGORIES,
    CLAVIA,
    CLEAR_DETECTIONS,
    CLEAR_PUBLISHED,
    FAULTS,
    MATCHERS,
    MEASUREMENT_STDS,
    MEASURES,
    ON_ANNOTATIONS,
    SWEPT,
    THRESHOLDS,
    KittiStudy,
    StudyScore,
    Variant,
)
from trackproof.benchmarks.study import write_study
from trackproof.core.wording import counted, listed
from trackproof.reporting.charts import Chart, Curves, Mark, Series
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.tables import Row

_QUIRK_FIGURES = {"F1": "F1", "sAMOTA": "sAMOTA", "MOTA": "MOTA", "FP": "CLR_FP", "IDSW": "IDSW"}


class TitledTable(NamedTuple):
    """A table with no ``rows`` had no data, and is not shown."""

    title: str
    rows: Sequence[Row]
    float_format: str = ".4f"


def setting_of(trial: Variant) -> str:
    return f"{trial.threshold:g} {'Hungarian' if trial.matcher == 'hungarian' else trial.matcher}"


def measures_of(study: KittiStudy) -> list[StudyScore]:
    return [each for each in MEASURES if study.value(each, Variant.sweep()[0]) is not None]


def by_class(study: KittiStudy) -> TitledTable:
    rows: list[dict[str, object]] = [
        {"Measure": measure.label}
        | {each: study.value(measure, Variant.default(each)) for each in CATEGORIES}
        for measure in measures_of(study)
    ]
    return TitledTable("Each class at its default settings", rows)


def clavia_counts(study: KittiStudy) -> TitledTable:
    rows = []
    for category in CATEGORIES:
        figures = study.figures[Variant.default(category)]
        counts = {name: figures[f"clavia_{name}"] for name in ("TP", "TN", "FP", "FN")}
        rows.append({"Class": category, **counts})
    return TitledTable("ClavIA's counts", rows)


def quirks(study: KittiStudy) -> TitledTable:
    rows = [
        {"Class": category, "Evaluation": label}
        | {name: figures[f"{prefix}_{key}"] for name, key in _QUIRK_FIGURES.items()}
        for category in CATEGORIES
        if (figures := study.figures.get(Variant.default(category).but(input="detections")))
        for label, prefix in (("as published", "published"), ("corrected", "clear"))
    ]
    return TitledTable("ClearMOT on detections, with and without the published quirks", rows)


def sweep_tables(study: KittiStudy) -> list[TitledTable]:
    """One table for each input."""
    measures = measures_of(study)
    return [
        TitledTable(
            f"Pedestrians by threshold and matcher, on {source}",
            [
                {"Setting": setting_of(trial)}
                | {m.short: study.value(m, trial) for m in measures if m.input == source}
                for trial in Variant.sweep()
            ],
        )
        for source in dict.fromkeys(measure.input for measure in measures)
    ]


def choices(study: KittiStudy) -> TitledTable:
    trials, rows = Variant.sweep(), []
    favourite = study.best(CLAVIA, trials) or trials[0]
    for measure in measures_of(study):
        best = study.best(measure, trials) or favourite
        rows.append(
            {
                "Measure": measure.label,
                "Best setting": setting_of(best),
                "At its best": study.value(measure, best),
                f"At {setting_of(favourite)}": study.value(measure, favourite),
            }
        )
    return TitledTable("The pedestrian setting that each measure picks", rows)


def sensitivity(study: KittiStudy) -> TitledTable:
    rows = [
        {"Class": category, "Measure": measure.label}
        | {
            f"x {std**2:.5g}": study.value(
                measure, Variant.default(category).but(measurement_std=std)
            )
            for std in MEASUREMENT_STDS
        }
        for category in CATEGORIES
        for measure in measures_of(study)
    ]
    return TitledTable("With the measurement covariance scaled", rows, ".6f")


def fault_levels(study: KittiStudy) -> list[tuple[str, str, float]]:
    """The description, name and level of each fault that was tried."""
    return [
        (f"{fault.label} {fault.level_format.format(level)}", name, level)
        for name, fault in FAULTS.items()
        for level in fault.levels
        if Variant.sweep(name, level)[0] in study.figures
    ]


def under_faults(study: KittiStudy) -> TitledTable:
    rows = [
        {"Class": category, "Fault": label}
        | {
            each.short: study.value(each, Variant.default(category).but(fault=name, level=level))
            for each in ON_ANNOTATIONS
        }
        for category in CATEGORIES
        for label, name, level in fault_levels(study)
    ]
    return TitledTable("Annotations with faults, at the default settings", rows)


def choices_under_faults(study: KittiStudy) -> TitledTable:
    rows: list[dict[str, object]] = [
        {"Fault": label}
        | {
            each.short: setting_of(best)
            for each in ON_ANNOTATIONS
            if (best := study.best(each, Variant.sweep(name, level)))
        }
        for label, name, level in fault_levels(study)
    ]
    return TitledTable("The pedestrian setting that each measure picks under faults", rows)


def write_kitti_report(study: KittiStudy, folder: Path) -> Path:
    """Write the results, the report, the tables as Markdown and CSV, and the figures as SVG."""
    figures = dict.fromkeys([*map(_sweep_name, MEASURES), *FAULTS])
    figures |= _sweeps(study) | _faults(study)
    return write_study(folder, study, kitti_report(study), study.rows(), figures)


def _sweeps(study: KittiStudy) -> dict[str, Chart]:
    return {_sweep_name(each): _sweep_chart(study, each) for each in measures_of(study)}


def _faults(study: KittiStudy) -> dict[str, Chart]:
    return {name: _fault_chart(study, name) for _, name, _ in fault_levels(study)}


def _scope(study: KittiStudy) -> str:
    return f"ab3dmot on {counted(len(study.sequences), 'sequence')}, {study.frames:,} frames"


def kitti_report(study: KittiStudy) -> Document:
    """A terminal has the findings and the main tables."""
    document = Document("The KITTI study", _scope(study))
    document.findings([*(Finding(note, "warning") for note in study.notes), *_findings(study)])
    document.command(study.command, typed=True)

    document.heading("Classes", anchor="classes")
    with document.only("markdown", "html"):
        document.text(
            "ClavIA scores association alone, with annotations as the tracker's input. ClearMOT is "
            "KITTI 3D CLEAR at an IoU of 0.25; on detections it keeps the tracks above the score "
            "cut with the best MOTA, and so does 3D HOTA. The published evaluation drops the track "
            "that defines a cut and adds an empty frame to each sequence; the corrected one does "
            "neither."
        )
    _add_tables(document, by_class(study), clavia_counts(study), quirks(study))

    document.heading("Settings", anchor="settings")
    _add_tables(document, choices(study))
    document.charts(*_sweeps(study).values())
    with document.only("markdown", "html"):
        _add_the_rest(document, study)
    return document


def _add_the_rest(document: Document, study: KittiStudy) -> None:
    with document.details("Every setting", in_text=True):
        _add_tables(document, *sweep_tables(study))

    document.heading("Sensitivity", anchor="sensitivity")
    _add_tables(document, sensitivity(study))

    if faults := _faults(study):
        document.heading("Faults", anchor="faults")
        document.text(
            f"The curves are at the default settings. Each fault is added alone, "
            f"in one draw (seed {study.seed}) that every setting "
            "shares. ClearMOT and HOTA apply no score cut here, and excuse no clutter."
        )
        document.charts(*faults.values())
        _add_tables(document, choices_under_faults(study))
        with document.details("Every class", in_text=True):
            _add_tables(document, under_faults(study))


def _add_tables(document: Document, *shown: TitledTable) -> None:
    for table in shown:
        if table.rows:
            document.heading(table.title, level=3)
            document.records(table.rows, table.float_format)


def _findings(study: KittiStudy) -> list[Finding]:
    def value(measure: StudyScore, trial: Variant) -> float:
        return study.value(measure, trial) or 0.0

    defaults, measures = [Variant.default(each) for each in CATEGORIES], measures_of(study)
    scores = [f"{value(CLAVIA, each):.4f} for {each.category}s" for each in defaults]
    findings = [Finding(f"ClavIA's F1 is {listed(scores)}.", link="classes")]

    picks: dict[str, list[str]] = {}
    for measure in measures:
        if best := study.best(measure, Variant.sweep()):
            picks.setdefault(setting_of(best), []).append(measure.label)
    detail = " ".join(f"{setting}: {'; '.join(labels)}." for setting, labels in picks.items())
    text = f"For pedestrians, {len(measures)} measures pick {counted(len(picks), 'setting')}."
    findings.append(Finding(text, "warning" if len(picks) > 1 else "good", detail, "settings"))

    if CLEAR_PUBLISHED in measures:
        moves = [value(CLEAR_DETECTIONS, t) - value(CLEAR_PUBLISHED, t) for t in defaults]
        moved = [f"{m:+.4f} for {name}s" for m, name in zip(moves, CATEGORIES, strict=True)]
        text = f"Without the published quirks, ClearMOT's F1 moves by {listed(moved)}."
        findings.append(Finding(text, link="classes"))

    shifts = {
        (measure.label, trial.category): max(
            abs(value(measure, trial.but(measurement_std=std)) - value(measure, trial))
            for std in MEASUREMENT_STDS
        )
        for measure in measures
        for trial in defaults
    }
    label, category = most = max(shifts, key=shifts.__getitem__)
    text = (
        f"Scaling the measurement covariance by 2% moves a measure by at most {shifts[most]:.4f}."
    )
    detail = f"That is {label} for {category}s." if shifts[most] else ""
    findings.append(Finding(text, detail=detail, link="sensitivity"))

    if rows := choices_under_faults(study).rows:
        split = sum(len({row[each.short] for each in ON_ANNOTATIONS}) > 1 for row in rows)
        text = f"The measures pick different settings under {split} of {len(rows)} faults."
        findings.append(Finding(text, "warning" if split else "good", link="faults"))
    return findings


def _sweep_name(measure: StudyScore) -> str:
    return f"{measure.input}-{measure.key}".lower().replace("_", "-")


def _sweep_chart(study: KittiStudy, measure: StudyScore) -> Chart:
    trials = Variant.sweep()
    best = study.best(measure, trials) or trials[0]
    return Curves(
        title=measure.label,
        x_label="GIoU threshold",
        x=THRESHOLDS,
        x_reversed=True,
        series=[
            Series(name.title(), [study.value(measure, t) for t in trials if t.matcher == name])
            for name in MATCHERS
        ],
        marks=[
            Mark("best", best.threshold, study.value(measure, best), MATCHERS.index(best.matcher))
        ],
    )


def _fault_chart(study: KittiStudy, name: str) -> Chart:
    fault, clean = FAULTS[name], Variant.default(SWEPT)
    trials = [clean, *(clean.but(fault=name, level=level) for level in fault.levels)]
    return Curves(
        title=f"{fault.label}: pedestrians",
        x_label=fault.label,
        x=[trial.level for trial in trials],
        x_format=fault.level_format,
        series=[Series(m.short, [study.value(m, t) for t in trials]) for m in ON_ANNOTATIONS],
    )
