"""VisDrone and UAVDT, with their regions to ignore."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.samples import class_labels, save, walkers
from trackproof import InputError, Sequence, evaluate, read_objects, read_truth
from trackproof.metrics.regions import in_regions

FRAMES = range(1, 13)
# A pedestrian, a car and a tricycle.
OBJECTS = [[*row[:7], (1, 4, 7)[row[1] - 1], 0, 1] for row in walkers()]
TRACKS = [[*row[:8], -1, -1] for row in OBJECTS]


def still(number, box, *rest):
    return [[frame, number, *box, *rest] for frame in FRAMES]


@pytest.mark.parametrize(("flag", "kind"), [(0, 0), (0, 11), (1, 11)])
def test_nothing_is_scored_in_visdrones_regions(tmp_path, flag, kind):
    halves = [still(0, (left, 10, 50, 100), flag, kind, 0, 0) for left in (10, 60)]
    hidden = still(8, (20, 70, 20, 20), 1, 4, 0, 0)
    truth = save(tmp_path / "gt.txt", OBJECTS + halves[0] + halves[1] + hidden)
    across, outside = (still(9, (left, 20, 120, 30), 1, 4, -1, -1) for left in (1, 60))
    assert evaluate(truth, TRACKS + across).combined["MOTA"] == 1
    assert evaluate(truth, TRACKS + across, class_name="4").combined["MOTA"] == 1
    assert evaluate(truth, TRACKS + outside).combined["CLR_FP"] == 12


def test_visdrones_own_sequences_score_five_classes_apart(tmp_path):
    truth = save(tmp_path / "annotations/uav0000086_00000_v.txt", OBJECTS)
    assert class_labels(*read_objects(tmp_path))[:3] == ["pedestrian", "car", "tricycle"]
    found = evaluate(truth, [[*row[:8], 0, 0] for row in TRACKS if row[7] != 7]).combined
    assert (found["protocol"], list(found["classes"])) == ("visdrone", ["pedestrian", "car"])
    assert found["HOTA"] == 1
    with pytest.raises(InputError, match="say what they follow with --class"):
        evaluate(truth, walkers())
    with pytest.raises(InputError, match="--map-class 0=pedestrian,3=car"):
        evaluate(truth, [[*row[:7], row[7] - 1] for row in TRACKS if row[7] != 7])


def test_ones_own_classes_from_0_are_no_regions():
    [truth] = read_truth([[*row[:7], row[1] - 1, 0, 0] for row in walkers()])
    assert (truth.classes[:3].tolist(), truth.ignored.any()) == ([0, 1, 2], False)


BOXES = st.tuples(*[st.integers(0, 40).map(lambda n: n / 2)] * 4)


@given(st.lists(BOXES, min_size=1, max_size=5), st.lists(BOXES, min_size=1, max_size=5))
def test_regions_cover_what_a_map_of_pixels_does(regions, boxes):
    def pixels(box):
        return [max(1, int(value + 0.5)) for value in box]

    def sequence(rows, **more):
        corners = [[x, y, x + w, y + h] for x, y, w, h in rows]
        return Sequence(frames=[1] * len(rows), ids=[0] * len(rows), boxes=corners, **more)

    image = np.zeros((50, 50))
    for x, y, w, h in map(pixels, regions):
        image[y : y + h + 1, x : x + w + 1] = 1
    expected = [
        image[y + 1 : y + h + 1, x + 1 : x + w + 1].mean() >= 0.5
        for x, y, w, h in map(pixels, boxes)
    ]
    truth = sequence(regions, extras={"regions": np.ones(len(regions), bool)})
    assert in_regions(truth, sequence(boxes)).tolist() == expected


def test_too_many_regions():
    regions = [[1, 0, 5, 5, 5, 5, 0, 0, 0, 0]] * 501
    with pytest.raises(InputError, match="over 500 regions"):
        evaluate(OBJECTS + regions, TRACKS)


def test_uavdt(tmp_path):
    save(tmp_path / "GT/M0101_gt.txt", [[*row[:7], 1, -1] for row in walkers()])
    whole = save(
        tmp_path / "GT/M0101_gt_whole.txt", [[*row[:6], 1, 1, row[1]] for row in walkers()]
    )
    save(tmp_path / "GT/M0101_gt_ignore.txt", still(1, (10, 10, 100, 100), 1, -1, -1))
    save(tmp_path / "GT/M0102_gt.txt", [[*row[:7], 1, -1] for row in walkers()])
    save(tmp_path / "GT/M0102_gt_ignore.txt", "")
    within, touching = (still(9, (left, 20, 30, 30), 1, -1, -1, -1) for left in (11, 10))
    found = evaluate(tmp_path, {"M0101": walkers() + within, "M0102": walkers()})
    assert (found.protocol, found.combined["MOTA"], len(found.sequences)) == ("uavdt", 1, 2)
    assert evaluate(whole, walkers() + touching).combined["CLR_FP"] == 12
    assert class_labels(*read_objects(whole))[:3] == ["car", "truck", "bus"]
    assert read_objects(tmp_path)[0].classes is None


def test_the_command_says_what_the_regions_took(tmp_path, cli):
    truth = save(tmp_path / "gt.txt", OBJECTS + still(0, (10, 10, 100, 100), 0, 0, 0, 0))
    rows = np.array(TRACKS + still(9, (20, 20, 30, 30), 1, 4, -1, -1), float)
    rows[:, 2:6] /= [2000, 1000] * 2
    rows[:, 7] += 20
    options = "--image-size", "2000x1000", "--map-class", "21=pedestrian", "--map-class", "24=car"
    output = cli(
        "eval", truth, save(tmp_path / "out.txt", rows.tolist()), *options, "--class", "car"
    ).output
    assert "12 in regions to ignore" in output
    assert "100.00  100.00  100.00" in output
