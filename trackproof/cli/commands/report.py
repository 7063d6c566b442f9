from pathlib import Path

import click

from trackproof.cli import options


@click.command("report")
@click.argument("results", type=options.EXISTING_PATH)
@options.output_option(None, "The folder to write to; by default, that of RESULTS.")
def command(results: Path, output: Path | None) -> None:
    """Make the reports of an earlier run again.

    RESULTS is a results.json or a comparison.json, or the folder with one. Nothing is run again,
    so neither the tracker nor the data is needed.
    """
    from trackproof.cli.rebuilding import rebuild

    summary, page = rebuild(results, output)
    click.echo(f"{summary}\n\nReport: {page}")
