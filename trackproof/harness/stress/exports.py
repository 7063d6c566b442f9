"""A stress run for other programs: JUnit XML, and tidy rows."""

from xml.etree.ElementTree import Element, SubElement

from trackproof.harness.stress.figures import measured
from trackproof.harness.stress.results import OPERATING_POINT, StressResults, TrackerResults
from trackproof.harness.stress.wording import failure_sentence
from trackproof.reporting.junit import add_case, to_xml
from trackproof.reporting.tables import printable


def stress_rows(results: StressResults) -> list[dict[str, object]]:
    """One row for each tracker, condition and seed that was run, ready for ``pandas.DataFrame``.

    ``axis`` names what is off the operating point, and ``level_NAME`` has each axis's value.
    A run that failed has its row, with the reason in ``status`` and no scores.
    """
    metrics, rows = measured(results), []
    for tracker in results.trackers:
        for key, outcome in tracker.outcomes.items():
            moved = results.conditions[key].levels
            levels = {
                f"level_{name}": moved.get(name, axis.operating)
                for name, axis in results.axes.items()
            }
            failures = {cell.seed: cell.kind for cell in outcome.failures}
            for index, seed in enumerate(results.seeds[: results.runs(outcome)]):
                row: dict[str, object] = {
                    "tracker": tracker.name,
                    "condition": key,
                    "axis": ",".join(sorted(moved)) or "none",
                    "seed": seed,
                    "status": failures.get(seed, "ok"),
                }
                row |= dict.fromkeys(metrics)
                row |= {name: values[index] for name, values in outcome.scores.items()}
                beside = {"reference": outcome.reference, "perfect": outcome.perfect}
                row |= {
                    f"{side}_{name}": values[index]
                    for side, found in beside.items()
                    for name, values in (found.scores if found else {}).items()
                }
                rows.append(row | levels)
    return rows


def stress_junit(results: StressResults) -> str:
    """A suite for each tracker, with a test for each invariant, limit and sweep."""
    root = Element("testsuites")
    for tracker in results.trackers:
        suite = SubElement(root, "testsuite", name=printable(tracker.name))
        add_invariants(suite, tracker)
        for verdict in tracker.limits:
            add_case(
                suite, "limits", verdict.limit, None if verdict.holds else "failure", verdict.detail
            )
        for name, keys in _sweeps(results).items():
            failed = [(key, cell) for key, cell in tracker.failed_cells if key in keys]
            lines = [failure_sentence(results, key, cell) for key, cell in failed]
            add_case(suite, "sweeps", name, "error" if failed else None, "\n".join(lines))
    return to_xml(root)


def add_invariants(suite: Element, tracker: TrackerResults) -> None:
    """A failed advisory invariant passes, with its message as output."""
    checked = tracker.checked
    for outcome in [] if checked is None else checked.outcomes:
        message = outcome.reason if outcome.case is None else outcome.case.message
        if outcome.status in ("skipped", "expected"):
            add_case(suite, "invariants", outcome.name, "skipped", outcome.reason or outcome.status)
        else:
            failed = outcome.status == "failed" and outcome.severity == "error"
            add_case(
                suite, "invariants", outcome.name, "failure" if failed else None, message or ""
            )


def _sweeps(results: StressResults) -> dict[str, set[str]]:
    sweeps: dict[str, set[str]] = {}
    for key, condition in results.conditions.items():
        sweeps.setdefault(",".join(sorted(condition.levels)) or OPERATING_POINT, set()).add(key)
    return sweeps
