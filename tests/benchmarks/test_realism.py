import numpy as np
import pytest
from scipy import stats

from trackproof import apply_faults
from trackproof.benchmarks.realism.api import Study, measure_realism
from trackproof.benchmarks.realism.changes import PANEL, Family
from trackproof.benchmarks.realism.inputs import profile, public_studies
from trackproof.benchmarks.realism.panel import measure_panel
from trackproof.benchmarks.realism.planted import GROUPS
from trackproof.benchmarks.realism.report import realism_report, write_realism_report
from trackproof.benchmarks.realism.results import GIVEN, Realism, correlate, spearman
from trackproof.benchmarks.realism.slips import SLIPS
from trackproof.core.geometry import Geometry
from trackproof.execution.running import track
from trackproof.simulator.datasets import simulate_dataset
from trackproof.simulator.detector import PROFILES, load_detector


def test_spearman_equals_scipys_with_ties():
    first, second = np.random.default_rng(0).integers(0, 9, (2, 40)).astype(float)
    assert spearman(first, second) == pytest.approx(stats.spearmanr(first, second).statistic)
    assert spearman(first, np.ones(40)) == 0


def test_the_interval_is_as_wide_as_the_correlation_varies():
    rng = np.random.default_rng(0)
    real = rng.normal(size=(300, 100))
    simulated = real + rng.normal(size=real.shape)
    found = correlate(real[0].tolist(), [simulated[0].tolist()])
    assert found.low < found.value < found.high
    assert found.high - found.low == pytest.approx(4 * spearman(real, simulated).std(), rel=0.3)


def test_a_simulated_detectors_ranking_is_predicted_and_reported(tmp_path):
    fitting, held_out = simulate_dataset("crossing", "mot17-yolox", {"duration": 15}, range(2))
    study = Study("known", [fitting], [held_out])
    realism = measure_realism([study], settings=16, seeds=1, trials=2, workers=0)
    [ranking] = realism.rankings
    assert (ranking.fitting, ranking.held_out) == (["crossing-0"], ["crossing-1"])
    assert len({setting.tracker for setting in ranking.settings}) == 4
    assert ranking.correlation("fitted").value > max(0.7, ranking.correlation("clean").value)
    assert 0.3 < ranking.tuning.in_simulation[0] < 1

    write_realism_report(realism, tmp_path)
    assert Realism.load(tmp_path / "results.json") == realism
    figure = f"{ranking.correlation('fitted').value:.2f} ("
    assert figure in realism_report(realism).terminal()
    assert figure in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", PROFILES)
def test_the_shipped_profiles_agree_with_calibration(fixtures, name):
    [study] = public_studies(fixtures / "data", (name,))
    names = [{truth.name for truth, _ in pairs} for pairs in (study.fitting, study.held_out)]
    assert not names[0] & names[1]
    fitted, shipped = profile(study), load_detector(name)
    assert fitted.observed == shipped.observed
    for setting in ("position.std", "size.std", "occlusion.rate", "scores.mean"):
        assert fitted.faults.value(setting) == pytest.approx(shipped.faults.value(setting), 0.05)
    # Shipped clutter does not recur, so its rates are split otherwise. The amount is the same.
    for detector in (fitted, shipped):
        runs = [
            apply_faults(x, detector.faults, seed=k) for x, _ in study.fitting for k in range(3)
        ]
        clutter = sum((x.ids < 0).sum() for x in runs) / sum(x.length for x in runs)
        assert clutter == pytest.approx(shipped.observed.clutter, rel=0.2)


def test_missing_data_is_named(cli):
    assert "MOT17/train is missing" in cli("bench", "realism", ".", status=2).stderr


def test_the_panel_has_150_changes_and_every_built_in_one_tracks():
    changes = [(family, *change) for family in PANEL for change in family.changes()]
    assert len({(family.name, label) for family, label, _ in changes}) == len(changes) >= 150
    assert len({family.tracker.partition(":")[0] for family in PANEL if family.is_library}) == 3
    planted = {plant.slip for group in GROUPS.values() for plant in group.values() if plant.slip}
    assert {slip for family in PANEL for slip in family.slips} | planted == SLIPS.keys()
    scenes = {
        geometry: simulate_dataset("camera_pan", changes={"duration": 1, "geometry": geometry})[0][
            1
        ]
        for geometry in ("box", "cuboid")
    }
    for family, label, spec in changes:
        if not family.is_library:
            assert track(spec(), scenes[family.geometry]).tracks.length == 30, label


def test_the_panel_is_judged_on_real_data_and_in_simulation(fixtures, tmp_path):
    family = Family("bytetrack", Geometry.BOX, {}, {"min_hits": [30]}, ["two frames late"])
    panel = measure_panel(fixtures / "data", ["mot15"], [family], workers=0)
    assert [each.verdicts for each in panel] == [dict.fromkeys(GIVEN, "worse")] * 2
    write_realism_report(Realism(rankings=(), panel=panel), tmp_path)
    assert "right on 2 of 2 changes" in (tmp_path / "report.html").read_text()
