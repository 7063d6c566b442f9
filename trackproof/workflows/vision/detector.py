"""An Ultralytics model, in any format that Ultralytics loads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from trackproof.core.arrays import Floats
from trackproof.core.errors import InputError
from trackproof.workflows.vision.footage import Image
from trackproof.workflows.vision.libraries import library
from trackproof.workflows.vision.weights import Weights

DEFAULT_SIZE = 640
MIN_SCORE = 0.1
NMS_IOU = 0.7
MAX_DETECTIONS = 1000
SCORE, CLASS = 4, 5
STRIDE, MAX_SIZE = 32, 8192
# Those whose module and package have one name.
_RUNTIMES = ("openvino", "onnxruntime", "tensorrt", "ncnn", "coremltools", "tensorflow")


@dataclass(frozen=True)
class Yolo:
    """A detector with its settings. The model is loaded when it is first needed.

    Attributes:
        size: The longer side of the network's input, in pixels.
        device: As Ultralytics names it; by default a GPU if there is one.
    """

    weights: Weights
    size: int = DEFAULT_SIZE
    min_score: float = MIN_SCORE
    device: str | None = None

    def __post_init__(self) -> None:
        if self.size not in range(STRIDE, MAX_SIZE + 1, STRIDE):
            raise InputError(
                f"the input size must be a multiple of {STRIDE} up to {MAX_SIZE}, not {self.size}"
            )
        if not 0 < self.min_score < 1:
            raise InputError(f"the least score must lie between 0 and 1, not {self.min_score}")

    @property
    def key(self) -> dict[str, Any]:
        settings = [self.size, self.min_score, NMS_IOU, MAX_DETECTIONS]
        return {"weights": self.weights.digest, "settings": settings}

    @cached_property
    def model(self) -> Any:
        ultralytics = library("ultralytics")
        try:
            return ultralytics.YOLO(str(self.weights.path))
        except Exception as error:
            raise self._failure(error) from error

    @property
    def class_names(self) -> list[str]:
        names = self.model.names
        return [names[number] for number in range(len(names))]

    def __call__(self, image: Image) -> Floats:
        """``(N, 6)``: x1, y1, x2, y2 in the image's pixels, then ``SCORE`` and ``CLASS``."""
        model = self.model
        try:
            (result,) = model.predict(
                image,
                imgsz=self.size,
                conf=self.min_score,
                iou=NMS_IOU,
                max_det=MAX_DETECTIONS,
                device=self.device,
                verbose=False,
            )
        except Exception as error:
            raise self._failure(error) from error
        if result.boxes is None:
            raise InputError(
                f"{self.weights.path} gives no upright boxes: its task is {model.task}"
            )
        # An exported model keeps its own size, whatever it is asked for.
        if (used := max(model.predictor.imgsz)) != self.size:
            raise InputError(
                f"{self.weights.path} runs at {used} px, not {self.size}; give --size {used}, or a "
                ".pt file, which takes any size"
            )
        table: Floats = result.boxes.data.cpu().numpy().astype(float)
        return table

    def _failure(self, error: Exception) -> InputError:
        cause = str(error).strip().partition("\n")[0]
        if isinstance(error, ModuleNotFoundError) and error.name in _RUNTIMES:
            cause = f"its format needs a further package; run: pip install {error.name}"
        return InputError(f"Ultralytics cannot run {self.weights.path}: {cause}")
