"""One tracker behind many ordinary interfaces gives the same tracks, and none is guessed at."""

import argparse
import copy
import ctypes
import itertools
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import trackproof
from tests.harness.check.direct import search
from tests.harness.check.sound import cheapest_first, ious
from trackproof import InputError, Sequence, TrackerSpec, make_tracker, track
from trackproof.trackers.drawing import illustrated


def sizes(boxes):
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


def from_sizes(boxes):
    boxes = np.reshape(boxes, (-1, 4))
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


class Core:
    def __init__(self, max_age=3):
        self.max_age, self.known, self.count = max_age, {}, 0

    def pairs(self, boxes, known):
        return cheapest_first(1 - ious(boxes, known), 0.7)

    def ids(self, boxes):
        boxes, keys = np.reshape(boxes, (-1, 4)), list(self.known)
        pairs = self.pairs(boxes, np.reshape([box for box, _ in self.known.values()], (-1, 4)))
        self.known = {k: (b, age + 1) for k, (b, age) in self.known.items() if age < self.max_age}
        ids = []
        for row, box in enumerate(boxes):
            self.count += row not in pairs
            ids.append(keys[pairs[row]] if row in pairs else self.count)
            self.known[ids[-1]] = box.copy(), 0
        return ids


class Plain(Core):
    def update(self, rows):
        return np.c_[rows[:, :4], self.ids(rows[:, :4])]


class SizesInAndOut(Core):
    def update(self, rows):
        return np.c_[rows[:, :4], self.ids(from_sizes(rows[:, :4]))]


class CentresInAndOut(Core):
    def update(self, rows):
        half = rows[:, 2:4] / 2
        return np.c_[rows[:, :4], self.ids(np.c_[rows[:, :2] - half, rows[:, :2] + half])]


class CountsFromTheEnd(Core):
    def update(self, rows):
        rows = rows[rows[:, -2] > 0.05]
        return np.c_[rows[:, -1], self.ids(rows[:, :4]), sizes(rows[:, :4]), rows[:, -2]]


class Separate(Core):
    def update(self, boxes, confidences, labels, timestamp):
        assert len(boxes) == len(confidences) == len(labels)
        assert isinstance(timestamp, float)
        return {f"t-{i}": box for i, box in zip(self.ids(from_sizes(boxes)), boxes, strict=True)}


class Unnamed(Core):
    def update(self, b, s):
        return np.array(self.ids(b[s > 0.05])), b[s > 0.05]


class LikeByteTrack(Core):
    def update(self, output_results, img_info, img_size):
        boxes = output_results[:, :4] / min(img_size[0] / img_info[0], img_size[1] / img_info[1])
        return [
            SimpleNamespace(track_id=i, tlwh=box, frame_id=self.count, score=score)
            for i, box, score in zip(
                self.ids(boxes), sizes(boxes), output_results[:, 4], strict=True
            )
        ]


class ClipsToItsSize(Core):
    def update(self, rows, size):
        boxes = rows[:, :4].clip(0, [size[1], size[0]] * 2)
        return [(i, *box) for i, box in zip(self.ids(boxes), boxes, strict=True)] or None


class CountsFrames(Core):
    def update(self, rows, frame):
        assert frame > 0
        return self.ids(rows[:, :4])


class Dicts(Core):
    def track(self, detections):
        boxes = [each["bbox"] for each in detections]
        names = ("x1", "y1", "x2", "y2")
        pairs = zip(self.ids(boxes), boxes, strict=True)
        return pd.DataFrame([{"id": i, **dict(zip(names, b, strict=True))} for i, b in pairs])


@dataclass
class Detection:
    tlwh: np.ndarray
    confidence: float

    def corners(self):
        return from_sizes(self.tlwh)[0]


class OwnClass(Core):
    def step(self, detections):
        boxes = np.reshape([each.corners() for each in detections], (-1, 4))
        return SimpleNamespace(xyxy=boxes, tracker_id=np.array(self.ids(boxes)))


def hiding_its_signature(method):
    return lambda *arguments: method(*arguments)


class Decorated(Core):
    @hiding_its_signature
    def update(self, rows, img):
        assert img.ndim == 3
        return np.c_[rows[:, :4], self.ids(rows[:, :4])]


