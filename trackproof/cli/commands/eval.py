from pathlib import Path
from typing import Any

import click

from trackproof.cli import options


@click.command("eval")
@click.argument("truth", type=options.EXISTING_PATH)
@click.argument("results", type=options.EXISTING_PATH)
@click.option(
    "--protocol",
    metavar="NAME",
    help="plain, mot15, mot17, mot20, kitti-2d, kitti-3d, visdrone or uavdt. By default a "
    "benchmark's own for its data, and plain for any other.",
)
@options.class_option
@click.option("--by-class", is_flag=True, help="Score each class apart, and add up the counts.")
@options.sequences_option
@options.offset_option("the results'")
@click.option(
    "--threshold",
    type=float,
    help="The least similarity of a match in CLEAR and Identity.  [default: 0.5; kitti-3d: 0.25]",
)
@options.distance_option
@click.option(
    "--metrics",
    metavar="NAMES",
    multiple=True,
    help="Add any of gospa, tgospa, ap, kinematic, classes and curves (HOTA at each threshold).",
)
@click.option(
    "--cutoff", type=float, help="The cutoff of GOSPA and T-GOSPA.  [default: 2; boxes: 50]"
)
@click.option("--order", type=float, default=2.0, show_default=True, help="Their order, p.")
@click.option("--switch-cost", type=float, help="T-GOSPA's switch cost.  [default: the cutoff]")
@click.option("--events", is_flag=True, help="List each switch, fragment, miss and false track.")
@click.option("--detections", is_flag=True, help="RESULTS are a detector's, without IDs: give AP.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "markdown", "csv", "json"], case_sensitive=False),
    default="table",
    show_default=True,
    help="CSV and JSON have every figure, with ratios as fractions.",
)
@options.reading_options
@options.json_option
def command(truth: Path, results: Path, style: str, as_json: bool, **arguments: Any) -> None:
    """Score a tracker's results with HOTA, CLEAR and Identity.

    TRUTH and RESULTS are each a file, a folder or a zip, in any format of docs/formats.md.
    """
    from trackproof.workflows.evaluation.api import evaluate

    evaluation = evaluate(truth, results, **options.given(arguments))
    if as_json or style in ("json", "csv"):
        for note in evaluation.notes:
            click.echo(note, err=True)
    if as_json or style == "json":
        options.print_json(evaluation.as_dict())
    else:
        from trackproof.workflows.evaluation.report import evaluation_csv, evaluation_report

        if style == "csv":
            click.echo(evaluation_csv(evaluation), nl=False)
        else:
            report = evaluation_report(evaluation)
            click.echo(report.markdown() if style == "markdown" else report.terminal())
