import numpy as np
import pytest

import trackproof
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Example, Origin, read_examples
from trackproof.execution.scoring import score_in_parts, score_run, track_and_score
from trackproof.metrics.table import Measures, Tally

EXACT = ["HOTA", "DetA", "AssA", "IDF1", "MOTA", "switches"]


@pytest.fixture(scope="module")
def example():
    [pair] = trackproof.simulate_dataset("crowd", "mot17-yolox")
    return Example(*pair, Origin.SIMULATED, has_identities=True)


def run(tracker, example):
    return trackproof.track(trackproof.make_tracker(tracker), example.detections)


def test_an_example_read_from_files_scores_as_eval_does(cli):
    cli("simulate", "crowd", "--detector", "mot17-frcnn", "-o", "data")
    cli("track", "sort", "data", "-o", "tracks")
    expected = trackproof.evaluate("data", "tracks").combined
    found = track_and_score(trackproof.TrackerSpec("sort"), read_examples("data", "data")).figures()
    assert found["IDSW"] == expected["IDSW"]
    assert found["HOTA"] == pytest.approx(expected["HOTA"], abs=1e-4)


@pytest.mark.parametrize("count", [1, 7, 500])
def test_the_groups_of_objects_add_up_to_the_whole_sequence(example, count):
    measures, tracked = Measures.behind(EXACT), run("sort", example)
    whole, parts = score_in_parts(example, tracked, measures, count)
    assert whole.scores() == score_run(example, tracked, measures).scores()
    assert sum(parts, Tally()).scores() == pytest.approx(whole.scores())


def test_two_trackers_get_the_same_groups(example):
    sort, byte = (
        score_in_parts(example, run(name, example), Measures(), 5)[1]
        for name in ("sort", "bytetrack")
    )
    sizes = [[part.counts["hota"].truth_rows for part in parts] for parts in (sort, byte)]
    assert sizes[0] == sizes[1]
    assert min(sizes[0]) > 0


def test_other_measures_are_split_by_time(example):
    measures = Measures.behind(["F1", lambda truth, _: (len(truth), 1)])
    whole, parts = score_in_parts(example, run("sort", example), measures, 4)
    assert sum(part.counts[measures.own[0].name].part for part in parts) == len(example.truth)
    assert sum(parts, Tally()).scores()["F1"] == pytest.approx(whole.scores()["F1"], abs=0.02)


def test_a_coasting_track_keeps_the_class_of_a_detection_in_an_earlier_stretch():
    tracks = Sequence(frames=[1, 2, 3, 4], ids=[1] * 4, boxes=[[0, 0, 40, 90]] * 4)
    truth = tracks.replace(classes=np.full(4, 7))
    rows = np.array([0, NO_ROW, NO_ROW, NO_ROW])
    coasting = Run(truth.select(slice(1)), tracks, rows, np.ones(4, bool), View.INFERRED)

    def classed(truth, tracks):
        return np.count_nonzero(tracks.classes == 7), len(truth)

    measures = Measures.behind([classed])
    _, parts = score_in_parts(
        Example(truth, coasting.detections, Origin.SIMULATED), coasting, measures, 2
    )
    assert [part.counts[measures.own[0].name].part for part in parts] == [2, 2]
