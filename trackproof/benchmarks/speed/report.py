"""The speed benchmark as text or Markdown."""

from collections import Counter

from trackproof.benchmarks.speed.results import Goal, Row, Speed, Timing
from trackproof.reporting.document import Document

_TIME_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


def speed_report(speed: Speed) -> Document:
    """The hardware, a table of the jobs with a target and one of the rest, and the verdicts."""
    versions = ", ".join(f"{name} {number}" for name, number in speed.versions.items() if number)
    heading = (
        f"CPU time on one core of {speed.hardware}, at a load average of "
        f"{speed.load_average:.1f}. {versions}."
    )
    compared = [_ours(row) | _against_peers(row) for row in speed.rows if row.verdict]
    others = [_ours(row) for row in speed.rows if not row.verdict]
    absences = dict.fromkeys(
        f"{peer.name}: {peer.absence}." for row in speed.rows for peer in row.peers if peer.absence
    )
    verdicts = Counter(row.verdict for row in speed.rows if row.verdict)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    document = Document()
    document.lines([heading])
    document.records(compared)
    document.records(others)
    document.lines([" ".join(absences)])
    document.lines([tally and f"Targets: {tally}."])
    return document


def _ours(row: Row) -> dict[str, str | None]:
    unit = "" if row.goal.unit == "run" else f"/{row.goal.unit}"
    return {
        "Job": row.job,
        "Input": row.input,
        "trackproof": _time(row.ours) + unit,
        "Quality": _qualities(row),
    }


def _against_peers(row: Row) -> dict[str, str | None]:
    peers = ", ".join(f"{peer.name} {_time(peer)}" for peer in row.ranked_peers)
    return {
        "Ratio": None if row.ratio is None else _ratio(row.ratio, row.goal),
        "Target": _ratio(row.goal.ratio, row.goal) if row.goal.ratio else f"{row.goal.seconds:g} s",
        "Verdict": row.verdict,
        "Peers, fastest first": peers or None,
    }


def _qualities(row: Row) -> str | None:
    """Ours, then each peer's in the order of their times; one figure if all are the same."""
    timings = [row.ours, *row.ranked_peers]
    figures = [f"{each.quality:.3f}" for each in timings if each.quality is not None]
    if len(figures) > 1 and len(set(figures)) == 1:
        return f"{row.goal.quality} {figures[0]} for all"
    return f"{row.goal.quality} {' / '.join(figures)}" if figures else None


def _ratio(ratio: float, goal: Goal) -> str:
    if goal.ratio and goal.ratio < 1:
        return f"{1 / ratio - 1:+.1%}"
    return f"{_three_digits(ratio)}x"


def _time(timing: Timing) -> str:
    seconds = timing.seconds or 0.0
    unit, size = next((each for each in _TIME_UNITS if seconds >= each[1]), _TIME_UNITS[-1])
    return f"{_three_digits(seconds / size)} {unit}"


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
