from pathlib import Path
from typing import Any

import click

from trackproof.cli import options


@click.command()
@click.argument("tracker")
@click.argument("detections", type=options.EXISTING_PATH)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default="trackproof-tracks",
    show_default=True,
    help="A folder, or a .txt or .csv file for one sequence.",
)
@options.set_option
@options.class_option
@options.sequences_option
@options.camera_motion_option
@options.json_option
def command(
    tracker: str,
    detections: Path,
    output: Path,
    settings: dict[str, Any],
    class_name: str | None,
    sequences: str | None,
    camera_motion: Path | None,
    as_json: bool,
) -> None:
    """Track a file or a data set of detections.

    Writes MOTChallenge results for boxes, KITTI results for cuboids, and CSV for points.
    """
    from trackproof.formats.classes import followed_class
    from trackproof.formats.writing import write_results
    from trackproof.reports.tables import printable, text_table
    from trackproof.trackers.loading import TrackerSpec
    from trackproof.workflows.tracking import track_dataset

    runs = track_dataset(
        TrackerSpec(tracker, settings),
        detections,
        class_name=class_name,
        camera_motion=camera_motion,
        sequences=sequences,
        progress=True,
    )
    paths = write_results(output, [run.results for run in runs])
    followed = followed_class(run.detections for run in runs)
    rows = {
        run.detections.name: {
            "frames": run.detections.length,
            "detections": len(run.detections),
            "tracks": len(set(run.results.ids.tolist())),
            "file": str(path),
        }
        for run, path in zip(runs, paths, strict=True)
    }
    if as_json:
        options.print_json({"class": followed, "sequences": rows})
        return
    if followed:
        click.echo(f"Class: {printable(followed)}\n")
    click.echo(text_table({"sequence": name} | row for name, row in rows.items()))
