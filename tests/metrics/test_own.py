from functools import partial

import pytest

from tests.metrics.cases import squares
from trackproof.execution.scope import Scope
from trackproof.metrics.crossings import count_crossings, line_crossings
from trackproof.metrics.own import ScoreError
from trackproof.metrics.table import Measures

DOOR = [[50, -20], [50, 20]]
# Two walk right through the door and one left; the fourth stays short of it.
WALKERS = squares(
    *[(1, 1, 30), (2, 1, 60), (1, 2, 0), (3, 2, 90), (1, 3, 70), (2, 3, 10), (1, 4, 0), (2, 4, 20)]
)


def scores(function, *pairs):
    measures = Measures.behind([function])
    first, *rest = (Scope("plain").tally(*pair, measures) for pair in pairs)
    return list(sum(rest, first).scores().values())


def test_crossings_are_counted_by_direction_and_only_between_the_lines_ends():
    assert sorted(count_crossings(WALKERS, DOOR)) == [1, 2]
    assert count_crossings(WALKERS, [[50, 20], [50, 90]]) == (0, 0)


def test_a_switch_at_the_line_loses_a_count_and_a_wrong_direction_does_not_make_it_good():
    switched = squares((1, 1, 30), (2, 9, 60), (1, 2, 0), (3, 2, 90), (1, 3, 70), (2, 3, 10))
    assert line_crossings(WALKERS, switched, DOOR) == (2, 3)
    backwards = squares((1, 1, 60), (2, 1, 30), (1, 2, 0), (3, 2, 90), (1, 3, 70), (2, 3, 10))
    assert line_crossings(WALKERS, backwards, DOOR) == (1, 3)


def test_parts_and_wholes_add_up_and_plain_numbers_are_averaged():
    one = squares((1, 1, 30), (2, 1, 60))
    pairs = (WALKERS, WALKERS), (one, one.clip(1, 2))
    assert scores(partial(line_crossings, line=DOOR), *pairs) == [3 / 4]
    assert scores(lambda truth, tracks: len(tracks), *pairs) == [(8 + 1) / 2]


def test_a_score_is_loaded_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text("def rows(truth, tracks):\n    return len(truth)\n")
    assert scores(f"{tmp_path}/mine.py:rows", (WALKERS, WALKERS)) == [8]


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda *_: 1 / 0, "raised ZeroDivisionError"), (lambda *_: "good", "must return a number")],
)
def test_a_broken_score_is_named(function, message):
    with pytest.raises(ScoreError, match=message):
        scores(function, (WALKERS, WALKERS))