class FirstComeSizes(SizesInAndOut):
    def pairs(self, boxes, known):
        pairs = {}
        for row, overlaps in enumerate(ious(boxes, known)):
            free = [
                k for k in np.argsort(-overlaps) if overlaps[k] > 0.3 and k not in pairs.values()
            ]
            pairs |= {row: free[0]} if free else {}
        return pairs


@pytest.fixture(scope="module")
def detections():
    truth = trackproof.simulate(trackproof.load_scene("crowd", duration=2))
    found = trackproof.apply_faults(truth, trackproof.Faults(misses={"rate": 0.2}), 0)
    inside = ((found.boxes > 0) & (found.boxes < found.image_size * 2)).all(axis=1)
    return found.select(inside, scores=np.linspace(0.6, 1, inside.sum()))


FORMS = [SizesInAndOut, CentresInAndOut, CountsFromTheEnd, Separate, Unnamed, LikeByteTrack]
FORMS += [ClipsToItsSize, CountsFrames, Dicts, OwnClass, Decorated]


@pytest.mark.parametrize("kind", FORMS, ids=lambda kind: kind.__name__)
def test_each_interface_gives_the_same_tracks(kind, detections):
    expected = track(make_tracker(Plain), detections).tracks
    found = track(make_tracker(kind), detections).tracks
    assert np.array_equal(found.ids, expected.ids)
    assert np.allclose(found.boxes, expected.boxes)


def test_the_layout_is_found_where_the_first_row_wins(detections):
    by_hand = FirstComeSizes()
    ids = [i for frame in detections.steps() for i in by_hand.ids(frame.boxes)]
    assert track(make_tracker(FirstComeSizes), detections).tracks.ids.tolist() == ids


def test_a_tracker_of_top_left_corners_keeps_the_documented_layout():
    class TopLeft(Plain):
        def pairs(self, boxes, known):
            return cheapest_first(np.linalg.norm(boxes[:, None, :2] - known[:, :2], axis=2), 40)

    assert type(make_tracker(TopLeft)).__name__ == "ArrayAdapter"


class TwoIds(Core):
    def update(self, rows):
        ids = np.array(self.ids(rows[:, :4]))
        return np.c_[rows[:, :4], ids, ids + 7]


class AnyLayout(Core):
    def pairs(self, boxes, known):
        return cheapest_first(np.abs(boxes[:, None] - known).max(axis=2), 40)

    def update(self, boxes, scores):
        return np.c_[boxes, self.ids(boxes)]


class WantsPolygons:
    def update(self, detections):
        return [each.exterior for each in detections]


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (TwoIds, r"the ID may be \[4\] or \[5\]"),
        (AnyLayout, r"may take \(x1, y1, x2, y2\) or \(x, y, w, h\)"),
        (WantsPolygons, "no ordinary call works.*exterior"),
    ],
)
def test_doubt_gives_a_wrapper_to_edit(kind, words):
    with pytest.raises(InputError, match=words) as refusal:
        make_tracker(kind)
    explanation, _, wrapper = str(refusal.value).partition("\n\n")
    assert "not a fault of the tracker" in explanation
    assert "class Wrapper" in wrapper
    compile(wrapper, "wrapper.py", "exec")


def test_the_mended_wrapper_of_the_message_runs(detections):
    class Hidden(Core):
        def update(self, boxes, secret):
            assert secret == "word"
            pairs = zip(self.ids(boxes), boxes, strict=True)
            return [SimpleNamespace(id=i, box=box) for i, box in pairs]

    with pytest.raises(InputError) as refusal:
        make_tracker(Hidden)
    _, _, wrapper = str(refusal.value).partition(" import Hidden")
    names = {"Hidden": Hidden, "trackproof": trackproof}
    exec(wrapper.replace("secret=...", "secret='word'"), names)
    assert len(track(make_tracker(names["Wrapper"]), detections).tracks) == len(detections)


