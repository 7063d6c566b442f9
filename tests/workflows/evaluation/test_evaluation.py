import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import trackproof
from tests.formats.samples import save, walkers
from tests.metrics.cases import crowd, squares
from trackproof import Sequence
from trackproof.core.errors import InputError
from trackproof.formats.classes import KITTI_CLASSES
from trackproof.metrics.gospa import gospa
from trackproof.metrics.kitti_clear import kitti_clear
from trackproof.metrics.scoring import score_sequence
from trackproof.simulator.scene import load_scene
from trackproof.simulator.truth import simulate
from trackproof.workflows.evaluation.api import evaluate

ROW = [(1, number, 100 * number) for number in range(1, 6)]


def pick(result, *keys):
    return [result[key] for key in keys]


def street(name):
    """A pedestrian, a static person, a car, a cart, and a pedestrian not to be considered."""
    return squares(*ROW, name=name, classes=[1, 7, 3, 6, 1], ignored=[0, 1, 0, 1, 1])


@pytest.mark.parametrize(
    ("folder", "protocol"),
    [
        ("MOT17/results/botsort", "mot17"),
        ("MOT17/results/botsort", "plain"),
        ("MOT17/results/mpntrack", "mot17"),
        ("MOT20/results/mpntrack", "mot20"),
        ("MOT15/results/mpntrack", "mot15"),
    ],
)
def test_benchmarks_score_as_in_trackeval(fixtures, folder, protocol):
    expected = json.loads((fixtures / "expected/trackeval.json").read_text())[folder][protocol]
    results = fixtures / "data" / folder
    asked = protocol if protocol == "plain" else None
    found = evaluate(results.parents[1] / "train", results, protocol=asked)
    assert found.protocol == protocol
    assert found.sequences.keys() == expected["sequences"].keys()
    for name, figures in [*expected["sequences"].items(), (None, expected["combined"])]:
        result = found.sequences.get(name, found.combined)
        assert {key: result[key] for key in figures} == pytest.approx(figures, abs=1e-10, rel=0)


@pytest.mark.parametrize(
    ("name", "protocol", "counts", "from_truth", "from_results"),
    [
        ("yard", "plain", [2, 3], {"not_considered": 3}, {}),
        ("TUD-Campus", "mot15", [2, 3], {"not_considered": 3}, {}),
        (
            "MOT17-02-SDP",
            "mot17",
            [1, 3],
            {"distractor": 1, "other_class": 2, "not_considered": 1},
            {"on_distractor": 1},
        ),
        (
            "MOT20-01",
            "mot20",
            [1, 2],
            {"distractor": 2, "other_class": 1, "not_considered": 1},
            {"on_distractor": 2},
        ),
    ],
)
def test_the_protocol_follows_the_data(name, protocol, counts, from_truth, from_results):
    result = evaluate(street(name), squares(*ROW)).combined
    assert pick(result, "protocol", "CLR_TP", "CLR_FP") == [protocol, *counts]
    assert result["removed"] == {"truth": from_truth, "results": from_results}


def test_custom_data_of_class_3_is_scored():
    cars = squares(*ROW, classes=[3] * 5)
    assert evaluate(cars, cars).combined["HOTA"] == 1
    with pytest.raises(InputError, match=r"mot17 leaves no truth .* 5 other class"):
        evaluate(cars, squares(*ROW), protocol="mot17")


def test_a_detector_of_many_classes_must_be_narrowed_on_mot17():
    results = squares(*ROW, classes=[0, 1, 2, 2, 2])
    with pytest.raises(InputError, match="classes 0, 1, 2; give --class pedestrian"):
        evaluate(street("MOT17-02"), results)
    result = evaluate(street("MOT17-02"), results, class_name="pedestrian").combined
    assert (result["HOTA"], result["removed"]["results"]) == (1, {"other_class": 4})


