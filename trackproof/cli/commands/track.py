from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.cli.vision_options import detection_options


@click.command()
@click.argument("tracker")
@click.argument("source", type=options.EXISTING_PATH)
@options.output_option("trackproof-tracks", "A folder, or a .txt or .csv file for one sequence.")
@options.set_option
@options.classes_option
@options.sequences_option
@options.camera_motion_option
@detection_options
@click.option("--draw", is_flag=True, help="Also write the footage with its tracks, as a video.")
@options.reading_options
@options.json_option
def command(
    tracker: str,
    source: Path,
    output: Path,
    settings: dict[str, Any],
    class_name: str | None,
    sequences: str | None,
    camera_motion: Path | None,
    draw: bool,
    as_json: bool,
    **detection: Any,
) -> None:
    """Track detections, or a video.

    SOURCE is a file or a data set of detections. With --model or --detections it is footage: a
    video, a folder of images, or a data set of either.

    Writes MOTChallenge results for boxes, KITTI results for cuboids, and CSV for points.
    """
    from trackproof.formats.classes import followed_class
    from trackproof.formats.writing import write_results
    from trackproof.reporting.tables import printable, text_table
    from trackproof.trackers.loading import TrackerSpec
    from trackproof.workflows.tracking import track_dataset, track_footage
    from trackproof.workflows.vision.footage import DRAWN, is_footage, require_footage
    from trackproof.workflows.vision.report import classes_text, draw_tracks

    detection = options.given(detection)
    on_footage = detection or is_footage(source)
    if draw and not on_footage:
        raise click.UsageError("--draw needs footage as SOURCE, with --model or --detections")
    job: Any = track_footage if on_footage else track_dataset
    runs = job(
        TrackerSpec(tracker, settings),
        source,
        class_name=class_name,
        camera_motion=camera_motion,
        sequences=sequences,
        progress=True,
        **detection,
    )
    paths = write_results(output, [run.results for run in runs])
    followed = followed_class(run.detections for run in runs)
    rows = [
        {
            "frames": run.detections.length,
            "detections": len(run.detections),
            "tracks": len(set(run.results.ids.tolist())),
            "file": str(path),
        }
        for run, path in zip(runs, paths, strict=True)
    ]
    if draw:
        every = zip(require_footage(source, sequences), runs, paths, rows, strict=True)
        for footage, run, path, row in every:
            row["video"] = str(path.with_name(path.stem + DRAWN))
            draw_tracks(footage, run.results, row["video"], progress=True)
    named = {run.detections.name: row for run, row in zip(runs, rows, strict=True)}
    if as_json:
        options.print_json({"class": followed, "sequences": named})
        return
    if "model" in detection:
        click.echo(f"{classes_text(runs[0].detections)}\n")
    elif followed:
        click.echo(f"Class: {printable(followed)}\n")
    click.echo(text_table({"sequence": name} | row for name, row in named.items()))
