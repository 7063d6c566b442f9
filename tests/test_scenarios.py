import itertools

import numpy as np
import pytest

from trackproof import Geometry, scenarios, simulate
from trackproof.harness.requirements.scenario import Scenario

LIBRARY = {name: each for name, each in vars(scenarios).items() if isinstance(each, Scenario)}


def corners(scenario):
    ends = {name: (each.low, each.high) for name, each in scenario.parameters.items()}
    ends |= {"misses": (0,), "noise": (0,)}
    return [dict(zip(ends, values, strict=True)) for values in itertools.product(*ends.values())]


@pytest.mark.parametrize("geometry", Geometry)
@pytest.mark.parametrize("name", LIBRARY)
def test_named_objects_stay_in_view_at_every_corner_of_the_ranges(name, geometry):
    for values in corners(LIBRARY[name]):
        scene = LIBRARY[name](**values)[0].but(geometry=geometry)
        truth = simulate(scene)
        assert len(truth) == scene.frames * len(truth.id_names) > 0, values
        assert (truth.visibility[truth.frames == scene.frames] > 0.5).all(), values


@pytest.mark.parametrize("values", corners(scenarios.long_occlusion))
def test_an_occlusion_lasts_as_long_as_it_says(values):
    truth = simulate(scenarios.long_occlusion(**values)[0])
    assert (truth.visibility < 0.5).sum() / 30 == pytest.approx(values["hidden"], abs=0.1)


@pytest.mark.parametrize("values", corners(scenarios.pedestrian_behind_van))
def test_the_pedestrian_starts_wholly_hidden(values):
    assert simulate(scenarios.pedestrian_behind_van(**values)[0]).visibility[0] == 0


def test_a_jolt_moves_the_picture_by_its_angle():
    truth = simulate(scenarios.camera_jolt(angle=2, seconds=0.1, ahead=20, misses=0, noise=0)[0])
    assert truth.warps[:, 0, 2].sum() == pytest.approx(1000 * np.radians(2), rel=0.01)
