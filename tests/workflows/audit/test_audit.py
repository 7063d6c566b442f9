import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackproof.benchmarks.audit import bench_audit, plant, plant_split, plant_swap
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.workflows.audit.api import audit
from trackproof.workflows.audit.report import audit_report

FRAMES = 80
WALKERS = 4


def walkers(geometry="box"):
    """Four objects in lanes, going at different speeds, labelled with a little noise."""
    frames = np.repeat(np.arange(1, FRAMES + 1), WALKERS)
    ids = np.tile(np.arange(1, WALKERS + 1), FRAMES)
    noise = np.random.default_rng(0).normal(0, 0.004, (len(ids), 2))
    x, y = 10 + frames * 0.03 * (ids - 2.5) + noise[:, 0], 3.0 * ids + noise[:, 1]
    if geometry == "box":
        return Sequence(frames=frames, ids=ids, boxes=40 * np.c_[x, y, x + 1, y + 2.5], name="walk")
    rest = np.tile([0, 1.8, 0.7, 1.7], (len(ids), 1))
    return Sequence(frames=frames, ids=ids, boxes=np.c_[x, np.ones_like(x), y, rest], name="walk")


@pytest.fixture(params=["box", "cuboid"])
def clean(request):
    return walkers(request.param)


def flags_of(sequence):
    return [(flag.kind, flag.frame, flag.ids) for flag in audit(sequence).flags]


def moved(sequence, rows, sizes):
    along_x = [40, 0, 40, 0] if sequence.geometry == "box" else [1, 0, 0, 0, 0, 0, 0]
    return sequence.replace(boxes=sequence.boxes + np.outer(rows * sizes, along_x))


def relabelled(sequence, start, new_ids):
    later = [new_ids.get(identity, identity) for identity in sequence.ids]
    return sequence.replace(ids=np.where(sequence.frames >= start, later, sequence.ids))


def without(sequence, identity, start, stop):
    gone = (sequence.ids == identity) & (sequence.frames >= start) & (sequence.frames < stop)
    return sequence.select(~gone)


def save(sequence, path):
    corners, extents = sequence.boxes[:, :2], sequence.boxes[:, 2:] - sequence.boxes[:, :2]
    rows = np.c_[sequence.frames, sequence.ids, corners, extents, np.ones((len(sequence), 3))]
    np.savetxt(path, rows, delimiter=",", fmt="%g")


def test_sound_annotations_raise_nothing(clean):
    assert flags_of(clean) == []


def test_a_swap_is_one_flag_and_not_also_two_jumps(clean):
    assert flags_of(relabelled(clean, 30, {2: 3, 3: 2})) == [("swap", 30, (2, 3))]


@pytest.mark.parametrize("gap", [0, 1, 30])
def test_a_split_names_the_earlier_id_first(clean, gap):
    split = relabelled(without(clean, 4, 20, 20 + gap), 20, {4: 0})
    assert flags_of(split) == [("split", 20 + gap, (4, 0))]


def test_a_newcomer_elsewhere_is_no_split(clean):
    later = relabelled(clean, 30, {4: 9})
    assert flags_of(moved(later, later.ids == 9, 12)) == []


def test_a_newcomer_of_another_class_is_no_split(clean):
    later = relabelled(clean, 30, {4: 9})
    assert flags_of(later.replace(classes=np.where(later.ids == 9, 2, 1))) == []


@pytest.mark.parametrize("length", [1, FRAMES])
def test_a_jump_is_one_flag_whether_or_not_the_box_returns(clean, length):
    rows = (clean.ids == 1) & (clean.frames >= 40) & (clean.frames < 40 + length)
    assert flags_of(moved(clean, rows, 2)) == [("jump", 40, (1,))]


def test_a_jolt_of_the_camera_is_no_jump(clean):
    assert flags_of(moved(clean, clean.frames >= 40, 3)) == []


def test_a_fast_object_with_two_boxes_is_no_jump(clean):
    brief = without(clean, 1, 3, FRAMES + 1)
    assert flags_of(moved(brief, (brief.ids == 1) & (brief.frames == 2), 3)) == []


