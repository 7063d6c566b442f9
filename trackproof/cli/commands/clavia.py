from pathlib import Path
from typing import Any

import click

from trackproof.cli import options


@click.command()
@click.argument("tracker")
@click.argument("annotations", type=options.EXISTING_PATH)
@options.set_option
@options.class_option
@click.option(
    "--detections",
    type=options.EXISTING_PATH,
    help="Track these real detections instead, identified by the annotations.",
)
@options.offset_option("the detections'")
@options.camera_motion_option
@options.sequences_option
@click.option("--by-frame", is_flag=True, help="Print the counts of every frame, as CSV.")
@options.reading_options
@options.json_option
def command(
    tracker: str,
    annotations: Path,
    settings: dict[str, Any],
    class_name: str | None,
    detections: Path | None,
    offset: int | None,
    camera_motion: Path | None,
    sequences: str | None,
    by_frame: bool,
    as_json: bool,
) -> None:
    """Score association alone, on annotations.

    The tracker gets the annotated boxes without their IDs. After each frame, every live track
    counts as TP, TN, FP or FN by the object that it was born from and the one that it took.
    """
    from trackproof.reporting.tables import csv_table
    from trackproof.trackers.loading import TrackerSpec
    from trackproof.workflows.association import association_report, frame_rows, score_association

    quality = score_association(
        TrackerSpec(tracker, settings),
        annotations,
        class_name=class_name,
        detections=detections,
        offset=offset,
        camera_motion=camera_motion,
        sequences=sequences,
        progress=True,
    )
    if as_json:
        options.print_json(
            quality.as_dict() | ({"frames": frame_rows(quality)} if by_frame else {})
        )
    elif by_frame:
        click.echo(csv_table(frame_rows(quality)), nl=False)
    else:
        click.echo(association_report(quality).terminal())
