import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from trackproof import Detections, InputError, make_tracker
from trackproof.trackers.assembled import AssembledTracker
from trackproof.trackers.builtin import ONLINE
from trackproof.trackers.configured import Range
from trackproof.trackers.parts.stage import Affinity, Matcher

BOX = np.array([100.0, 100, 150, 200])
CAR = np.array([0.0, 1.5, 20, 0, 4, 2, 1.5])
NOTHING = Detections([])


def shifted(*xs):
    return [BOX + np.array([x, 0, x, 0]) for x in xs]


def story(tracker, script, shape=BOX):
    """The ID reported in each frame of one still object: "A" seen, "a" faintly, "-" missed."""
    told = ""
    for sign in script:
        seen = Detections([shape], [0.9 if sign == "A" else 0.3], embeddings=[[1, 0]])
        tracks = tracker.step(NOTHING if sign == "-" else seen)
        told += "".join(map(str, tracks.ids[tracks.reported])) or "-"
    return told


@pytest.mark.parametrize(
    ("name", "settings", "script", "reported"),
    [
        ("sort", {}, "AAAA-AAA--AAA", "1111---1----2"),
        ("bytetrack", {}, "A-A", "1-1"),
        ("bytetrack", {}, "-A-AA", "----2"),
        ("bytetrack", {}, "aAAa-aA", "--11--1"),
        ("bytetrack", {"max_age": 2}, "A--A---AA", "1--1----2"),
        ("bytetrack", {"coast": 1}, "AA--A", "111-1"),
        ("deepsort", {}, "AA-AAA--A", "-----2--2"),
        ("deepsort", {"cascade": False}, "AAA--A", "--1--1"),
        ("kinematic", {"max_age": 1}, "AA-A--AA", "11-1---2"),
        ("ab3dmot", {}, "AAAA-A--AAA", "1111111---2"),
        ("ab3dmot", {"category": "pedestrian"}, "A---A----A", "11111111-2"),
    ],
)
def test_life_cycles(name, settings, script, reported):
    shape = CAR if name == "ab3dmot" else BOX
    assert story(make_tracker(name, **settings), script, shape) == reported


@pytest.mark.parametrize("name", ONLINE)
def test_reset_starts_afresh_and_spares_earlier_output(name):
    tracker, shape = make_tracker(name), CAR if name == "ab3dmot" else BOX
    first = tracker.step(Detections([shape + 1], embeddings=[[1, 0]]))
    tracker.reset()
    script = "AAAA-A" * 20
    assert story(tracker, script, shape) == story(make_tracker(name), script, shape)
    np.testing.assert_allclose(first.boxes, [shape + 1])


def test_classes_are_kept_apart_on_request():
    for per_class, rows in [(False, [0]), (True, [-1, 0])]:
        tracker = make_tracker("bytetrack", per_class=per_class)
        tracker.step(Detections([BOX], classes=[1]))
        assert tracker.step(Detections([BOX], classes=[2])).rows.tolist() == rows


@pytest.mark.parametrize(("compensated", "rows"), [(True, [0]), (False, [-1, 0])])
def test_botsort_follows_a_jolt_of_the_camera(compensated, rows):
    tracker = make_tracker("botsort", camera_motion=compensated)
    tracker.step(Detections([BOX]))
    warp = [[1.5, 0, 300], [0, 1.5, -20]]
    moved = 1.5 * BOX + [300, -20, 300, -20]
    tracks = tracker.step(Detections([moved], warp=warp))
    assert tracks.rows.tolist() == rows
    np.testing.assert_allclose(tracks.boxes[-1], moved)


@pytest.mark.parametrize(
    ("name", "settings", "rows"),
    [
        ("botsort", {}, [1, 0]),
        ("botsort", {"appearance": False}, [0, 1]),
        ("botsort", {"appearance_iou": 0.9}, [0, 1]),
        ("deepsort", {"min_hits": 1}, [1, 0]),
        ("deepsort", {"cascade": False}, [1, 0]),
    ],
)
def test_appearance_outweighs_overlap_between_neighbours(name, settings, rows):
    tracker = make_tracker(name, **settings)
    tracker.step(Detections(shifted(0, 12), embeddings=np.eye(2)))
    assert tracker.step(Detections(shifted(4, 8), embeddings=np.eye(2)[::-1])).rows.tolist() == rows


@pytest.mark.parametrize(("cascade", "rows"), [(True, [-1, 0]), (False, [0, -1])])
def test_the_cascade_serves_the_track_seen_last(cascade, rows):
    tracker = make_tracker("deepsort", cascade=cascade, min_hits=1)
    looks = [[1, 0], [1, 0.5]]
    tracker.step(Detections(shifted(0, 10), embeddings=looks))
    tracker.step(Detections(shifted(10), embeddings=looks[1:]))
    assert tracker.step(Detections(shifted(5), embeddings=looks[:1])).rows.tolist() == rows


@pytest.mark.parametrize(
    ("name", "settings", "missing"),
    [
        ("deepsort", {}, "embeddings"),
        ("botsort", {"appearance": True}, "embeddings"),
        ("botsort", {"camera_motion": True}, "warp"),
    ],
)
def test_a_missing_input_is_refused_not_done_without(name, settings, missing):
    tracker = make_tracker(name, **settings)
    with pytest.raises(InputError, match=missing):
        [tracker.step(Detections([BOX])) for _ in range(2)]


