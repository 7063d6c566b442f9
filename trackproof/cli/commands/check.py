from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trackproof.cli import options

if TYPE_CHECKING:
    from trackproof.harness.invariants.base import Invariant


invariants_option = click.option(
    "--invariants",
    "references",
    metavar="FILE",
    multiple=True,
    help="Also your own invariants and requirements: file.py, or file.py:name. May be repeated.",
)


def given_invariants(references: tuple[str, ...]) -> tuple[list["Invariant"], list[str]]:
    """Those of ``--invariants``, and the words that give them again."""
    from trackproof.harness.check.declarations import invariants_in

    found = [each for reference in references for each in invariants_in(reference)]
    return found, [word for reference in references for word in ("--invariants", reference)]


def _list_invariants(given: list["Invariant"]) -> None:
    from trackproof.harness.check.declarations import Declarations, own_invariants, selected
    from trackproof.reporting.tables import text_table

    every = selected(own_invariants(Declarations.find(), given), None)
    click.echo(
        text_table({"invariant": e.name, "severity": e.severity, "why": e.why} for e in every)
    )


@click.command()
@click.argument("tracker", required=False, metavar="TRACKER")
@options.output_option(
    "trackproof-check",
    "The folder for cases and their pictures. Cases that are there are tried first.",
)
@click.option(
    "--effort",
    type=options.EFFORT,
    default="default",
    show_default=True,
    help="How many scenes to try.",
)
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="Run this invariant, or those of this file.py. May be repeated.",
)
@click.option(
    "--from",
    "recording",
    type=options.EXISTING_PATH,
    help="Judge and shrink these detections, in place of generated scenes.",
)
@click.option(
    "--detections",
    type=options.EXISTING_PATH,
    help="Your own detections: count how often they would meet each failure, and order by that.",
)
@invariants_option
@click.option("--list", "listing", is_flag=True, help="List the invariants, and exit.")
@options.workers_option
@options.scheduler_option
@options.seed_option
@options.set_option
@options.class_option
@options.reading_options
@options.json_option
def command(
    tracker: str | None,
    output: Path,
    effort: str,
    only: tuple[str, ...],
    recording: Path | None,
    detections: Path | None,
    references: tuple[str, ...],
    listing: bool,
    workers: int | None,
    scheduler: str | None,
    seed: int,
    settings: dict[str, Any],
    class_name: str | None,
    as_json: bool,
) -> None:
    """Find a tracker's bugs, and the requirements that it breaks.

    Each failure is shrunk to a small scene, and saved as a case for `trackproof replay`. The exit
    status is 1 if an invariant whose severity is error fails, or if the tracker breaks down before
    any can pass.
    """
    from trackproof.core.loading import split_reference
    from trackproof.core.storage import require_replaceable
    from trackproof.harness.check.api import check_tracker
    from trackproof.harness.check.report import check_report
    from trackproof.reporting.files import PAGE
    from trackproof.reporting.tables import printable
    from trackproof.trackers.loading import TrackerSpec

    files = tuple(name for name in only if split_reference(name))
    only = (
        *(name for name in only if name not in files),
        *(e.name for e in given_invariants(files)[0]),
    )
    given, words = given_invariants(tuple(dict.fromkeys(references + files)))
    if listing:
        _list_invariants(given)
        return
    if tracker is None:
        raise click.UsageError("Missing argument 'TRACKER'.")
    recordings, own = None, []
    if recording or detections:
        from trackproof.formats.classes import followed_class
        from trackproof.formats.reading import read_detections

        recordings = read_detections(recording, class_name) if recording else None
        own = read_detections(detections, class_name) if detections else []
        class_name = followed_class(recordings or own) or class_name
    require_replaceable(page := output / "check.html", PAGE)
    result = check_tracker(
        TrackerSpec(tracker, settings, class_name),
        seed=seed,
        effort=effort,
        invariants=given,
        only=only,
        cases=output,
        recordings=recordings,
        detections=own,
        workers=workers,
        scheduler=scheduler,
        progress=True,
    )
    report = check_report(replace(result, arguments=[*result.arguments, *words]))
    report.write(page)
    if as_json:
        summary = {name: getattr(result, name) for name in ("tracker", "seed", "effort", "probed")}
        summary["findings"] = [each.name for each in result.findings]
        options.print_json(summary | {"invariants": [each.summary() for each in result.outcomes]})
    else:
        click.echo(report.terminal())
        if result.failures or any(each.survey for each in result.outcomes):
            click.echo(f"Pictures: {printable(str(page))}")
    if not result.ok:
        click.get_current_context().exit(1 if result.failures or result.blocked else 2)
