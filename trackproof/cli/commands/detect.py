from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.cli.vision_options import detection_options


@click.command()
@click.argument("source", type=options.EXISTING_PATH)
@options.output_option(
    "trackproof-detections", "A folder, or a .txt or .csv file for one sequence."
)
@detection_options
@options.classes_option
@click.option(
    "--warps/--no-warps", default=True, show_default=True, help="Estimate the camera's motion."
)
@options.sequences_option
@options.reading_options
@options.json_option
def command(source: Path, output: Path, as_json: bool, **arguments: Any) -> None:
    """Find detections, embeddings and camera warps in footage.

    SOURCE is a video, a folder of images, or a data set of either. Everything is cached, so the
    same command resumes. Any command reads the output, with no need of torch.
    """
    from trackproof.formats.writing import write_detections
    from trackproof.reporting.tables import text_table
    from trackproof.workflows.vision.api import detect
    from trackproof.workflows.vision.report import classes_text, detection_row

    found = detect(source, progress=True, **options.given(arguments))
    rows = {
        each.name: detection_row(each) | {"file": str(path)}
        for each, path in zip(found, write_detections(output, found), strict=True)
    }
    if as_json:
        options.print_json({"classes": list(found[0].class_names.values()), "sequences": rows})
        return
    if arguments["model"]:
        click.echo(f"{classes_text(found[0])}\n")
    click.echo(text_table(({"sequence": name} | row for name, row in rows.items()), ".2f"))
