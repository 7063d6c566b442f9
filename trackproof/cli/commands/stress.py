from pathlib import Path
from typing import Any

import click

from trackproof.cli.options import PATH, json_option, print_json, reading_options, set_option
from trackproof.cli.suite_options import given, suite_options


@click.command("stress")
@click.argument("trackers", metavar="TRACKER...", nargs=-1, required=True)
@set_option
@suite_options
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="DIR",
    help="Where to write.  [default: trackproof-stress, or trackproof-stress-part with --only]",
)
@reading_options
@json_option
def command(
    trackers: tuple[str, ...],
    settings: dict[str, Any],
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find what a tracker is bad at, and write a report.

    Each detector fault and scene difficulty is turned up in turn. A weakness is one under which
    TRACKER falls behind the best built-in tracker. An interrupted run resumes. The exit status is 1
    if a run fails, an invariant gives an error or a limit of the suite is broken.
    """
    from trackproof.harness.stress.api import results_folder, stress
    from trackproof.trackers.loading import TrackerSpec

    # Running a part again must not replace the results of the whole.
    output = output or Path("trackproof-stress-part" if options["only"] else "trackproof-stress")
    specs = [TrackerSpec(tracker, settings) for tracker in trackers]
    results = stress(*specs, output=output, progress=True, **given(options))

    from trackproof.harness.stress.report import stress_report, write_stress_report

    folder = results_folder(results, output)
    page = write_stress_report(results, folder)
    if folder != output:
        click.echo(f"{output} keeps its fuller results; these are in {folder}.", err=True)
    if as_json:
        print_json(results.model_dump(mode="json"))
    else:
        click.echo(f"{stress_report(results).terminal()}\n\nReport: {page}")
    click.get_current_context().exit(0 if results.holds else 1)
