"""What the columns mean, and which objects a tracker is to follow."""

import pytest

from tests.formats.samples import KITTI_LABELS, records, save, walkers
from trackproof import evaluate, read_detection_pairs, reading
from trackproof.core.errors import InputError
from trackproof.formats.classes import benchmark_of, followed_class
from trackproof.formats.options import read_options
from trackproof.formats.pairing import read_pairs
from trackproof.formats.reading import read_objects, read_results, read_truth

MOT_LABELS = "1,1,0,0,5,9,1,1,0.5\n1,2,9,0,5,9,0,7,1\n1,3,20,0,5,9,1,3,1\n"


@pytest.fixture
def kitti(tmp_path):
    return save(tmp_path / "0000.txt", KITTI_LABELS)


def test_kitti_truth_keeps_everything_in_file_order(kitti):
    [truth] = read_truth(kitti)
    types = [truth.class_names[number] for number in truth.classes]
    assert types == ["DontCare", "Van", "Car", "Pedestrian", "Car", "DontCare"]
    assert truth.ignored.tolist() == [name == "DontCare" for name in types]
    assert truth.boxes[1].tolist() == [-4.5, 1.9, 13.4, -2.1, 4.4, 1.8, 2]
    assert {name: values[1].tolist() for name, values in truth.extras.items()} == {
        "image_boxes": [300, 160, 450, 290],
        "alpha": -1.5,
        "truncation": 1,
        "occlusion": 2,
    }
    assert benchmark_of(truth) == "kitti"


@pytest.mark.parametrize(
    ("asked", "followed", "ids"),
    [(None, "car", [4, 2, 2]), ("Car", "car", [4, 2, 2]), ("pedestrian", "pedestrian", [3])],
)
def test_kitti_objects(kitti, asked, followed, ids):
    [objects] = read_objects(kitti, asked)
    assert (objects.ids.tolist(), followed_class([objects])) == (ids, followed)
    assert (objects.first_frame, objects.length, objects.frame_rate) == (0, 5, 10)


def test_kitti_without_cars_follows_its_commonest_class(tmp_path):
    labels = KITTI_LABELS.replace(" Car ", " Cyclist ").replace("Van", "Tram")
    assert followed_class(read_objects(save(tmp_path / "0000.txt", labels))) == "cyclist"


def test_a_class_that_is_not_there(kitti):
    with pytest.raises(InputError, match=r"no class 'bus' .* one of: pedestrian, car, van$"):
        read_objects(kitti, "bus")
    with pytest.raises(InputError, match="no object of class 'cyclist'"):
        read_objects(kitti, "cyclist")


def test_other_geometries(kitti):
    assert read_objects(kitti, geometry="box")[0].boxes[0].tolist() == [300, 160, 450, 290]
    assert read_objects(kitti, geometry="point")[0].boxes[0].tolist() == [-4.5, 1.9, 13.4]
    with pytest.raises(InputError, match="'cuboid' is needed"):
        read_objects([[1, 1, 0, 0, 5, 5]], geometry="cuboid")


def test_kitti_results_drop_rows_without_an_id(kitti):
    save(kitti, KITTI_LABELS.replace("1 3 Ped", "1 -1 Ped").replace("\n", " -0.5\n"))
    [results] = read_results(kitti)
    assert (results.ids.tolist(), results.scores.tolist()) == ([4, 2, 2], [-0.5] * 3)


def test_kitti_results_may_number_each_class_from_the_start(kitti):
    [results] = read_results(save(kitti, KITTI_LABELS.replace("1 3 Ped", "1 2 Ped")))
    found = [results.id_names[number] for number in results.ids]
    assert found == ["Car 4", "Car 2", "Pedestrian 2", "Car 2"]
    with pytest.raises(InputError, match="line 3: ID 'Car 2' is in frame 0 twice"):
        read_results(save(kitti, KITTI_LABELS.replace("0 4 Van", "0 2 Van")))


def test_kitti_results_without_cuboids_are_scored_as_boxes(kitti, tmp_path):
    row = "0 9 Car -1 -1 -10 601 171 701 231 -1 -1 -1 -1000 -1000 -1000 -10 0.9\n"
    [(truth, results)] = read_pairs(kitti, save(tmp_path / "out.txt", row))
    assert truth.boxes[2].tolist() == [600, 170, 700, 230]
    assert results.boxes.tolist() == [[601, 171, 701, 231]]


