from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.cli.bench import bench_command_line
from trackproof.cli.vision_options import cache_option, size_option


@click.command("edge")
@click.argument("data", type=options.EXISTING_PATH)
@click.option(
    "--model",
    metavar="WEIGHTS",
    required=True,
    help="YOLOv8 or YOLO11: a .pt file, or a name such as yolo11n.",
)
@click.option(
    "--truth", type=options.EXISTING_PATH, help="Annotations, for AP.  [default: those in DATA]"
)
@size_option
@click.option("--frames", type=int, default=150, show_default=True, help="How many to time.")
@click.option("--threads", type=int, help="For every runtime.  [default: the physical cores]")
@options.sequences_option
@cache_option
@click.option("-o", "--output", type=options.PATH, default="trackproof-edge", show_default=True)
@options.json_option
def command(data: Path, output: Path, as_json: bool, **arguments: Any) -> None:
    """Time a detector under PyTorch and ONNX Runtime, in float and INT8.

    DATA is a video, a folder of images, or a data set of either.
    """
    from trackproof.benchmarks.edge.api import bench_edge
    from trackproof.benchmarks.edge.report import edge_report, write_edge_report
    from trackproof.benchmarks.edge.results import EdgeStudy
    from trackproof.benchmarks.study import require_study_folder

    require_study_folder(output, EdgeStudy)
    study = bench_edge(data, progress=True, **options.given(arguments)).but(
        command=bench_command_line()
    )
    page = write_edge_report(study, output)
    if as_json:
        options.print_json(study.as_dict())
    else:
        click.echo(edge_report(study).terminal())
    click.echo(f"\nReport: {page}", err=as_json)
