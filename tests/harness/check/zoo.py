"""Broken trackers: a sound one with one realistic slip each, and the invariant that it breaks."""

import copy
import ctypes
import os
import sys
import time
from typing import ClassVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from tests.harness.check.sound import (
    Equipped,
    Kalman,
    Nearest,
    NearestCuboids,
    NearestPoints,
    Overlap,
    centres,
    ious,
)
from trackproof import Tracks

ZOO = {}
FATAL = {}


def breaks(invariant, register=ZOO):
    def note(tracker):
        register[tracker] = invariant
        return tracker

    return note


@breaks("no_crash")
class MaxOfNothing(Nearest):
    def candidates(self, detections):
        return np.flatnonzero(detections.scores >= self.min_score * detections.scores.max())


@breaks("no_crash_on_degenerate_input")
class NanReachesSolver(Nearest):
    def costs(self, detections, rows):
        sides = detections.boxes[rows, 2:] - detections.boxes[rows, :2]
        with np.errstate(all="ignore"):
            costs = super().costs(detections, rows) * (sides[:, 1] / sides[:, 1])
        linear_sum_assignment(costs)
        return costs


@breaks("no_crash_on_degenerate_input")
class DividesByTimeStep(Kalman):
    def velocities(self, per_second, dt):
        return per_second * dt * (1 / dt) if len(per_second) else per_second


@breaks("no_crash_on_degenerate_input")
class ExitsOnFlatBox(Nearest):
    def born(self, detections, row):
        if detections.boxes[row, 3] <= detections.boxes[row, 1]:
            sys.exit("invalid box")
        return super().born(detections, row)


@breaks("no_crash", FATAL)
class Segfaults(Nearest):
    def hit(self, track, detections, row):
        if track.misses == self.max_age:
            ctypes.string_at(0)
        super().hit(track, detections, row)


@breaks("no_crash", FATAL)
class Aborts(Nearest):
    def step(self, detections):
        if len(np.unique(detections.boxes, axis=0)) < len(detections):
            os._exit(3)
        return super().step(detections)


@breaks("no_hang", FATAL)
class SpinsOnFlatBox(Nearest):
    def born(self, detections, row):
        height = detections.boxes[row, 3] - detections.boxes[row, 1]
        while height < 1:
            height *= 2
        return super().born(detections, row)


@breaks("no_hang", FATAL)
class WaitsForDetections(Nearest):
    def step(self, detections):
        while self.tracks and not len(detections):
            time.sleep(0.05)
        return super().step(detections)


@breaks("accepts_degenerate_input")
class RefusesFlatBox(Nearest):
    def step(self, detections):
        if (detections.boxes[:, 2:] <= detections.boxes[:, :2]).any():
            raise ValueError("boxes must have a positive size")
        return super().step(detections)


@breaks("output_is_well_formed")
class NoneWhenEmpty(Nearest):
    def output(self, detections):
        return super().output(detections) if self.tracks else None


@breaks("output_is_well_formed")
class FiltersIdsOnly(Nearest):
    def output(self, detections):
        ids = [track.id for track in self.tracks if self.shows(track)]
        return Tracks(ids, [track.box for track in self.tracks])


@breaks("output_is_finite")
class KeepsAspectRatio(Nearest):
    def hit(self, track, detections, row):
        super().hit(track, detections, row)
        width, height = track.box[2:] - track.box[:2]
        with np.errstate(all="ignore"):
            track.box[2] = track.box[0] + width / height * height


@breaks("ids_are_unique")
class IdFromCount(Nearest):
    def new_id(self, label):
        return len(self.tracks) + 1


@breaks("ids_are_unique")
class CounterForEachClass(Nearest):
    def new_id(self, label):
        counts = vars(self).setdefault("counts", {})
        counts[label] = counts.get(label, 0) + 1
        return counts[label]


@breaks("ids_are_unique")
class EightBitIds(Nearest):
    def new_id(self, label):
        return super().new_id(label) % 256


@breaks("ids_are_unique")
class TenBitIds(Nearest):
    def new_id(self, label):
        return super().new_id(label) % 1024


@breaks("rows_are_valid")
class KeepsStaleRow(Nearest):
    def miss(self, track):
        track.misses += 1


