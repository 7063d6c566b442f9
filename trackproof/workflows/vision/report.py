"""What ``detect`` and ``track`` say of footage, and tracks drawn on it as a video."""

from collections import defaultdict, deque
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.core.storage import FileKind, atomic_path, require_replaceable
from trackproof.formats.options import read_options
from trackproof.reporting.palette import colour
from trackproof.reporting.tables import printable
from trackproof.workflows.vision.camera import camera_kind, camera_speed
from trackproof.workflows.vision.footage import Footage, Image
from trackproof.workflows.vision.libraries import library

_USUAL_RATE = 30.0
_TRAIL_SECONDS = 2
_MAX_NAMED_CLASSES = 8
_WHITE = (255, 255, 255)
# An MP4 box that players skip. It ends each video of ours, the only kind that is replaced.
_MARK = b"\x00\x00\x00\x12freetrackproof"


def classes_text(detections: Sequence) -> str:
    names = list(detections.class_names.values())
    kept = ", ".join(names) if len(names) <= _MAX_NAMED_CLASSES else f"{len(names)} of them"
    return f"Classes: {printable(kept)} (--class takes names with commas, or all)"


def detection_row(detections: Sequence) -> dict[str, Any]:
    speed = camera_speed(detections)
    return {
        "frames": detections.length,
        "detections": len(detections),
        "embedding": None if detections.embeddings is None else detections.embeddings.shape[1],
        "camera": camera_kind(speed),
        "px/frame": speed,
    }


def draw_tracks(
    footage: Footage, results: Sequence, path: Path | str, *, progress: bool = False
) -> None:
    """Write an MP4 video of the footage, with each track's box, ID and trail."""
    path, cv2 = Path(path), library("cv2")
    _require_drawable(results, path)
    rate = results.frame_rate or footage.frame_rate or _USUAL_RATE
    width, height = footage.image_size
    painter = _Painter(results, max(width, height), round(_TRAIL_SECONDS * rate))
    title, hidden = f"{footage.name}: drawing", None if progress else True
    is_cut = read_options().frames is not None
    with atomic_path(path) as scratch:
        writer = cv2.VideoWriter(
            str(scratch), cv2.VideoWriter.fourcc(*"mp4v"), rate, (width, height)
        )
        if not writer.isOpened():
            raise InputError(f"OpenCV cannot write {path} at {width} x {height} pixels")
        try:
            start = max(results.first_frame - footage.first_frame, 0) if is_cut else 0
            shown = islice(footage.images(start), results.length if is_cut else None)
            images = tqdm(shown, title, results.length, False, disable=hidden)
            for frame, image in enumerate(images, footage.first_frame + start):
                writer.write(painter.paint(image, frame))
        finally:
            writer.release()
        with scratch.open("ab") as file:
            file.write(_MARK)


def _require_drawable(results: Sequence, path: Path) -> None:
    if results.geometry is not Geometry.BOX:
        raise InputError(f"only 2D boxes can be drawn, and these tracks are {results.geometry}s")
    if path.suffix.lower() != ".mp4":
        raise InputError(f"{path} must end in .mp4")
    require_replaceable(path, FileKind("a video", _has_mark))


def _has_mark(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MARK), 0))
        return file.read() == _MARK


class _Painter:
    """Paints frames in order, remembering where each track has been."""

    def __init__(self, results: Sequence, extent: int, trail_frames: int) -> None:
        self._cv2, self._results = library("cv2"), results
        self._stroke = max(round(extent / 640), 1)
        self._font = self._cv2.FONT_HERSHEY_SIMPLEX, max(extent / 2200, 0.42)
        # A coasting track can leave the range of OpenCV's integers.
        self._corners = np.clip(results.boxes, -extent, 2 * extent).round().astype(int)
        self._trails: dict[int, deque[tuple[int, int]]] = defaultdict(
            lambda: deque(maxlen=trail_frames)
        )

    def paint(self, image: Image, frame: int) -> Image:
        cv2, results = self._cv2, self._results
        for row in range(*np.searchsorted(results.frames, [frame, frame + 1])):
            track, (left, top, right, bottom) = int(results.ids[row]), self._corners[row].tolist()
            ink = tuple(bytes.fromhex(colour(track)[1:])[::-1])
            self._trails[track].append(((left + right) // 2, bottom))
            for start, end in pairwise(self._trails[track]):
                cv2.line(image, start, end, ink, self._stroke, cv2.LINE_AA)
            cv2.rectangle(image, (left, top), (right, bottom), ink, self._stroke + 1)
            kind = "" if results.classes is None else results.class_names.get(results.classes[row])
            self._label(image, f"{track} {kind or ''}".strip(), left, top, ink)
        self._label(image, f"frame {frame}", 0, 0, (0, 0, 0))
        return image

    def _label(self, image: Image, text: str, left: int, top: int, ink: tuple[int, ...]) -> None:
        """Above the corner, or as near to that as the image allows."""
        cv2, pad, weight = self._cv2, 2 * self._stroke, (self._stroke + 1) // 2
        (width, height), _ = cv2.getTextSize(text, *self._font, weight)
        left, base = max(left, 0), max(top, height + 2 * pad)
        corner = (left + width + 2 * pad, base - height - 2 * pad)
        cv2.rectangle(image, (left, base), corner, ink, cv2.FILLED)
        cv2.putText(image, text, (left + pad, base - pad), *self._font, _WHITE, weight, cv2.LINE_AA)