@pytest.mark.parametrize(
    ("name", "benchmark", "ids"),
    [("MOT17-02-SDP", "mot17", [1]), ("MOT20-01", "mot20", [1]), ("parking-lot", None, [1, 3])],
)
def test_class_3_is_dropped_only_on_a_benchmark(tmp_path, name, benchmark, ids):
    save(tmp_path / name / "gt/gt.txt", MOT_LABELS)
    [truth] = read_truth(tmp_path)
    assert benchmark_of(truth) == benchmark
    assert (truth.classes.tolist(), truth.visibility.tolist()) == ([1, 7, 3], [0.5, 1, 1])
    assert read_objects(tmp_path)[0].ids.tolist() == ids
    assert read_objects(tmp_path, "3")[0].ids.tolist() == [3]


def labelled(*labels, **more):
    return records(label=lambda row: labels[row["id"] - 1], **more)


def by_class(truth, results):
    classes = evaluate(truth, results, by_class=True).combined["classes"]
    return {name: each["HOTA"] for name, each in classes.items()}


NAMED = labelled("cat", "dog", "cat", class_id=lambda row: 15 + (row["id"] == 2))


def test_classes_pair_by_name_where_both_have_names_and_else_by_number():
    assert read_results(NAMED)[0].class_names == {15: "cat", 16: "dog"}
    truth = labelled("Cat", "Dog", "Cat", class_id=lambda row: 16 - (row["id"] == 2))
    assert by_class(truth, NAMED) == {"cat": 1, "dog": 1}
    assert by_class(labelled(15, 16, 15), NAMED) == {"15": 1, "16": 1}
    assert by_class(NAMED, labelled(15, 16, 15)) == {"cat": 1, "dog": 1}


@pytest.mark.parametrize(
    ("truth", "results", "offered"),
    [
        (NAMED, labelled("cat", "puppy", "cat"), "puppy=dog"),
        (NAMED, labelled(14, 15, 14), "14=cat,15=dog"),
        (labelled(1, 2, 3), labelled(0, 1, 2), "0=1,1=2,2=3"),
        (labelled(1, 2, 1), labelled("dog", "cat", "dog"), "dog=1,cat=2"),
    ],
)
def test_two_names_for_one_class_are_refused_with_their_mapping(truth, results, offered):
    with pytest.raises(InputError, match=f"pass --map-class {offered} if"):
        by_class(truth, results)
    with reading(map_class=offered):
        assert set(by_class(truth, results).values()) == {1}


def test_a_slip_in_a_name_or_a_coasting_track_changes_no_class():
    rows = [NAMED[0] | {"label": "Cat."}, NAMED[1] | {"label": None, "class_id": None}, *NAMED[2:]]
    [found] = read_results([row | {"score": row["class_id"]} for row in rows])
    assert (found.class_names, found.classes[1], found.scores[1]) == (
        {15: "cat", 16: "dog"},
        -1,
        15,
    )


def test_a_wrong_class_is_scored_as_wrong():
    assert by_class(NAMED, labelled("cat", "dog", "lion"))["lion"] == 0
    with reading(map_class={"puppy": "puppy"}):
        assert by_class(NAMED, labelled("cat", "puppy", "cat"))["dog"] == 0


def test_a_mapping_joins_classes_on_both_sides():
    with reading(map_class=["Cat=pet", "dog=pet,bird=pet"]):
        assert by_class(NAMED, labelled("dog", "bird", "cat")) == {"pet": 1}
        assert read_options().arguments() == ["--map-class", "cat=pet,dog=pet,bird=pet"]
    for mapping in ("cat", "cat=a,cat=b"):
        with pytest.raises(InputError, match="one new name"), reading(map_class=mapping):
            pass


def test_a_detectors_person_is_mot17s_pedestrian():
    truth = {"MOT17-02": [[*row[:7], 1, 1] for row in walkers()]}
    results = labelled(*["person"] * 3, class_id=lambda row: 0)
    assert evaluate(truth, results).combined["HOTA"] == 1
    assert len(read_detection_pairs(truth, results, "person")[0][1]) == 36
