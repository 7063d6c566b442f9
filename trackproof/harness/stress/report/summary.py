"""A stress run in brief: for the terminal, and as Markdown for a CI summary."""

from trackproof.harness.stress.report.findings import breaking_rule, ranking, tracker_findings
from trackproof.harness.stress.report.grids import breaking_table, motion_metrics, operating_table
from trackproof.harness.stress.report.wording import extent, title
from trackproof.harness.stress.results import StressResults
from trackproof.reporting.digest import Digest


def stress_text(results: StressResults) -> str:
    return _digest(results).terminal()


def stress_markdown(results: StressResults) -> str:
    return _digest(results).markdown()


def _digest(results: StressResults) -> Digest:
    digest = Digest(title(results), extent(results))
    digest.findings(ranking(results))
    for tracker in results.trackers:
        if len(results.trackers) > 1:
            digest.heading(tracker.name)
        digest.findings(tracker_findings(results, tracker))
    digest.heading("At the operating point, with 95% intervals")
    digest.table(*operating_table(results))
    if motion := motion_metrics(results):
        digest.table(*operating_table(results, motion))
    if results.axes:
        digest.heading("Breaking points")
        digest.text(breaking_rule(results))
        digest.table(*breaking_table(results))
    digest.command(results.command())
    return digest
