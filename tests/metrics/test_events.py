from collections import Counter

import pytest

from tests.metrics.cases import crowd, squares
from trackproof.metrics.events import Event, list_events
from trackproof.metrics.scoring import match_sequence


def test_each_event_has_its_frames_and_the_ids_of_the_input():
    truth = squares(*[(frame, 1, 0) for frame in range(1, 5)], id_names={1: "ann"})
    results = squares((1, 7, 0), (2, 7, 50), (3, 7, 50), (4, 8, 0))
    assert list_events(match_sequence(truth, results)) == [
        Event("miss", 2, 3, 2, truth_id="ann"),
        Event("false_track", 2, 3, 2, track_id=7),
        Event("switch", 4, 4, 1, "ann", 8, previous_track_id=7),
        Event("fragment", 4, 4, 1, "ann", 8),
    ]


def test_a_perfect_or_empty_result_has_no_events():
    for truth in (squares((1, 1, 0), (2, 1, 0)), squares()):
        assert list_events(match_sequence(truth, truth)) == []


@pytest.mark.parametrize("seed", range(5))
def test_events_add_up_to_the_counts(seed):
    truth, results = crowd(seed)
    comparison = match_sequence(truth.replace(ignored=truth.ids == 2), results)
    totals = Counter()
    for event in list_events(comparison):
        totals[event.kind] += event.rows
    clear = comparison.counts().clear
    assert totals == {
        "switch": clear.switches,
        "fragment": clear.fragments,
        "miss": clear.misses,
        "false_track": clear.false_positives,
    }
