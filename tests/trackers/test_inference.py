import numpy as np
import pytest

from trackproof.core.errors import TrackerError
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import Sequence
from trackproof.execution.running import track
from trackproof.formats.reading import read_detections
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import load_scene
from trackproof.simulator.truth import simulate
from trackproof.trackers.inference import infer_rows
from trackproof.trackers.loading import make_tracker


def sequence(*frames):
    """Each frame is a list of shapes, whose places in it are their IDs."""
    rows = [(k + 1, i, shape) for k, shapes in enumerate(frames) for i, shape in enumerate(shapes)]
    numbers, ids, boxes = zip(*rows, strict=True)
    return Sequence(frames=numbers, ids=ids, boxes=boxes, length=len(frames))


def shape(geometry, x):
    return {"box": [x, 0, x + 5, 10], "cuboid": [x, 1, 9, 0, 4, 2, 1.5], "point": [x, 0]}[geometry]


def reported(run):
    return run.reported


def confirmed(run):
    """Every row from a track's first report on, as from a tracker that shows coasting tracks."""
    first = np.full(run.tracks.ids.max() + 1, np.inf)
    np.minimum.at(first, run.tracks.ids[run.reported], run.tracks.frames[run.reported])
    return run.tracks.frames >= first[run.tracks.ids]


def agreement(runs, shown):
    return np.concatenate(
        [
            infer_rows(run.tracks.select(shown(run)), run.detections) == run.rows[shown(run)]
            for run in runs
        ]
    ).mean()


@pytest.mark.parametrize("name", ["sort", "bytetrack", "botsort", "kinematic"])
def test_agrees_with_true_rows_on_mot17(fixtures, name):
    sequences = read_detections(fixtures / "data/MOT17/train")
    runs = [track(make_tracker(name), detections) for detections in sequences]
    shares = agreement(runs, reported), agreement(runs, confirmed)
    print(f"{name}: {shares[0]:.2%} of reported tracks, {shares[1]:.2%} with lost ones")
    assert min(shares) >= 0.99


@pytest.mark.parametrize(
    ("name", "geometry", "noise", "with_lost"),
    [
        ("bytetrack", "box", 0.05, 0.99),
        ("ab3dmot", "cuboid", 0.1, 0.99),
        ("kinematic", "cuboid", 0.2, 0.99),
        ("kinematic", "point", 0.2, 0.95),
        ("kinematic", "point", 0, 0.95),
    ],
)
def test_agrees_with_true_rows_in_each_geometry(name, geometry, noise, with_lost):
    faults = Faults().changed({"position.std": noise, "misses.rate": 0.15, "clutter.rate": 2})
    truths = [simulate(load_scene(scene, geometry=geometry), 2) for scene in ("crowd", "highway")]
    runs = [track(make_tracker(name), apply_faults(truth, faults, 2)) for truth in truths]
    assert agreement(runs, reported) >= 0.99
    assert agreement(runs, confirmed) >= with_lost


@pytest.mark.parametrize("geometry", ["box", "cuboid", "point"])
def test_a_coasting_track_leaves_a_nearby_detection_alone(geometry):
    tracks = sequence(*[[shape(geometry, 0.1 * k)] for k in range(5)])
    detections = sequence(*[[shape(geometry, 0.1 * k + (k == 3))] for k in range(5)])
    assert infer_rows(tracks, detections).tolist() == [0, 1, 2, NO_ROW, 4]


@pytest.mark.parametrize("geometry", ["box", "cuboid", "point"])
def test_a_lagging_track_keeps_its_detections(geometry):
    def frames(lag):
        still = [shape(geometry, 50), shape(geometry, 100)]
        return sequence(*[[shape(geometry, 0.2 * k - lag), *still] for k in range(10)])

    assert infer_rows(frames(0.8), frames(0)).tolist() == list(range(30))


def test_identical_and_empty_boxes_each_get_a_row():
    boxes = sequence([[5, 5, 5, 5]] * 6)
    assert sorted(infer_rows(boxes, boxes)) == list(range(6))


def test_frames_without_detections_have_no_rows():
    tracks = sequence([[0, 0]], [[0, 0]], [[0, 0]])
    assert infer_rows(tracks, sequence([], [[0, 0]], [])).tolist() == [NO_ROW, 0, NO_ROW]
    assert infer_rows(tracks, tracks.select(slice(0))).tolist() == [NO_ROW] * 3


def test_other_geometry_is_refused():
    with pytest.raises(TrackerError, match="2 columns"):
        infer_rows(sequence([[0, 0]]), sequence([[0, 0, 1, 1]]))
