from pathlib import Path
from typing import Any

import click

from trackproof.cli.bench import bench_command_line
from trackproof.cli.options import EXISTING_PATH, PATH, json_option, print_json, workers_option


@click.command("realism")
@click.argument("data", type=EXISTING_PATH, required=False)
@click.option(
    "-o", "--output", type=PATH, default="trackproof-realism", show_default=True, help="A folder."
)
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="Study only mot17-frcnn, mot17-yolox or kitti-pointrcnn or, for the panel, mot15, "
    "mot20-yolox, kitti-pedestrian or kitti-cyclist; for planted, quick or default. May be "
    "repeated.",
)
@click.option(
    "--part",
    type=click.Choice(["panel", "ranking", "unlabelled", "planted"]),
    help="Only judge the panel of changes with compare, or only rank random settings; or, in "
    "place of both, measure how far hindsight's tracks can stand in for labels, or whether "
    "stress names planted weaknesses, which needs no DATA.",
)
@click.option(
    "--settings",
    type=click.IntRange(8, 10_000),
    default=100,
    show_default=True,
    help="How many tracker settings to rank.",
)
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    default=5,
    show_default=True,
    help="How many times to repeat each simulation.",
)
@click.option(
    "--trials",
    type=click.IntRange(min=0),
    default=60,
    show_default=True,
    help="The trials of each tuning; 0 for no tuning.",
)
@click.option(
    "--tracker",
    "trackers",
    metavar="NAME",
    multiple=True,
    help="Only this tracker of the panel. May be repeated.",
)
@click.option("--no-faults", is_flag=True, help="Judge the panel at the operating point alone.")
@workers_option
@json_option
def command(
    data: Path | None,
    output: Path,
    only: tuple[str, ...],
    part: str | None,
    trackers: tuple[str, ...],
    no_faults: bool,
    workers: int | None,
    as_json: bool,
    **sizes: int,
) -> None:
    """Measure how far real data bears out the verdicts of compare, and simulated rankings.

    DATA holds MOT17/train, MOT17/camera-motion, MOT17/detections/yolox, kitti/training and
    kitti/detections/pointrcnn and, for the panel, MOT15/train, MOT20/train and
    MOT20/detections/yolox. The fitted profiles are written beside the report.
    """
    from trackproof.benchmarks.realism.panel import FOOTAGE

    if part == "planted":
        summary, text = _planted(only, workers)
    elif data is None:
        raise click.UsageError("give DATA, the folder of public data sets")
    elif unknown := set(only) - FOOTAGE.keys():
        raise click.UsageError(f"there is no study {min(unknown)}; there are {', '.join(FOOTAGE)}")
    else:
        names = [name for name in FOOTAGE if name in only or not only]
        if part == "unlabelled":
            summary, text = _unlabelled(data, names, output, trackers, workers, sizes)
        else:
            summary, text = _simulated(
                data, names, output, part, trackers, not no_faults, workers, sizes
            )
    if as_json:
        print_json(summary)
    else:
        click.echo(text)


def _planted(efforts: tuple[str, ...], workers: int | None) -> tuple[Any, str]:
    from trackproof.benchmarks.realism import planted

    if set(efforts) - set(planted.EFFORTS):
        raise click.UsageError("with --part planted, --only takes quick or default")
    efforts = efforts or planted.EFFORTS
    diagnoses = planted.diagnose_plants(efforts=efforts, workers=workers, progress=True)
    counted = planted.COUNTED if "default" in efforts else {}
    steps = {name: planted.count_steps(name) for name in counted}
    rows = [each._asdict() | {"right": each.is_right} for each in diagnoses]
    return {"plants": rows, "steps": steps}, planted.planted_report(diagnoses, steps).terminal()


def _unlabelled(
    data: Path,
    names: list[str],
    output: Path,
    trackers: tuple[str, ...],
    workers: int | None,
    sizes: dict[str, int],
) -> tuple[Any, str]:
    from trackproof.benchmarks.realism import unlabelled_results as results
    from trackproof.benchmarks.realism.unlabelled import measure_unlabelled
    from trackproof.benchmarks.study import require_study_folder

    require_study_folder(output, results.Unlabelled)
    sets = measure_unlabelled(
        data,
        names,
        settings=sizes["settings"],
        trials=sizes["trials"],
        trackers=trackers,
        workers=workers,
        progress=True,
    )
    found = results.Unlabelled(sets=sets, command=bench_command_line())
    page = results.write_unlabelled_report(found, output)
    return found.as_dict(), f"{results.unlabelled_report(found).terminal()}\n\nWrote {page}"


def _simulated(
    data: Path,
    names: list[str],
    output: Path,
    part: str | None,
    trackers: tuple[str, ...],
    faults: bool,
    workers: int | None,
    sizes: dict[str, int],
) -> tuple[Any, str]:
    """The panel and the ranking, or one of them."""
    from trackproof.benchmarks.realism.api import measure_realism
    from trackproof.benchmarks.realism.changes import PANEL
    from trackproof.benchmarks.realism.inputs import CREDITS, profile, public_studies
    from trackproof.benchmarks.realism.panel import measure_panel
    from trackproof.benchmarks.realism.report import realism_report, write_realism_report
    from trackproof.benchmarks.realism.results import Realism
    from trackproof.benchmarks.study import require_study_folder
    from trackproof.core.storage import require_replaceable
    from trackproof.simulator.detector import DETECTOR_FILE

    studies = public_studies(data, tuple(x for x in names if x in CREDITS and part != "panel"))
    require_study_folder(output, Realism)
    for study in studies:
        require_replaceable(output / f"{study.name}.toml", DETECTOR_FILE)

    families = [x for x in PANEL if part != "ranking" and (x.tracker in trackers or not trackers)]
    panel = measure_panel(data, names, families, workers, progress=True, faults=faults)
    realism = measure_realism(studies, workers=workers, progress=True, **sizes).but(panel=panel)
    for study in studies:
        profile(study).save(output / f"{study.name}.toml")
    page = write_realism_report(realism.but(command=bench_command_line()), output)
    return realism.summary(), f"{realism_report(realism).terminal()}\n\nWrote {page}"