def test_classes_are_scored_apart_only_on_request():
    truth, results = squares(*ROW, classes=[1, 1, 2, 2, 2]), squares(*ROW, classes=[1, 1, 1, 2, 9])
    blind = evaluate(truth, results)
    assert blind.combined["MOTA"] == 1
    assert "--by-class" in blind.notes[0]
    apart = evaluate(truth, results, by_class=True).combined
    keys = ("CLR_TP", "CLR_FP", "CLR_FN")
    assert {name: pick(each, *keys) for name, each in apart["classes"].items()} == {
        "1": [2, 1, 0],
        "2": [1, 0, 2],
        "9": [0, 1, 0],
    }
    assert pick(apart, *keys, "MOTA") == [3, 2, 2, 0.2]
    one = evaluate(truth, results, class_name="2").combined
    assert pick(one, *keys) == [1, 0, 2]
    assert one["removed"] == {"truth": {"other_class": 2}, "results": {"other_class": 4}}


def test_numbered_results_take_the_names_of_the_truths_classes():
    truth = squares(*ROW, classes=[1, 1, 2, 2, 2], class_names={1: "Ant", 2: "Bee"})
    found = evaluate(truth, truth.replace(class_names={}), by_class=True)
    assert [(row["class"], row["HOTA"]) for row in found.rows()[:3]] == [
        ("ant", 1),
        ("bee", 1),
        ("all", 1),
    ]


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        (None, {"protocol": "mot18"}, "no protocol 'mot18'"),
        (None, {"protocol": "kitti-2d"}, "needs truth with KITTI's types"),
        (None, {"protocol": "mot17", "class_name": "car"}, "pedestrians alone"),
        (None, {"by_class": True}, "needs a class column in the results"),
        ([0] * 5, {"by_class": True}, "pair them with --map-class"),
        ([0] * 5, {"class_name": "1"}, "no row of the results has the class '1', only 0"),
        (None, {"class_name": "cat"}, "no row of the truth has the class 'cat'"),
        (None, {"metrics": "ospa"}, "no metric 'ospa'"),
        (None, {"metrics": "tgospa", "detections": True}, "tgospa needs tracks"),
    ],
)
def test_options_that_do_not_fit_are_refused(classes, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(street("yard"), squares(*ROW, classes=classes), **options)


def test_sequences_of_two_benchmarks_need_a_protocol():
    truth = [street("MOT17-02"), street("MOT20-01")]
    results = [squares(*ROW, name=each.name) for each in truth]
    with pytest.raises(InputError, match="different protocols"):
        evaluate(truth, results)
    assert evaluate(truth, results, protocol="plain").combined["CLR_TP"] == 4


def test_sequences_without_names_pair_up_in_order():
    cases = [crowd(1), crowd(2)]
    expected = sum(score_sequence(*case) for case in cases).as_dict()
    found = evaluate(*map(list, zip(*cases, strict=True)))
    assert len(found.sequences) == 2
    assert pick(found.combined, *expected) == pytest.approx(list(expected.values()))


def test_every_kind_of_input_gives_the_same_result(tmp_path):
    case = crowd(1)
    arrays = [
        np.column_stack([each.frames, each.ids, each.boxes[:, :2], np.full((len(each), 2), 20)])
        for each in case
    ]
    frames = [pd.DataFrame(each, columns=["frame", "id", "x", "y", "w", "h"]) for each in arrays]
    files, zips = [tmp_path / "a.txt", tmp_path / "b.txt"], [tmp_path / "a.zip", tmp_path / "b.zip"]
    inner = ("set/train/clip/gt/gt.txt", "clip.txt")
    for array, file, archive, name in zip(arrays, files, zips, inner, strict=True):
        np.savetxt(file, array, delimiter=",")
        with zipfile.ZipFile(archive, "w") as opened:
            opened.write(file, name)
    expected = pick(score_sequence(*case).as_dict(), "HOTA", "MOTA", "IDF1")
    for sources in (case, arrays, frames, files, zips, (frames[0], str(files[1]))):
        assert pick(evaluate(*sources).combined, "HOTA", "MOTA", "IDF1") == pytest.approx(expected)


def test_the_distance_sets_the_scale_for_points():
    truth = squares(*ROW).replace(boxes=[[left, 0] for *_, left in ROW])
    results = truth.replace(boxes=truth.boxes + np.array([3, 4]))
    unscaled = evaluate(truth, results)
    assert unscaled.combined["CLR_TP"] == 0
    assert unscaled.notes == ("Points match up to 1 apart; --distance sets the scale.",)
    assert pick(evaluate(truth, results, distance=20).combined, "CLR_TP", "MOTP") == [5, 0.75]


def test_further_metrics_see_the_rows_that_the_protocol_kept():
    names = "gospa, T-GOSPA, ap, kinematic, curves"
    result = evaluate(street("MOT17-02"), squares(*ROW), metrics=names, cutoff=10).combined
    kept = gospa(squares(ROW[0]), squares(ROW[0], *ROW[2:]), cutoff=10).as_dict()
    assert pick(result, "GOSPA", "TGOSPA_false") == pick(kept, "GOSPA", "GOSPA_false")
    assert pick(result, "AP50", "position_rmse") == [1, 0]
    assert result["curves"]["HOTA"] == [0.5] * 19


def test_kinematic_error_uses_the_simulators_derivatives():
    truth = simulate("crossing", 0)
    results = truth.select(~truth.ignored) if truth.ignored is not None else truth
    results = results.replace(velocities=results.velocities + np.array([3, 4]))
    result = evaluate(truth, results, metrics=["kinematic"]).combined
    assert pick(result, "position_rmse", "velocity_rmse") == pytest.approx([0, 5])


def test_dataframes_of_results_and_events_keep_ids_exact():
    large = 2**53 + 1
    found = evaluate(squares((1, large, 0), name="a"), squares((1, 7, 50)), events=True)
    table = found.to_frame().set_index("sequence")
    assert table.loc["COMBINED", ["protocol", "CLR_FN", "removed_truth"]].tolist() == [
        "plain",
        1,
        0,
    ]
    events = found.events_frame()
    assert events["kind"].tolist() == ["miss", "false_track"]
    assert int(events["truth_id"][0]) == large


def kitti(*rows):
    """Rows of (ID, type, place, 2D height, occlusion), the same in two frames."""
    numbers = {name: number for number, name in KITTI_CLASSES.items()}
    ids, types, places, heights, occlusions = zip(*rows * 2, strict=True)
    image_boxes = [[100 * x, 0, 100 * x + 50, h] for x, h in zip(places, heights, strict=True)]
    return squares(
        *[(row // len(rows), ids[row], 0) for row in range(len(ids))], first_frame=0
    ).replace(
        boxes=[[10 * x, 1, 20, 0, 4, 2, 1.5] for x in places],
        classes=[numbers[name] for name in types],
        class_names=KITTI_CLASSES,
        ignored=[name == "DontCare" for name in types],
        scores=np.ones(len(ids)),
        extras={"image_boxes": np.array(image_boxes, float), "occlusion": np.array(occlusions)},
    )


KITTI_TRUTH = kitti(
    (1, "Car", 0, 50, 0),
    (2, "Van", 1, 50, 0),
    (3, "Car", 2, 50, 3),
    (-1, "DontCare", 3, 50, 0),
    (4, "Pedestrian", 6, 50, 0),
    (5, "Cyclist", 7, 50, 0),
)
KITTI_RESULTS = kitti(
    *[(place, "Car", place, 20 if place == 4 else 50, 0) for place in range(6)],
    (6, "Pedestrian", 6, 50, 0),
)


@pytest.mark.parametrize("protocol", ["kitti-2d", "kitti-3d"])
def test_kitti_scores_the_classes_that_the_results_have(protocol):
    result = evaluate(KITTI_TRUTH, KITTI_RESULTS, protocol=protocol).combined
    assert list(result["classes"]) == ["car", "pedestrian"]
    assert pick(result["classes"]["car"], "IDTP", "IDFP", "IDFN") == [2, 2, 0]
    assert pick(result, "IDTP", "CLR_FP", "CLR_FN") == [4, 2, 0]
    assert result["removed"] == {
        "truth": {"distractor": 2, "truncated_or_occluded": 2, "other_class": 4},
        "results": {"on_removed_truth": 4, "excused": 4},
    }


def test_kitti_cuboids_get_the_recall_sweep():
    found = evaluate(KITTI_TRUTH, KITTI_RESULTS)
    sweeps = [
        kitti_clear([(KITTI_TRUTH, KITTI_RESULTS)], name).as_dict()
        for name in ("car", "pedestrian")
    ]
    assert found.protocol == "kitti-3d"
    assert sweeps[0].items() <= found.combined["classes"]["car"].items()
    assert found.combined["AMOTP"] == (sweeps[0]["AMOTP"] + sweeps[1]["AMOTP"]) / 2


def test_simulated_cuboids_can_be_swept():
    truth = simulate(load_scene("highway", geometry="cuboid", duration=1), 0)
    assert evaluate(truth, truth).protocol == "plain"
    result = evaluate(truth, truth, protocol="kitti-3d").combined
    assert pick(result, "sAMOTA", "MOTA", "HOTA") == pytest.approx([1, 1, 1])


def test_an_empty_file_among_2d_results_keeps_the_2d_protocol():
    flat = KITTI_RESULTS.replace(boxes=KITTI_RESULTS.extras["image_boxes"])
    found = evaluate({"a": KITTI_TRUTH, "b": KITTI_TRUTH}, {"a": flat, "b": squares()})
    assert pick(found.combined, "protocol", "CLR_TP", "CLR_FN") == ["kitti-2d", 4, 4]


def test_runs_are_written_and_scored_as_their_results(tmp_path):
    save(tmp_path / "a.txt", walkers())
    for _ in range(2):
        # The second time, the folder also holds the first results.
        runs = trackproof.track_dataset("sort", tmp_path)
        (written,) = trackproof.write_results(tmp_path / "mine", runs)
    for results in (runs, runs[0], written):
        assert evaluate(walkers(), results).combined["CLR_TP"] == len(runs[0].results) > 0


def test_points_in_pixels_ask_for_a_distance():
    frames, ids = np.repeat(np.arange(1, 41), 3), np.tile(np.arange(3), 40)
    truth = Sequence(frames=frames, ids=ids, boxes=np.c_[5.0 * frames, 200.0 * ids])
    noise = np.random.default_rng(0).normal(0, 3, truth.boxes.shape)
    with pytest.raises(InputError, match="pass --distance 30 "):
        evaluate(truth, pixels := truth.replace(boxes=truth.boxes + noise))
    assert evaluate(truth, pixels, distance=30).combined["MOTA"] == 1
    assert evaluate(truth, pixels, distance=2).combined["MOTA"] < 0
    assert evaluate(truth, truth.replace(boxes=truth.boxes + noise / 20)).combined["MOTA"] == 1


@pytest.mark.parametrize(
    ("flag", "kind", "protocol", "mota"),
    [(0, 7, "mot17", 1), (1, 7, "plain", 1), (0, 3, "plain", 0)],
    ids=["a static person", "a seventh class of one's own", "a car"],
)
def test_mot17s_way_of_labelling_is_known_under_any_name(flag, kind, protocol, mota):
    walker = [[frame, 1, 10 * frame, 0, 40, 90, 1, 1, 1] for frame in range(1, 9)]
    other = [[frame, 2, 500, 300, 40, 90, flag, kind, 1] for frame in range(1, 9)]
    truth = np.array(walker + other)
    found = evaluate(truth, truth[:, :6]).combined
    assert (found["protocol"], found["MOTA"]) == (protocol, mota)
