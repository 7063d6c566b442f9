from pathlib import Path
from typing import Any

import click

from trackproof.cli import options
from trackproof.core.system import command_line


@click.command("calibrate")
@click.argument(
    "paths", type=options.EXISTING_PATH, nargs=-1, required=True, metavar="[TRUTH] DETECTIONS"
)
@options.output_option(
    "detector.toml",
    "The detector file. A page of real against simulated goes beside it, as NAME.html.",
)
@options.class_option
@click.option(
    "--geometry",
    type=options.GEOMETRY,
    help="Fit KITTI's image boxes, or positions alone, instead of the files' own shapes.",
)
@options.sequences_option
@options.camera_motion_option
@options.offset_option("the detections'")
@options.distance_option
@options.reading_options
@options.json_option
def command(paths: tuple[Path, ...], output: Path, as_json: bool, **arguments: Any) -> None:
    """Fit the simulator's faults and scene to a real detector.

    Without TRUTH, hindsight's tracks stand in for labels. Give the result to simulate, stress,
    compare or tune as --detector FILE.
    """
    from trackproof.core.storage import require_replaceable
    from trackproof.reporting.commands import in_own_folder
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
    calibration = calibrate(
        paths[0], paths[1] if paths[1:] else None, name=output.stem, **options.given(arguments)
    )
    detector = calibration.detector
    tracker = {"box": "bytetrack", "cuboid": "ab3dmot", "point": "kinematic"}[detector.geometry]
    usage = ["trackproof", "stress", tracker, "--detector", str(output)]
    if detector.geometry == "point":
        usage += ["--set", "geometry=point"]
    detector.save(output)
    report = calibration_report(calibration, in_own_folder(usage, "stress"))
    report.write(page)
    if as_json:
        options.print_json(detector.model_dump(mode="json"))
    else:
        click.echo(f"{report.terminal()}\n\nWrote {output} and {page}. Next:")
        click.echo(f"  {command_line(usage)}")