@breaks("rows_are_valid")
class SharesDetections(NearestPoints):
    def match(self, costs):
        return {k: row.argmin() for k, row in enumerate(costs) if row.min() < self.gate}


@breaks("row_is_near_its_track")
class RowAmongHighScores(Nearest):
    def born(self, detections, row):
        track = super().born(detections, row)
        track.row = self.candidates(detections).searchsorted(row)
        return track

    def hit(self, track, detections, row):
        super().hit(track, detections, row)
        track.row = self.candidates(detections).searchsorted(row)


@breaks("id_stays_near_its_track")
class NoGate(NearestCuboids):
    gate = np.inf


@breaks("id_stays_near_its_track")
class GatesOneAxis(Nearest):
    def costs(self, detections, rows):
        known = centres(np.array([track.box for track in self.tracks]))
        return np.abs(known[:, None, 0] - centres(detections.boxes[rows])[:, 0])


@breaks("id_stays_near_its_track")
class RecyclesIds(NearestPoints):
    def new_id(self, label):
        return max((track.id for track in self.tracks), default=0) + 1


@breaks("one_track_per_object")
class SharesDetectionsUnseen(Nearest):
    match = SharesDetections.match

    def output(self, detections):
        shown = list(filter(self.shows, self.tracks))
        return Tracks([track.id for track in shown], [track.box for track in shown])


@breaks("inputs_stay_untouched")
class SortsInPlace(Overlap):
    def update(self, detections):
        detections[:] = detections[np.argsort(-detections[:, 4])]
        return super().update(detections)


@breaks("inputs_stay_untouched")
class KeepsCallersArray(NearestPoints):
    def born(self, detections, row):
        track = super().born(detections, row)
        track.box = detections.boxes[row]
        return track

    def hit(self, track, detections, row):
        track.box[:] = detections.boxes[row]
        track.row, track.hits, track.misses = row, track.hits + 1, 0


@breaks("clean_object_is_reported")
class ScoreInPerCent(Nearest):
    def candidates(self, detections):
        return np.flatnonzero(detections.scores >= 100 * self.min_score)


@breaks("clean_object_is_reported")
class ReturnsWidthAndHeight(Nearest):
    def output(self, detections):
        tracks = super().output(detections)
        tracks.boxes[:, 2:] -= tracks.boxes[:, :2]
        return Tracks(tracks.ids, tracks.boxes)


@breaks("clean_object_keeps_its_id")
class EndsByAge(Nearest):
    def lives(self, track):
        return super().lives(track) and track.hits < 255


@breaks("clean_object_keeps_its_id")
class NeverMoves(NearestCuboids):
    def hit(self, track, detections, row):
        track.row, track.hits, track.misses = row, track.hits + 1, 0


@breaks("track_fits_its_object")
class SwapsLengthAndWidth(NearestCuboids):
    def hit(self, track, detections, row):
        super().hit(track, detections, row)
        track.box[[4, 5]] = track.box[[5, 4]]


@breaks("empty_frames_age_tracks")
class ReturnsEarly(Nearest):
    def step(self, detections):
        return super().step(detections) if len(detections) else Tracks([], [])


@breaks("empty_frames_age_tracks")
class ClearsOnEmptyFrame(NearestPoints):
    def step(self, detections):
        self.tracks = self.tracks if len(detections) else []
        return super().step(detections)


@breaks("survives_shorter_gap")
class CascadeSkipsAnAge(Nearest):
    def costs(self, detections, rows):
        levels = {0: 0.0, 1: 0.1, 3: 0.3, 4: 0.4, 5: 0.5}
        waits = np.array([levels.get(track.misses, np.inf) for track in self.tracks])
        return super().costs(detections, rows) + waits[:, None]


@breaks("survives_later_miss")
class RemovedButMatchable(Nearest):
    def miss(self, track):
        doomed = getattr(track, "removed", False)
        super().miss(track)
        track.removed = doomed or track.misses == self.max_age
        track.misses += self.max_age * doomed


@breaks("survives_gap_again")
class MissesNeverReset(NearestCuboids):
    def miss(self, track):
        track.total = getattr(track, "total", 0) + 1
        track.row, track.misses = -1, track.total


