from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.cli.suite_options import suite_options


@click.command("stress")
@click.argument("trackers", metavar="TRACKER...", nargs=-1, required=True)
@options.set_option
@suite_options
@options.output_option(
    None, "Where to write.  [default: trackproof-stress, or trackproof-stress-part with --only]"
)
@options.reading_options
@options.json_option
def command(
    trackers: tuple[str, ...],
    settings: dict[str, Any],
    output: Path | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Find what a tracker is bad at, and write a report.

    Each detector fault and scene difficulty is turned up in turn. A weakness is one under which
    TRACKER falls behind the best built-in tracker. An interrupted run resumes. The exit status is 1
    if a run fails, an invariant gives an error or a limit of the suite is broken.
    """
    from trackproof.harness.stress.api import results_folder, stress
    from trackproof.trackers.loading import TrackerSpec

    # Running a part again must not replace the results of the whole.
    output = output or Path("trackproof-stress-part" if arguments["only"] else "trackproof-stress")
    specs = [TrackerSpec(tracker, settings) for tracker in trackers]
    results = stress(*specs, output=output, progress=True, **options.given(arguments))

    from trackproof.harness.stress.report import (
        baseline_command,
        stress_report,
        write_stress_report,
    )

    folder = results_folder(results, output)
    page = write_stress_report(results, folder)
    if folder != output:
        click.echo(f"{output} keeps its fuller results; these are in {folder}.", err=True)
    if as_json:
        options.print_json(results.model_dump(mode="json"))
    else:
        click.echo(f"{stress_report(results).terminal()}\n\nReport: {page}")
        if after := baseline_command(results, folder):
            click.echo(f"These results are a baseline too. To judge a later change: {after}")
    click.get_current_context().exit(0 if results.holds else 1)
