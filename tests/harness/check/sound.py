"""Sound trackers in plain NumPy, each of another design. No invariant may call one broken."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackproof import Tracks


@dataclass(eq=False)
class Track:
    id: int
    box: np.ndarray
    label: int = 0
    row: int = -1
    hits: int = 1
    misses: int = 0


def centres(boxes):
    return (boxes[..., :2] + boxes[..., 2:]) / 2 if boxes.shape[-1] == 4 else boxes[..., :3]


def ious(a, b):
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas = (a[:, 2:] - a[:, :2]).prod(axis=1)[:, None] + (b[:, 2:] - b[:, :2]).prod(axis=1)
    return shared / np.maximum(areas - shared, 1e-9)


def cheapest_first(costs, limit):
    pairs = {}
    rows, columns = np.nonzero(costs < limit)
    for _, row, column in sorted(zip(costs[rows, columns], rows, columns, strict=True)):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return pairs


class Nearest:
    """Nearest neighbours in any geometry, in small steps that the zoo overrides one at a time."""

    geometry = "box"
    gate = 40.0

    def __init__(self, max_age=5, min_hits=2, min_score=0.3):
        self.max_age, self.min_hits, self.min_score = max_age, min_hits, min_score
        self.reset()

    def reset(self):
        self.tracks, self.next_id = [], 1

    def step(self, detections):
        rows = self.candidates(detections)
        pairs = {}
        if self.tracks and len(rows):
            pairs = self.match(self.costs(detections, rows))
        for k, track in enumerate(self.tracks):
            if k in pairs:
                self.hit(track, detections, rows[pairs[k]])
            else:
                self.miss(track)
        self.prune()
        for column in self.unmatched(rows, pairs):
            self.tracks.append(self.born(detections, rows[column]))
        return self.output(detections)

    def candidates(self, detections):
        return np.flatnonzero(detections.scores >= self.min_score)

    def costs(self, detections, rows):
        known = centres(np.array([track.box for track in self.tracks]))
        return np.linalg.norm(known[:, None] - centres(detections.boxes[rows]), axis=2)

    def match(self, costs):
        return cheapest_first(costs, self.gate)

    def hit(self, track, detections, row):
        track.box, track.row = detections.boxes[row].copy(), row
        track.hits, track.misses = track.hits + 1, 0

    def miss(self, track):
        track.row, track.misses = -1, track.misses + 1

    def prune(self):
        self.tracks = [track for track in self.tracks if self.lives(track)]

    def lives(self, track):
        return track.misses <= (self.max_age if track.hits >= self.min_hits else 0)

    def unmatched(self, rows, pairs):
        return sorted(set(range(len(rows))) - set(pairs.values()))

    def born(self, detections, row):
        label = 0 if detections.classes is None else detections.classes[row]
        return Track(self.new_id(label), detections.boxes[row].copy(), label, row)

    def new_id(self, label):
        self.next_id += 1
        return self.next_id - 1

    def shows(self, track):
        return track.hits >= self.min_hits and not track.misses

    def output(self, detections):
        return Tracks(
            [track.id for track in self.tracks],
            [track.box for track in self.tracks] or detections.boxes[:0],
            rows=[track.row for track in self.tracks],
            reported=[self.shows(track) for track in self.tracks],
        )


class NearestPoints(Nearest):
    geometry, gate = "point", 0.05


class NearestCuboids(Nearest):
    geometry, gate = "cuboid", 2.0


class ByClass(Nearest):
    """Keeps classes apart, has a birth threshold above its keep threshold, and a capped archive."""

    def reset(self):
        super().reset()
        self.archive = []

    def costs(self, detections, rows):
        labels = np.array([track.label for track in self.tracks])
        return super().costs(detections, rows) + 1e6 * (labels[:, None] != detections.classes[rows])

    def step(self, detections):
        self.scores = detections.scores.copy()
        if len(detections.classes) != len(self.scores):
            raise ValueError("one class for each detection")
        return super().step(detections)

    def unmatched(self, rows, pairs):
        return [k for k in super().unmatched(rows, pairs) if self.scores[rows[k]] > 0.6]

    def prune(self):
        self.archive = [*self.archive, *itertools.filterfalse(self.lives, self.tracks)][-1000:]
        super().prune()


class Overlap:
    """The ``update(array)`` convention: no rows, no tolerance for gaps, one counter for all."""

    ids = itertools.count()

    def __init__(self):
        self.known = np.empty((0, 5))

    def update(self, detections):
        pairs = cheapest_first(1 - ious(detections[:, :4], self.known[:, :4]), 0.7)
        ids = [
            self.known[pairs[row], 4] if row in pairs else next(self.ids)
            for row in range(len(detections))
        ]
        self.known = np.column_stack([detections[:, :4], ids])
        return self.known.copy()


class Trusting:
    """Smooths, reports tracks while they coast, and tolerates longer gaps as their hits add up."""

    def __init__(self, most_trust=12):
        self.most_trust, self.next_id = most_trust, 0
        self.boxes, self.ids, self.trust = np.empty((0, 4)), np.empty(0), np.empty(0)

    def update(self, detections):
        boxes = detections[detections[:, 4] > 0.2, :4]
        overlaps = ious(self.boxes, boxes)
        old, new = linear_sum_assignment(overlaps, maximize=True)
        old, new = (each[overlaps[old, new] > 0.2] for each in (old, new))
        self.boxes[old] += 0.5 * (boxes[new] - self.boxes[old])
        self.trust[old] += 2
        self.trust = np.minimum(self.trust - 1, self.most_trust)
        born, kept = np.delete(boxes, new, axis=0), self.trust >= 0
        self.boxes = np.vstack([self.boxes[kept], born])
        self.ids = np.append(self.ids[kept], self.next_id + np.arange(len(born)))
        self.trust = np.append(self.trust[kept], np.ones(len(born)))
        self.next_id += len(born)
        return np.column_stack([self.boxes, self.ids])


class Kalman:
    """Points at a constant velocity. It needs time stamps, ages tracks by the clock, and gates
    after assigning, so that a distant detection may change a match."""

    geometry = "point"

    def __init__(self, max_seconds=0.5):
        self.max_seconds, self.time, self.next_id, self.tracks = max_seconds, None, 0, []

    def step(self, detections):
        dt = 0.0 if self.time is None else detections.time - self.time
        self.time = detections.time + 0.0
        motion = np.array([[1, dt], [0, 1]])
        noise = 4 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        self.tracks = [t for t in self.tracks if self.time - t["seen"] <= self.max_seconds]
        costs = np.empty((len(self.tracks), len(detections)))
        for k, track in enumerate(self.tracks):
            track.update(x=motion @ track["x"], P=motion @ track["P"] @ motion.T + noise, row=-1)
            errors = detections.boxes - track["x"][0]
            costs[k] = (errors**2).sum(axis=1) / (track["P"][0, 0] + 0.04)
        for k, row in zip(*linear_sum_assignment(costs), strict=True):
            if costs[k, row] < 12:
                track = self.tracks[k]
                gain = track["P"][:, :1] / (track["P"][0, 0] + 0.04)
                track["x"] = track["x"] + gain * (detections.boxes[row] - track["x"][0])
                track["P"] = track["P"] - gain * track["P"][0]
                track.update(row=row, seen=self.time, hits=track["hits"] + 1)
        for row in sorted(set(range(len(detections))) - {track["row"] for track in self.tracks}):
            state = np.vstack([detections.boxes[row], np.zeros(detections.boxes.shape[1])])
            self.tracks.append({"id": self.next_id, "x": state, "P": np.diag([0.04, 400.0])})
            self.tracks[-1].update(row=row, seen=self.time, hits=1)
            self.next_id += 1
        shown = [track for track in self.tracks if track["hits"] >= 3]
        states = np.reshape([track["x"] for track in shown], (-1, 2, detections.boxes.shape[1]))
        ids, rows = [track["id"] for track in shown], [track["row"] for track in shown]
        return Tracks(ids, states[:, 0], rows=rows, velocities=self.velocities(states[:, 1], dt))

    def velocities(self, per_second, dt):
        return per_second


class Equipped(Nearest):
    """Uses warps and embeddings, reports classes and scores, and has a stage for low scores."""

    def __init__(self, low_score=0.1, **settings):
        super().__init__(**settings)
        self.low_score = low_score

    def step(self, detections):
        self.frame = detections
        for track in self.tracks if detections.warp is not None else ():
            self.move(track, detections.warp)
        return super().step(detections)

    def move(self, track, warp):
        track.box = (track.box.reshape(2, 2) @ warp[:, :2].T + warp[:, 2]).ravel()

    def candidates(self, detections):
        return np.flatnonzero(detections.scores >= self.low_score)

    def unmatched(self, rows, pairs):
        scores = self.frame.scores[rows]
        return [k for k in super().unmatched(rows, pairs) if scores[k] >= self.min_score]

    def costs(self, detections, rows):
        costs = super().costs(detections, rows)
        if detections.embeddings is None:
            return costs
        looks = np.array([track.look for track in self.tracks])
        return costs + self.unlikeness(looks @ detections.embeddings[rows].T)

    def unlikeness(self, similarities):
        return 8 * (1 - similarities)

    def note(self, track, detections, row):
        track.score = detections.scores[row]
        track.label = 0 if detections.classes is None else detections.classes[row]
        track.look = None if detections.embeddings is None else detections.embeddings[row].copy()
        return track

    def hit(self, track, detections, row):
        super().hit(track, detections, row)
        self.note(track, detections, row)

    def born(self, detections, row):
        return self.note(super().born(detections, row), detections, row)

    def output(self, detections):
        tracks = super().output(detections)
        tracks.classes = np.array([track.label for track in self.tracks], int)
        tracks.scores = np.array([track.score for track in self.tracks])
        return tracks


class OldestChoosesFirst(Nearest):
    def match(self, costs):
        pairs = {}
        for k, own in enumerate(costs):
            free = [c for c in own.argsort() if own[c] < self.gate and c not in pairs.values()]
            pairs |= {k: free[0]} if free else {}
        return pairs


class Manhattan(Nearest):
    def costs(self, detections, rows):
        known = centres(np.array([track.box for track in self.tracks]))
        return np.abs(known[:, None] - centres(detections.boxes[rows])).sum(axis=2)

    def match(self, costs):
        pairs = zip(*linear_sum_assignment(np.minimum(costs, self.gate)), strict=True)
        return {k: column for k, column in pairs if costs[k, column] < self.gate}


class Windowed(Nearest):
    """A track ends with its sixth miss in forty frames."""

    def lives(self, track):
        track.window = [*getattr(track, "window", []), track.misses > 0][-40:]
        return sum(track.window) < 6 and super().lives(track)


class Ungated(Nearest):
    gate = np.inf


class TooCrowded(Exception):
    pass


class GivesUp(Nearest):
    def step(self, detections):
        if len(detections) > 30:
            raise TooCrowded
        return super().step(detections)


SOUND = [Nearest, NearestPoints, NearestCuboids, ByClass, Overlap, Trusting, Kalman, Equipped]
# Each of these fails an invariant by design, which is a warning.
DESIGNS = {
    OldestChoosesFirst: "row_order_is_irrelevant",
    Windowed: "survives_later_miss",
    Ungated: "id_stays_near_its_track",
    GivesUp: "no_crash",
}
