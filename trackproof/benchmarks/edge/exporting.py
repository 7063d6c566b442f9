"""From PyTorch weights to ONNX, in float and in two kinds of INT8."""

import logging
import shutil
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from trackproof.benchmarks.edge.frames import FrameSample
from trackproof.benchmarks.edge.onnx_yolo import letterbox
from trackproof.core.errors import InputError
from trackproof.workflows.vision.detector import Yolo
from trackproof.workflows.vision.libraries import library
from trackproof.workflows.vision.weights import Weights

# The first with the per-channel scales that static quantisation uses is 13.
_OPSET = 17


class Export(NamedTuple):
    """``folder`` takes the exported files, of a network with this input ``shape``."""

    weights: Weights
    shape: tuple[int, int]
    calibration: FrameSample
    folder: Path


def export(job: Export) -> dict[str, Path]:
    """Each ONNX runtime's file. Meant for a child process, since it silences the libraries."""
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    quantization = library("onnxruntime.quantization")
    types = quantization.QuantType
    plain = _to_onnx(job.weights, job.shape, job.folder / "fp32.pt")
    files = {"ONNX FP32": plain}
    if len(set(job.shape)) > 1:
        square = (max(job.shape), max(job.shape))
        files["ONNX FP32, square"] = _to_onnx(job.weights, square, job.folder / "square.pt")

    files["ONNX dynamic INT8"] = dynamic = job.folder / "dynamic.onnx"
    quantization.quantize_dynamic(plain, dynamic, weight_type=types.QUInt8)

    files["ONNX static INT8"] = static = job.folder / "static.onnx"
    graph = library("onnx").load(plain).graph
    name = graph.input[0].name
    feeds = ({name: letterbox(image, job.shape)[0]} for image in job.calibration.images())
    quantization.quantize_static(
        plain,
        static,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        per_channel=True,
        activation_type=types.QUInt8,
        weight_type=types.QInt8,
        nodes_to_exclude=decoding_nodes(graph),
        # Methods that clip outliers clip the few confident logits, and with them every detection.
        calibrate_method=quantization.CalibrationMethod.MinMax,
    )
    return files


def decoding_nodes(graph: Any) -> list[str]:
    """The nodes between the head's last convolutions and the output, which must stay in float.

    The output joins pixels in the hundreds to scores below 1: one 8-bit scale makes every score 0.
    """
    makers = {value: node for node in graph.node for value in node.output}
    waiting, found = [output.name for output in graph.output], dict[str, None]()
    while waiting:
        node = makers.get(waiting.pop())
        # The convolution named dfl is part of the decoding: it takes a distribution's mean.
        if node and node.name not in found and (node.op_type != "Conv" or "/dfl/" in node.name):
            found[node.name] = None
            waiting += node.input
    return list(found)


def _to_onnx(weights: Weights, shape: tuple[int, int], copy: Path) -> Path:
    # Ultralytics writes beside the weights, which is no place of ours.
    shutil.copyfile(weights.path, copy)
    model = Yolo(Weights(copy)).model
    if model.task != "detect" or getattr(model.model, "end2end", False):
        raise InputError(
            f"{weights.path} is not a detector with non-maximum suppression, such as YOLOv8 or "
            "YOLO11, and only those are exported"
        )
    return Path(
        model.export(format="onnx", imgsz=shape, opset=_OPSET, simplify=False, device="cpu")
    )
