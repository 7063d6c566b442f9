"""Appearance embeddings of boxes, from an ONNX model such as OSNet or from a timm model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats
from trackproof.core.errors import InputError
from trackproof.workflows.vision.footage import Image
from trackproof.workflows.vision.libraries import library
from trackproof.workflows.vision.weights import Weights

# What re-identification models are trained on: upright crops, with ImageNet's statistics.
_HEIGHT, _WIDTH = 256, 128
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BATCH = 16


class _Network(NamedTuple):
    """``run`` maps ``(batch, 3, height, width)`` to ``(batch, D)``."""

    run: Callable[[NDArray[np.float32]], NDArray[np.float32]]
    batch: int
    height: int
    width: int
    mean: tuple[float, ...] = _MEAN
    std: tuple[float, ...] = _STD


@dataclass(frozen=True)
class Embedder:
    """An ``.onnx`` file, or a ``.safetensors`` file that is named after its timm model."""

    weights: Weights
    device: str | None = None

    def __post_init__(self) -> None:
        if self.weights.path.suffix not in (".onnx", ".safetensors"):
            raise InputError(
                f"{self.weights.path} is no embedder: give an .onnx file (export OSNet with "
                "torchreid or BoxMOT), resnet18, timm:NAME, or timm's NAME.safetensors"
            )

    @property
    def key(self) -> dict[str, Any]:
        architecture = None if self.weights.path.suffix == ".onnx" else self.weights.name
        return {"weights": self.weights.digest, "architecture": architecture}

    def __call__(self, frames: Iterable[tuple[Image, Floats]]) -> NDArray[np.float32]:
        """Unit vectors, a row for each box of each image; ``(0, 0)`` if there is no box."""
        cv2, network = library("cv2"), self._network
        crops = (
            cv2.resize(_crop(image, box), (network.width, network.height))
            for image, boxes in frames
            for box in boxes
        )
        mean, std = (np.array(each, np.float32)[:, None, None] for each in network[-2:])
        parts = []
        while batch := list(islice(crops, network.batch)):
            # An export may take only full batches.
            padded = batch + batch[-1:] * (network.batch - len(batch))
            pixels = cv2.dnn.blobFromImages(padded, 1 / 255, swapRB=True)
            parts.append(network.run((pixels - mean) / std).reshape(len(padded), -1)[: len(batch)])
        vectors = np.concatenate(parts) if parts else np.empty((0, 0), np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)

    @cached_property
    def _network(self) -> _Network:
        try:
            return self._onnx() if self.weights.path.suffix == ".onnx" else self._timm()
        except InputError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{self.weights.path} cannot be loaded: {cause}") from error

    def _onnx(self) -> _Network:
        runtime = library("onnxruntime")
        on_gpu = self.device != "cpu" and runtime.get_device() == "GPU"
        providers = ["CUDAExecutionProvider"] * on_gpu + ["CPUExecutionProvider"]
        session = runtime.InferenceSession(str(self.weights.path), providers=providers)
        given, returned = session.get_inputs()[0], session.get_outputs()[0]
        fixed = [side if isinstance(side, int) else None for side in given.shape]
        if len(fixed) != 4 or fixed[1] not in (3, None) or set(returned.shape[2:]) - {1}:
            raise InputError(
                f"{self.weights.path} maps {given.shape} to {returned.shape}; an embedder maps "
                "[batch, 3, height, width] to [batch, length]"
            )
        return _Network(
            lambda pixels: session.run([returned.name], {given.name: pixels})[0],
            fixed[0] or _BATCH,
            fixed[2] or _HEIGHT,
            fixed[3] or _WIDTH,
        )

    def _timm(self) -> _Network:
        torch, timm = library("torch"), library("timm")
        device = self.device or ("cuda" if torch.cuda.is_available() else "cpu")
        device = f"cuda:{device}" if device.isdecimal() else device
        model = timm.create_model(
            self.weights.name,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(self.weights.path)},
            num_classes=0,
        )
        # Convolutions are faster with channels last.
        model = model.eval().to(device, memory_format=torch.channels_last)
        config = model.pretrained_cfg

        def run(pixels: NDArray[np.float32]) -> Any:
            with torch.inference_mode():
                batch = torch.from_numpy(pixels).to(device, memory_format=torch.channels_last)
                return model(batch).cpu().numpy()

        height, width = (
            config["input_size"][1:] if config["fixed_input_size"] else (_HEIGHT, _WIDTH)
        )
        return _Network(run, _BATCH, height, width, config["mean"], config["std"])


def _crop(image: Image, box: Floats) -> Image:
    """The part of the box that is in the image, and at least the nearest pixel."""
    limits = np.array(image.shape[1::-1])
    start = np.clip(np.rint(box[:2]), 0, limits - 1).astype(int)
    stop = np.clip(np.rint(box[2:]), start + 1, limits).astype(int)
    return image[start[1] : stop[1], start[0] : stop[0]]
