import pytest

from tests.clavia.scripts import scripted, totals

ONE = ("A", {1: "A"})


def test_a_track_that_ends_beside_its_object_is_a_miss_and_its_successor_another():
    counts = scripted(ONE, ("A", {2: "A"})).counts
    assert counts.as_dict()["F1"] == 1
    assert (totals(counts.strict), counts.rebirths, counts.untracked) == ("1/0/0/1", 1, 0)
    assert counts.f1_strict == pytest.approx(2 / 4)


def test_a_track_that_ends_after_its_object_left_costs_nothing():
    counts = scripted(ONE, ("", {})).counts
    assert (totals(counts.strict), counts.f1_strict) == ("1/1/0/0", 1)


def test_an_object_that_no_track_takes_or_carries_is_missed():
    counts = scripted(("ABx", {1: "A"}), ("AB", {1: None})).counts
    assert (totals(counts.strict), counts.untracked) == ("1/0/0/1", 2)


@pytest.mark.parametrize(
    "steps",
    [
        [ONE, ("Aa", {1: "a"})],
        [("Aa", {1: "a"}), ONE],
        [ONE, ("Aa", {1: "a", 2: "A"}), ("A", {1: "A", 2: None})],
        [("Aa", {1: "A", 2: "a"}), ("A", {1: None, 2: "A"})],
    ],
)
def test_either_copy_of_a_duplicate_will_do(steps):
    counts = scripted(*steps).counts
    assert counts.as_dict()["F1"] < 1
    assert counts.f1_strict == 1


def test_a_second_track_on_a_duplicate_earns_nothing():
    doubled = ("Aa", {1: "A", 2: "a"})
    assert totals(scripted(doubled, doubled).counts.strict) == "2/2/0/0"


def test_a_track_that_is_not_listed_for_a_while_keeps_its_identity():
    counts = scripted(ONE, ("", {}), ONE).counts
    assert (counts.rebirths, counts.f1_strict) == (0, 1)


def test_a_broken_track_costs_its_shorter_part_and_not_just_the_break():
    counts = scripted(*[ONE] * 3, ("", {}), *[("A", {2: "A"})] * 6).counts
    assert (totals(counts.strict), counts.rebirths, counts.split) == ("5/1/0/0", 1, 3)
    assert counts.f1_strict == pytest.approx(10 / (10 + 1 + 2 * 3))
