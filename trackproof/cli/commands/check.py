from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trackproof.cli import options

if TYPE_CHECKING:
    from trackproof.harness.check.results import Outcome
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


def outcome_summary(outcome: "Outcome") -> dict[str, Any]:
    """An invariant's entry in the JSON output. Its ``case`` is the path of the saved file."""
    case = outcome.case
    requirement: dict[str, Any] = {}
    if outcome.survey or outcome.parameters is not None:
        requirement = {"parameters": outcome.parameters, "margin": outcome.margin}
    if survey := outcome.survey:
        rate = survey.rate
        requirement["failure_rate"] = rate and {"estimate": rate.estimate, **dict(rate)}
        requirement["found_after"] = survey.found_after
        requirement["worst"] = [
            each.readings[0].model_dump(exclude={"identity", "frames", "values", "counts_from"})
            | {"parameters": each.parameters}
            for each in survey.worst
        ]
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
        "settings": case and dict(case.settings),
        "same_as": outcome.same_as or None,
        "trigger": outcome.trigger
        and {"text": outcome.trigger.text, "times": outcome.trigger.times},
        "others": list(map(outcome_summary, outcome.others)),
        **requirement,
    }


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
@click.option("--only", metavar="NAME", multiple=True, help="Run this invariant. May be repeated.")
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
    """Find the smallest scene on which a tracker breaks each invariant.

    Each failure is saved as a case for `trackproof replay`. The exit status is 1 if an invariant
    whose severity is error fails, or if the tracker breaks down before any can pass.
    """
    from trackproof.core.storage import require_replaceable
    from trackproof.harness.check.api import check_tracker
    from trackproof.harness.check.report import check_report
    from trackproof.reporting.files import PAGE
    from trackproof.reporting.tables import printable
    from trackproof.trackers.loading import TrackerSpec

    given, words = given_invariants(references)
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
        options.print_json(summary | {"invariants": list(map(outcome_summary, result.outcomes))})
    else:
        click.echo(report.terminal())
        if result.failures or any(each.survey for each in result.outcomes):
            click.echo(f"Pictures: {printable(str(page))}")
    if not result.ok:
        click.get_current_context().exit(1 if result.failures or result.blocked else 2)
