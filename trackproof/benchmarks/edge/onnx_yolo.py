"""An exported YOLO as a device runs it: with ONNX Runtime and OpenCV, and no torch in memory."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats
from trackproof.workflows.vision.detector import MAX_DETECTIONS, MIN_SCORE, NMS_IOU, SCORE, STRIDE
from trackproof.workflows.vision.footage import Image
from trackproof.workflows.vision.libraries import library

_GREY = (114, 114, 114)


def input_shape(image_size: tuple[int, int], size: int) -> tuple[int, int]:
    """The height and width to which PyTorch pads such an image: 384 x 640 for 1080p at 640."""
    width, height = (round(side * size / max(image_size)) for side in image_size)
    return -(-height // STRIDE) * STRIDE, -(-width // STRIDE) * STRIDE


def letterbox(image: Image, shape: tuple[int, int]) -> tuple[NDArray[np.float32], float, Floats]:
    """The network's input, with the scale and the offset that took the image there."""
    cv2 = library("cv2")
    scale = min(shape[0] / image.shape[0], shape[1] / image.shape[1])
    height, width = (round(side * scale) for side in image.shape[:2])
    top, left = (shape[0] - height) // 2, (shape[1] - width) // 2
    margins = top, shape[0] - height - top, left, shape[1] - width - left
    resized = cv2.resize(image, (width, height))
    padded = cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT, value=_GREY)
    return cv2.dnn.blobFromImage(padded, 1 / 255, swapRB=True), scale, np.array([left, top], float)


class OnnxYolo:
    """Gives what ``Yolo`` does, from an export whose output is ``(1, 4 + classes, anchors)``."""

    def __init__(self, path: Path, threads: int) -> None:
        runtime = library("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        (given,) = self._session.get_inputs()
        self._input, self.shape = given.name, (given.shape[2], given.shape[3])

    def __call__(self, image: Image) -> Floats:
        pixels, scale, offset = letterbox(image, self.shape)
        output = self._session.run(None, {self._input: pixels})[0][0]
        scores = output[SCORE:].max(axis=0)
        output, scores = output[:, scores > MIN_SCORE].T.astype(float), scores[scores > MIN_SCORE]
        classes, sizes = output[:, SCORE:].argmax(axis=1), output[:, 2:SCORE]
        corners = output[:, :2] - sizes / 2
        kept = library("cv2").dnn.NMSBoxesBatched(
            np.hstack([corners, sizes]), scores, classes.astype(np.int32), MIN_SCORE, NMS_IOU
        )
        limits = image.shape[1::-1]
        ends = (np.clip((each - offset) / scale, 0, limits) for each in (corners, corners + sizes))
        return np.column_stack([*ends, scores, classes])[list(kept[:MAX_DETECTIONS])]
