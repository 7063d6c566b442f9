"""The tables of the KITTI study, for the terminal, Markdown and the report alike."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trackproof.benchmarks.kitti_results import (
    CATEGORIES,
    CLAVIA,
    FAULTS,
    MEASUREMENT_STDS,
    MEASURES,
    ON_ANNOTATIONS,
    KittiStudy,
    Measure,
    Trial,
)
from trackproof.reports.tables import Row

_QUIRK_FIGURES = {"F1": "F1", "sAMOTA": "sAMOTA", "MOTA": "MOTA", "FP": "CLR_FP", "IDSW": "IDSW"}


class Table(NamedTuple):
    """A table with no ``rows`` had no data, and is not shown."""

    title: str
    rows: Sequence[Row]
    float_format: str = ".4f"


def setting_of(trial: Trial) -> str:
    return f"{trial.threshold:g} {'Hungarian' if trial.matcher == 'hungarian' else trial.matcher}"


def measures_of(study: KittiStudy) -> list[Measure]:
    return [each for each in MEASURES if study.value(each, Trial.sweep()[0]) is not None]


def by_class(study: KittiStudy) -> Table:
    rows: list[dict[str, object]] = [
        {"Measure": measure.label}
        | {each: study.value(measure, Trial.default(each)) for each in CATEGORIES}
        for measure in measures_of(study)
    ]
    return Table("Each class at its default settings", rows)


def clavia_counts(study: KittiStudy) -> Table:
    rows = []
    for category in CATEGORIES:
        figures = study.figures[Trial.default(category)]
        counts = {name: figures[f"clavia_{name}"] for name in ("TP", "TN", "FP", "FN")}
        rows.append({"Class": category, **counts})
    return Table("ClavIA's counts", rows)


def quirks(study: KittiStudy) -> Table:
    rows = [
        {"Class": category, "Evaluation": label}
        | {name: figures[f"{prefix}_{key}"] for name, key in _QUIRK_FIGURES.items()}
        for category in CATEGORIES
        if (figures := study.figures.get(Trial.default(category).but(input="detections")))
        for label, prefix in (("as published", "published"), ("corrected", "clear"))
    ]
    return Table("ClearMOT on detections, with and without the published quirks", rows)


def sweeps(study: KittiStudy) -> list[Table]:
    """One table for each input."""
    measures = measures_of(study)
    return [
        Table(
            f"Pedestrians by threshold and matcher, on {source}",
            [
                {"Setting": setting_of(trial)}
                | {m.short: study.value(m, trial) for m in measures if m.input == source}
                for trial in Trial.sweep()
            ],
        )
        for source in dict.fromkeys(measure.input for measure in measures)
    ]


def choices(study: KittiStudy) -> Table:
    trials, rows = Trial.sweep(), []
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
    return Table("The pedestrian setting that each measure picks", rows)


def sensitivity(study: KittiStudy) -> Table:
    rows = [
        {"Class": category, "Measure": measure.label}
        | {
            f"x {std**2:.5g}": study.value(
                measure, Trial.default(category).but(measurement_std=std)
            )
            for std in MEASUREMENT_STDS
        }
        for category in CATEGORIES
        for measure in measures_of(study)
    ]
    return Table("With the measurement covariance scaled", rows, ".6f")


def fault_levels(study: KittiStudy) -> list[tuple[str, str, float]]:
    """The description, name and level of each fault that was tried."""
    return [
        (f"{fault.label} {fault.level_format.format(level)}", name, level)
        for name, fault in FAULTS.items()
        for level in fault.levels
        if Trial.sweep(name, level)[0] in study.figures
    ]


def under_faults(study: KittiStudy) -> Table:
    rows = [
        {"Class": category, "Fault": label}
        | {
            each.short: study.value(each, Trial.default(category).but(fault=name, level=level))
            for each in ON_ANNOTATIONS
        }
        for category in CATEGORIES
        for label, name, level in fault_levels(study)
    ]
    return Table("Annotations with faults, at the default settings", rows)


def choices_under_faults(study: KittiStudy) -> Table:
    rows: list[dict[str, object]] = [
        {"Fault": label}
        | {
            each.short: setting_of(best)
            for each in ON_ANNOTATIONS
            if (best := study.best(each, Trial.sweep(name, level)))
        }
        for label, name, level in fault_levels(study)
    ]
    return Table("The pedestrian setting that each measure picks under faults", rows)


def all_tables(study: KittiStudy) -> list[Table]:
    first = (by_class(study), clavia_counts(study), quirks(study), *sweeps(study), choices(study))
    return filled((*first, sensitivity(study), under_faults(study), choices_under_faults(study)))


def filled(tables: Iterable[Table]) -> list[Table]:
    return [table for table in tables if table.rows]