def test_a_gap_and_a_reused_id_differ_in_where_the_id_returns(clean):
    gap = without(clean, 2, 30, 36)
    assert flags_of(gap) == [("gap", 36, (2,))]
    assert flags_of(moved(gap, (gap.ids == 2) & (gap.frames > 30), 15)) == [("reuse", 36, (2,))]


def test_a_gap_behind_another_box_is_no_mistake():
    frames, ids = np.repeat(np.arange(1, 41), 2), np.tile([1, 2], 40)
    x = np.where(ids == 1, 100, 5 * frames)
    crossing = Sequence(frames=frames, ids=ids, boxes=np.c_[x, 0 * x, x + 40, 0 * x + 100])
    assert flags_of(without(crossing, 2, 18, 23)) == []
    assert flags_of(without(crossing, 2, 33, 36)) == [("gap", 36, (2,))]


def test_an_id_that_changes_class_is_reused(clean):
    classes = np.where((clean.ids == 3) & (clean.frames >= 50), 2, 1)
    (flag,) = audit(clean.replace(classes=classes, class_names={1: "car", 2: "van"})).flags
    assert (flag.kind, flag.frame, flag.ids) == ("reuse", 50, (3,))
    assert "from car to van" in flag.message


def test_a_second_path_on_one_object_is_a_duplicate(clean):
    copied = np.flatnonzero((clean.ids == 2) & (clean.frames >= 10) & (clean.frames < 25))
    both = clean.select(np.r_[: len(clean), copied], ids=np.r_[clean.ids, [7] * len(copied)])
    assert flags_of(moved(both, both.ids == 7, 0.05)) == [("duplicate", 10, (2, 7))]


def test_labels_on_every_fifth_frame_have_no_gaps(clean):
    sparse = clean.select(clean.frames % 5 == 0)
    assert flags_of(sparse) == []
    assert flags_of(relabelled(sparse, 40, {1: 8})) == [("split", 40, (1, 8))]


def test_ignored_rows_are_left_out(clean):
    swapped = relabelled(clean, 30, {2: 3, 3: 2})
    assert flags_of(swapped.replace(ignored=np.isin(swapped.ids, [2, 3]))) == []


def test_flags_are_ranked(clean):
    both = without(relabelled(clean, 30, {2: 3, 3: 2}), 1, 5, 15)
    assert [kind for kind, *_ in flags_of(both)] == ["swap", "gap"]


def test_points_are_refused():
    points = walkers().replace(boxes=walkers().boxes[:, :2])
    with pytest.raises(InputError, match="boxes or cuboids"):
        audit(points)


