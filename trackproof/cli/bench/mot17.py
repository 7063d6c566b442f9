from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.cli.bench import bench_command_line
from trackproof.cli.vision_options import cache_option, device_option


@click.command("mot17")
@click.argument("data", type=options.EXISTING_PATH)
@click.option(
    "--model",
    "models",
    metavar="WEIGHTS",
    multiple=True,
    help="An Ultralytics model, as for detect. May be repeated.",
)
@click.option(
    "--size",
    "sizes",
    type=int,
    multiple=True,
    help="An input size for every model. May be repeated.  [default: 640]",
)
@click.option(
    "--detections",
    type=options.EXISTING_PATH,
    multiple=True,
    help="Another detector's output. May be repeated.  [default: with no model, the data set's]",
)
@options.camera_motion_option
@click.option(
    "--osnet",
    metavar="WEIGHTS",
    help="OSNet's ONNX file, or 'imported' for embeddings that come with the detections.",
)
@click.option("--resnet", metavar="WEIGHTS", help="resnet18, which is downloaded; or as --osnet.")
@options.sequences_option
@click.option(
    "--tune-on",
    metavar="NAME",
    help="The sequence whose last quarter is tuned on.  [default: MOT17-02, or the first]",
)
@click.option("--trials", type=int, default=60, show_default=True, help="For each search.")
@options.seed_option
@device_option
@cache_option
@click.option("-o", "--output", type=options.PATH, default="trackproof-mot17", show_default=True)
@options.json_option
def command(data: Path, output: Path, as_json: bool, **arguments: Any) -> None:
    """Run the ladder of seven trackers, from ByteTrack to DeepSORT.

    DATA has annotated sequences in MOTChallenge's layout. A rung whose input is missing is
    reported as not run.
    """
    from trackproof.benchmarks.mot17.api import bench_mot17
    from trackproof.benchmarks.mot17.report import ladder_report, write_ladder_report
    from trackproof.benchmarks.mot17.results import LadderStudy
    from trackproof.benchmarks.study import require_study_folder

    require_study_folder(output, LadderStudy)
    study = bench_mot17(data, progress=True, **options.given(arguments)).but(
        command=bench_command_line()
    )
    page = write_ladder_report(study, output)
    if as_json:
        options.print_json(study.as_dict())
    else:
        click.echo(ladder_report(study).terminal())
    click.echo(f"\nReport: {page}", err=as_json)
