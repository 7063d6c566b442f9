import numpy as np
import pytest

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.harness.stress.inputs import digest, plan_inputs
from trackproof.harness.stress.plan import plan_suite
from trackproof.harness.stress.results import OPERATING_POINT, condition_key
from trackproof.harness.stress.suite import Suite
from trackproof.simulator.detector import load_detector


def planned(geometry=Geometry.BOX, **settings):
    return plan_suite(Suite.parse(settings, "test"), geometry)


@pytest.mark.parametrize("geometry", Geometry)
def test_the_default_sweeps_cannot_take_more_than_their_share_of_steps(geometry):
    """Of 200,000, the rest is for whole sequences, the invariants and the search for a swap."""
    plan = planned(geometry)
    inputs, least = plan_inputs(plan), plan.least_seeds
    seeds = {key: plan.seeds_at(levels) for key, levels in plan.conditions().items()}
    for name, axis in plan.axes.items():
        keys = [condition_key(plan.axes, {name: value}) for value in axis.harsher[1:]]
        probe = condition_key(plan.axes, {name: axis.probe_level()})
        seeds |= dict.fromkeys([key for key in keys if key != probe][:2], 2 * least)
        seeds[probe] = len(plan.seeds)
    steps = sum(each.source.frames for key, n in seeds.items() for each in inputs[key][:n])
    assert steps <= 127_000


def test_the_default_scenes_vary_as_real_footage_does():
    inputs = plan_inputs(planned())
    pairs = [each.generate() for each in inputs[OPERATING_POINT][:4]]
    assert 9 <= np.mean([len(truth) / truth.length for truth, _ in pairs]) <= 13
    assert {found.warps is None for _, found in pairs} == {True, False}
    assert {found.scores.min() < 0.03 for _, found in pairs} == {True, False}
    assert any(truth.classes is not None for truth, _ in pairs)
    crowd = inputs["density=4"][0].generate()[1]
    assert len(crowd) / crowd.length > 25


def test_every_effort_judges_an_axis_on_the_same_input():
    quick, default = (planned(effort=effort) for effort in ("quick", "default"))
    few, many = plan_inputs(quick), plan_inputs(default)
    for name, axis in default.axes.items():
        assert quick.axes[name].probe_level() == axis.probe_level()
        key = condition_key(default.axes, {name: axis.probe_level()})
        assert few[key] == many[key]


@pytest.mark.parametrize("geometry", Geometry)
def test_every_condition_changes_the_input(geometry):
    trials = plan_inputs(planned(geometry, effort="quick", seeds=2))
    inputs = {key: each[0].generate() for key, each in trials.items()}
    assert {truth.geometry for truth, _ in inputs.values()} == {geometry}
    distinct = {
        (
            digest(truth, found),
            found.embeddings.tobytes(),
            np.asarray(found.classes, float).tobytes(),
        )
        for truth, found in inputs.values()
    }
    assert len(distinct) == len(inputs)


def test_leaving_out_embeddings_changes_nothing_else():
    trial = plan_inputs(planned(axes=["duplicates"], seeds=2))["duplicates=0.3"][0]
    full, bare = trial.generate(), trial.generate(embeddings=False)
    assert (full[1].embeddings is None, bare[1].embeddings is None) == (False, True)
    assert trial.describe(*full) == trial.describe(*bare)


def test_an_axis_does_what_its_value_says():
    axes = [{"name": "misses", "values": [0.3]}, {"name": "clutter", "values": [4]}, "gaps"]
    trials = plan_inputs(planned(detector="perfect", axes=axes, seeds=2, frames=500))
    truth, found = trials["misses=0.3"][0].generate()
    assert len(found) / len(truth) == pytest.approx(0.7, abs=0.03)
    truth, found = trials["gaps=5"][0].generate()
    gaps = np.concatenate([np.diff(found.frames[found.ids == k]) - 1 for k in set(found.ids)])
    assert gaps[gaps > 0].mean() == pytest.approx(5, abs=1.5)
    assert len(found) / len(truth) == pytest.approx(60 / 65, abs=0.03)
    truth, found = trials["clutter=4"][0].generate()
    assert (len(found) - len(truth)) / 500 == pytest.approx(4, abs=0.4)


def test_sweeps_centre_on_the_users_detector():
    plan = planned(detector="mot17-yolox")
    axis = plan.axes["detector_misses"]
    assert plan.calibrated
    assert min(axis.values) < axis.operating == 1 < max(axis.values)
    assert plan.axes["noise"].operating == load_detector("mot17-yolox").faults.position.std
    assert plan.scenes[0].flows == load_detector("mot17-yolox").scene.flows


def test_a_suite_file_names_its_files_from_its_own_folder(tmp_path):
    (tmp_path / "lane.toml").write_text("[[flows]]\ncount = 3\nspeed = 1\n")
    (tmp_path / "faults.py").write_text(
        "def dim(detections, rng, by):\n"
        "    return detections.replace(scores=detections.scores - by)\n"
    )
    (tmp_path / "suite.toml").write_text(
        """
        scenes = ["lane.toml", "crossing"]
        detector = "perfect"
        seeds = 3
        frames = 20
        faults.custom = [{ function = "faults.py:dim", settings = { by = 0.0 } }]
        axes = [{ name = "dimming", setting = "custom.by", values = [0.25] }]
        limits = [{ metric = "hota", above = 0.5, axis = "misses", up_to = 0.22 }]
        """
    )
    plan = plan_suite(Suite.load(tmp_path / "suite.toml"), Geometry.BOX)
    assert 0.22 in plan.axes["misses"].values
    found = [trial.generate()[1] for trial in plan_inputs(plan)["dimming=0.25"]]
    assert [each.name for each in found] == ["lane", "crossing", "lane"]
    assert set(found[0].scores) == {0.75}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"axes": ["mises"]}, "no axis mises.*misses"),
        ({"axes": [{"name": "misses", "values": [20]}]}, "misses=20"),
        ({"axes": [{"name": "x", "setting": "scene.name", "values": [1]}]}, "not a number"),
        ({"limits": [{"above": 90}]}, "write 0.9"),
        ({"limits": [{"metric": "MOTP", "above": 0.5}]}, "no metric MOTP"),
        ({"limits": [{"axis": "misses"}]}, "above or below"),
        ({"pairs": [["misses", "misses"]]}, "two different"),
        ({"camera_motion": "warps"}, "--detections"),
        ({"seeds": 1}, "seeds"),
        ({"axes": [{"name": "speed", "values": list(range(1001))}]}, "at most 1000 items"),
        (
            {"seeds": 1000, "axes": [{"name": "speed", "values": list(range(1000))}, "misses"]},
            "cells",
        ),
        ({"detector": "kitti-pointrcnn"}, "cuboid shapes"),
    ],
)
def test_a_wrong_suite_is_refused_with_its_cause(settings, message):
    with pytest.raises(InputError, match=message):
        plan_inputs(planned(**settings))


def test_the_digest_ignores_last_bits_and_nothing_more():
    truth, found = plan_inputs(planned(axes=[], seeds=2))[OPERATING_POINT][0].generate()
    found = found.replace(boxes=found.boxes.round(1))
    for direction in (-np.inf, np.inf):
        nudged = found.replace(boxes=np.nextafter(found.boxes, direction))
        assert digest(truth, nudged) == digest(truth, found)
    moved = found.boxes.copy()
    moved[7, 0] += 0.01
    assert digest(truth, found.replace(boxes=moved)) != digest(truth, found)
    assert digest(truth, found.select(slice(1, None))) != digest(truth, found)