@pytest.mark.parametrize(
    "affinity", ["giou_3d", "iou_3d", "giou_2d", "iou_2d", "dist_3d", "dist_2d", "m_dis", "euler"]
)
def test_ab3dmot_survives_touching_identical_and_empty_cuboids(affinity):
    touching, flat = CAR + np.eye(7)[0] * 4, CAR * [1, 1, 1, 1, 0, 0, 0]
    tracker = make_tracker("ab3dmot", affinity=affinity)
    for _ in range(3):
        tracks = tracker.step(Detections([CAR, CAR, touching, flat, flat]))
        assert np.isfinite(tracks.boxes).all()
        assert sorted(tracks.rows[tracks.rows >= 0]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("bytetrack", {"max_ages": 3}, "no setting max_ages.*max_age"),
        ("bytetrack", {"low_score": 0.7}, "must not exceed"),
        ("sort", {"max_age": -1}, "max_age"),
        ("sort", {"max_age": 10**30}, "too large"),
        ("ab3dmot", {"affinity": "dist_3d", "threshold": 2}, "threshold=-2"),
    ],
)
def test_bad_settings_fail_at_construction(name, settings, message):
    with pytest.raises(InputError, match=message):
        make_tracker(name, **settings)


@pytest.mark.parametrize("name", ONLINE)
@given(st.data())
def test_every_point_of_a_search_space_is_valid(name, data):
    def values(options):
        if not isinstance(options, Range):
            return st.sampled_from(options)
        return (st.integers if isinstance(options.low, int) else st.floats)(*options[:2])

    space = make_tracker(name).settings.search_space
    point = data.draw(st.fixed_dictionaries({key: values(each) for key, each in space.items()}))
    assert make_tracker(name, **point).settings.model_dump().items() >= point.items()


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[100, 100, 50, 100]], "give corners"),
        ([[0, 0, 1e300, 1e300]], "at most 1e12"),
        ([CAR], "cuboid"),
        (np.zeros((100_001, 4)), "limit is 100,000"),
    ],
)
def test_a_refused_frame_leaves_the_tracker_as_it_was(boxes, message):
    tracker = make_tracker("bytetrack")
    with pytest.raises(InputError, match=message):
        tracker.step(Detections(boxes))
    assert story(tracker, "AA") == "11"


@given(
    st.sampled_from(list(ONLINE)),
    st.lists(
        arrays.arrays(
            st.sampled_from([np.float64, np.float32, np.int16, ">f8"]),
            st.tuples(st.integers(0, 5), st.sampled_from([1, 2, 4, 4, 7, 7])),
        ),
        max_size=5,
    ),
)
def test_any_array_is_tracked_or_refused(name, frames):
    tracker = make_tracker(name)
    for boxes in frames:
        boxes = np.sort(boxes, axis=1)[::-1]
        boxes.flags.writeable = False
        try:
            tracks = tracker.step(Detections(boxes, embeddings=np.ones((len(boxes), 3))))
        except InputError:
            continue
        assert np.isfinite(tracks.boxes).all()
        assert (tracks.rows < len(boxes)).all()


@pytest.mark.parametrize("name", ["sort", "bytetrack", "botsort", "deepsort", "kinematic"])
def test_a_step_that_outgrows_its_space_is_taken_only_once(name):
    cramped, roomy = make_tracker(name), make_tracker(name)
    roomy._make_room(1000, 100_000)
    for step in range(4):
        # Two objects set off alone, so that a second prediction would move them.
        pile = shifted(*np.linspace(0, 10, 60)) if step > 1 else []
        boxes = shifted(1000 + 5 * step, 2000 - 5 * step) + pile
        frame = Detections(boxes, embeddings=np.ones((len(boxes), 2)))
        space = cramped._space
        expected, found = roomy.step(frame), cramped.step(frame)
        np.testing.assert_array_equal(found.boxes, expected.boxes)
        np.testing.assert_array_equal(found.rows, expected.rows)
    assert cramped._space is not space


def test_a_pile_of_boxes_beyond_the_limit_is_refused():
    tracker, pile = make_tracker("sort"), Detections([BOX] * 7100)
    tracker.step(pile)
    with pytest.raises(InputError, match="more than 50,000,000 pairs"):
        tracker.step(pile)
    assert tracker.step(Detections([BOX])).rows.max() == 0


def test_a_copy_of_a_tracker_goes_its_own_way():
    tracker = make_tracker("bytetrack")
    story(tracker, "AA")
    twin = copy.deepcopy(tracker)
    assert story(tracker, "-" * 31 + "AA").endswith("-2")
    assert story(twin, "A") == "1"


def test_one_part_of_a_design_can_be_changed():
    design = make_tracker("sort").design
    greedy = design.but(stages=[design.stages[0].but(matcher=Matcher.GREEDY)])
    for chosen, rows in [(design, [1, 0]), (greedy, [0, -1, 1])]:
        tracker = AssembledTracker(chosen)
        tracker.step(Detections(shifted(0, 20)))
        assert tracker.step(Detections(shifted(9, -10))).rows.tolist() == rows
    with pytest.raises(InputError, match="does not apply to a box"):
        design.but(stages=[design.stages[0].but(affinity=Affinity.GIOU_3D)])


def test_the_frame_after_one_with_too_many_pairs_takes_its_own_step():
    tracker, pile = make_tracker("botsort"), np.tile([0.0, 0, 50, 100], (7200, 1))
    tracker.step(Detections(pile))
    with pytest.raises(InputError, match="pairs"):
        tracker.step(Detections(pile))
    moved = tracker.step(Detections(np.empty((0, 4)), warp=[[1, 0, 500], [0, 1, 0]]))
    assert moved.boxes[0, 0] == pytest.approx(500)
