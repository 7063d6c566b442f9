"""One check of many requirements whose answers are known."""

import json
import math

import pytest
from hypothesis import strategies as st

from trackproof import (
    Actor,
    Declarations,
    Faults,
    InputError,
    NotApplicable,
    Scene,
    TrackerSpec,
    check_tracker,
    detector_faults,
    invariant,
    replay,
    scenario,
    simulated_scenes,
)
from trackproof.harness.check.report import check_report
from trackproof.harness.check.results import CheckResult

TRACKER = TrackerSpec("kinematic", {"geometry": "point", "max_age": 2})


def walk(speed=1.0, faults=None):
    walker = Actor(name="walker", position=(0, 20), speed=speed)
    return Scene(duration=1.2, frame_rate=10, actors=[walker]), faults or Faults()


@scenario(speed=(0.0, 3.0), ahead=(8.0, 40.0), lanes=(1, 6), light=["day", "dusk", "night"])
def dials(speed, ahead, lanes, light):
    return walk(speed)


@scenario(misses=(0.0, 0.3), noise=(0.0, 0.1))
def unreliable(misses, noise):
    return walk(faults=Faults(misses={"rate": misses}, position={"std": noise}, dips={"rate": 0.3}))


@scenario(speed=st.integers(0, 30), faults=detector_faults())
def drawn(speed, faults):
    return walk(speed / 10, faults)


@invariant(scenes=dials)
def slow_enough(trial):
    trial.require(trial.parameters["speed"], at_most=2.005)


@invariant(scenes=dials)
def far_enough(trial):
    trial.require(trial.parameters["ahead"], at_least=12.05)


@invariant(scenes=dials)
def by_day_or_on_few_lanes(trial):
    assert trial.parameters["light"] == "day" or trial.parameters["lanes"] < 4


@invariant(scenes=dials)
def holds(trial):
    trial.require(trial.objects["walker"].switches, at_most=0.5)
    trial.require(trial.parameters["speed"], at_most=3.25, name="speed")


@invariant(scenes=dials)
def never_applies(trial):
    raise NotApplicable("it is for radars")


@invariant(scenes=dials, allowed_rate=0.3)
def fails_seldom_enough(trial):
    trial.require(trial.parameters["speed"], at_most=2.7)


@invariant(scenes=dials, allowed_rate=0.05)
def fails_too_often(trial):
    trial.require(trial.parameters["speed"], at_most=2.1)


@invariant(scenes=unreliable)
def keeps_its_id(trial):
    trial.require(trial.objects["walker"].switches, at_most=0)


@invariant(scenes=drawn)
def no_clutter_at_speed(trial):
    assert trial.parameters["speed"] < 17 or not trial.parameters["faults"].clutter.rate


@invariant(scenes=scenario()(lambda: walk()[0].but(geometry="cuboid")))
def of_another_geometry(trial):
    trial.require(0, at_most=1)


@invariant(scenes=st.tuples(simulated_scenes(actors=3), detector_faults(misses={"rate": 0.3})))
def never_lost(trial):
    for each in trial.objects.values():
        if each.tracked:
            trial.require(each.longest_loss, at_most=0.01)


@invariant()
def scripts_have_their_truth(trial):
    seen = {*zip(trial.scene.ids, trial.scene.frames, strict=True)}
    assert seen <= {*zip(trial.truth.ids, trial.truth.frames, strict=True)}


OWN = [
    *(slow_enough, far_enough, by_day_or_on_few_lanes, holds, never_applies, fails_seldom_enough),
    *(fails_too_often, keeps_its_id, no_clutter_at_speed, of_another_geometry, never_lost),
    scripts_have_their_truth,
]


def check(own, tracker=TRACKER, **options):
    names = [each.name for each in own]
    options = {"effort": "quick", "workers": 1, "declared": Declarations()} | options
    return check_tracker(tracker, invariants=own, only=names, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.fixture(scope="module")
def result(folder):
    return check(OWN, cases=folder)


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("slow_enough", {"speed": 2.01}),
        ("far_enough", {"ahead": 12}),
        ("by_day_or_on_few_lanes", {"lanes": 4, "light": "dusk"}),
    ],
)
def test_a_failure_shrinks_to_the_mildest_parameters(result, name, changed):
    assert result[name].parameters == {"speed": 0, "ahead": 8, "lanes": 1, "light": "day"} | changed


def test_messages_quote_the_requirements_own_code(result):
    assert result["slow_enough"].case.message.startswith("trial.parameters['speed'] is 2.01,")


def test_a_failure_keeps_only_the_mishaps_that_it_needs(result):
    case = result["keeps_its_id"].case
    (told,) = case.instance.mishaps
    assert told.startswith("walker is missed")
    assert len(case.truth) == 12
    assert 0 < len(case.truth) - len(case.scene) <= 3
    assert case.instance.parameters["noise"] == 0
    assert (case.message, case.instance.margin) == (
        "walker.switches is 1, and must be at most 0.",
        -1,
    )


def test_strategies_shrink_too_and_are_whole_again_in_a_replay(result):
    outcome = result["no_clutter_at_speed"]
    assert outcome.parameters == {"speed": 17, "faults": {"clutter": {"rate": 0.25}}}
    assert replay(outcome.path, TRACKER, invariants=OWN).status == "failed"


