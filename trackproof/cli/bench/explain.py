from dataclasses import asdict
from pathlib import Path

import click

from trackproof.cli import options


@click.command()
@click.argument("tracker")
@click.argument("data", type=options.EXISTING_PATH)
@click.option(
    "--detections",
    type=options.EXISTING_PATH,
    help="Count the real switches on these that are found without labels, and plant nothing.",
)
@click.option(
    "--trials", type=click.IntRange(min=1), default=30, show_default=True, help="Clips to plant in."
)
@click.option(
    "--advice", is_flag=True, help="With --detections, hold its advice to the labels too."
)
@options.class_option
@options.seed_option
@options.json_option
def command(
    tracker: str,
    data: Path,
    detections: Path | None,
    trials: int,
    advice: bool,
    class_name: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """How often explain is right, on the annotations in DATA."""
    from trackproof.benchmarks.explain import found_without_labels, planted_first
    from trackproof.reporting.tables import text_table

    if detections is None:
        planted = planted_first(tracker, data, class_name, trials, seed)
        if as_json:
            return options.print_json(planted)
        rows = [
            {"planted": cause}
            | {way: f"{first} of {count}" for way, (first, count) in ways.items()}
            for cause, ways in planted.items()
        ]
        return click.echo(text_table(rows))
    found = found_without_labels(tracker, data, detections, class_name, advice)
    row = asdict(found) | {
        "precision": found.shared / max(found.found, 1),
        "recall": found.shared / max(found.real, 1),
    }
    if as_json:
        return options.print_json(row)
    del row["advice"]
    click.echo(text_table([row | {"first_causes": ", ".join(found.first_causes)}], ".2f"))
    for settings, claimed, real in found.advice:
        click.echo(f"{settings} claims {100 * claimed:.1f} points, and gains {100 * real:.1f}")
    return None
