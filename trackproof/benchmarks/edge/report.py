"""The report of the edge benchmark."""

from pathlib import Path
from statistics import fmean

import numpy as np

from trackproof.benchmarks.edge.results import EdgeStudy, Measurement
from trackproof.benchmarks.study import write_study
from trackproof.core.wording import counted
from trackproof.reporting.charts import Bars, Chart, Series
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.tables import Grid

_TITLE = "The edge benchmark"
_MEGABYTE = 1e6
# A runtime that keeps less of PyTorch's AP than this is pointed out.
_FAITHFUL = 0.9


def write_edge_report(study: EdgeStudy, folder: Path | str) -> Path:
    """Write the results, the report, the table and the figures. Returns the page's path."""
    return write_study(Path(folder), study, edge_report(study), study.rows(), _figures(study))


def _scope(study: EdgeStudy) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in study.versions.items())
    return f"{study.model}; {counted(study.threads, 'thread')}; {study.machine}; {versions}"


def edge_report(study: EdgeStudy) -> Document:
    document = Document(_TITLE, _scope(study))
    document.findings(_findings(study))
    document.command(study.command, typed=True)
    document.table(*_table(study))
    timed, seen = (sum(map(len, each.values())) for each in (study.timed, study.calibration))
    document.text(
        f"Each runtime had a process of its own, {study.warm_up} warm-up frames, and then "
        f"{counted(timed, 'frame')} of {study.image_size[0]} x {study.image_size[1]} from "
        f"{counted(len(study.timed), 'sequence')}. Latency runs from a decoded image to its boxes. "
        f"AP is on the same frames; static INT8 was calibrated on {seen} others."
    )
    document.charts(*filter(None, _figures(study).values()))
    return document


def _findings(study: EdgeStudy) -> list[Finding]:
    original = study.measurements[0]
    fastest = min(study.measurements, key=_mean)
    text = f"{fastest.runtime} is the fastest, at {_mean(fastest):.1f} ms a frame."
    detail = f"That is {_mean(original) / _mean(fastest):.2f} times the speed of PyTorch."
    findings = [Finding(text, detail="" if fastest is original else detail)]
    if original.ap is None:
        findings.append(Finding("There is no AP.", "warning", "Give annotations with --truth."))
    for each in study.measurements:
        if original.ap and each.ap is not None and each.ap < _FAITHFUL * original.ap:
            text = f"{each.runtime} keeps only {each.ap / original.ap:.0%} of PyTorch's AP."
            findings.append(Finding(text, "warning"))
    return findings


def _table(study: EdgeStudy) -> Grid:
    rows: list[list[object]] = [
        [
            each.runtime,
            "{}x{}".format(*each.input_shape),
            f"{_mean(each):.1f}",
            f"{_slow(each):.1f}",
            round(each.peak_memory / _MEGABYTE),
            f"{each.file_size / _MEGABYTE:.1f}",
            each.ap50,
            each.ap,
        ]
        for each in study.measurements
    ]
    return Grid(["Runtime", "Input", "Mean ms", "p95 ms", "Peak MB", "File MB", "AP50", "AP"], rows)


def _figures(study: EdgeStudy) -> dict[str, Chart | None]:
    every = study.measurements

    def bars(title: str, value_format: str, **series: list[float | None]) -> Chart:
        return Bars(
            title=title,
            categories=[each.runtime for each in every],
            series=[Series(name, values) for name, values in series.items()],
            value_format=value_format,
        )

    precision = bars("AP", "{:.3f}", AP50=[e.ap50 for e in every], AP=[e.ap for e in every])
    return {
        "latency": bars(
            "Latency, ms", "{:.1f}", Mean=[*map(_mean, every)], p95=[*map(_slow, every)]
        ),
        "memory": bars(
            "Peak memory, MB", "{:.0f}", Peak=[e.peak_memory / _MEGABYTE for e in every]
        ),
        "ap": None if every[0].ap is None else precision,
    }


def _mean(measurement: Measurement) -> float:
    return fmean(measurement.latencies)


def _slow(measurement: Measurement) -> float:
    return float(np.percentile(measurement.latencies, 95))
