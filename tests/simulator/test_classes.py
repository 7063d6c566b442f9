import numpy as np
import pytest

import trackproof
from trackproof import Actor, Faults, Flow, InputError, Scene, apply_faults, simulate
from trackproof.simulator.detections import add_faults

PEOPLE = Flow(count=20, lifetime=1, position_spread=(5, 3), class_name="person")
SCENE = Scene(
    duration=20,
    classes={"dog": 1},
    actors=[Actor(class_name="car"), Actor(obstacle=True, position=(9, 30))],
    flows=[PEOPLE, PEOPLE.but(count=1, class_name=None)],
)


def sorted_by_object(rows):
    order = np.lexsort((rows.frames, rows.ids))
    return rows.ids[order], rows.classes[order]


def test_classes_are_numbered_in_order_round_those_that_are_given():
    truth = simulate(SCENE)
    assert truth.class_names == {0: "car", 1: "dog", 2: "person", 3: "object"}
    assert np.bincount(truth.classes) / truth.length == pytest.approx([1, 0, 20, 1], rel=0.1)
    assert simulate("crossing").classes is None


@pytest.mark.parametrize(("fault", "changes"), [("confusion", 0), ("flicker", 0.35)])
def test_confusion_lasts_and_flicker_does_not(fault, changes):
    truth = simulate(SCENE.but(actors=[], flows=[PEOPLE], classes={"a": 0, "b": 1, "c": 3}))
    found = apply_faults(truth, Faults(**{fault: {"rate": 0.2}}))
    (ids, right), (_, given) = sorted_by_object(truth), sorted_by_object(found)
    assert (given != right).mean() == pytest.approx(0.2, abs=0.05)
    assert (np.diff(given)[np.diff(ids) == 0] != 0).mean() == pytest.approx(changes, abs=0.03)
    assert set(given[right == 2]) == {0, 1, 2, 3}
    np.testing.assert_array_equal(found.boxes, apply_faults(truth, Faults()).boxes)


def test_a_class_can_be_mistaken_for_one_other():
    truth = simulate(SCENE)
    faults = Faults(flicker={"rate": 1, "mistaken_for": {"Person": "dog"}}, clutter={"rate": 1})
    assert set(apply_faults(truth, faults).classes) == {0, 1, 3}
    with pytest.raises(InputError, match="class cat, and the truth has dog, car"):
        apply_faults(truth, faults.changed({"flicker.mistaken_for": {"cat": 1}}))


def test_detections_without_classes_flicker_between_0_and_1():
    found = apply_faults(simulate("crossing"), Faults(clutter={"rate": 2}))
    found = add_faults(found, Faults(flicker={"rate": 0.3}))
    assert found.classes[found.ids >= 0].mean() == pytest.approx(0.3, abs=0.03)
    assert not found.classes[found.ids < 0].any()


@pytest.mark.parametrize("geometry", ["box", "cuboid", "point"])
def test_classes_survive_files_and_are_scored(geometry, tmp_path):
    truth = simulate(SCENE.but(geometry=geometry, duration=3, density=0.3))
    trackproof.write_dataset(tmp_path, truth, apply_faults(truth, Faults(flicker={"rate": 0.25})))
    (found,) = trackproof.read_detections(tmp_path)
    results = trackproof.track(trackproof.make_tracker("kinematic"), found).results
    figures = trackproof.evaluate(tmp_path, results, protocol="plain", metrics="classes").combined
    assert figures["class_accuracy"] == pytest.approx(0.75, abs=0.06)
