"""Options and output that several commands share."""

import json
import os
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_JSON_LINES = "trackproof.json"


def parse_settings(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
        settings[key] = parse_value(text)
    return settings


def parse_value(text: str) -> Any:
    """A value as TOML spells it, or else the text itself."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text


def _reserve_stdout(context: click.Context, option: click.Parameter, as_json: bool) -> bool:
    if as_json:
        context.meta[_JSON_LINES] = context.with_resource(_stdout_held_back())
    return as_json


@contextmanager
def _stdout_held_back() -> Iterator[list[str]]:
    """Send what trackers print, from C or a child process too, to standard error.

    The lines put in the yielded list are all that reaches standard output.
    """
    lines: list[str] = []
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield lines
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)
        for line in lines:
            click.echo(line)


set_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=parse_settings,
    help="Set a parameter of the tracker. May be repeated.",
)
class_option = click.option(
    "--class", "class_name", metavar="NAME", help="Keep one class of object, such as car."
)
sequences_option = click.option(
    "--sequences",
    metavar="NAMES",
    help="Only these sequences: names with commas, or a seqmap file.",
)
camera_motion_option = click.option(
    "--camera-motion",
    type=EXISTING_PATH,
    help="A file of camera warps, or a folder with one for each sequence.",
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(min=0),
    help="How many processes; 0 runs in this one, for a debugger.  [default: all cores]",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="A step that computes or sleeps for longer is a hang.  [default: 10]",
)
json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    callback=_reserve_stdout,
    help="Print one JSON document instead of text.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The random seed."
)


def _tell_readers(context: click.Context, option: click.Parameter, value: Any) -> None:
    if value not in (None, ()):
        from trackproof.formats.options import reading

        context.with_resource(reading(**{str(option.name): value}))


# Each is a keyword of ``trackproof.reading``.
_READING_OPTIONS: dict[str, dict[str, Any]] = {
    "--frames": {
        "metavar": "RANGE",
        "help": "Only these frames of your files: 1-200, 301-, 1-/5 (every fifth), labelled, "
        "first-half, second-half or all.",
    },
    "--frame-rate": {
        "type": float,
        "metavar": "HZ",
        "help": "Frames a second, in place of what your files state or imply.",
    },
    "--image-size": {
        "metavar": "WxH",
        "help": "In pixels, for boxes that are in shares of the image.",
    },
    "--axes": {
        "metavar": "NAME",
        "help": "Those of a table's cuboids: camera, z-up or z-up-bottom.",
    },
    "--map-class": {
        "metavar": "OLD=NEW",
        "multiple": True,
        "help": "Rename classes, as in van=car,0=person. May be repeated.",
    },
    "--poses": {
        "metavar": "PATH",
        "help": "The sensor's poses, as KITTI or Argoverse 2 has them: a file, or a folder.",
    },
}


def reading_options(command: Command) -> Command:
    """For a command that reads sequences. They reach every reader, and are not its arguments."""
    for flag, details in reversed(_READING_OPTIONS.items()):
        command = click.option(flag, expose_value=False, callback=_tell_readers, **details)(command)
    return command


def print_json(document: Any) -> None:
    """Print the one document of a command that has ``json_option``."""
    text = json.dumps(document, indent=2, allow_nan=False)
    if (held_back := click.get_current_context().meta.get(_JSON_LINES)) is None:
        click.echo(text)
    else:
        held_back.append(text)
