"""Detections, embeddings and warps of one sequence. Each is cached apart from the others."""

import hashlib
import logging
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from trackproof.core.columns import WITHOUT_FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.options import FrameChoice, read_options
from trackproof.workflows.vision import camera
from trackproof.workflows.vision.cache import CHUNK_FRAMES, Chunk, Columns, Shelf
from trackproof.workflows.vision.detector import CLASS, SCORE, Yolo
from trackproof.workflows.vision.embedders import Embedder
from trackproof.workflows.vision.footage import Footage, Image, timing

_notices = logging.getLogger("trackproof")

# From the index of a chunk's first frame, the image before it (or itself), and its images.
_Compute = Callable[[int, Image, Iterator[Image]], Columns]


@dataclass(frozen=True)
class Extractor:
    """Computes what is not in ``cache``. What is there needs no vision library."""

    footage: Footage
    cache: Path
    progress: bool = False

    @property
    def _wanted(self) -> range:
        """The chunks that hold the frames which the user chose."""
        choice, origin = read_options().frames or FrameChoice(), self.footage.first_frame
        first = max((choice.first or 0) - origin, 0)
        last = sys.maxsize if choice.last is None else max(choice.last - origin, 0)
        return range(first // CHUNK_FRAMES, last // CHUNK_FRAMES + 1)

    def detections(self, detector: Yolo) -> Sequence:
        """The boxes of every class."""

        def compute(start: int, _: Image, images: Iterator[Image]) -> Columns:
            tables = list(map(detector, images))
            steps = np.repeat(start + np.arange(len(tables)), list(map(len, tables)))
            names = np.array(detector.class_names)
            return {"steps": steps, "table": np.concatenate(tables), "names": names}

        chunks = self._chunks("detections", detector.key, compute)
        steps, table = _joined(chunks, "steps"), _joined(chunks, "table")
        # A box that was clipped to the image's edge may have nothing left.
        kept = (table[:, 2:SCORE] > table[:, :2]).all(axis=1)
        return Sequence(
            frames=steps[kept] + self.footage.first_frame,
            ids=np.full(kept.sum(), CLUTTER),
            boxes=table[kept, :SCORE],
            scores=table[kept, SCORE],
            classes=table[kept, CLASS].astype(np.int64),
            class_names=dict(enumerate(chunks[0].columns["names"].tolist())),
            **self._description(chunks),
        )

    def with_warps(self, detections: Sequence) -> Sequence:
        def compute(start: int, previous: Image, images: Iterator[Image]) -> Columns:
            warps = [camera.estimate_warp(*pair) for pair in pairwise(chain([previous], images))]
            if start == 0:
                warps[0] = np.eye(2, 3)
            return {"warps": np.array(warps)}

        chunks = self._chunks("warps", {"method": camera.METHOD}, compute)
        return self._spanning(detections, chunks).replace(warps=_joined(chunks, "warps"))

    def with_embeddings(self, detections: Sequence, embedder: Embedder) -> Sequence:
        steps = detections.frames - self.footage.first_frame

        def boxes_at(step: int) -> Any:
            return detections.boxes[slice(*np.searchsorted(steps, [step, step + 1]))]

        def compute(start: int, _: Image, images: Iterator[Image]) -> Columns:
            vectors = embedder(zip(images, map(boxes_at, count(start)), strict=False))
            # Half precision keeps cosines to three places, in half the space.
            return {"embeddings": vectors.astype(np.float16)}

        boxes = hashlib.sha256(steps.tobytes() + detections.boxes.tobytes()).hexdigest()
        chunks = self._chunks("embeddings", embedder.key | {"boxes": boxes}, compute)
        return self._spanning(detections, chunks).replace(embeddings=_joined(chunks, "embeddings"))

    def with_times(self, detections: Sequence) -> Sequence:
        """Only the frames and their times, for when nothing else is wanted of the pixels."""

        def compute(start: int, _: Image, images: Iterator[Image]) -> Columns:
            deque(images, maxlen=0)
            return {}

        return self._spanning(detections, self._chunks("times", {}, compute))

    def _description(self, chunks: list[Chunk]) -> dict[str, Any]:
        return {
            "name": self.footage.name,
            "first_frame": self.footage.first_frame + self._wanted.start * CHUNK_FRAMES,
            "length": sum(chunk.facts["frames"] for chunk in chunks),
            "image_size": tuple(chunks[0].facts["image_size"]),
            **self._timing(chunks),
        }

    def _timing(self, chunks: list[Chunk]) -> dict[str, Any]:
        if self.footage.stated_rate or not self.footage.is_video:
            return {"frame_rate": self.footage.stated_rate}
        if all("stamps" in chunk.facts for chunk in chunks):
            stamps = [stamp for chunk in chunks for stamp in chunk.facts["stamps"]]
        else:
            stamps = self.footage.stamps()[self._wanted.start * CHUNK_FRAMES :]
            stamps = stamps[: sum(chunk.facts["frames"] for chunk in chunks)]
        return timing(stamps, chunks[0].facts["frame_rate"])

    def _spanning(self, detections: Sequence, chunks: list[Chunk]) -> Sequence:
        """Imported detections reach only from their first row to their last."""
        described = self._description(chunks)
        first, length = described["first_frame"], described["length"]
        if self._wanted.start:
            detections = detections.clip(first, sys.maxsize)
        if len(chunks) == len(self._wanted):
            detections = detections.clip(0, first + length)
        frames = detections.frames
        if len(frames) and not first <= frames[0] <= frames[-1] < first + length:
            raise self.footage.stray_rows("detections", frames, first, length)
        if (detections.first_frame, detections.length) != (first, length):
            described = {**WITHOUT_FRAME_COLUMNS, **described}
        elif detections.times is not None:
            described["times"] = detections.times
        described["frame_rate"] = described["frame_rate"] or detections.frame_rate
        return detections.replace(**described)

    def _chunks(self, product: str, key: Mapping[str, Any], compute: _Compute) -> list[Chunk]:
        shelf = Shelf(self.cache, product, {"footage": self.footage.digest, **key})
        chunks: list[Chunk] = []
        computed: Iterator[Chunk] | None = None
        for number in self._wanted:
            chunk = None if computed else shelf.read(number)
            # Release 0.1.0 kept no stamps, and may have read a turned video on its side.
            if chunk is None or ("stamps" not in chunk.facts and self.footage.is_turned):
                computed = computed or self._computed(product, number * CHUNK_FRAMES, compute)
                shelf.write(number, chunk := next(computed))
            if chunk.facts["frames"]:
                chunks.append(chunk)
            if chunk.facts["frames"] < CHUNK_FRAMES:
                # It has its say on a video that ends too soon.
                deque(computed or (), maxlen=0)
                break
        if not chunks:
            raise self._too_short()
        return chunks

    def _too_short(self) -> InputError:
        return InputError(
            f"{self.footage.place} ends before --frames {read_options().frames} begin"
        )

    def _computed(self, product: str, start: int, compute: _Compute) -> Iterator[Chunk]:
        """Every chunk from this frame on, to one that is short or empty."""
        total, frame_rate = self.footage.header()
        images = self.footage.stamped_images(max(start - 1, 0))
        if (before := next(images, None)) is None:
            raise self._too_short()
        (latest, stamp), position = before, start
        if start == 0:
            images = chain([(latest, stamp)], images)
        title, hidden = f"{self.footage.name}: {product}", None if self.progress else True
        with tqdm(None, title, total, False, unit="frame", initial=start, disable=hidden) as bar:

            def taken(first: tuple[Image, float], stamps: list[float]) -> Iterator[Image]:
                nonlocal latest, stamp, position
                for latest, stamp in chain([first], islice(images, CHUNK_FRAMES - 1)):
                    position += 1
                    stamps.append(stamp)
                    yield latest
                    bar.update()

            facts = {"frame_rate": frame_rate, "image_size": latest.shape[1::-1]}
            while position == start:
                first, stamps = next(images, None), list[float]()
                columns = {} if first is None else compute(start, latest, taken(first, stamps))
                yield Chunk(facts | {"frames": position - start, "stamps": stamps}, columns)
                start += CHUNK_FRAMES
        # Some containers state only a duration, from which OpenCV works out a number of frames.
        if max(position, stamp * (frame_rate or 0) + 1) < 0.99 * total - 1:
            message = "%s ends after %d frames, though it claims %d; it may be damaged."
            _notices.warning(message, self.footage.place, position, total)


def _joined(chunks: list[Chunk], name: str) -> Any:
    parts = [chunk.columns[name] for chunk in chunks]
    # Without a box, a chunk cannot tell how long an embedding is.
    return np.concatenate([part for part in parts if len(part)] or parts[:1])