class SharedCounters:
    count, ids = 0, itertools.count(100)

    def __init__(self):
        self.known = {}

    def update(self, rows):
        for key in (rows[:, 1] // 20).tolist():
            SharedCounters.count += key not in self.known
            self.known.setdefault(key, SharedCounters.count + next(self.ids))
        return np.c_[rows[:, :4], [self.known[key] for key in (rows[:, 1] // 20).tolist()]]


def test_trying_a_tracker_uses_up_none_of_its_ids():
    assert make_tracker(SharedCounters).step(trackproof.Detections([[0, 0, 9, 9]])).ids == [101]


def test_a_tracker_that_dies_when_it_is_tried_has_a_finding():
    class Dies(Plain):
        def update(self, rows):
            return ctypes.string_at(0) if len(rows) > 3 else super().update(rows)

    result = trackproof.check_tracker(Dies, only=["no_crash"], effort="quick")
    assert "signal 11" in result["no_crash"].case.message


@dataclass
class Gates:
    min_iou: float = 0.3


@dataclass
class Options:
    max_age: int = 3
    gates: Gates = field(default_factory=Gates)


class Configured(Plain):
    def __init__(self, options: "Options"):
        super().__init__(options.max_age)
        self.options = options


class FromArguments(Plain):
    def __init__(self, args, frame_rate=30):
        super().__init__(args.track_buffer)
        self.args = args

    def update(self, rows):
        return super().update(rows[rows[:, 4] > self.args.track_thresh])


def test_settings_reach_into_objects():
    spec = TrackerSpec(Configured, {"options.max_age": 5, "options.gates.min_iou": 0.1})
    assert spec().inner.options == Options(5, Gates(0.1))
    assert TrackerSpec(Configured).defaults()["options.max_age"] == 3
    assert make_tracker(Configured, options={"max_age": 9}).inner.max_age == 9
    with pytest.raises(InputError, match=r"did you mean options\.max_age"):
        make_tracker(Configured, **{"options.maxage": 1})


def test_a_namespace_says_all_that_it_lacks():
    with pytest.raises(InputError, match=r"--set args.track_buffer=VALUE --set args.track_thresh="):
        make_tracker(FromArguments)
    tracker = make_tracker(FromArguments, **{"args.track_buffer": 7, "args.track_thresh": 0.5})
    assert vars(copy.deepcopy(tracker.inner).args) == {"track_buffer": 7, "track_thresh": 0.5}
    given = argparse.Namespace(track_buffer=2, track_thresh=0.1)
    assert make_tracker(FromArguments, args=given).inner.args is given


def test_an_image_has_a_look_for_each_object_and_a_background_that_moves():
    boxes = [[100, 100, 150, 200], [300, 100, 350, 200], [310, 100, 360, 200]]
    warps = np.tile(np.eye(2, 3), (3, 1, 1))
    warps[2, :, 2] = 7, 3
    scene = Sequence(frames=[1, 1, 2], ids=[0, 1, 0], boxes=boxes, warps=warps, length=3)
    first, second, third = (each.image for each in illustrated(scene, scene.steps()))
    assert np.array_equal(first[100:200, 100:150], second[100:200, 310:360])
    assert not np.array_equal(first[100:200, 100:150], first[100:200, 300:350])
    assert second[100:200, 100:150].std() > 5
    assert np.array_equal(second[500:600, 500:600], third[503:603, 507:607])


def test_a_tracker_that_takes_an_image_gets_one(detections):
    class Looks(Plain):
        def update(self, rows, img=None):
            x, y = rows[0, :2].astype(int) + 1
            assert len(set(img[y, x])) > 1, "the background is grey"
            return super().update(rows)

    assert len(track(make_tracker(Looks), detections).tracks) == len(detections)


def test_a_function_may_link_a_table():
    def link(table, size):
        return table.assign(particle=table.x // size)[::-1]

    points = Sequence(frames=[1, 1, 2], ids=[-1] * 3, boxes=[[1, 0], [25, 0], [27, 0]])
    assert track(make_tracker(link, size=10), points).tracks.ids.tolist() == [0, 2, 2]


def test_a_class_column_that_is_out_of_step_is_still_read_as_one():
    class FiltersBoxesOnly(Core):
        def update(self, rows):
            kept = rows[rows[:, 4] > 0.5, :4]
            return np.c_[kept, self.ids(kept), rows[: len(kept), 5]]

    name = "class_and_score_are_its_own"
    assert search(FiltersBoxesOnly, [name]).standings[name].case
