import numpy as np
import pytest
from scipy import stats

import trackproof
from trackproof.execution.examples import Example, Origin
from trackproof.harness.compare.judging import Contest
from trackproof.harness.compare.verdict import Gate
from trackproof.harness.stress.course import CourseInputs
from trackproof.harness.stress.laps import Contender, SequenceCounts, lap_of
from trackproof.harness.stress.scorecard import OPERATING_POINT, Lap, Mean
from trackproof.metrics.table import Measures

GROUPS = 40


def lap(points=0.0, error=0.0, objects=200, **others):
    """A lap whose HOTA is so many points above 50, with this standard error in points."""
    shifts = (error / 100 / np.sqrt(GROUPS - 1) * np.resize([1, -1], GROUPS)).tolist()
    return Lap(
        frames=1000,
        objects=objects,
        scores={"HOTA": 0.5 + points / 100, **others},
        shifts={"HOTA": shifts} | dict.fromkeys(others, [0.0] * GROUPS),
    )


def judged(operating, fault=None, old=None, doubt="", **gate):
    parts = {OPERATING_POINT: [operating], "misses=0.3": [fault or lap()]}
    inputs = CourseInputs({key: [[]] for key in parts}, Origin.ANNOTATED, "", doubt)
    contest = Contest(None, inputs, Gate(**gate), Measures(), {key: key for key in parts})
    before = {OPERATING_POINT: [old or lap(objects=operating.objects)], "misses=0.3": [lap()]}
    return contest.judge(Contender("old", None, before), Contender("new", None, parts))


@pytest.mark.parametrize(
    ("operating", "fault", "verdict", "status"),
    [
        (lap(), None, "same", 0),
        (lap(-0.3, 0.05), None, "same", 0),
        (lap(-0.6, 0.1), None, "worse", 1),
        (lap(-0.3, 0.5), None, "undecided", 2),
        (lap(-1.2, 0.9), None, "worse", 1),
        (lap(-1.2, 3.0), None, "undecided", 2),
        (lap(1.2, 3.0), None, "undecided", 2),
        (lap(0.6, 0.1), None, "better", 0),
        (lap(5, 0.1, objects=3), None, "undecided", 2),
        (lap(objects=3), None, "same", 0),
        (lap(), lap(-8, 1), "worse", 1),
        (lap(), lap(-8, 6), "same", 0),
        (lap(), lap(-14, 9), "undecided", 2),
        (lap(0.2, 0.05), lap(-14, 9), "undecided", 2),
        (lap(2, 0.2), lap(-14, 9), "better", 0),
        (lap(), lap(-1, 0.1), "same", 0),
        (lap(0.1, 0.1), lap(-8, 1), "same", 0),
        (lap(0.1, 0.1), lap(-12, 1), "worse", 1),
        (lap(2, 0.2), lap(-12, 1), "trade-off", 0),
        (lap(1.4, 3), lap(-12, 1), "undecided", 2),
        (lap(-2, 0.2), lap(20, 1), "worse", 1),
    ],
)
def test_the_rule(operating, fault, verdict, status):
    comparison = judged(operating, fault)
    assert (comparison.verdict, comparison.status) == (verdict, status)
    assert comparison.as_dict()["regressed"] is (status == 1)


@pytest.mark.parametrize(
    ("usual", "modern", "verdict"),
    [
        (lap(), lap(1, 0.1), "same"),
        (lap(), lap(-2, 2), "same"),
        (lap(), lap(-5, 4), "undecided"),
        (lap(), lap(-5, 1), "worse"),
        (lap(), lap(5, 1), "better"),
        (lap(-2, 0.2), lap(), "worse"),
        (lap(-0.4, 0.5), lap(5, 1), "better"),
        (lap(-0.8, 0.1), lap(5, 1), "trade-off"),
        (lap(-2, 0.2), lap(5, 1), "undecided"),
        (lap(2, 0.2), lap(-5, 1), "undecided"),
    ],
)
def test_two_detectors_are_judged_apart(usual, modern, verdict):
    new, old = lap().but(by_detector=(usual, modern)), lap().but(by_detector=(lap(), lap()))
    assert judged(new, old=old).verdict == verdict


def test_a_loss_that_only_a_modern_detector_shows_fails_with_no_data_given():
    careless = trackproof.TrackerSpec("sort", {"min_hits": 1})
    found = trackproof.compare("sort", careless, effort="quick", only=OPERATING_POINT, workers=0)
    assert found.verdict == "worse"
    assert {each.scope for each in found.regressions} == {"detector"}


@pytest.mark.parametrize("error", [0, 0.3, 1, 3, 30])
def test_a_measured_loss_of_a_point_never_passes_whatever_else_gains(error):
    assert judged(lap(-1.01, error, IDF1=0.9), old=lap(IDF1=0.5)).status != 0


def test_an_unsure_loss_does_not_pass_where_trade_offs_are_forbidden():
    assert judged(lap(2, 0.2), lap(-14, 9), trade_offs=False).verdict == "undecided"


def test_truth_in_doubt_decides_nothing():
    assert judged(lap(-9, 0.1), doubt="Too sparse.").verdict == "undecided"


def test_a_tolerance_accepts_a_loss():
    assert judged(lap(-1.5, 0.1), tolerance=0.02).verdict == "same"


def test_laps_without_groups_give_the_paired_t_test():
    old, new = np.random.default_rng(0).uniform(0.4, 0.6, (2, 8))
    mean = Mean.of("HOTA", *([Lap(scores={"HOTA": x}) for x in each] for each in (new, old)))
    expected = stats.ttest_rel(new, old)
    assert mean.p == pytest.approx(expected.pvalue)
    assert mean.estimate()[1:] == pytest.approx(expected.confidence_interval(), abs=1e-6)


def test_one_clips_interval_covers_what_other_clips_give():
    detector, means = trackproof.load_detector("mot17-frcnn"), []
    scene = detector.scenes[4].but(duration=10)
    for seed in range(60):
        truth = trackproof.simulate(scene, seed)
        found = trackproof.apply_faults(truth, detector.faults, seed)
        example = Example(truth, found, Origin.SIMULATED)
        runs = (trackproof.track(trackproof.make_tracker(x), found) for x in ("botsort", "sort"))
        laps = ([lap_of([SequenceCounts.of(example, run, Measures(), 1)])] for run in runs)
        means.append(Mean.of("HOTA", *laps))
    values, margins = np.array([(each.value, each.margin(0.95)) for each in means]).T
    assert np.mean(np.abs(values - values.mean()) < margins) >= 0.85
    assert margins.mean() < 3 * values.std()
