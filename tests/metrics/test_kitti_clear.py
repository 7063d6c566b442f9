import numpy as np
import pytest

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.metrics.kitti_clear import kitti_clear

NAMES = {1: "Pedestrian", 2: "Car", 4: "Van", 10: "DontCare"}
TALL, LOW, REGION = [0, 0, 50, 50], [0, 0, 50, 25], [100, 0, 200, 100]


def row(frame, number, x, kind=2, image=TALL, score=1.0, occlusion=0):
    return frame, number, [x, 0, 20, 0, 4, 2, 2], kind, image, score, occlusion


def sequence(*rows):
    frames, ids, boxes, classes, images, scores, occlusion = map(np.array, zip(*rows, strict=True))
    extras = {"image_boxes": images.astype(float), "occlusion": occlusion}
    columns = {"scores": scores, "classes": classes, "class_names": NAMES, "extras": extras}
    return Sequence(frames=frames, ids=ids, boxes=boxes, first_frame=0, **columns)


def uncut(truth, results):
    return kitti_clear([(truth, results)], "Car").uncut


def test_what_is_held_against_a_tracker():
    truth = sequence(
        row(0, 1, 0),
        row(0, 2, 10),
        row(0, 3, 20, kind=4),
        row(0, 4, 30, occlusion=3),
        row(0, 5, 40, kind=1),
        row(0, -1, 900, kind=10, image=REGION),
    )
    results = sequence(
        row(0, 1, 0, image=LOW),
        row(0, 2, 20),
        row(0, 3, 40),
        row(0, 4, 50, image=LOW),
        row(0, 5, 60, kind=4),
        row(0, 6, 70, image=[174, 0, 224, 50]),
        row(0, 7, 80, image=[175, 0, 225, 50]),
    )
    counts = uncut(truth, results)
    assert (counts.matches, counts.misses, counts.false_positives) == (2, 1, 2)
    assert (counts.ignored_matches, counts.ignored_misses, counts.ignored_results) == (1, 1, 3)
    assert counts.as_dict()["MOTA"] == -0.5


def test_two_poor_matches_beat_one_perfect_match():
    truth = sequence(row(0, 1, 0), row(0, 2, 2.3))
    assert uncut(truth, sequence(row(0, 1, 0), row(0, 2, -2.3))).matches == 2


@pytest.mark.parametrize(
    ("ids", "switches", "fragments"),
    [("1122", 1, 1), ("1-22", 0, 1), ("1-1-", 0, 0), ("11-1", 0, 1), ("--11", 0, 0)],
)
def test_switches_and_fragments(ids, switches, fragments):
    truth = sequence(*(row(frame, 1, 0) for frame in range(4)))
    results = sequence(*(row(frame, int(n), 0) for frame, n in enumerate(ids) if n != "-"))
    counts = uncut(truth, results)
    assert (counts.switches, counts.fragments) == (switches, fragments)


def test_the_track_that_defines_a_cut_survives_it():
    truth = sequence(*(row(frame, 1, 0) for frame in range(80)))
    ghost = (row(frame, 2, 50, score=2) for frame in range(80))
    results = sequence(*(row(frame, 1, 0, score=2 + frame % 2) for frame in range(80)), *ghost)
    found = kitti_clear([(truth, results)], "car")
    assert found.uncut.false_positives == 80
    wanted = {"score_cut": 2.5, "sAMOTA": 1, "AMOTA": 1, "F1": 1, "CLR_Frames": 80}
    assert {name: found.as_dict()[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize("image", [[0] * 4, [-1] * 4, [0.1, 0.1, 0.5, 0.9], [0, 0, 10, 10], None])
def test_placeholder_image_boxes_are_refused(image):
    results = sequence(row(0, 1, 0, image=image or TALL), row(0, 2, 50, image=image or TALL))
    with pytest.raises(InputError, match=r"excuse every false positive.*--protocol plain"):
        uncut(sequence(row(0, 1, 0)), results if image else results.replace(extras={}))


def test_a_small_box_with_fractions_is_real_though_every_track_shares_it():
    shared = [612.4, 170.2, 621.9, 191.7]
    results = sequence(row(0, 1, 0, image=shared), row(0, 2, 50, image=shared))
    counts = uncut(sequence(row(0, 1, 0)), results)
    assert (counts.matches, counts.false_positives) == (1, 0)


@pytest.mark.parametrize("changes", [{}, {"extras": {}, "classes": None, "scores": None}])
def test_cuboids_that_were_never_in_an_image_are_scored_without_excuses(changes):
    truth = sequence(row(0, 1, 0, image=[-1] * 4))
    results = sequence(row(0, 1, 0, image=[-1] * 4), row(0, 2, 50, image=[-1] * 4))
    counts = uncut(truth.replace(**changes), results.replace(**changes))
    assert (counts.matches, counts.false_positives) == (1, 1)


def test_empty_results_are_all_misses():
    truth = sequence(row(0, 1, 0))
    found = kitti_clear([(truth, truth.select(slice(0)))], "car").as_dict()
    assert (found["CLR_FN"], found["sAMOTA"], found["score_cut"]) == (1, 0, None)


def test_bad_input_is_refused():
    truth = sequence(row(0, 1, 0))
    with pytest.raises(InputError, match="no class 'bus'"):
        kitti_clear([(truth, truth)], "bus")
    with pytest.raises(InputError, match="needs cuboids"):
        uncut(truth, truth.replace(boxes=[TALL]))
    with pytest.raises(InputError, match="twice in frame 0"):
        uncut(truth, truth.select([0, 0]))
