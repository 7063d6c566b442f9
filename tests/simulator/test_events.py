import numpy as np
import pytest

from trackproof import Faults, InputError, Sequence, apply_faults
from trackproof.core.geometry import positions, sizes
from trackproof.simulator.events import Collapse, Dip, Gap, Relabel

# Annotations as a file might give them: two objects, of which the second comes in frame 3.
TRUTH = Sequence(
    frames=[*range(6), *range(3, 8)],
    ids=[4] * 6 + [9] * 5,
    boxes=[[0, 0, 40, 100]] * 6 + [[300, 0, 340, 100]] * 5,
    first_frame=0,
    id_names={9: "late"},
)


def of(identity, *events, **faults):
    detections = apply_faults(TRUTH, Faults(events=events, **faults))
    return detections.select(detections.ids == identity)


def test_an_event_counts_frames_from_its_objects_first():
    assert of(4, Gap(1, 2)).frames.tolist() == [0, 3, 4, 5]
    assert of(9, Gap(1, 2)).frames.tolist() == [3, 6, 7]


@pytest.mark.parametrize("name", [9, "late"])
def test_an_event_befalls_only_the_object_that_it_names(name):
    events = Dip(0, 1, 0.2, of=name), Relabel(1, 2, 7, of=name), Collapse(4, 1, (1,), of=name)
    late, other = of(9, *events), of(4, *events)
    assert late.scores.tolist() == [0.2, 1, 1, 1, 1]
    assert late.classes.tolist() == [0, 7, 7, 0, 0]
    assert sizes(late.boxes)[-2:].tolist() == [[40, 100], [40, 0]]
    assert (positions(late.boxes) == [320, 50]).all()
    assert (other.scores == 1).all()
    assert (other.classes == 0).all()


def test_a_gap_takes_duplicates_too_and_leaves_clutter_and_other_luck_alone():
    faults = Faults(duplicates={"rate": 1}, clutter={"rate": 2}, position={"std": 0.1})
    before = apply_faults(TRUTH, faults)
    after = apply_faults(TRUTH, faults.but(events=[Gap(0, 9, of=4)]))
    others = (before.ids != 4) & (before.duplicate_of != 4)
    assert np.array_equal(after.boxes, before.boxes[others])


def test_events_can_be_written_in_a_file_and_stored():
    faults = Faults.parse({"events": [{"kind": "dip", "after": 2, "score": 0.1, "of": "a"}]}, "f")
    assert faults.events == (Dip(2, 1, 0.1, of="a"),)
    assert Faults.parse(faults.model_dump(mode="json"), "f") == faults
    assert Faults.parse(faults.model_dump(mode="json", exclude_defaults=True), "f") == faults


def test_impossible_events_are_refused():
    with pytest.raises(InputError, match="cannot be negative"):
        Gap(-1, 2)
    with pytest.raises(InputError, match="a box has 2 sides"):
        of(4, Collapse(0, 1, (2,)))
    with pytest.raises(InputError, match="lenght"):
        Faults.parse({"events": [{"kind": "gap", "after": 2, "lenght": 3}]}, "f")
