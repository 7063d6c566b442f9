"""The built-in ab3dmot and ClavIA beside the packages that define them."""

import numpy as np
import pytest
from association_quality_clavia.association_quality import AssociationQuality
from pure_ab_3d_mot.dist_metrics import MetricKind
from pure_ab_3d_mot.matching import MatchingAlgorithm
from pure_ab_3d_mot.tracker import Ab3DMot

from trackproof import Faults, apply_faults, classify, load_scene, make_tracker, simulate, track
from trackproof.formats.reading import read_detections, read_objects

AS_KITTI = [6, 5, 4, 0, 1, 2, 3]
AFFINITIES = {
    "giou_3d": -0.3,
    "iou_3d": 0.05,
    "giou_2d": -0.3,
    "iou_2d": 0.05,
    "dist_3d": -1.5,
    "dist_2d": -1.5,
    "m_dis": -1.0,
    "euler": -2.0,
}
SETTINGS = [
    *({"affinity": name, "threshold": limit} for name, limit in AFFINITIES.items()),
    *(
        {"affinity": name, "threshold": AFFINITIES[name], "matcher": "greedy"}
        for name in AFFINITIES
    ),
    {"min_hits": 1, "max_age": 1},
    {"min_hits": 5, "max_age": 6, "measurement_std": 0.5},
]


def assert_same_as_reference(detections, settings):
    tracker = make_tracker("ab3dmot", **settings)
    run, chosen = track(tracker, detections), tracker.settings
    reference, quality = Ab3DMot(), AssociationQuality()
    reference.metric = MetricKind(chosen.affinity)
    reference.algorithm = MatchingAlgorithm(chosen.matcher)
    reference.threshold, reference.measurement_std_dev = chosen.threshold, chosen.measurement_std
    reference.min_hits, reference.max_age = chosen.min_hits, chosen.max_age
    for frame in detections.first_frame + np.arange(detections.length):
        seen, ours = detections.clip(frame, frame + 1), run.results.clip(frame, frame + 1)
        step = {"dets": seen.boxes[:, AS_KITTI], "info": np.zeros((len(seen), 7))}
        (theirs,) = reference.track(step | {"ann_ids": seen.ids})
        assert ours.ids.tolist() == theirs[::-1, 7].tolist()
        np.testing.assert_allclose(ours.boxes[:, AS_KITTI], theirs[::-1, :7], atol=1e-8)
        for target in reference.trackers:
            quality.classify(target.ann_id, target.upd_id, target.ann_id in seen.ids)
    counts = classify(run).counts.as_dict()
    assert counts["TP"] + counts["TN"] > 100
    for name in ("TP", "TN", "FP", "FN"):
        assert counts[name] == getattr(quality, f"num_{name.lower()}")


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_on_a_simulated_roundabout_with_faults(settings):
    scene = load_scene("roundabout", geometry="cuboid", duration=3, frame_rate=10)
    rates = {"position.std": 0.2, "size.std": 0.05, "heading.std": 0.1, "flips.rate": 0.1}
    faults = Faults().changed(rates | {"misses.rate": 0.2, "clutter.rate": 1})
    assert_same_as_reference(apply_faults(simulate(scene, 0), faults, 0), settings)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_on_kitti_cars(fixtures, settings):
    (cars,) = read_objects(fixtures / "data/kitti/training/label_02/0014.txt", "car")
    assert_same_as_reference(cars, settings)


def test_on_pointrcnn_pedestrians(fixtures):
    (detections,) = read_detections(
        fixtures / "data/kitti/detections/pointrcnn/pedestrian/0014.txt"
    )
    assert_same_as_reference(detections, {"category": "pedestrian"})
