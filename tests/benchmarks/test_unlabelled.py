from trackproof.benchmarks.realism.changes import Family
from trackproof.benchmarks.realism.unlabelled import measure_set, measure_unlabelled
from trackproof.benchmarks.realism.unlabelled_results import (
    Unlabelled,
    unlabelled_report,
    write_unlabelled_report,
)
from trackproof.core.geometry import Geometry
from trackproof.execution.examples import annotated_examples
from trackproof.simulator.datasets import simulate_dataset

SORT = Family("sort", Geometry.BOX, {}, {"max_age": [30], "min_iou": [0.7]}, ("best 8 kept",))


def test_on_a_known_detector_hindsight_leads_to_the_labels_choices(tmp_path):
    labelled = annotated_examples(list(simulate_dataset("crowd", "mot17-frcnn", {}, range(2))))
    found = measure_set("known", labelled, [SORT], settings=6, trials=4, workers=0)
    assert not found.doubt
    assert found.lead > 2
    assert found.rankings[0].correlation > 0.8
    large = [change for change in found.panel if change.is_large]
    assert {change.verdicts["inferred"] for change in large} == {"better", "worse"}
    assert all(change.agreement("inferred") == 1 for change in large)
    assert found.tunings[0].inferred > found.tunings[0].defaults

    study = Unlabelled(sets=[found])
    write_unlabelled_report(study, tmp_path)
    assert Unlabelled.load(tmp_path / "results.json") == study
    assert f"{len(large)} of {len(large)}" in unlabelled_report(study).terminal()


def test_real_footage_where_people_often_cross_is_trusted_and_ranked_rightly(fixtures, monkeypatch):
    monkeypatch.setattr("trackproof.benchmarks.realism.unlabelled.PANEL", [SORT])
    [found] = measure_unlabelled(
        fixtures / "data", ["mot15"], settings=50, trials=0, trackers=["sort"]
    )
    assert not found.doubt
    assert found.lead > 2
    assert found.rankings[0].correlation > 0.75
    assert abs(found.misses[0] - found.misses[1]) < 0.05
