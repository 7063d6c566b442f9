from pathlib import Path

import click

from trackproof.cli import options
from trackproof.core.system import command_line


@click.command("kitti")
@click.argument("data", type=options.PATH)
@click.option(
    "--detections",
    type=options.PATH,
    help="PointRCNN's detections, with a folder for each class. "
    "[default: DATA/detections/pointrcnn]",
)
@options.sequences_option
@click.option(
    "--faults/--no-faults",
    default=True,
    show_default=True,
    help="Also track the annotations under noise, misses and clutter.",
)
@click.option("--workers", type=int, help="Processes to use; one for each core by default.")
@options.output_option("trackproof-kitti", "The folder.")
@options.seed_option
@options.json_option
def command(
    data: Path,
    detections: Path | None,
    sequences: str | None,
    faults: bool,
    workers: int | None,
    output: Path,
    seed: int,
    as_json: bool,
) -> None:
    """Reproduce the ClavIA study on KITTI, with tables, figures and a report.

    DATA is KITTI's tracking folder, data_tracking_label_2.zip, or a folder that holds that zip.
    """
    from trackproof.benchmarks.kitti.api import bench_kitti
    from trackproof.benchmarks.kitti.report import kitti_report, write_kitti_report
    from trackproof.benchmarks.kitti.results import KittiStudy
    from trackproof.benchmarks.study import require_study_folder

    require_study_folder(output, KittiStudy)
    study = bench_kitti(
        data,
        detections,
        sequences=sequences,
        faults=faults,
        seed=seed,
        workers=workers,
        progress=True,
    )
    words = ["trackproof", "bench", "kitti", str(data), *["--no-faults"] * (not faults)]
    for name, value in (("detections", detections), ("sequences", sequences), ("seed", seed)):
        words += [f"--{name}", str(value)] if value else []
    study = study.but(command=command_line(words))
    page = write_kitti_report(study, output)
    if as_json:
        options.print_json(study.as_dict())
    else:
        click.echo(kitti_report(study).terminal())
    click.echo(f"\nReport: {page}", err=as_json)
