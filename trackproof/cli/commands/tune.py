from pathlib import Path
from typing import Any

import click

from trackproof.cli import options

_USES = {
    "ultralytics": "In Ultralytics: model.track(source, tracker={!r})",
    "boxmot": "In BoxMOT: --tracker-config {}",
}


def _parse_space(
    context: click.Context, option: click.Parameter, terms: tuple[str, ...]
) -> dict[str, Any] | None:
    space: dict[str, Any] = {}
    for term in terms:
        name, _, text = (part.strip() for part in term.partition("="))
        match [options.parse_value(part.strip()) for part in text.split(":")]:
            case [low, high]:
                space[name] = low, high
            case [low, high, "log"]:
                space[name] = low, high, True
            case _ if "," in text:
                space[name] = [options.parse_value(part.strip()) for part in text.split(",")]
            case _:
                raise click.BadParameter(f"{term!r} is not KEY=LOW:HIGH[:log] or KEY=A,B")
    return space or None


@click.command()
@click.argument("tracker")
@options.output_option(
    None,
    "A TOML file, or YAML for Ultralytics or BoxMOT.  [default: tuned.toml, and tuned.yaml "
    "for those]",
)
@click.option("--data", type=options.EXISTING_PATH, help="Annotations: a file, folder or zip.")
@click.option(
    "--detections",
    type=options.EXISTING_PATH,
    help="Real detections; they need no --data.  [default: the data set's own]",
)
@options.offset_option("the detections'")
@options.camera_motion_option
@options.class_option
@options.sequences_option
@click.option(
    "--hold-out", metavar="NAMES", help="Sequences not to tune on, or none.  [default: a third]"
)
@click.option("--protocol", metavar="NAME", help="As for eval.")
@click.option("--suite", type=options.EXISTING_PATH, help="Tune on all of this stress suite.")
@click.option("--detector", metavar="FILE", help="Simulate this detector: a file or a profile.")
@click.option(
    "--objective", metavar="NAME", help="Any score that compare --metric takes.  [default: HOTA]"
)
@click.option(
    "--search",
    "space",
    metavar="KEY=VALUES",
    multiple=True,
    callback=_parse_space,
    help="Search LOW:HIGH, LOW:HIGH:log or A,B,C in place of the tracker's own space.",
)
@options.set_option
@click.option("--trials", type=int, default=60, show_default=True, help="Settings to try.")
@options.seed_option
@click.option(
    "--studies",
    type=options.PATH,
    default="trackproof-studies",
    show_default=True,
    help="Where trials are kept, so that the same command resumes.",
)
@options.workers_option
@options.scheduler_option
@options.timeout_option
@options.reading_options
@options.json_option
def command(
    tracker: str, output: Path | None, settings: dict[str, Any], as_json: bool, **arguments: Any
) -> None:
    """Search for a tracker's best settings, with Optuna.

    With --detections and no labels, hindsight's tracks stand in for them. With neither, it tunes
    in simulation. The result is a file that any command takes as TRACKER. Settings given with --set
    stay fixed.
    """
    from trackproof.trackers.library_yaml import is_yaml
    from trackproof.trackers.loading import TrackerSpec
    from trackproof.workflows.tuning.api import tune
    from trackproof.workflows.tuning.report import tuning_report

    spec = TrackerSpec(tracker, settings)
    library = spec.yaml_library
    suffixes = [".yaml"] * bool(library) + [".toml"] * (not is_yaml(tracker))
    outputs = [output] if output else [Path(f"tuned{suffix}") for suffix in suffixes]
    for path in outputs:
        spec.require_savable(path)
        if path.resolve() == Path(tracker).resolve():
            raise click.UsageError(f"{path} holds the starting settings; name another file with -o")
    tuned = tune(spec, progress=True, **options.given(arguments))
    for path in outputs:
        tuned.save(path)
    if as_json:
        options.print_json(tuned.as_dict() | {"file": str(outputs[-1])})
        return
    click.echo(tuning_report(tuned).terminal())
    click.echo(f"\nWrote {' and '.join(map(str, outputs))}, which any command takes as TRACKER.")
    if library and is_yaml(outputs[0]):
        click.echo(_USES[library].format(outputs[0].as_posix()))
