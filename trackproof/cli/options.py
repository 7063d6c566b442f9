"""Options and output that several commands share."""

import json
import os
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)
GEOMETRY = click.Choice(["box", "cuboid", "point"], case_sensitive=False)
EFFORT = click.Choice(["quick", "default", "thorough"], case_sensitive=False)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_JSON_LINES = "trackproof.json"


def _parse_settings(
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


def _joined(context: click.Context, option: click.Parameter, names: tuple[str, ...]) -> str | None:
    return ",".join(dict.fromkeys(names)) or None


def _one_class(
    context: click.Context, option: click.Parameter, names: tuple[str, ...]
) -> str | None:
    if "," in (name := _joined(context, option, names) or ""):
        raise click.BadParameter(f"this command takes one class, not {name}; run it once for each")
    return name or None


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


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator."""
    return lambda command: reduce(lambda each, option: option(each), reversed(options), command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed; the Python calls hold the defaults."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def output_option(default: str | None, help: str = "A folder.") -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=PATH, default=default, show_default=True, help=help)


def settings_option(flag: str, name: str, help: str) -> Callable[[Command], Command]:
    return click.option(
        flag, name, metavar="KEY=VALUE", multiple=True, callback=_parse_settings, help=help
    )


def offset_option(whose: str) -> Callable[[Command], Command]:
    return click.option("--offset", type=int, metavar="N", help=f"Add N to {whose} frame numbers.")


set_option = settings_option(
    "--set", "settings", "Set a parameter of the tracker. May be repeated."
)
distance_option = click.option(
    "--distance",
    type=float,
    help="How far apart two points are when their similarity reaches 0.  [default: 2]",
)
_class_option = partial(click.option, "--class", "class_name", multiple=True)
class_option = _class_option(
    metavar="NAME", callback=_one_class, help="Keep one class of object, such as car."
)
classes_option = _class_option(
    metavar="NAMES",
    callback=_joined,
    help="Keep one class of object, such as car. With --model: several, with commas or repeated, "
    "or all.  [default: with --model, person if it has that]",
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


reading_option = partial(click.option, expose_value=False, callback=_tell_readers)
# Each is a keyword of ``trackproof.reading``. They reach every reader, and not the command.
reading_options = together(
    reading_option(
        "--frames",
        metavar="RANGE",
        help="Only these frames of your files: 1-200, 301-, 1-/5 (every fifth), labelled, "
        "first-half, second-half or all.",
    ),
    reading_option(
        "--frame-rate",
        type=float,
        metavar="HZ",
        help="Frames a second, in place of what your files state or imply.",
    ),
    reading_option(
        "--image-size", metavar="WxH", help="In pixels, for boxes that are in shares of the image."
    ),
    reading_option(
        "--axes", metavar="NAME", help="Those of a table's cuboids: camera, z-up or z-up-bottom."
    ),
    reading_option(
        "--map-class",
        metavar="OLD=NEW",
        multiple=True,
        help="Rename classes, as in van=car,0=person. May be repeated.",
    ),
    reading_option(
        "--poses",
        metavar="PATH",
        help="The sensor's poses, as KITTI or Argoverse 2 has them: a file, or a folder.",
    ),
)


def print_json(document: Any) -> None:
    """Print the one document of a command that has ``json_option``."""
    text = json.dumps(document, indent=2, allow_nan=False)
    if (held_back := click.get_current_context().meta.get(_JSON_LINES)) is None:
        click.echo(text)
    else:
        held_back.append(text)
