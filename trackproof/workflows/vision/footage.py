"""Videos and folders of images: finding them, naming them, and decoding their frames."""

import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.formats.files import File
from trackproof.formats.format import Role
from trackproof.formats.locating import Selection, located, one_copy
from trackproof.formats.mot import SEQINFO, read_seqinfo
from trackproof.workflows.vision.cache import content_digest
from trackproof.workflows.vision.libraries import library

Image: TypeAlias = NDArray[np.uint8]
"""``(height, width, 3)``, in OpenCV's order: blue, green, red."""

IMAGES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
VIDEOS = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv", ".ts", ".mts")
DRAWN = "-tracks.mp4"
_IMAGE_FOLDERS = ("img1", "img", "imgs", "images", "frames")
_NUMBER = re.compile(r"(\d+)")


@dataclass(frozen=True)
class Footage:
    """One sequence's pixels: a video, or ``files`` that are its images in order.

    Attributes:
        stated_rate: The frame rate in its ``seqinfo.ini``, which overrides a video's own.
    """

    name: str
    files: tuple[Path, ...]
    stated_rate: float | None = None

    @property
    def is_video(self) -> bool:
        return self.files[0].suffix.lower() in VIDEOS

    @property
    def place(self) -> Path:
        return self.files[0] if self.is_video else self.files[0].parent

    @property
    def first_frame(self) -> int:
        """1, unless the images' names are consecutive numbers: then they are the frames'."""
        stems = [file.stem for file in self.files]
        if self.is_video or not all(stem.isdecimal() and len(stem) < 9 for stem in stems):
            return 1
        first = int(stems[0])
        return first if list(map(int, stems)) == list(range(first, first + len(stems))) else 1

    @cached_property
    def digest(self) -> str:
        return content_digest(self.files)

    def header(self) -> tuple[int, float | None]:
        """The number of frames, which a video may overstate or leave 0, and the frame rate."""
        if not self.is_video:
            return len(self.files), None
        cv2, capture = library("cv2"), self._capture()
        length, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        return max(int(length), 0), rate if rate > 0 else None

    @property
    def frame_rate(self) -> float | None:
        return self.stated_rate or self.header()[1]

    @cached_property
    def image_size(self) -> tuple[int, int]:
        height, width = next(self.images_at([0])).shape[:2]
        return width, height

    @cached_property
    def is_turned(self) -> bool:
        """Whether it is a video that is stored on its side or its head, as phones do."""
        return self.is_video and bool(self._capture().get(library("cv2").CAP_PROP_ORIENTATION_META))

    def count(self) -> int:
        """The true number of frames, which takes a pass through a video."""
        return len(self.stamps()) if self.is_video else len(self.files)

    def stray_rows(self, noun: str, frames: Ints, first: int, length: int) -> InputError:
        """The error for rows that lie outside the ``length`` frames from ``first`` on."""
        return InputError(
            f"{self.place} has frames {first} to {first + length - 1}, but its {noun} are in "
            f"frames {frames[0]} to {frames[-1]}; are they of this footage?"
        )

    def stamps(self) -> list[float]:
        """The second at which a video shows each frame, which takes a pass through it."""
        capture = self._capture()
        return [_stamp(capture) for _ in iter(capture.grab, False)]

    def images(self, start: int = 0) -> Iterator[Image]:
        """Every frame from this index on."""
        return (image for image, _ in self.stamped_images(start))

    def stamped_images(self, start: int = 0) -> Iterator[tuple[Image, float]]:
        """As ``images``, with ``stamps``. Each is decoded while the one before it is in use."""
        decoded = self._decoded(count(start))
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(lambda: next(decoded, None))
            while (image := coming.result()) is not None:
                coming = pool.submit(lambda: next(decoded, None))
                yield image

    def images_at(self, indices: Iterable[int]) -> Iterator[Image]:
        """The frames at these rising indices, as far as there are any."""
        return (image for image, _ in self._decoded(indices))

    def _decoded(self, indices: Iterable[int]) -> Iterator[tuple[Image, float]]:
        if self.is_video:
            return self._from_video(indices)
        return ((image, 0.0) for image in self._from_files(indices))

    def _capture(self) -> Any:
        # An absolute path, which FFmpeg cannot take for a URL.
        cv2 = library("cv2")
        capture = cv2.VideoCapture(str(self.place.absolute()))
        if not capture.isOpened():
            raise InputError(f"{self.place} cannot be opened as a video; is it damaged?")
        # OpenCV 4.11 has this off by default.
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return capture

    def _from_video(self, indices: Iterable[int]) -> Iterator[tuple[Image, float]]:
        capture, position = self._capture(), 0
        for index in indices:
            # Seeking is not exact to the frame in every format.
            while position < index and capture.grab():
                position += 1
            found, image = capture.read()
            if not found:
                if index == 0:
                    raise InputError(f"{self.place} has no frame that can be decoded")
                return
            position += 1
            yield image, _stamp(capture)

    def _from_files(self, indices: Iterable[int]) -> Iterator[Image]:
        shape = _decode(self.files[0]).shape
        for index in indices:
            if index >= len(self.files):
                return
            if (image := _decode(self.files[index])).shape != shape:
                raise InputError(
                    f"{self.files[index]} is not the size of {self.files[0].name}; keep only one "
                    "sequence's frames in a folder"
                )
            yield image


