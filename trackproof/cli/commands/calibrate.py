from pathlib import Path
from typing import Any

import click

from trackproof.cli.options import (
    EXISTING_PATH,
    PATH,
    class_option,
    json_option,
    print_json,
    reading_options,
)
from trackproof.core.system import command_line


@click.command("calibrate")
@click.argument("paths", type=EXISTING_PATH, nargs=-1, required=True, metavar="[TRUTH] DETECTIONS")
@click.option(
    "-o",
    "--output",
    type=PATH,
    default="detector.toml",
    show_default=True,
    help="The detector file. A page of real against simulated goes beside it, as NAME.html.",
)
@class_option
@click.option(
    "--geometry",
    type=click.Choice(["box", "cuboid", "point"], case_sensitive=False),
    help="Fit KITTI's image boxes, or positions alone, instead of the files' own shapes.",
)
@click.option(
    "--sequences", metavar="NAMES|FILE", help="Use these, with commas between or in a file."
)
@click.option("--camera-motion", type=EXISTING_PATH, help="A file or folder of camera warps.")
@click.option("--offset", type=int, help="Add this to the detections' frame numbers.")
@click.option(
    "--distance",
    type=float,
    default=2.0,
    show_default=True,
    help="For points: how far apart two are when their similarity reaches 0.",
)
@reading_options
@json_option
def command(paths: tuple[Path, ...], output: Path, as_json: bool, **options: Any) -> None:
    """Fit the simulator's faults and scene to a real detector.

    Without TRUTH, hindsight's tracks stand in for labels. Give the result to simulate, stress,
    compare or tune as --detector FILE.
    """
    from trackproof.core.storage import require_replaceable
    from trackproof.reporting.files import PAGE
    from trackproof.simulator.detector import DETECTOR_FILE
    from trackproof.workflows.calibration.api import calibrate
    from trackproof.workflows.calibration.report import calibration_report

    if len(paths) > 2:
        raise click.UsageError(
            "give TRUTH and DETECTIONS, or DETECTIONS alone; each may be a folder"
        )
    if output.is_dir() or output.suffix.lower() != ".toml":
        raise click.BadParameter(
            f"{output} must be a file name that ends in .toml", param_hint="-o"
        )
    page = output.with_suffix(".html")
    require_replaceable(output, DETECTOR_FILE)
    require_replaceable(page, PAGE)
    calibration = calibrate(paths[0], paths[1] if paths[1:] else None, name=output.stem, **options)
    detector = calibration.detector
    tracker = {"box": "bytetrack", "cuboid": "ab3dmot", "point": "kinematic"}[detector.geometry]
    usage = ["trackproof", "stress", tracker, "--detector", str(output)]
    if detector.geometry == "point":
        usage += ["--set", "geometry=point"]
    detector.save(output)
    report = calibration_report(calibration, command_line(usage))
    report.write(page)
    if as_json:
        print_json(detector.model_dump(mode="json"))
    else:
        click.echo(f"{report.terminal()}\n\nWrote {output} and {page}. Next:")
        click.echo(f"  {command_line(usage)}")