def test_a_large_file_with_an_id_for_each_box_is_refused():
    rows = np.arange(10_000)
    boxes = np.c_[rows % 200, 0 * rows, rows % 200 + 1, 0 * rows + 1]
    with pytest.raises(InputError, match="row number"):
        audit(Sequence(frames=1 + rows // 200, ids=rows, boxes=boxes))


ROWS = st.tuples(st.integers(1, 9), st.integers(0, 3), st.integers(0, 60), st.integers(0, 30))


@given(st.lists(ROWS, min_size=1, max_size=25))
def test_any_boxes_give_flags_that_can_be_drawn(rows):
    frames, ids, x, size = np.array(rows).T
    result = audit(Sequence(frames=frames, ids=ids, boxes=np.c_[x, x, x + size, x + size]))
    assert all(1 <= flag.evidence < np.inf for flag in result.flags)
    assert audit_report(result).html().count('class="scene picture"') == len(result.flags)


def test_planting_changes_only_what_it_says():
    clean, random = walkers(), np.random.default_rng(1)
    swap = plant([clean], plant_swap, random)
    changed = swap.sequence.ids != clean.ids
    assert set(clean.ids[changed]) == swap.ids
    assert max(swap.ids) - min(swap.ids) == 1
    assert clean.frames[changed].min() == swap.frame
    split = plant_split(clean, 2, random, gap=7)
    ends = split.sequence.frames[split.sequence.ids == 2].max()
    assert (len(clean) - len(split.sequence), split.frame - ends) == (7, 8)
    assert plant_split(clean, 2, random, gap=FRAMES) is None


def test_the_command_exits_1_on_a_finding(cli, tmp_path):
    save(walkers(), tmp_path / "clean.txt")
    save(relabelled(walkers(), 30, {2: 3, 3: 2}), tmp_path / "swapped.txt")
    assert "No likely mistakes in 320 boxes" in cli("audit", "clean.txt").output
    assert "IDs 2 and 3 trade places in frame 30" in cli("audit", "swapped.txt", status=1).output
    (flag,) = json.loads(cli("audit", "swapped.txt", "--json", status=1).stdout)["flags"]
    assert (flag["kind"], flag["frame"], flag["ids"]) == ("swap", 30, [2, 3])
    assert "trade places" in (tmp_path / "trackproof-audit/report.html").read_text()


def test_the_command_examines_only_the_chosen_sequences(cli, tmp_path):
    save(walkers(), tmp_path / "sound.txt")
    save(relabelled(walkers(), 30, {2: 3, 3: 2}), tmp_path / "swapped.txt")
    cli("audit", ".", status=1)
    cli("audit", ".", "--sequences", "sound")


def test_an_id_twice_in_a_frame_is_flagged_and_not_refused(cli, tmp_path):
    clean = walkers()
    twice = clean.replace(ids=np.where((clean.frames == 9) & (clean.ids == 4), 3, clean.ids))
    save(twice, tmp_path / "gt.txt")
    first = json.loads(cli("audit", "gt.txt", "--json", status=1).stdout)["flags"][0]
    assert (first["kind"], first["frame"], first["ids"]) == ("duplicate", 9, [3])


def test_the_command_keeps_a_page_that_it_did_not_write(cli, tmp_path):
    save(walkers(), tmp_path / "gt.txt")
    (tmp_path / "report.html").write_text("mine")
    assert "there already" in cli("audit", "gt.txt", "-o", ".", status=2).output
    assert (tmp_path / "report.html").read_text() == "mine"


def test_the_experiment_counts_what_it_plants(cli, tmp_path):
    save(walkers(), tmp_path / "gt.txt")
    found = json.loads(cli("bench", "audit", "gt.txt", "--trials", 5, "--json").stdout)
    assert found["held out"]["planted"]["swaps"] == {"found": 5, "planted": 5}


@pytest.mark.parametrize("name", ["kitti", "MOT17"])
def test_public_annotations_raise_few_flags_and_planted_mistakes_are_found(fixtures, name):
    assert audit(fixtures / "data" / name).rate <= 0.5
    held_out = bench_audit(fixtures / "data" / name, trials=10)["held out"]
    assert held_out.untouched.rate <= 0.5
    assert [recall.found >= 9 for recall in held_out.recalls.values()] == [True] * 3


def there_and_back(reach):
    """One of two walkers goes right as far as ``reach``, waits and returns, in a view of 640."""
    frames, ids = np.repeat(np.arange(1, FRAMES + 1), 2), np.tile([1, 2], FRAMES)
    x = np.where(ids == 1, np.minimum(760 - 8 * np.abs(frames - 40), reach), 100)
    boxes = np.c_[x, 0 * x + 50, np.minimum(x + 40, 640), 0 * x + 150]
    return Sequence(frames=frames, ids=ids, boxes=boxes).select(x < min(reach, 640))


@pytest.mark.parametrize("image_size", [None, (640, 480)])
def test_whoever_leaves_the_picture_may_return_under_any_id(image_size):
    away = there_and_back(700).replace(image_size=image_size)
    assert flags_of(away) == flags_of(relabelled(away, 40, {1: 7})) == []
    assert [ids for *_, ids in flags_of(there_and_back(540).replace(image_size=image_size))] == [
        (1,)
    ]


def test_a_gap_along_the_edge_is_still_a_gap():
    clean = walkers()
    cut_off = clean.replace(boxes=np.minimum(clean.boxes, 560), image_size=(640, 560))
    assert flags_of(without(cut_off, 4, 30, 40)) == [("gap", 40, (4,))]


def test_cuboids_may_pass_the_range_at_which_labels_stop():
    frames, ids = np.repeat(np.arange(FRAMES), 4), np.tile(np.arange(4), FRAMES)
    far = np.where(ids, 20 + 0.5 * frames + 3 * ids, 54 - 0.5 * np.abs(frames - 40))
    x, z = far * np.sin(ids), far * np.cos(ids)
    boxes = np.c_[x, 0 * x, z, np.tile([0, 4, 1.8, 1.5], (len(x), 1))]
    around = Sequence(frames=frames, ids=ids, boxes=boxes, first_frame=0)
    assert flags_of(around.select(far < 50)) == []
    assert [ids for *_, ids in flags_of(around.select((far < 50) | (ids > 0)))] == [(0,)]


def test_kittis_cars_leave_the_picture_and_return(fixtures):
    assert audit(fixtures / "data/kitti", "car", sequences="0004,0009").flags == []


@pytest.mark.parametrize("overlap", [1, 5, 30])
def test_an_object_that_two_jobs_labelled_is_one_flag(clean, overlap):
    again = np.flatnonzero((clean.ids == 2) & (clean.frames >= 30))
    first = np.flatnonzero((clean.ids != 2) | (clean.frames < 30 + overlap))
    both = clean.select(np.r_[first, again], ids=np.r_[clean.ids[first], [7] * len(again)])
    assert flags_of(moved(both, both.ids == 7, 0.08)) == [("duplicate", 30, (2, 7))]
    assert flags_of(moved(both, both.ids == 7, 0.6)) == []


def test_a_gap_is_dotted_and_the_edge_is_drawn_where_it_shows():
    def page(image_size):
        return audit_report(audit(there_and_back(590).replace(image_size=image_size))).html()

    assert ' gap"' in page((640, 480))
    assert "out of view" in page((640, 480))
    assert "out of view" not in page((4000, 3000))


def test_frames_that_nobody_labelled_are_no_gaps(clean):
    assert flags_of(clean.select(np.abs(clean.frames - 40) > 10)) == []
    key_frames = clean.select(np.isin(clean.frames, np.cumsum([1, 4, 9, 2, 7, 20, 3, 11, 6])))
    assert flags_of(key_frames) == []
    assert flags_of(relabelled(key_frames, 40, {2: 3, 3: 2})) == [("swap", 43, (2, 3))]


def passers_by():
    """People who come and go all over the picture, each for three seconds."""
    random, ages = np.random.default_rng(0), np.tile(np.arange(90), 60)
    ids = np.repeat(np.arange(60), 90)
    start, pace = random.uniform(200, 900, (60, 2))[ids], random.normal(0, 1.5, (60, 2))[ids]
    places = start + pace * ages[:, None] + 8 * np.sin(ages / 9 + ids)[:, None]
    return Sequence(
        frames=1 + 7 * ids + ages, ids=ids, boxes=np.c_[places, np.add(places, [40, 100])]
    )


@pytest.mark.parametrize("steps", [[10], [30], [4, 9, 2, 12, 7]], ids=str)
def test_sparse_key_frames_join_no_strangers_and_lack_no_boxes(steps):
    truth = passers_by()
    assert flags_of(truth.select(np.isin(truth.frames, np.cumsum(steps * 60)))) == []


def test_objects_with_key_frames_of_their_own_have_no_gaps(clean):
    assert flags_of(clean.select(clean.frames % (3 + 2 * clean.ids) == 0)) == []


def test_a_split_and_a_gap_still_show_between_key_frames(clean):
    key_frames = clean.select(clean.frames % 5 == 0)
    assert flags_of(relabelled(key_frames, 40, {2: 9})) == [("split", 40, (2, 9))]
    assert flags_of(without(key_frames, 2, 38, 42)) == [("gap", 45, (2,))]
