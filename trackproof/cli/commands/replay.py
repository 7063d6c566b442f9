from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.cli.commands.check import given_invariants, invariants_option


@click.command()
@click.argument("case", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("tracker")
@options.output_option(None, "Also draw the failure in this HTML file.")
@click.option("--pdb", "debug", is_flag=True, help="Break just before the step that fails.")
@click.option(
    "--in-process", is_flag=True, help="Even for a hang or a segfault, as a native debugger needs."
)
@invariants_option
@options.set_option
@options.class_option
@options.json_option
def command(
    case: Path,
    tracker: str,
    output: Path | None,
    debug: bool,
    in_process: bool,
    references: tuple[str, ...],
    settings: dict[str, Any],
    class_name: str | None,
    as_json: bool,
) -> None:
    """Run a saved case again, in this process, and show it.

    The exit status is 1 if it still fails.
    """
    from trackproof.harness.check.replaying import replay
    from trackproof.harness.check.report import failure_report
    from trackproof.reporting.tables import printable
    from trackproof.trackers.loading import TrackerSpec

    spec = TrackerSpec(tracker, settings, class_name)
    given, words = given_invariants(references)
    outcome = replay(case, spec, invariants=given, debug=debug, in_process=in_process)
    if output and outcome.case:
        failure_report(outcome, [*spec.arguments(), *words]).write(output)
    if as_json:
        options.print_json({"invariants": [outcome.summary() | {"case": str(case)}]})
    elif outcome.case:
        click.echo(failure_report(outcome, [*spec.arguments(), *words]).terminal())
    elif outcome.status == "skipped":
        click.echo(printable(f"{outcome.name} no longer applies to this case: {outcome.reason}."))
    else:
        click.echo(printable(f"{outcome.name} holds: {spec.name} passes this case."))
        if outcome.reason:
            click.echo(printable(outcome.reason))
    if outcome.case:
        click.get_current_context().exit(1)
