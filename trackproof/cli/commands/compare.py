from pathlib import Path
from typing import Any

import click

from trackproof.cli.options import (
    PATH,
    json_option,
    parse_settings,
    print_json,
    reading_options,
    set_option,
)
from trackproof.cli.suite_options import given, suite_options


@click.command("compare")
@click.argument("baseline")
@click.argument("candidate")
@set_option
@click.option(
    "--baseline-set",
    "baseline_settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=parse_settings,
    help="The same for a BASELINE that is a tracker.",
)
@click.option(
    "--tolerance",
    type=float,
    help="The loss in a score to accept; 0.01 is one point.  [default: 0.004]",
)
@click.option("--alpha", type=float, help="The chance of any false alarm.  [default: 0.05]")
@click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="A score to test. May be repeated.  [default: F1_strict, HOTA, IDF1]",
)
@click.option("--pick", metavar="NAME", help="The tracker to take from results that hold several.")
@suite_options
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="DIR",
    default="trackproof-compare",
    show_default=True,
    help="Where to write.",
)
@reading_options
@json_option
def command(
    baseline: str,
    candidate: str,
    settings: dict[str, Any],
    baseline_settings: dict[str, Any],
    output: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Tell whether a change made a tracker worse.

    Each side is a TRACKER, or the results.json of a stress run, whose input the other side then
    gets. --set applies to CANDIDATE. The exit status is 1 on a regression.
    """
    from trackproof.harness.compare.api import compare
    from trackproof.harness.compare.report import comparison_report, write_comparison_report
    from trackproof.harness.stress.api import is_results
    from trackproof.trackers.loading import TrackerSpec

    def side(source: str, values: dict[str, Any]) -> Any:
        if values and is_results(source):
            raise click.UsageError(f"{source} holds finished results, which take no settings")
        return TrackerSpec(source, values) if values else source

    sides = side(baseline, baseline_settings), side(candidate, settings)
    comparison = compare(*sides, output=output, progress=True, **given(options))
    write_comparison_report(comparison, output)
    if as_json:
        summary = comparison.model_dump(mode="json", exclude={"baseline", "candidate"})
        print_json({"regressed": comparison.regressed, **summary})
    else:
        click.echo(
            f"{comparison_report(comparison).terminal()}\n\nReport: {output / 'report.html'}"
        )
    click.get_current_context().exit(int(comparison.regressed))
