import numpy as np
import pytest

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import CLUTTER
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.detector import PROFILES, Detector, default_detector, load_detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.truth import simulate


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_has_credit_and_survives_saving(name, tmp_path):
    detector = load_detector(name.upper())
    detector.save(tmp_path / "copy.toml")
    assert load_detector(tmp_path / "copy.toml") == detector
    assert "CC BY-NC-SA" in detector.credit


@pytest.mark.parametrize("geometry", list(Geometry))
def test_every_geometry_has_a_default_whose_scene_is_as_full_as_its_data(geometry):
    detector = default_detector(geometry)
    truth = simulate(detector.scene.changed({"duration": 200}))
    assert apply_faults(truth, detector.faults).geometry is geometry
    assert len(truth) / truth.length == pytest.approx(detector.observed.objects, rel=0.15)


def test_multiples_of_the_operating_point():
    faults = {"bursts": {"rate": 0.2}, "clutter": {"rate": 1}, "position": {"std": 0.01}}
    detector = Detector(faults=Faults(**faults), observed={"misses": 0.2})
    truth, previous = simulate("crowd"), None
    for factor in (0, 0.5, 1, 2, 4, 8):
        found = apply_faults(truth, detector.scaled(misses=factor, clutter=factor))
        real = found.ids != CLUTTER
        assert 1 - real.sum() / len(truth) == pytest.approx(min(0.2 * factor, 1), abs=0.05)
        assert np.sum(~real) / truth.length == pytest.approx(factor, rel=0.25)
        kept = set(zip(found.frames[real], found.ids[real], strict=True))
        assert previous is None or kept < previous
        previous = kept
    assert detector.scaled() == detector.faults
    assert detector.scaled(noise=3).position.std == pytest.approx(0.03)


def test_a_file_may_be_written_by_hand(tmp_path):
    (path := tmp_path / "mine.toml").write_text("[faults.misses]\nrate = 0.1\n")
    assert load_detector(path) == Detector(name="mine", faults=Faults(misses={"rate": 0.1}))
    with pytest.raises(InputError, match="not a detector file"):
        Detector().save(path)
    path.write_text('format = "trackproof-detector"\nversion = 2\n')
    with pytest.raises(InputError, match="upgrade"):
        load_detector(path)
