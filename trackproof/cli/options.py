"""Options and output that several commands share."""

import json
import tomllib
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)


def _parse_settings(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
        literal = text.lower() if text in ("True", "False") else text
        try:
            settings[key] = tomllib.loads(f"value = {literal}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = text
    return settings


set_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="Set a parameter of the tracker. May be repeated.",
)
class_option = click.option(
    "--class", "class_name", metavar="NAME", help="Keep one class of object, such as car."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document instead of text."
)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The random seed."
)


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))
