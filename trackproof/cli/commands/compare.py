from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.cli.suite_options import suite_options


@click.command("compare")
@click.argument("baseline")
@click.argument("candidate")
@options.set_option
@options.settings_option(
    "--baseline-set", "baseline_settings", "The same for a BASELINE that is a tracker."
)
@click.option(
    "--tolerance",
    type=float,
    help="The loss in a score to accept; 0.01 is one point.  [default: 0.004]",
)
@click.option("--alpha", type=float, help="One less the intervals' confidence.  [default: 0.05]")
@click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="A score to decide by, such as MOTA, switches, position_error, line_crossings or your "
    "own file.py:function. May be repeated.  [default: HOTA, IDF1, velocities and classes]",
)
@click.option(
    "--no-trade-offs",
    is_flag=True,
    help="Fail on a loss under a fault, even if the operating point gains.",
)
@click.option("--pick", metavar="NAME", help="The tracker to take from results that hold several.")
@suite_options
@options.output_option("trackproof-compare", "Where to write.")
@options.reading_options
@options.json_option
def command(
    baseline: str,
    candidate: str,
    settings: dict[str, Any],
    baseline_settings: dict[str, Any],
    output: Path,
    as_json: bool,
    no_trade_offs: bool,
    **arguments: Any,
) -> None:
    """Tell whether a change made a tracker worse.

    Each side is a TRACKER, a file or folder of a tracker's output, or the results.json of a stress
    run, whose input the other side then gets. --set applies to CANDIDATE. Give your own
    --detections, and their annotations as --data if you have them.

    The exit status is 1 if the candidate is worse, and 2 if the evidence cannot tell.
    """
    from trackproof.harness.compare.api import compare
    from trackproof.harness.compare.report import comparison_report, write_comparison_report
    from trackproof.harness.compare.sides import is_output
    from trackproof.harness.stress.api import is_results
    from trackproof.trackers.loading import TrackerSpec

    def side(source: str, values: dict[str, Any]) -> Any:
        if values and (is_results(source) or is_output(source)):
            raise click.UsageError(f"{source} holds finished results, which take no settings")
        return TrackerSpec(source, values) if values else source

    sides = side(baseline, baseline_settings), side(candidate, settings)
    comparison = compare(
        *sides,
        trade_offs=not no_trade_offs,
        output=output,
        progress=True,
        **options.given(arguments),
    )
    write_comparison_report(comparison, output)
    if as_json:
        options.print_json(comparison.as_dict())
    else:
        click.echo(
            f"{comparison_report(comparison).terminal()}\n\nReport: {output / 'report.html'}"
        )
    click.get_current_context().exit(comparison.status)
