from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.cli.vision_options import detection_options


@click.command()
@click.argument("subject")
@click.option("--data", type=options.EXISTING_PATH, help="Annotations, if you have any.")
@click.option(
    "--footage",
    type=options.EXISTING_PATH,
    help="A video or a folder of images, or a data set of either, to play each switch over.",
)
@detection_options
@options.output_option(
    None,
    "The folder for report.html, or for a case.  [default: trackproof-explain; trackproof-cases]",
)
@click.option(
    "--shrink",
    type=click.IntRange(min=1),
    metavar="NUMBER",
    help="In place of the report, save this switch as a small case for replay and pytest.",
)
@click.option(
    "--play",
    type=click.IntRange(min=1),
    default=1,
    metavar="NUMBER",
    help="Play the switches from this one on, where a page cannot hold them all.",
)
@click.option("--no-advice", is_flag=True, help="Try no other settings, which takes many runs.")
@options.set_option
@options.classes_option
@options.sequences_option
@click.option("--protocol", metavar="NAME", help="As for eval.")
@click.option("--offset", type=int, metavar="N", help="Add N to the frame numbers, as for eval.")
@options.camera_motion_option
@options.reading_options
@options.workers_option
@options.scheduler_option
@options.timeout_option
@options.json_option
def command(
    subject: str,
    output: Path | None,
    shrink: int | None,
    play: int,
    no_advice: bool,
    settings: dict[str, Any],
    as_json: bool,
    **arguments: Any,
) -> None:
    """Say why each ID switches, and which setting to change.

    SUBJECT is a TRACKER, or a tracker's output as a file or a folder. A tracker needs --detections,
    or --footage with --model. No labels are needed.
    """
    from trackproof.core.storage import require_replaceable
    from trackproof.core.system import command_line
    from trackproof.formats.options import read_options
    from trackproof.reporting.files import PAGE
    from trackproof.trackers.library_yaml import YAML_FILE
    from trackproof.trackers.loading import TrackerSpec
    from trackproof.workflows.explain.api import explain
    from trackproof.workflows.explain.commands import Commands
    from trackproof.workflows.explain.report import explanation_report
    from trackproof.workflows.explain.subject import is_output

    page, arguments = (
        (output or Path("trackproof-explain")) / "report.html",
        options.given(arguments),
    )
    spec = None if is_output(subject) else TrackerSpec(subject, settings)
    if spec is None and (settings or shrink):
        flag = "--set" if settings else "--shrink"
        raise click.UsageError(f"{flag} needs a TRACKER as SUBJECT, and {subject} is its output")
    if not shrink:
        require_replaceable(page, PAGE)
    found = explain(spec or subject, advise=not (no_advice or shrink), progress=True, **arguments)
    if shrink and found.tracker:
        path = found.save_case(shrink, *[output] if output else [])
        again = command_line(["trackproof", "replay", str(path), *found.tracker.arguments()])
        if as_json:
            options.print_json(found.errors[shrink - 1].as_dict() | {"case": str(path)})
        else:
            click.echo(f"Saved switch {shrink} as {path}. To run it again:\n{again}")
        return
    typed = {name.removesuffix("_name").replace("_", "-"): each for name, each in arguments.items()}
    commands = Commands(spec or subject, typed, read_options().arguments(), not no_advice)
    places = [page.with_name(name) for name in ("advised.yaml", "advised-again.yaml")]
    places = [each for each in places if each.resolve() != Path(subject).resolve()]
    saved = found.save_advice(places[0])
    report = explanation_report(found, commands, saved, play)
    report.write(page)
    # An earlier run's advice would pass for this report's.
    for stale in set(places) - {saved}:
        if stale.is_file() and YAML_FILE.is_ours(stale):
            stale.unlink()
    if as_json:
        options.print_json(found.as_dict())
    else:
        click.echo(f"{report.terminal()}\n\nReport: {page}")