@breaks("first_frame_track_survives_miss")
class ShowsFirstFrameAtOnce(Nearest):
    frames = 0

    def output(self, detections):
        self.frames += 1
        return super().output(detections)

    def shows(self, track):
        return super().shows(track) or self.frames == 1

    def reset(self):
        super().reset()
        self.frames = 0


@breaks("reported_track_survives_miss")
class ConfirmsAFrameLate(Nearest):
    def lives(self, track):
        return track.misses <= (self.max_age if track.hits > self.min_hits else 0)


@breaks("life_ignores_distant_objects")
class RemovesWhileWalking(Nearest):
    def prune(self):
        for track in self.tracks:
            if not self.lives(track):
                self.tracks.remove(track)


@breaks("life_ignores_distant_objects")
class FixedCapacity(NearestPoints):
    def unmatched(self, rows, pairs):
        return super().unmatched(rows, pairs)[: 100 - len(self.tracks)]


@breaks("gone_object_ends")
class TentativeTracksLinger(Nearest):
    def lives(self, track):
        return track.hits < self.min_hits or track.misses <= self.max_age


@breaks("threshold_has_no_hole")
class StrictOnBothSides(Nearest):
    def candidates(self, detections):
        high, low = detections.scores > 0.57, (detections.scores > 0.1) & (detections.scores < 0.57)
        return np.flatnonzero(high | low)


@breaks("higher_score_is_no_worse")
class BandsDoNotMeet(Nearest):
    def candidates(self, detections):
        high, low = detections.scores >= 0.6, (detections.scores > 0.1) & (detections.scores < 0.5)
        return np.flatnonzero(high | low)


@breaks("state_stays_bounded")
class ArchivesTheDead(Nearest):
    def prune(self):
        vars(self).setdefault("dead", []).extend(t for t in self.tracks if not self.lives(t))
        super().prune()


@breaks("state_stays_bounded")
class RemembersEveryId(NearestCuboids):
    def new_id(self, label):
        vars(self).setdefault("label_of", {})[self.next_id] = int(label)
        return super().new_id(label)


@breaks("replay_is_identical")
class UnseededNoise(NearestPoints):
    def hit(self, track, detections, row):
        super().hit(track, detections, row)
        track.box += np.random.default_rng().normal(0, 1e-4, 2)


@breaks("row_order_is_irrelevant")
class FirstComeFirstServed(Nearest):
    def match(self, costs):
        pairs = {}
        for column in range(costs.shape[1]):
            free = [k for k in np.argsort(costs[:, column]) if k not in pairs]
            if free and costs[free[0], column] < self.gate:
                pairs[free[0]] = column
        return pairs


@breaks("row_order_is_irrelevant")
class SortsScoresOnly(NearestCuboids):
    def candidates(self, detections):
        return np.flatnonzero(np.sort(detections.scores)[::-1] >= self.min_score)


@breaks("reset_starts_afresh")
class ResetKeepsTracks(Nearest):
    def reset(self):
        self.tracks, self.next_id = getattr(self, "tracks", []), getattr(self, "next_id", 1)


@breaks("instances_are_isolated")
class BuildingRestartsIds(Nearest):
    def reset(self):
        super().reset()
        BuildingRestartsIds.count = 0

    def new_id(self, label):
        BuildingRestartsIds.count += 1
        return BuildingRestartsIds.count


@breaks("instances_are_isolated")
class SettingsOnTheClass(NearestPoints):
    limits: ClassVar = {}

    def __init__(self, max_age=5):
        self.limits["age"] = max_age
        super().__init__()

    def lives(self, track):
        self.max_age = self.limits["age"]
        return super().lives(track)


@breaks("translation_is_irrelevant")
class ClipsAtZero(Nearest):
    def hit(self, track, detections, row):
        super().hit(track, detections, row)
        track.box = track.box.clip(0)


@breaks("mirroring_is_irrelevant")
class SignedGate(NearestPoints):
    def costs(self, detections, rows):
        known = np.array([track.box for track in self.tracks])
        leftward = known[:, None, 0] - detections.boxes[rows, 0]
        return super().costs(detections, rows) + 4 * leftward.clip(0)


