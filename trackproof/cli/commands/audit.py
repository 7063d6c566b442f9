from pathlib import Path

import click

from trackproof.cli import options


@click.command("audit")
@click.argument("annotations", type=options.EXISTING_PATH)
@options.class_option
@options.sequences_option
@options.output_option(
    "trackproof-audit", "The folder for report.html, which has a picture of each flag."
)
@options.reading_options
@options.json_option
def command(
    annotations: Path, class_name: str | None, sequences: str | None, output: Path, as_json: bool
) -> None:
    """Find likely labelling mistakes in ANNOTATIONS.

    Ranks swapped IDs, objects split in two, reused IDs, jumps, duplicates and gaps. Exits with
    status 1 if it finds any.
    """
    from trackproof.formats.options import read_options
    from trackproof.reporting.commands import in_own_folder
    from trackproof.workflows.audit.api import audit
    from trackproof.workflows.audit.report import audit_report

    result = audit(annotations, class_name, sequences=sequences)
    chosen = [] if class_name is None else ["--class", class_name]
    chosen += [] if sequences is None else ["--sequences", sequences]
    chosen += read_options().arguments()
    line = in_own_folder(["trackproof", "audit", str(annotations), *chosen], "audit")
    report = audit_report(result, line)
    report.write(output / "report.html")
    if as_json:
        options.print_json(result.as_dict())
    else:
        click.echo(f"{report.terminal()}\n\nReport: {output / 'report.html'}")
    click.get_current_context().exit(1 if result.flags else 0)
