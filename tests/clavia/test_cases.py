import pytest

from tests.clavia.scripts import scripted, totals
from trackproof.clavia.cases import ImpossibleCaseError
from trackproof.clavia.classification import Classifier

BOTH = ("AB", {1: "A", 2: "B"})
ONE = ("A", {1: "A"})
CLUTTERED = ("ABx", {1: "A", 2: "B", 3: "x"})

PAPER_SCENES = {
    "both matched": (BOTH, BOTH, "4/0/0/0"),
    "one unmatched": (BOTH, ("AB", {1: "A", 2: None, 3: "B"}), "4/0/0/1"),
    "both unmatched": (BOTH, ("AB", {1: None, 2: None, 3: "A", 4: "B"}), "4/0/0/2"),
    "swapped": (BOTH, ("AB", {1: "B", 2: "A"}), "2/0/0/2"),
    "one unmatched, one wrong": (BOTH, ("AB", {1: "B", 2: None, 3: "A"}), "3/0/0/2"),
    "second appears": (ONE, BOTH, "3/0/0/0"),
    "second appears, first unmatched": (ONE, ("AB", {1: None, 2: "A", 3: "B"}), "3/0/0/1"),
    "one missing": (BOTH, ("A", {1: "A", 2: None}), "3/1/0/0"),
    "one missing, wrong track": (BOTH, ("A", {1: None, 2: "A"}), "2/0/1/1"),
    "one missing, neither track": (BOTH, ("A", {1: None, 2: None, 3: "A"}), "3/1/0/1"),
    "clutter": (CLUTTERED, ("AB", {1: "A", 2: "B", 3: None}), "4/2/0/0"),
    "clutter takes one": (CLUTTERED, ("AB", {1: None, 2: "B", 3: "A"}), "3/1/1/1"),
    "clutter displaces one": (CLUTTERED, ("AB", {1: "B", 2: None, 3: "A"}), "2/1/1/2"),
}


@pytest.mark.parametrize("scene", PAPER_SCENES)
def test_the_papers_two_step_scenes(scene):
    first, second, expected = PAPER_SCENES[scene]
    assert totals(scripted(first, second).counts) == expected


@pytest.mark.parametrize(
    ("born_from", "detected", "taken", "case"),
    [
        ("A", "ABx", "A", 1),
        ("A", "ABx", "B", 2),
        ("A", "ABx", "x", 3),
        ("A", "ABx", None, 4),
        ("A", "Bx", "B", 6),
        ("A", "Bx", "x", 7),
        ("A", "Bx", None, 8),
        ("x", "Ax", "x", 9),
        ("x", "Ax", "A", 10),
        ("x", "Ay", "y", 9),
        ("x", "Ax", None, 12),
    ],
)
def test_each_case_from_rows_and_from_ids(born_from, detected, taken, case):
    assert scripted((born_from, {7: born_from}), (detected, {7: taken})).cases[-1] == case
    number = {"A": 0, "B": 1, "x": -1, "y": -1, None: -9999}.get
    cases = Classifier().step([number(born_from)], [number(taken)], list(map(number, detected)))
    assert cases.tolist() == [case]


@pytest.mark.parametrize(
    ("annotation", "update", "message"),
    [(3, 3, "case 5"), (-1000, 0, "annotation ID -1000"), (0, -2, "update ID -2")],
)
def test_an_impossible_case_aborts_and_counts_nothing(annotation, update, message):
    classifier = Classifier()
    with pytest.raises(ImpossibleCaseError, match=message):
        classifier.step([0, annotation], [0, update], [0])
    assert classifier.counts.cases == {}


def test_scores_follow_from_the_counts():
    classifier = Classifier()
    assert set(classifier.counts.as_dict().values()) == {0}
    classifier.step([0, 1], [0, 1], [0, 1])
    classifier.step([], [], [])
    classifier.step([0, 1, -1], [-9999, 0, -9999], [0])
    assert classifier.counts.as_dict() == pytest.approx(
        {"TP": 2, "TN": 1, "FP": 1, "FN": 1, "accuracy": 0.6}
        | dict.fromkeys(["precision", "recall", "F1"], 2 / 3)
    )


def test_counts_by_frame():
    result = scripted(BOTH, ("", {}), ("AB", {1: "B", 2: "A"}))
    assert result.by_frame.tolist() == [[2, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 2]]
    assert result.cases_by_frame[:, 1].tolist() == [0, 0, 2]
