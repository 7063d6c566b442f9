"""The inputs of the speed benchmark: simulated crowds and roads, and public data sets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from trackproof.core.columns import IMAGE_BOXES
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.identification import read_identified
from trackproof.execution.running import track
from trackproof.formats.pairing import Pair, read_detection_pairs
from trackproof.formats.reading import read_truth
from trackproof.formats.sidecar import sidecar_path
from trackproof.formats.writing import write_dataset, write_results
from trackproof.simulator.appearance import blurred, with_embeddings
from trackproof.simulator.camera import Camera
from trackproof.simulator.datasets import simulate_dataset
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import Flow, Scene
from trackproof.simulator.truth import simulate
from trackproof.trackers.loading import make_tracker

# How many frames a crowd of each size lasts.
CROWDS = {3: 3000, 10: 1000, 50: 60, 100: 300, 1000: 30}
# Likewise for files of 20 boxes a frame.
FILES = {"rows-20k": 1000, "rows-200k": 10_000}
MISS_RATE = 0.1
CLUTTER_PER_OBJECT = 0.05
EMBEDDING_SIZE = 128
# The peers need minutes for all of KITTI.
KITTI_SEQUENCES = ("0006", "0012", "0014")
# Where each data set's truth and detections lie in the data folder.
PUBLIC = {
    "MOT17": ("MOT17/train", "MOT17/train"),
    "MOT20-01": ("MOT20/train/MOT20-01", "MOT20/detections/yolox/MOT20-01.txt"),
    "DanceTrack": ("DanceTrack/val",),
    "KITTI": ("kitti/training/label_02", "kitti/detections/pointrcnn"),
}

_SQUARE_METRES_EACH = 4
_PIXELS_A_METRE = 60
_FAR = 1000
_MARGIN = 20


@dataclass(frozen=True)
class Input:
    """Truth and detections, with what is made of them on demand.

    Attributes:
        scratch: A folder of its own for files.
        source: Where the truth's and the detections' files are, if it was read from any.
    """

    pairs: list[Pair]
    protocol: str
    scratch: Path
    source: tuple[Path, ...] = ()

    @property
    def truth(self) -> list[Sequence]:
        return [truth for truth, _ in self.pairs]

    @property
    def detections(self) -> list[Sequence]:
        return [detections for _, detections in self.pairs]

    @property
    def objects(self) -> int:
        """How many a frame has on average."""
        return round(sum(map(len, self.truth)) / sum(each.length for each in self.truth))

    @cached_property
    def embedded(self) -> list[Sequence]:
        """The detections, each with a noisy copy of its object's simulated embedding."""
        pairs = read_identified(*self.source) if len(self.source) == 2 else self.pairs
        return [_with_noisy_embeddings(detections) for _, detections in pairs]

    @cached_property
    def results(self) -> list[Sequence]:
        """What the evaluators score: the output of ByteTrack, or of AB3DMOT for cuboids."""
        name = "bytetrack" if self.truth[0].geometry is Geometry.BOX else "ab3dmot"
        return [track(make_tracker(name), each).results for each in self.detections]

    @cached_property
    def truth_folder(self) -> Path:
        """A folder of MOTChallenge sequences, or of KITTI label files."""
        if self.source:
            return self.source[0].parent if (self.source[0] / "gt").is_dir() else self.source[0]
        folder = self.scratch / "truth"
        paths = _without_side_files(write_dataset(folder, self.truth, self.detections))
        return folder if self.truth[0].geometry is Geometry.BOX else paths[0].parent

    @cached_property
    def results_folder(self) -> Path:
        # The KITTI evaluator insists on this name.
        folder = self.scratch / "results" / "data_0"
        _without_side_files(write_results(folder, self.results))
        return folder


def crowd_scene(count: int, frames: int) -> Scene:
    """People who wander over a square, seen from afar. The square grows with their number."""
    half_side = math.sqrt(count * _SQUARE_METRES_EACH) / 2
    pixels, focal_length = (
        round(2 * (half_side + _MARGIN) * _PIXELS_A_METRE),
        _FAR * _PIXELS_A_METRE,
    )
    camera = Camera(
        image_size=(pixels, pixels),
        height=_FAR,
        focal_length=focal_length,
        horizon=0.5 - focal_length / pixels,
        range=2 * _FAR,
    )
    people = Flow(
        count=count,
        anchor=0.5,
        position=(0, _FAR),
        position_spread=(half_side, half_side),
        heading_spread=180,
        speed=1.25,
        speed_spread=0.35,
        turning=15,
    )
    return Scene(name=f"crowd-{count}", duration=frames / 30, camera=camera, flows=(people,))


def plain_faults(objects: int) -> Faults:
    """The faults that the peers can simulate too: noise, misses, clutter and varying scores."""
    return Faults().changed(
        {
            "position.std": 0.03,
            "size.std": 0.03,
            "misses.rate": MISS_RATE,
            "clutter.rate": CLUTTER_PER_OBJECT * objects,
            "scores.levels": (0.1, 0.3, 0.6, 0.8, 0.9, 0.95, 1.0),
        }
    )


def available_inputs(data: Path | None) -> dict[str, Callable[[Path], Input]]:
    """A loader for each simulated input, and each public one that ``data`` holds."""
    loaders: dict[str, Callable[[Path], Input]] = {
        f"crowd-{count}": partial(_crowd, count) for count in CROWDS
    }
    loaders |= {name: partial(_crowd, 20, frames=frames) for name, frames in FILES.items()}
    loaders["highway"] = _highway
    for name, places in PUBLIC.items():
        if data and all((data / place).exists() for place in places):
            source = tuple((data / place).resolve() for place in places)
            loaders[name] = partial(_public, name, source)
    return loaders


def _crowd(count: int, scratch: Path, frames: int = 0) -> Input:
    truth = simulate(crowd_scene(count, frames or CROWDS[count]), 0)
    return Input([(truth, apply_faults(truth, plain_faults(count), 0))], "mot17", scratch)


def _highway(scratch: Path) -> Input:
    changes = {"geometry": Geometry.CUBOID, "frame_rate": 10, "duration": 3}
    truth, detections = (
        # KITTI's rules would excuse every row that has no image box.
        each.replace(extras={IMAGE_BOXES: np.tile([0.0, 0, 50, 50], (len(each), 1))})
        for each in simulate_dataset("highway", changes=changes)[0]
    )
    return Input([(truth, detections)], "plain", scratch)


def _public(name: str, source: tuple[Path, ...], scratch: Path) -> Input:
    if name == "KITTI":
        pairs = read_identified(source[0], source[1], "car", sequences=KITTI_SEQUENCES)
        return Input(pairs, "plain", scratch, source)
    if name == "DanceTrack":
        truth = read_truth(source[0])
        pairs = [(each, apply_faults(each, plain_faults(10), 0)) for each in truth]
    else:
        pairs = read_detection_pairs(source[0], source[1])
    return Input(pairs, "mot20" if name == "MOT20-01" else "mot17", scratch, source)


def _with_noisy_embeddings(detections: Sequence) -> Sequence:
    strangers = CLUTTER - np.arange(len(detections))
    owners = np.where(detections.ids == CLUTTER, strangers, detections.ids)
    looks = with_embeddings(detections.replace(ids=owners), 0.7, size=EMBEDDING_SIZE).embeddings
    assert looks is not None
    return detections.replace(embeddings=blurred(looks, 0.3, np.random.default_rng(0)))


def _without_side_files(paths: list[Path]) -> list[Path]:
    """Leave the text alone, which is all that the peers can read."""
    for path in paths:
        sidecar_path(path).unlink()
    return paths
