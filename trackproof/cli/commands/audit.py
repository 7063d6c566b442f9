from pathlib import Path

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


@click.command("audit")
@click.argument("annotations", type=EXISTING_PATH)
@class_option
@click.option(
    "-o",
    "--output",
    type=PATH,
    default="trackproof-audit",
    show_default=True,
    help="The folder for report.html, which has a picture of each flag.",
)
@reading_options
@json_option
@click.pass_context
def command(
    context: click.Context, annotations: Path, class_name: str | None, output: Path, as_json: bool
) -> None:
    """Find likely labelling mistakes in ANNOTATIONS.

    Ranks swapped IDs, objects split in two, reused IDs, jumps, duplicates and gaps. Exits with
    status 1 if it finds any.
    """
    from trackproof.formats.options import read_options
    from trackproof.workflows.audit.api import audit
    from trackproof.workflows.audit.report import audit_report

    result = audit(annotations, class_name)
    chosen = [] if class_name is None else ["--class", class_name]
    chosen += read_options().arguments()
    line = command_line(["trackproof", "audit", str(annotations), *chosen])
    report = audit_report(result, line)
    report.write(output / "report.html")
    if as_json:
        print_json(result.as_dict())
    else:
        click.echo(f"{report.terminal()}\n\nReport: {output / 'report.html'}")
    context.exit(1 if result.flags else 0)
