"""The speed benchmark as text or Markdown."""

from collections import Counter

from trackproof.benchmarks.speed.results import Goal, Row, Speed
from trackproof.reporting.document import Document

_TIME_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


def speed_report(speed: Speed) -> Document:
    """The hardware, tables of the jobs with a target, the rest and the waits, and the verdicts."""
    versions = ", ".join(f"{name} {number}" for name, number in speed.versions.items() if number)
    heading = (
        f"CPU time on one core of {speed.hardware}, and waits in wall time on two, at a load "
        f"average of {speed.load_average:.1f}. {versions}."
    )
    rows = [row for row in speed.rows if not row.goal.wait]
    compared = [_ours(row) | _against_peers(row) for row in rows if row.verdict]
    others = [_ours(row) for row in rows if not row.verdict]
    waits = [_wait(row) for row in speed.rows if row.goal.wait]
    timings = [each for row in speed.rows for each in (row.ours, *row.peers)]
    absences = dict.fromkeys(f"{each.name}: {each.absence}." for each in timings if each.absence)
    verdicts = Counter(row.verdict for row in speed.rows if row.verdict)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    document = Document()
    document.lines([heading])
    document.records(compared)
    document.records(others)
    document.records(waits)
    document.lines([" ".join(absences)])
    document.lines([tally and f"Targets: {tally}."])
    return document


def _ours(row: Row) -> dict[str, str | None]:
    unit = "" if row.goal.unit == "run" else f"/{row.goal.unit}"
    time = _time(row.ours.seconds)
    return {
        "Job": row.job,
        "Input": row.input,
        "trackproof": time and f"{time}{unit}",
        "Quality": _qualities(row),
    }


def _wait(row: Row) -> dict[str, str | None]:
    times = {"Wait": _time(row.ours.seconds), "CPU time": _time(row.ours.cpu_seconds)}
    cells = {"Job": row.job, "Input": row.input} | times | {"Quality": _qualities(row)}
    return cells | _against_peers(row)


def _against_peers(row: Row) -> dict[str, str | None]:
    peers = ", ".join(f"{peer.name} {_time(peer.seconds)}" for peer in row.ranked_peers)
    return {
        "Ratio": None if row.ratio is None else _ratio(row.ratio, row.goal),
        "Target": _ratio(row.goal.ratio, row.goal) if row.goal.ratio else _time(row.goal.seconds),
        "Verdict": row.verdict,
        "Peers, fastest first": peers or None,
    }


def _qualities(row: Row) -> str | None:
    """Ours, then each peer's in the order of their times; one figure if all are the same."""
    timings = [row.ours, *row.ranked_peers]
    found = [each.quality for each in timings if each.quality is not None]
    decimals = 0 if all(each == round(each) for each in found) else 3
    figures = [f"{each:.{decimals}f}" for each in found]
    if len(figures) > 1 and len(set(figures)) == 1:
        return f"{row.goal.quality} {figures[0]} for all"
    return f"{row.goal.quality} {' / '.join(figures)}" if figures else None


def _ratio(ratio: float, goal: Goal) -> str:
    if goal.ratio and goal.ratio < 1:
        return f"{1 / ratio - 1:+.1%}"
    return f"{_three_digits(ratio)}x"


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    unit, size = next((each for each in _TIME_UNITS if seconds >= each[1]), _TIME_UNITS[-1])
    return f"{_three_digits(seconds / size)} {unit}"


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
