import numpy as np
import pytest
from hypothesis import find
from hypothesis import strategies as st

from trackproof import InputError
from trackproof.core.geometry import YAW, positions, sizes
from trackproof.harness.invariants.reading import clean_spells
from trackproof.harness.strategies import scenes
from trackproof.harness.strategies.drawing import examples
from trackproof.harness.strategies.scripts import EPOCH, Script, ScriptedObject
from trackproof.harness.strategies.world import World
from trackproof.simulator.events import Dip, Gap

FAMILIES = [
    scenes.clean_scenes,
    scenes.tangled_scenes,
    scenes.scattered_scenes,
    scenes.relays,
    scenes.edge_scenes,
    scenes.drives,
    scenes.lives_in_company,
]


def drawn(family, world, count):
    return [script.render() for script in examples(family(world), count, "0")]


def test_a_script_renders_its_events():
    actor = ScriptedObject(
        (100, 200), 5, after=1, velocity=(2, 0), events=(Gap(1, 2), Dip(4, 1, 0.3))
    )
    scene = Script(World(), (actor,)).render()
    assert scene.frames.tolist() == [2, 5, 6]
    assert scene.scores.tolist() == [1, 1, 0.3]
    assert scene.boxes[1].tolist() == [81, 150, 131, 250]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("geometry", ["box", "cuboid", "point"])
def test_scenes_keep_to_their_world(family, geometry):
    limits = {"image_size": (800, 600), "top_speed": 0.05, "score_range": (-2.0, 9.0)}
    world = World(geometry=geometry, **limits)
    assert all(map(world.allows, drawn(family, world, 12)))


@pytest.mark.parametrize("geometry", ["box", "cuboid", "point"])
def test_clean_scenes_are_clean(geometry):
    world = World(geometry=geometry)
    assert all(clean_spells(scene, world) for scene in drawn(scenes.clean_scenes, world, 20))


def test_edge_scenes_reach_the_awkward_input():
    found = drawn(scenes.edge_scenes, World(geometry="cuboid"), 120)
    assert any((sizes(scene.boxes) == 0).any() for scene in found)
    assert any((np.abs(scene.boxes[:, YAW]) == np.pi).any() for scene in found)
    assert any(scene.boxes.max() > 1e4 for scene in found)
    clocks = [scene.times for scene in found if scene.times is not None]
    assert any((np.diff(times) == 0).any() for times in clocks)
    assert any(times[0] >= EPOCH for times in clocks)


def test_hypothesis_shrinks_a_script_to_something_readable():
    script = find(
        scenes.tangled_scenes(World()), lambda script: any(a.events for a in script.actors)
    )
    assert len(script.actors) == 2
    assert all(actor.velocity == (0, 0) for actor in script.actors)


def test_examples_follow_the_seed_for_any_strategy():
    strategy = st.tuples(st.floats(0, 1), st.integers(), st.text(), st.binary(), st.booleans())
    assert (
        examples(strategy, 9, "a")[:4] == examples(strategy, 4, "a") != examples(strategy, 4, "b")
    )


@pytest.mark.parametrize("geometry", ["box", "cuboid", "point"])
def test_a_scripts_truth_has_neither_its_jitter_nor_its_gaps(geometry):
    world = World(geometry=geometry)
    actor = ScriptedObject((9, 20), 6, velocity=(2, 1), jitter=0.5, events=(Gap(1, 2),))
    truth = Script(world, (actor,)).truth()
    assert truth.frames.tolist() == [1, 2, 3, 4, 5, 6]
    steps = np.diff(positions(truth.boxes), axis=0) / world.step_time
    assert steps == pytest.approx(truth.velocities[1:])


def test_a_strategy_that_rejects_everything_is_an_error():
    with pytest.raises(InputError, match="loosen its filter"):
        examples(st.integers().filter(lambda _: False), 1, "0")
