"""Options of the commands that work on footage."""

import click

from trackproof.cli.options import EXISTING_PATH, PATH, together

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
# The arguments of ``detect`` that ``track`` and ``explain`` have too.
detection_options = together(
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
