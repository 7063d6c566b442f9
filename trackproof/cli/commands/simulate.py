from pathlib import Path
from typing import Any

import click

from trackproof.cli import options


@click.command("simulate")
@click.argument("source", metavar="SCENE")
@options.output_option("trackproof-simulate")
@click.option(
    "--geometry",
    type=options.GEOMETRY,
    help="By default the detector's, or else the scene's own.",
)
@click.option(
    "--detector",
    "profile",
    metavar="NAME|FILE",
    help="A file from calibrate; mot17-frcnn, mot17-yolox or kitti-pointrcnn; or perfect. "
    "By default, mot17-frcnn for boxes and kitti-pointrcnn otherwise.",
)
@options.settings_option(
    "--set",
    "settings",
    "Change the scene (density=2) or a fault (misses.rate=0.2). May be repeated.",
)
@click.option(
    "--count",
    type=click.IntRange(1, 10_000),
    default=1,
    show_default=True,
    help="How many sequences, from consecutive seeds.",
)
@options.seed_option
@options.json_option
def command(
    source: str,
    output: Path,
    geometry: str | None,
    profile: str | None,
    settings: dict[str, Any],
    count: int,
    seed: int,
    as_json: bool,
) -> None:
    """Write the truth of a scene, and its identified detections.

    SCENE is crossing, overtaking, crowd, occluder, roundabout, highway, camera_pan or town_square;
    a TOML file or file.py:name of your own; or fitted, for the scene in the detector's file.
    """
    from trackproof.formats.writing import write_dataset
    from trackproof.simulator.datasets import simulate_dataset

    if geometry:
        settings = {**settings, "geometry": geometry}
    pairs = simulate_dataset(source, profile, settings, range(seed, seed + count))
    truths, detections = zip(*pairs, strict=True)
    files = [str(path) for path in write_dataset(output, truths, detections, alone=True)]
    totals = {
        "sequences": count,
        "frames": sum(truth.length for truth in truths),
        "objects": sum(int(truth.ids.max(initial=0)) for truth in truths),
        "annotations": sum(map(len, truths)),
        "detections": sum(map(len, detections)),
    }
    if as_json:
        options.print_json({**totals, "files": files})
    else:
        click.echo(", ".join(f"{name}: {total:,}" for name, total in totals.items()).capitalize())
        click.echo(f"Wrote {output}")
