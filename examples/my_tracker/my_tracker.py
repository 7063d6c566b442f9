"""A small tracker: constant velocity, overlap, and the Hungarian method."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackproof import Detections, Tracks


@dataclass
class Track:
    id: int
    box: np.ndarray
    row: int
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    hits: int = 1
    misses: int = 0

    def predict(self) -> None:
        self.box = self.box + np.tile(self.velocity, 2)
        self.row = -1
        self.misses += 1

    def update(self, box: np.ndarray, row: int) -> None:
        error = box - self.box
        self.velocity = self.velocity + 0.3 * (error[:2] + error[2:]) / 2 / self.misses
        self.box = self.box + 0.7 * error
        self.row, self.hits, self.misses = row, self.hits + 1, 0


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas = (a[:, 2:] - a[:, :2]).prod(axis=1)[:, None] + (b[:, 2:] - b[:, :2]).prod(axis=1)
    return shared / np.maximum(areas - shared, 1e-9)


class MyTracker:
    def __init__(self, max_age: int = 15, min_iou: float = 0.2, min_score: float = 0.3) -> None:
        self.max_age, self.min_iou, self.min_score = max_age, min_iou, min_score
        self.tracks: list[Track] = []
        self.next_id = 1

    def step(self, detections: Detections) -> Tracks:
        rows = np.flatnonzero(detections.scores >= self.min_score)
        for track in self.tracks:
            track.predict()
        gains = overlaps(self._boxes(), detections.boxes[rows])
        gains[gains < self.min_iou] = 0
        for k, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[k, column]:
                self.tracks[k].update(detections.boxes[rows[column]], rows[column])
        self.tracks = [t for t in self.tracks if t.misses <= (self.max_age if t.hits > 1 else 0)]
        for row in sorted(set(rows) - {track.row for track in self.tracks}):
            self.tracks.append(Track(self.next_id, detections.boxes[row].copy(), row))
            self.next_id += 1
        return Tracks(
            ids=[track.id for track in self.tracks],
            boxes=self._boxes(),
            rows=[track.row for track in self.tracks],
            reported=[track.hits > 1 and not track.misses for track in self.tracks],
        )

    def _boxes(self) -> np.ndarray:
        return np.reshape([track.box for track in self.tracks], (-1, 4))
