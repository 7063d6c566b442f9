"""Options of the commands that work on footage."""

from typing import Any

import click
from click.core import ParameterSource

from trackproof.cli.options import EXISTING_PATH, PATH, Command
from trackproof.core.system import command_line

device_option = click.option(
    "--device", metavar="NAME", help="cpu, mps or a GPU's number.  [default: a GPU if there is one]"
)
cache_option = click.option(
    "--cache",
    type=PATH,
    help="Where downloads, and whatever is computed from pixels, are kept.  "
    "[default: trackproof-cache]",
)
size_option = click.option(
    "--size", type=int, help="The longer side of the model's input, in pixels.  [default: 640]"
)
_DETECTION_OPTIONS = (
    click.option(
        "--model",
        metavar="WEIGHTS",
        help="An Ultralytics model: a file, a name such as yolo11n, or hf:OWNER/REPOSITORY/FILE.",
    ),
    click.option(
        "--detections",
        type=EXISTING_PATH,
        help="In place of --model, another detector's boxes for this footage.",
    ),
    click.option(
        "--embedder",
        metavar="WEIGHTS",
        help="Add appearance embeddings: an ONNX file such as OSNet, resnet18, or timm:NAME.",
    ),
    size_option,
    click.option("--min-score", type=float, help="The least score to keep.  [default: 0.1]"),
    device_option,
    cache_option,
)


def detection_options(command: Command) -> Command:
    """The arguments of ``detect`` that ``track`` has too."""
    for option in reversed(_DETECTION_OPTIONS):
        command = option(command)
    return command


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those that the user gave, so that the Python call's defaults apply to the rest."""
    return {name: value for name, value in arguments.items() if value not in (None, ())}


def bench_command_line() -> str:
    """The ``bench`` command that is running, with the options that the user gave."""
    context = click.get_current_context()
    words = ["trackproof", "bench", str(context.info_name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        if name != "as_json" and context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            flag = parameter.opts[:1] if isinstance(parameter, click.Option) else []
            for value in context.params[name] if parameter.multiple else [context.params[name]]:
                words += [*flag, str(value)]
    return command_line(words)