@breaks("yaw_flip_is_irrelevant")
class AveragesYaw(NearestCuboids):
    def hit(self, track, detections, row):
        yaw = track.box[3]
        super().hit(track, detections, row)
        track.box[3] = 0.3 * track.box[3] + 0.7 * yaw


@breaks("time_origin_is_irrelevant")
class SinglePrecisionTime(Kalman):
    def step(self, detections):
        rounded = float(np.float32(detections.time))
        return super().step(type(detections)(detections.boxes, time=rounded))


@breaks("distant_detection_is_irrelevant")
class GatesAfterAssigning(Nearest):
    def match(self, costs):
        pairs = zip(*linear_sum_assignment(costs**2), strict=True)
        return {k: column for k, column in pairs if costs[k, column] < self.gate}


@breaks("clean_scene_scores_perfectly")
class GateInMetres(Nearest):
    gate = 2.0

    def lives(self, track):
        return track.misses <= self.max_age


@breaks("velocity_converges")
class VelocityPerFrame(Kalman):
    def velocities(self, per_second, dt):
        return per_second * dt


@breaks("boxes_are_read_as_corners")
class HandsCornersForSizes(Nearest):
    gate = 0.7

    def costs(self, detections, rows):
        def corners(boxes):
            return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])

        known = np.array([track.box for track in self.tracks])
        return 1 - ious(corners(known), corners(detections.boxes[rows]))


@breaks("every_class_is_tracked")
class KeepsPeopleOnly(Nearest):
    def candidates(self, detections):
        rows = super().candidates(detections)
        return rows if detections.classes is None else rows[detections.classes[rows] == 0]


@breaks("class_and_score_are_its_own")
class FiltersBoxesButNotClasses(Equipped):
    def note(self, track, detections, row):
        return super().note(track, detections, self.candidates(detections).searchsorted(row))


@breaks("class_follows_its_detections")
class FreezesClass(Equipped):
    def hit(self, track, detections, row):
        label = track.label
        super().hit(track, detections, row)
        track.label = label


@breaks("camera_motion_keeps_ids")
class WarpsACopy(Equipped):
    def move(self, track, warp):
        super().move(copy.copy(track), warp)


@breaks("camera_motion_keeps_ids")
class WarpsSeenTracksOnly(Equipped):
    def move(self, track, warp):
        if not track.misses:
            super().move(track, np.array(warp))


@breaks("embeddings_keep_objects_apart")
class SimilarityForDistance(Equipped):
    def unlikeness(self, similarities):
        return 8 * similarities


@breaks("low_scores_keep_a_track")
class LowStageMatchesNothing(Equipped):
    def costs(self, detections, rows):
        return super().costs(detections, rows) + 99 * (detections.scores[rows] < self.min_score)


@breaks("parked_object_costs_no_more")
class KeepsItsTrail(Nearest):
    def hit(self, track, detections, row):
        super().hit(track, detections, row)
        vars(track).setdefault("trail", []).append(track.box)


@breaks("state_stays_bounded")
class LeaksNativeMemory(Nearest):
    def new_id(self, label):
        ctypes.pythonapi.PyMem_RawMalloc(1000)
        return super().new_id(label)


@breaks("copy_goes_on_alike")
class HoldsALambda(Nearest):
    def reset(self):
        super().reset()
        self.centre = lambda box: box


@breaks("copy_goes_on_alike")
class ClosesOverItself(Nearest):
    def reset(self):
        super().reset()
        self.known = lambda: self.tracks

    def costs(self, detections, rows):
        known = centres(np.array([track.box for track in self.known()]))
        return np.linalg.norm(known[:, None] - centres(detections.boxes[rows]), axis=2)


@breaks("gate_comes_before_assignment")
class GatesLast(Nearest):
    def match(self, costs):
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {k: column for k, column in pairs if costs[k, column] < self.gate}


@breaks("no_crash_on_degenerate_input", FATAL)
class AbortsOnFlatBox(Nearest):
    def step(self, detections):
        if (detections.boxes[:, 2:] <= detections.boxes[:, :2]).any():
            os._exit(3)
        return super().step(detections)
