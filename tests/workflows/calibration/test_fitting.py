import numpy as np
import pytest

from tests.workflows.calibration.detectors import KNOWN, LEVELS, SAMPLING_ERRORS, known_pairs
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, sizes
from trackproof.core.sequence import Sequence
from trackproof.simulator.datasets import simulate_dataset
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.detector import Detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import load_scene
from trackproof.simulator.truth import simulate
from trackproof.workflows.calibration.api import calibrate
from trackproof.workflows.calibration.fitting import fit_detector
from trackproof.workflows.calibration.scene import fit_scene


@pytest.mark.parametrize("geometry", KNOWN)
def test_a_simulated_detector_is_recovered_within_its_sampling_error(geometry):
    fitted = fit_detector(known_pairs(geometry, seed=1)).faults
    for name, value in KNOWN[geometry].items():
        assert fitted.value(name) == pytest.approx(value, abs=4 * SAMPLING_ERRORS[name]), name
    for name, (low, high) in LEVELS.items():
        assert fitted.value(name)[4:9] == pytest.approx(np.linspace(low, high, 13)[4:9], abs=0.03)
    if geometry != "cuboid":
        assert fitted.distance.rate == 0


def test_clutter_that_comes_back_is_told_from_clutter_that_does_not():
    def fitted(absent):
        ghosts = {"rate": 1, "lifetime": 30, "absent": absent, "absence": 2, "jitter": 0.01}
        detector = Detector(faults=Faults(clutter={"rate": 0.5}, ghosts=ghosts))
        return fit_detector(simulate_dataset("crossing", detector, {"duration": 100})).faults.ghosts

    steady, recurring = fitted(0), fitted(0.5)
    assert steady.absent == 0
    assert recurring.absent == pytest.approx(0.5, abs=0.1)
    assert (recurring.rate, recurring.lifetime) == pytest.approx((1, 30), rel=0.3)


def test_gaps_that_befall_the_same_objects_stay_with_them():
    [(truth, found)] = simulate_dataset("crowd", "perfect", {"duration": 20, "geometry": "point"})
    far = np.linalg.norm(found.boxes, axis=1) > np.median(np.linalg.norm(found.boxes, axis=1))
    lost = far & (found.ids % 3 == 0) & (np.random.default_rng(0).random(len(found)) < 0.5)
    again = apply_faults(truth, fit_detector([(truth, found.select(~lost))]).faults)
    size = truth.ids.max() + 1
    whole = np.bincount(again.ids, minlength=size) == np.bincount(truth.ids)
    assert whole.mean() > 0.6


@pytest.mark.parametrize("geometry", list(Geometry))
def test_a_perfect_detector_has_no_faults(geometry):
    pairs = simulate_dataset("roundabout", "perfect", {"geometry": geometry})
    assert fit_detector(pairs).faults == Faults()


def traffic(scenes):
    truths = [simulate(scenes, seed) for seed in range(10, 16)]
    rows = sum(map(len, truths))
    return {
        "density": rows / sum(truth.length for truth in truths),
        "lifetime": rows / sum(truth.ids.max() for truth in truths),
        "speed": np.mean([np.linalg.norm(truth.velocities, axis=1).mean() for truth in truths]),
        "size": np.mean(
            [np.median(sizes(truth.boxes)) for truth in truths if truth.geometry != "point"] or [0]
        ),
    }


@pytest.mark.parametrize(
    ("name", "geometry"),
    [("crowd", "box"), ("camera_pan", "box"), ("highway", "cuboid"), ("crossing", "point")],
)
def test_a_fitted_scene_has_the_same_traffic(name, geometry):
    scene = load_scene(name, geometry=geometry, duration=30)
    fitted = fit_scene([simulate(scene, seed) for seed in range(3)], "fitted")
    assert traffic(fitted.changed({"duration": 30})) == pytest.approx(traffic(scene), rel=0.25)


@pytest.mark.parametrize("with_warps", [True, False])
def test_the_cameras_pan_is_found_with_or_without_warps(with_warps):
    for amount in (0, 2):
        truth = simulate(load_scene("crowd", camera_motion=amount, duration=16))
        fitted = fit_scene([truth if with_warps else truth.replace(warps=None)], "fitted")
        assert fitted.camera_motion * fitted.camera.pan == pytest.approx(
            12 * amount, rel=0.2, abs=1
        )
        assert (simulate(fitted).warps is not None) == (with_warps and amount > 0)


def test_people_who_keep_company_hide_each_other_in_the_fitted_scene_too():
    def hidden(scene):
        return np.mean([1 - simulate(scene, seed).visibility.mean() for seed in range(8)])

    apart = load_scene("crowd", duration=30, density=0.3)
    together = apart.but(flows=[flow.but(together=0.6) for flow in apart.flows])
    assert hidden(together) > hidden(apart) + 0.05
    fitted = fit_scene([simulate(together, seed) for seed in range(8)], "fitted")
    alone = fitted.but(flows=[flow.but(together=0) for flow in fitted.flows])
    assert hidden(fitted) > hidden(alone) + 0.05


@pytest.mark.parametrize("geometry", list(Geometry))
def test_bare_annotations_and_empty_sequences_suffice(geometry):
    def bare(each, name, rows=slice(None)):
        columns = {"frames": each.frames, "ids": each.ids * 1000, "boxes": each.boxes}
        return Sequence(**columns, name=name).select(rows)

    [(truth, found)] = simulate_dataset("highway", None, {"geometry": geometry})
    truths = [bare(truth, "full"), bare(truth, "unseen"), bare(truth, "empty", slice(0))]
    detections = [
        bare(found, "full"),
        bare(found, "unseen", slice(0)),
        bare(found, "empty", slice(0)),
    ]
    calibration = calibrate(truths, detections)
    assert calibration.detector.faults.scores.levels == (1,)
    assert calibration.simulated.misses == pytest.approx(
        calibration.detector.observed.misses, abs=0.1
    )
    assert list(calibration.statistics()) == ["Misses", "Noise", "Scores", "Clutter", "Scene"]


def test_stills_with_no_motion_can_be_fitted():
    [(truth, found)] = simulate_dataset("crowd")
    fitted = fit_detector([(truth.replace(ids=np.arange(len(truth))), found)])
    assert fitted.faults.position.correlated == 0
    assert fitted.faults.position.std > 0


def test_too_few_matches_are_refused():
    [(truth, found)] = simulate_dataset("crowd")
    with pytest.raises(InputError, match=r"only 0 of .* same class, coordinates"):
        fit_detector([(truth, found.replace(boxes=found.boxes + 5000))])


def test_truth_that_would_mislead_the_fit_is_refused():
    [(truth, found)] = simulate_dataset("crossing")
    with pytest.raises(InputError, match="ID 1 appears twice in frame 1"):
        fit_detector([(truth.replace(ids=np.ones(len(truth))), found)])
    with pytest.raises(InputError, match="in pixels"):
        fit_detector([tuple(each.replace(boxes=each.boxes / 1920) for each in (truth, found))])


@pytest.mark.parametrize("up", [1, 2])
def test_points_in_space_may_have_either_axis_up(up):
    truth = simulate(load_scene("crossing", geometry="point"))
    fitted = fit_scene([truth.replace(boxes=np.insert(truth.boxes, up, 0, axis=1))], "fitted")
    assert fitted.flows == fit_scene([truth], "fitted").flows
