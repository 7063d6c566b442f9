"""COCO-style video JSON, and the results lists that go with it."""

import json

import pytest

from tests.formats.samples import assert_walkers, class_labels, save, walkers
from trackproof import InputError, evaluate, read_results, read_truth


def coco(videos=("clip",), start=0, key="instance_id"):
    document = {"videos": [], "images": [], "annotations": []}
    document["categories"] = [{"id": 3, "name": "cat"}, {"id": 7, "name": "dog"}]
    for video, name in enumerate(videos, start=1):
        document["videos"].append({"id": video, "name": name})
        document["images"] += [
            {"id": 100 * video + n, "video_id": video, "frame_id": n - 1 + start}
            | {"width": 1920, "height": 1080}
            for n in range(14, 0, -1)
        ]
        document["annotations"] += [
            {"id": 1000 * video + at, "image_id": 100 * video + row[0], key: row[1]}
            | {"bbox": row[2:6], "category_id": 7 if row[1] == 2 else 3}
            for at, row in enumerate(walkers())
        ]
    return document


@pytest.fixture
def saved(tmp_path):
    return lambda document, name="gt.json": save(tmp_path / name, json.dumps(document))


@pytest.mark.parametrize(("start", "key"), [(0, "instance_id"), (1, "track_id")])
def test_each_video_is_a_sequence(saved, start, key):
    found = read_truth(saved(coco(("east", "west"), start, key)))
    assert [(each.name, each.length, each.image_size) for each in found] == [
        ("east", 14, (1920, 1080)),
        ("west", 14, (1920, 1080)),
    ]
    assert_walkers(found[1])
    assert class_labels(found[1])[:3] == ["cat", "dog", "cat"]


def test_cvats_export_has_file_names_and_attributes(saved):
    document = coco()
    del document["videos"]
    for image in document["images"]:
        image["file_name"] = f"frame_{image.pop('frame_id'):06}.PNG"
        del image["video_id"]
    for annotation in document["annotations"]:
        annotation["attributes"] = {"track_id": annotation.pop("instance_id"), "occluded": False}
    assert_walkers(*read_truth(saved(document)))


def test_a_small_file_on_one_line_is_not_empty(saved):
    document = {"images": coco()["images"][-2:], "annotations": coco()["annotations"][:2]}
    assert len(read_results(saved(document, "tiny.json"))[0]) == 2


def test_only_the_listed_images_were_labelled(saved):
    document, unlisted = coco(), (104, 105, 109)
    document["images"] = [each for each in document["images"] if each["id"] not in unlisted]
    document["annotations"] = [a for a in document["annotations"] if a["image_id"] not in unlisted]
    found = evaluate(saved(document), walkers()).combined
    assert (found["CLR_TP"], found["CLR_FP"]) == (27, 0)


def test_a_crowd_is_a_region(saved):
    document = coco()
    crowd = {"bbox": [0, 0, 200, 200], "category_id": 3, "iscrowd": 1}
    document["annotations"] += [crowd | {"image_id": 101 + n} for n in range(12)]
    in_crowd = [[frame, 9, 50, 50, 20, 40, 1, -1, -1, -1] for frame in range(1, 13)]
    assert evaluate(saved(document), walkers() + in_crowd).combined["MOTA"] == 1


def test_a_results_list_takes_its_frames_from_the_truth(saved):
    document = coco(("east", "west"), key="track_id")
    listed = [each | {"score": 0.5} for each in document["annotations"] if each["track_id"] != 2]
    paths = saved(document), saved(listed, "out.json")
    classes = evaluate(*paths, by_class=True).combined["classes"]
    assert {name: each["MOTA"] for name, each in classes.items()} == {"cat": 1, "dog": 0}
    assert list(evaluate(*paths, sequences="west").sequences) == ["west"]
    with pytest.raises(InputError, match="only COCO-style truth"):
        evaluate(walkers(), paths[1])


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("annotations", {"image_id": 5}, "annotation 2: there is no image 5"),
        ("annotations", {"bbox": [1, 2, -3, 4]}, "annotation 2: the width is -3"),
        ("annotations", {"bbox": [1, 2]}, "annotation 2: the left"),
        ("images", {"frame_id": 0}, "not the frames of videos"),
        ("images", {"frame_id": None}, "an entry is amiss"),
        ("images", {"id": 101}, "two images with one id"),
        ("videos", {"name": "east"}, "two videos of one name"),
    ],
)
def test_faults(saved, part, change, message):
    document = coco(("east", "west"))
    document[part][1] |= change
    with pytest.raises(InputError, match=message):
        read_truth(saved(document))


@pytest.mark.parametrize("numbered", [True, False])
def test_videos_that_are_not_listed_go_by_their_folders(saved, numbered):
    document = coco(("east", "west"))
    names = {video["id"]: video["name"] for video in document.pop("videos")}
    for image in document["images"]:
        video = image["video_id"] if numbered else image.pop("video_id")
        image["file_name"] = f"train/{names[video]}/img1/{image.pop('frame_id'):06}.jpg"
    found = read_truth(saved(document))
    assert [each.name for each in found] == ["east", "west"]
    assert_walkers(found[1])
