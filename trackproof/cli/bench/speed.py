from pathlib import Path

import click

from trackproof.cli.options import EXISTING_PATH, PATH, json_option, print_json


@click.command("speed")
@click.option(
    "--data",
    type=EXISTING_PATH,
    help="Also use the public data in this folder: MOT17, MOT20, DanceTrack and kitti.",
)
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="A job, such as bytetrack; an input, such as crowd-10; or wait. May be repeated.",
)
@click.option(
    "--repeats",
    type=click.IntRange(2, 1000),
    default=9,
    show_default=True,
    help="The most runs of each contender. The first warms up, and slow jobs stop sooner.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown"], case_sensitive=False),
    default="text",
    show_default=True,
)
@click.option(
    "-o", "--output", type=PATH, default="trackproof-speed", show_default=True, help="A folder."
)
@click.option("--show", type=EXISTING_PATH, help="Print this results.json, and time nothing.")
@json_option
def command(
    data: Path | None,
    only: tuple[str, ...],
    repeats: int,
    style: str,
    output: Path,
    show: Path | None,
    as_json: bool,
) -> None:
    """Time each feature beside the peers that are installed, and judge the targets."""
    from trackproof.benchmarks.speed.api import bench_speed
    from trackproof.benchmarks.speed.report import speed_report
    from trackproof.benchmarks.speed.results import Speed
    from trackproof.core.storage import require_replaceable, stored_json

    if show and (data or only):
        raise click.UsageError("--show prints a whole earlier run; leave out --data and --only")
    if show:
        speed = Speed.load(show)
    else:
        results = output / "results.json"
        output.mkdir(parents=True, exist_ok=True)
        require_replaceable(results, stored_json(Speed.kind, Speed.version))
        speed = bench_speed(data, only=only, repeats=repeats, progress=True)
        speed.save(results)
        click.echo(f"Wrote {results}", err=True)
    if as_json:
        print_json(speed.summary())
    else:
        report = speed_report(speed)
        click.echo(report.markdown() if style == "markdown" else report.terminal())
