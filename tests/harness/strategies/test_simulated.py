import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from trackproof import (
    Faults,
    Geometry,
    InputError,
    apply_faults,
    detector_faults,
    simulate,
    simulated_scenes,
)
from trackproof.harness.invariants.subjects import subjects
from trackproof.harness.strategies.drawing import examples
from trackproof.harness.strategies.scenes import simulations
from trackproof.harness.strategies.world import World


@given(simulated_scenes(), detector_faults(), st.integers(0, 9))
def test_every_draw_can_be_simulated_and_starts_with_an_object_in_view(scene, faults, seed):
    truth = simulate(scene, seed)
    assert "A" in [truth.id_names[each] for each in truth.ids[truth.frames == 1]]
    assert {*apply_faults(truth, faults, seed).ids} <= {*truth.ids, -1}


def test_scenes_have_every_geometry_manoeuvre_and_kind_of_camera():
    scenes = examples(simulated_scenes(), 40, "0")
    assert {scene.geometry for scene in scenes} == set(Geometry)
    assert len({leg.kind for scene in scenes for each in scene.actors for leg in each.route}) == 6
    assert len({scene.camera.height for scene in scenes}) == 3
    for has in (lambda s: s.sensor, lambda s: s.camera_motion, lambda s: s.camera.speed):
        assert 0 < sum(bool(has(scene)) for scene in scenes) < len(scenes)


def test_hypothesis_shrinks_a_scene_and_its_faults_to_what_matters():
    def matters(drawn):
        scene, faults = drawn
        return faults.misses.rate > 0.05 and any(
            a.speed > 1 for a in scene.actors if a.name != "ego"
        )

    both = st.tuples(simulated_scenes(), detector_faults())
    scene, faults = find(both, matters, settings=settings(max_examples=500))
    (actor,) = scene.actors
    assert (actor.route, scene.camera_motion) == ((), 0)
    assert actor.speed <= 2
    assert faults == Faults(misses={"rate": 0.06})


@given(
    simulated_scenes(geometry="cuboid", actors=st.integers(2, 3), frame_rate=4, riding=False),
    detector_faults(only=["clutter"], misses=st.just({"rate": 0.5}), size={"std": 0.2}),
)
def test_arguments_are_values_or_strategies(scene, faults):
    assert (scene.geometry, scene.frame_rate) == ("cuboid", 4)
    assert len(scene.actors) in (2, 3)
    assert faults.but(clutter={}) == Faults(misses={"rate": 0.5}, size={"std": 0.2})


def test_wrong_arguments_are_named():
    with pytest.raises(InputError, match="no fault mises can be drawn; there are misses"):
        detector_faults(only=["mises"])
    with pytest.raises(InputError, match="geometry"):
        examples(simulated_scenes(geometry="sphere"), 1, "0")


@pytest.mark.parametrize(
    "declared",
    [
        {"image_size": (800, 600), "top_speed": 6, "score_range": (-2, 9), "max_objects": 2},
        {"geometry": "cuboid", "classes": (3, 7), "fields": frozenset({"classes", "warps"})},
        {"geometry": "point", "dimensions": 3, "fields": frozenset({"embeddings", "times"})},
    ],
)
def test_a_checks_simulations_keep_to_its_world(declared):
    world = World(**declared)
    drawn = [each.detections for each in subjects(examples(simulations(world), 15, "0"), world)]
    assert sum(map(len, drawn)) > 100
    for scene in drawn:
        assert world.allows(scene)
        assert np.diff(scene.offsets).max() <= world.max_objects
        assert scene.classes is None or {*scene.classes} <= {3, 7}
