from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trackproof.cli import options

if TYPE_CHECKING:
    from trackproof.harness.check.results import Outcome


def _list_invariants(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted:
        from trackproof.harness.check.declarations import Declarations, own_invariants, selected
        from trackproof.reporting.tables import text_table

        every = selected(own_invariants(Declarations.find(), ()), None)
        rows = ({"invariant": e.name, "severity": e.severity, "why": e.why} for e in every)
        click.echo(text_table(rows))
        context.exit()


def outcome_summary(outcome: "Outcome") -> dict[str, Any]:
    """An invariant's entry in the JSON output. Its ``case`` is the path of the saved file."""
    case = outcome.case
    return {
        "name": outcome.name,
        "status": outcome.status,
        "severity": outcome.severity,
        "case": outcome.path,
        "reason": outcome.reason or None,
        "scenes": outcome.scenes,
        "message": case and case.message,
        "frame": case and case.frame,
        "ids": case and case.ids,
        "objects": case and case.objects,
        "others": list(map(outcome_summary, outcome.others)),
    }


@click.command()
@click.argument("tracker")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default="trackproof-check",
    show_default=True,
    help="The folder for cases and their pictures. Cases that are there are tried first.",
)
@click.option(
    "--effort",
    type=click.Choice(["quick", "default", "thorough"], case_sensitive=False),
    default="default",
    show_default=True,
    help="How many scenes to try.",
)
@click.option("--only", metavar="NAME", multiple=True, help="Run this invariant. May be repeated.")
@click.option(
    "--from",
    "recording",
    type=options.EXISTING_PATH,
    help="Judge and shrink these detections, in place of generated scenes.",
)
@click.option(
    "--list",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_invariants,
    help="List the invariants, and exit.",
)
@options.seed_option
@options.set_option
@options.class_option
@options.reading_options
@options.json_option
def command(
    tracker: str,
    output: Path,
    effort: str,
    only: tuple[str, ...],
    recording: Path | None,
    seed: int,
    settings: dict[str, Any],
    class_name: str | None,
    as_json: bool,
) -> None:
    """Find the smallest scene on which a tracker breaks each invariant.

    Each failure is saved as a case for `trackproof replay`. The exit status is 1 if an invariant
    whose severity is error fails.
    """
    from trackproof.core.storage import require_replaceable
    from trackproof.harness.check.api import check_tracker
    from trackproof.harness.check.report import check_report
    from trackproof.reporting.files import PAGE
    from trackproof.reporting.tables import printable
    from trackproof.trackers.loading import TrackerSpec

    recordings = None
    if recording:
        from trackproof.formats.classes import followed_class
        from trackproof.formats.reading import read_detections

        recordings = read_detections(recording, class_name)
        class_name = followed_class(recordings) or class_name
    require_replaceable(page := output / "check.html", PAGE)
    result = check_tracker(
        TrackerSpec(tracker, settings, class_name),
        seed=seed,
        effort=effort,
        only=only,
        cases=output,
        recordings=recordings,
        progress=True,
    )
    report = check_report(result)
    report.write(page)
    if as_json:
        summary = {name: getattr(result, name) for name in ("tracker", "seed", "effort", "probed")}
        options.print_json(summary | {"invariants": list(map(outcome_summary, result.outcomes))})
    else:
        click.echo(report.terminal())
        if result.failures:
            click.echo(f"Pictures: {printable(str(page))}")
    if not result.ok:
        click.get_current_context().exit(1)