def find_footage(source: Path | str, sequences: Selection = None) -> list[Footage]:
    """A video, a folder of images, or every one of these in a data set; empty if there is none.

    A sequence takes its folder's name where it has a ``seqinfo.ini`` or its images lie in ``img1``.
    Of MOT17's three copies of a sequence, one is kept.
    """
    if not (source := Path(source)).exists():
        raise InputError(f"{source} does not exist")
    if source.is_dir():
        found = list(_walk(source))
    else:
        found = _in_folder(source.parent, [source]) if source.suffix.lower() in VIDEOS else []
    by_name: dict[str, Footage] = {}
    for each in found:
        if (other := by_name.setdefault(each.name, each)) is not each:
            raise InputError(
                f"{other.place} and {each.place} would both be named {each.name}; give one of them"
            )
    if not by_name:
        return []
    with located(dict(sorted(by_name.items())), Role.DETECTIONS, sequences=sequences) as entries:
        return [by_name[entry.name] for entry in one_copy(entries)]


def require_footage(source: Path, sequences: Selection = None) -> list[Footage]:
    if not (found := find_footage(source, sequences)):
        raise InputError(
            f"found no footage in {source}; give a video ({', '.join(VIDEOS[:5])}, ...), a folder "
            "of images, or a folder of those"
        )
    return found


def is_footage(source: Path) -> bool:
    """Whether this is plainly pixels: a video, or a folder with nothing but videos and images."""
    paths = list(source.iterdir()) if source.is_dir() else [source]
    return bool(paths) and all(path.suffix.lower() in IMAGES + VIDEOS for path in paths)


def _walk(root: Path) -> Iterator[Footage]:
    seen = set()
    for top, folders, names in os.walk(root, followlinks=True):
        # Data sets link to their images, and a link may lead back up.
        if (real := Path(top).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "trackproof-")))
        if (Path(top) / SEQINFO).is_file() and "img1" in folders:
            # Whatever else lies in a sequence's folder was made from these.
            folders[:], names = ["img1"], []
        yield from _in_folder(Path(top), [Path(top, name) for name in filter(_is_original, names)])


def _is_original(name: str) -> bool:
    """Neither hidden nor a video that ``track`` drew."""
    return not (name.startswith(".") or name.endswith(DRAWN))


def _in_folder(folder: Path, files: list[Path]) -> list[Footage]:
    home = Path(os.path.abspath(folder))  # noqa: PTH100 (a link keeps its own name)
    if videos := sorted(file for file in files if file.suffix.lower() in VIDEOS):
        originals = [
            file.name
            for file in home.iterdir()
            if file.suffix.lower() in VIDEOS and _is_original(file.name)
        ]
        if originals == [videos[0].name] and (home / SEQINFO).is_file():
            return [Footage(home.name, (videos[0],), _stated_rate(home))]
        return [Footage(video.stem, (video,)) for video in videos]
    images = sorted((file for file in files if file.suffix.lower() in IMAGES), key=_natural_order)
    home = home.parent if home.name.lower() in _IMAGE_FOLDERS else home
    return [Footage(home.name, tuple(images), _stated_rate(home))] if images else []


def _natural_order(file: Path) -> tuple[list[Any], str]:
    """frame2 comes before frame10."""
    parts = _NUMBER.split(file.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name


def _stated_rate(folder: Path) -> float | None:
    seqinfo = folder / SEQINFO
    return read_seqinfo(File(seqinfo)).get("frame_rate") if seqinfo.is_file() else None


def _stamp(capture: Any) -> float:
    return float(capture.get(library("cv2").CAP_PROP_POS_MSEC)) / 1000


def timing(stamps: list[float], rate: float | None) -> dict[str, Any]:
    """A video's ``frame_rate`` and, where its frames do not keep to that, their ``times``."""
    times = np.subtract(stamps, stamps[0])
    steps = np.diff(times)
    # A bare stream has no stamps, and gives zeros.
    if len(steps) == 0 or (steps <= 0).any():
        return {"frame_rate": rate}
    # Matroska rounds its stamps to milliseconds.
    if rate and np.allclose(times, np.arange(len(times)) / rate, rtol=1e-5, atol=0.0015):
        return {"frame_rate": rate}
    usual = np.isclose(steps, np.quantile(steps, 0.5, method="lower"), rtol=0.2)
    return {"frame_rate": round(1 / float(steps[usual].mean()), 2), "times": times}


def _decode(file: Path) -> Image:
    cv2, content = library("cv2"), np.fromfile(file, np.uint8)
    image: Image | None = cv2.imdecode(content, cv2.IMREAD_COLOR) if len(content) else None
    if image is None:
        raise InputError(f"{file} cannot be decoded as an image; replace or remove it")
    return image
