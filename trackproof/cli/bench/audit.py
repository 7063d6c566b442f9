from pathlib import Path

import click

from trackproof.cli import options


@click.command("audit")
@click.argument("annotations", type=options.EXISTING_PATH)
@options.class_option
@click.option(
    "--trials",
    type=click.IntRange(min=1),
    default=900,
    show_default=True,
    help="How many mistakes of each kind to plant.",
)
@options.seed_option
@options.json_option
def command(
    annotations: Path, class_name: str | None, trials: int, seed: int, as_json: bool
) -> None:
    """Plant swaps and splits in ANNOTATIONS, and count those that audit finds."""
    from trackproof.benchmarks.audit import bench_audit
    from trackproof.reporting.tables import text_table

    results = bench_audit(annotations, class_name, trials=trials, seed=seed, progress=True)
    if as_json:
        options.print_json({part: trial.as_dict() for part, trial in results.items()})
        return
    rows = [
        {
            "sequences": part,
            **{name: f"{each.found} of {each.planted}" for name, each in trial.recalls.items()},
            "boxes": trial.untouched.boxes,
            "flags untouched": len(trial.untouched.flags),
            "per 1,000": trial.untouched.rate,
        }
        for part, trial in results.items()
    ]
    click.echo(text_table(rows, ".2f"))