def test_a_pass_gives_the_least_margin_and_a_bound_on_the_rate(result):
    outcome = result["holds"]
    assert (outcome.status, outcome.margin, outcome.parameters["speed"]) == ("passed", 0.25, 3)
    assert outcome.survey.rate.high == pytest.approx(1 - 0.025 ** (1 / 60))


def test_the_rate_comes_from_unguided_draws_and_the_map_shows_where(result):
    survey = result["slow_enough"].survey
    assert survey.rate.scenes == 60
    assert survey.rate.low < 0.995 / 3 < survey.rate.high
    assert survey.influential[0] == "speed"
    assert all(spot.failed == (spot.values[0] > 2.005) for spot in survey.spots)


def test_an_allowed_rate_decides(result):
    seldom, often = result["fails_seldom_enough"], result["fails_too_often"]
    assert (seldom.status, often.status) == ("passed", "failed")
    assert seldom.margin < 0 < seldom.survey.rate.failures
    assert often.survey.rate.low > 0.05
    assert often.parameters["speed"] == 2.11


@pytest.mark.parametrize(
    ("name", "reason"), [("never_applies", "for radars"), ("of_another_geometry", "cuboid shapes")]
)
def test_what_never_ran_does_not_pass(result, name, reason):
    assert result[name].status == "skipped"
    assert reason in result[name].reason


def test_an_invariant_that_reads_the_truth_keeps_it_as_it_shrinks(result):
    assert result["scripts_have_their_truth"].status == "passed"
    case = result["never_lost"].case
    assert (case.objects, len(case.truth) - len(case.scene)) == (1, 1)
    assert replay(result["never_lost"].path, TRACKER, invariants=OWN).status == "failed"


def test_a_case_fails_again_until_the_tracker_is_mended(result):
    path = result["keeps_its_id"].path
    again = replay(path, TRACKER, invariants=OWN)
    assert (again.margin, again.parameters) == (-1, result["keeps_its_id"].parameters)
    assert (
        replay(path, TrackerSpec("kinematic", {"min_hits": 1}), invariants=OWN).status == "passed"
    )


def test_a_saved_case_stands_only_while_it_is_within_the_ranges(result, folder):
    narrower = invariant(scenes=dials.but(speed=(0.0, 2.0)))(slow_enough.function)
    again = check([narrower, keeps_its_id], cases=folder, seed=5)
    assert again["slow_enough"].status == "passed"
    assert again["keeps_its_id"].path == result["keeps_its_id"].path


def test_a_result_can_be_stored_and_reported(result):
    stored = CheckResult.from_dict(json.loads(json.dumps(result.as_dict(), allow_nan=False)))
    text = " ".join(check_report(stored).terminal().split())
    assert text == " ".join(check_report(result).terminal().split())
    assert "0.25 to spare, failure rate below 6%" in text
    assert "within the allowed 30%" in text
    assert "above the allowed 5%" in text


def test_the_result_is_the_same_on_a_pool_and_on_a_cluster(result):
    distributed = pytest.importorskip("distributed")

    def found(result):
        outcome = result["keeps_its_id"]
        return outcome.survey, outcome.case.instance

    assert found(check([keeps_its_id], workers=2)) == found(result)
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False}
    with distributed.LocalCluster(
        host="127.0.0.1", protocol="tcp", dashboard_address=None, **options
    ) as cluster:
        on_it = check([keeps_its_id], workers=None, scheduler=cluster.scheduler_address)
    assert found(on_it) == found(result)


@pytest.mark.parametrize(("fate", "words"), [("raise", "broke down"), ("exit", "process")])
def test_a_tracker_that_breaks_down_fails_the_requirement(fate, words):
    class Fragile:
        geometry = "point"

        def __init__(self):
            self.inner = TRACKER()

        def step(self, detections):
            if math.isclose(detections.time or 0, 0.7):
                return __import__("os")._exit(3) if fate == "exit" else 1 / 0
            return self.inner.step(detections)

    outcome = check([holds], Fragile)["holds"]
    assert outcome.status == "failed"
    assert words in outcome.case.message


def test_a_scenario_that_raises_is_named_with_its_parameters():
    broken = invariant(scenes=scenario(speed=[-1])(walk))(holds.function)
    with pytest.raises(InputError, match=r"the scenario walk\(speed=-1\) failed"):
        check([broken])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: scenario(sped=(0, 1))(walk), "do not fit its arguments"),
        (lambda: scenario(speed=(3, 1)), r"give a range as \(low, high\)"),
        (lambda: scenario(speed=(0, math.inf)), "finite"),
        (lambda: scenario(speed=("slow", "fast")), "choices as a list"),
        (lambda: scenario(speed=[]), "no choices"),
        (lambda: scenario(walk), "by name"),
        (lambda: dials.but(wind=3), "wind"),
        (lambda: invariant(allowed_rate=0.1), "for a requirement"),
        (lambda: invariant(scenes=dials, allowed_rate=5), "such as 0.01"),
        (lambda: invariant(scenes={dials: 5}), "one scenario"),
    ],
)
def test_mistakes_are_refused_where_they_are_made(make, words):
    with pytest.raises(InputError, match=words):
        make()
