"""The panel: changes that people make to a tracker, each a single setting or a slip in code."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from trackproof.benchmarks.realism.slips import Slipped
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.trackers.loading import TrackerSpec


class Family(NamedTuple):
    """A baseline, and the changes that are made to it, one at a time."""

    tracker: str
    geometry: Geometry
    base: Mapping[str, Any]
    settings: Mapping[str, Sequence[Any]]
    slips: Sequence[str]

    @property
    def name(self) -> str:
        return f"{self.tracker} ({self.geometry})" if "geometry" in self.base else self.tracker

    @property
    def is_library(self) -> bool:
        return ":" in self.tracker

    @property
    def baseline(self) -> TrackerSpec:
        return TrackerSpec(self.tracker, dict(self.base))

    def changes(self, class_name: str | None = None) -> Iterator[tuple[str, TrackerSpec]]:
        """Less those that the tracker refuses beside its defaults for this class."""
        for name, values in self.settings.items():
            for value in values:
                spec = TrackerSpec(self.tracker, {**self.base, name: value})
                try:
                    if class_name:
                        TrackerSpec(spec, class_name=class_name).defaults()
                except InputError:
                    continue
                yield f"{name}={value}", spec
        for slip in self.slips:
            yield slip, TrackerSpec(Slipped, {"tracker": self.tracker, "slip": slip, **self.base})


_BYTE: dict[str, list[Any]] = {
    "max_age": [1, 5, 15, 60, 120],
    "min_iou": [0.1, 0.3, 0.5],
    "high_score": [0.3, 0.7, 0.9],
    "low_score": [0.5],
    "birth_score": [0.9],
    "min_hits": [1, 5, 10],
    "coast": [3, 30],
    "fuse_score": [True],
    "measurement_noise": [0.01, 0.2],
    "velocity_noise": [0.001, 0.05],
}
_TIMING = ("two frames late", "every second frame", "restarted every 150 frames")
_IN_SPACE = ("rows reversed", "single precision", "best 8 kept", "cut at 40 m", *_TIMING[1:])

PANEL = (
    Family(
        "sort",
        Geometry.BOX,
        {},
        {
            "max_age": [0, 3, 10, 20, 60],
            "min_iou": [0.1, 0.2, 0.5, 0.7],
            "min_hits": [1, 2, 5, 10],
            "min_score": [0.3, 0.6, 0.9],
        },
        ("whole pixels", "boxes padded", "best 20 kept", "suppressed again", *_TIMING),
    ),
    Family(
        "bytetrack",
        Geometry.BOX,
        {},
        _BYTE | {"box_state": ["width_height"], "low_min_iou": [0.3], "position_noise": [0.01]},
        (
            *("scores left out", "scores squared", "scores in reverse order", "single precision"),
            *("rows reversed", "best 8 kept", "small boxes dropped", "wide boxes dropped"),
            *_TIMING,
        ),
    ),
    Family(
        "botsort",
        Geometry.BOX,
        {"appearance": False},
        _BYTE | {"camera_motion": [False], "box_state": ["aspect_height"]},
        ("warp inverted", "warp at half scale", "whole pixels", "boxes padded", "best 20 kept"),
    ),
    Family(
        "kinematic",
        Geometry.BOX,
        {"geometry": "box"},
        {
            "order": [1],
            "max_age": [2, 5, 30],
            "gate": [6.0, 12.0, 40.0],
            "measurement_std": [0.03, 0.2],
            "process_std": [0.5, 10.0],
            "min_hits": [1, 5],
            "coast": [10],
            "min_score": [0.5],
        },
        ("rows reversed", "small boxes dropped"),
    ),
    Family(
        "ab3dmot",
        Geometry.CUBOID,
        {},
        {
            "max_age": [1, 3, 5, 10],
            "min_hits": [1, 2, 5],
            "threshold": [-0.6, -0.4, 0.0, 0.1],
            "matcher": ["greedy"],
            "affinity": ["giou_2d"],
            "measurement_std": [0.3, 3.0],
            "min_score": [0.0, 2.0, 6.0],
        },
        ("yaw mirrored", "length and width swapped", *_IN_SPACE),
    ),
    Family(
        "kinematic",
        Geometry.CUBOID,
        {"geometry": "cuboid"},
        {
            "order": [1],
            "max_age": [1, 3, 30],
            "gate": [6.0, 40.0],
            "measurement_std": [0.1, 1.0],
            "process_std": [0.5, 10.0],
            "min_hits": [1, 3, 5],
            "coast": [2, 10],
            "min_score": [0.0, 3.0],
        },
        ("two frames late", "cut at 40 m"),
    ),
    Family(
        "roboflow:bytetrack",
        Geometry.BOX,
        {},
        {
            "lost_track_buffer": [5, 90],
            "minimum_iou_threshold": [0.3, 0.5],
            "minimum_consecutive_frames": [1, 10],
            "track_activation_threshold": [0.9],
        },
        ("best 20 kept", "boxes padded"),
    ),
    Family(
        "boxmot:sfsort",
        Geometry.BOX,
        {},
        {
            "central_timeout": [5, 30],
            "marginal_timeout": [30],
            "match_th_first": [0.3],
            "high_th": [0.9],
        },
        ("every second frame", "small boxes dropped", "scores left out"),
    ),
    Family(
        "ultralytics:bytetrack",
        Geometry.BOX,
        {},
        {
            "track_buffer": [5, 15, 60],
            "match_thresh": [0.5, 0.95],
            "new_track_thresh": [0.7],
            "fuse_score": [False],
        },
        ("two frames late",),
    ),
)
