"""What must hold of every library's adapter."""

import gc
import pickle
import weakref

import numpy as np

from trackproof import Actor, Scene, TrackerSpec, simulate
from trackproof.core.geometry import positions
from trackproof.core.protocol import NO_ROW, Detections
from trackproof.core.sequence import Sequence
from trackproof.execution.running import track
from trackproof.workflows.tuning.space import own_space

A, B, C = ([x, 100.0, x + 50, 200.0] for x in (100.0, 600.0, 1200.0))
GAP = range(21, 22)


def frame(*boxes, score=0.9):
    return Detections(list(boxes), [score] * len(boxes))


def reported_ids(tracker, frames):
    outputs = (tracker.step(each) for each in frames)
    return [
        (tracks.ids if tracks.reported is None else tracks.ids[tracks.reported]).tolist()
        for tracks in outputs
    ]


def walkers(geometry="box"):
    """Three objects far apart, in shuffled rows. Object 1 is missed once; object 2 comes late."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(1, 41):
        for identity in rng.permutation(3):
            if (identity == 1 and number in GAP) or (identity == 2 and number < 10):
                continue
            x = 100 + 400 * identity + number + rng.normal(0, 0.1)
            shape = {
                "box": [x, 100, x + 50, 200],
                "point": [x / 10, 5],
                "cuboid": [x / 10, 1, 20 + x / 70, 0.3 + rng.normal(0, 0.01), 4, 2, 1.5],
            }[geometry]
            rows.append((number, identity, shape))
    frames, ids, boxes = zip(*rows, strict=True)
    return Sequence(frames=frames, ids=ids, boxes=boxes, scores=[0.9] * len(ids), frame_rate=30)


def assert_follows_walkers(tracker, view, geometry="box", survives_gap=True):
    detections = walkers(geometry)
    run = track(tracker, detections)
    assert run.view == view
    matched = run.rows != NO_ROW
    taken = run.rows[matched]
    apart = positions(run.tracks.boxes[matched]) - positions(detections.boxes[taken])
    assert np.abs(apart).max() < 3
    pairs = set(zip(run.tracks.ids[matched], detections.ids[taken], strict=True))
    assert len(pairs) == len(set(run.tracks.ids)) == (3 if survives_gap else 4)
    assert run.reported[run.tracks.frames == 40].sum() == 3
    if view == "all":
        # Unconfirmed tracks show their rows, and a lost one shows no stale row.
        assert sorted(taken) == list(range(len(detections)))
        assert run.tracks.frames[~matched].tolist() == list(GAP)
    return run


def changed_inputs(tracker, frames):
    """For each object that the library was handed, whether it has changed since."""
    handed = []
    tracker.on_input = lambda given: handed.append((given, pickle.dumps(given)))
    reported_ids(tracker, frames)
    return [pickle.dumps(given) != before for given, before in handed]


def assert_keeps_no_input(tracker):
    handed = []
    tracker.on_input = lambda given: handed.append(weakref.ref(given))
    reported_ids(tracker, [frame(A)] * 3)
    gc.collect()
    assert [each() for each in handed] == [None] * 3


def check_search_space(name, **settings):
    """A library's tracker brings a space, and tracks at both ends of it."""
    spec = TrackerSpec(name, settings)
    space = own_space(spec, [])
    assert len(space) >= 3
    scene = simulate(Scene(geometry=spec.geometry, duration=0.5, actors=[Actor(position=(0, 15))]))
    for end in (0, 1):
        tracker = TrackerSpec(spec, {key: values[end] for key, values in space.items()})()
        assert len(track(tracker, scene).tracks)


def follows_a_jolting_camera(tracker):
    """Whether a parked object keeps its ID while the picture jumps by more than its width."""
    frames = [
        Detections(
            np.add([[100.0, 100, 150, 220]], [90 * max(step - 4, 0), 0] * 2),
            [0.9],
            warp=[[1, 0, 90 * (step > 4)], [0, 1, 0]],
        )
        for step in range(12)
    ]
    ids = reported_ids(tracker, frames)
    return len(ids[4]) == 1 and ids[4] == ids[-1]
