"""An evaluation as text, Markdown or CSV."""

from collections.abc import Iterator
from typing import Any

from trackproof.execution.scope import EVERY_CLASS
from trackproof.reporting.document import Document
from trackproof.reporting.tables import Row, csv_table
from trackproof.workflows.evaluation.api import EVENT_COLUMNS, Evaluation

_MAIN = "HOTA DetA AssA LocA MOTA MOTP IDF1 IDSW Frag CLR_FP CLR_FN MT PT ML"
_SWEEP = "sAMOTA AMOTA AMOTP MOTA MOTP F1 score_cut"
_GOSPA = "GOSPA GOSPA_localisation GOSPA_missed GOSPA_false"
_TGOSPA = "TGOSPA TGOSPA_lower_bound TGOSPA_localisation TGOSPA_missed TGOSPA_false TGOSPA_switches"
_KINEMATIC = (
    "position_rmse paired velocity_rmse acceleration_rmse position_lag velocity_lag NEES NEES_low "
    "NEES_high NEES_verdict"
)
_SPREAD = "position_p50 position_p95 position_p99 velocity_p50 velocity_p95 velocity_p99"
# Each table is shown where its first key is among the figures.
_TABLES = (_MAIN, _SWEEP, "AP AP50 AP75", _GOSPA, _TGOSPA, _KINEMATIC, _SPREAD, "class_accuracy")
_CURVES = "HOTA DetA AssA LocA DetRe DetPr AssRe AssPr"
_PERCENTAGES = {
    *f"{_CURVES} MOTA MOTP IDF1 F1 sAMOTA AMOTA AMOTP AP AP50 AP75".split(),
    "paired",
    "class_accuracy",
}
_REASONS = {
    "other_class": "of other classes",
    "not_considered": "not to be considered",
    "distractor": "of distractor classes",
    "truncated_or_occluded": "truncated or occluded",
    "on_distractor": "matched to distractors",
    "on_removed_truth": "matched to removed truth",
    "excused": "unmatched but excused",
    "in_ignored_region": "in regions to ignore",
}


def evaluation_report(evaluation: Evaluation) -> Document:
    """The main figures, with ratios in per cent."""
    document = Document()
    if evaluation.events:
        document.records(_without_sole_class(evaluation.events))
    elif evaluation.events is not None:
        document.text("No events.")
    for rows, formats in _tables(evaluation):
        document.records(rows, formats)
    document.lines([*_summary(evaluation), *evaluation.notes])
    return document


def evaluation_csv(evaluation: Evaluation) -> str:
    """Every figure in full, with ratios as fractions; or the events, if they were listed."""
    if evaluation.events is None:
        return csv_table(evaluation.rows())
    return csv_table(evaluation.events) if evaluation.events else ",".join(EVENT_COLUMNS) + "\n"


def _tables(evaluation: Evaluation) -> Iterator[tuple[list[Row], dict[str, str]]]:
    rows = _without_sole_class(evaluation.rows())
    if len(evaluation.sequences) == 1:
        (name,) = evaluation.sequences
        rows = [row | {"sequence": name} for row in rows[len(rows) // 2 :]]
    formats = dict.fromkeys([*_PERCENTAGES, "threshold"], ".2f")
    for keys in map(str.split, _TABLES):
        if shown := [row for row in rows if keys[0] in row]:
            filled = [key for key in keys[1:] if any(row.get(key) is not None for row in shown)]
            yield [_cells(row, ["sequence", "class", keys[0], *filled]) for row in shown], formats
    if by_age := _errors_by_age(evaluation.combined):
        yield by_age, formats
    if curves := evaluation.combined.get("curves"):
        points = [
            dict(zip(curves, each, strict=True)) for each in zip(*curves.values(), strict=True)
        ]
        yield [_cells(point, ["threshold", *_CURVES.split()]) for point in points], formats


def _errors_by_age(figures: dict[str, Any]) -> list[Row]:
    rows: dict[str, dict[str, Any]] = {}
    for key, value in figures.items():
        name, _, age = key.partition("_age_")
        if age and value is not None:
            rows.setdefault(age, {"track's age in frames": age})[name] = value
    return list(rows.values())


def _cells(row: dict[str, Any], keys: list[str]) -> Row:
    return {
        key: 100 * row[key] if key in _PERCENTAGES and row[key] is not None else row[key]
        for key in keys
        if key in row
    }


def _without_sole_class(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if {row["class"] for row in rows} != {EVERY_CLASS}:
        return rows
    return [{key: value for key, value in row.items() if key != "class"} for row in rows]


def _summary(evaluation: Evaluation) -> list[str]:
    sentences = [f"Protocol {evaluation.protocol}; ratios in per cent."]
    for side, removed in evaluation.combined["removed"].items():
        if removed:
            reasons = ", ".join(f"{count:,} {_REASONS[why]}" for why, count in removed.items())
            sentences.append(f"Rows removed from the {side}: {reasons}.")
    if len(sentences) == 1:
        sentences.append("No rows were removed.")
    other = evaluation.combined.get("velocity_rmse_other_frame")
    if other is not None and 2 * other < (evaluation.combined["velocity_rmse"] or 0):
        sentences.append(
            f"The sensor moves, and in the other frame velocity_rmse would be {other:.3g}. A "
            'tracker whose velocities are over the ground declares velocity_frame = "ground".'
        )
    return sentences
