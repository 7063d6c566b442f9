"""COCO-style video JSON, as MMTracking, ByteTrack, CenterTrack, TAO and CVAT write it."""

import dataclasses
import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.formats.tables.memory import records_table
from trackproof.formats.tables.table import Table

_FRAMES = ("frame_index", "frame_id")
_IMAGE_FOLDERS = ("img1", "img", "images", "frames", "train", "val", "test")
# The column that each field fills, where the last one counts. An annotation's "id" only numbers it.
_COLUMNS = dict.fromkeys(("object_id", "instance_id", "track_id"), "id") | {
    key: key for key in ("score", "ignore", "iscrowd", "visibility", "category_id")
}


def tables(origin: str, document: dict[str, Any]) -> list[Table]:
    if "images" not in document:
        raise InputError(
            f"{origin} has videos but no images, as YouTube-VIS has; convert it to COCO's video "
            "form, with an image for each frame"
        )
    try:
        return _tables(origin, document)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{origin} is COCO-style JSON, but an entry lacks {error}") from error
    except (TypeError, AttributeError, ValueError, OverflowError) as error:
        raise InputError(f"{origin} is COCO-style JSON, but an entry is amiss: {error}") from error


def _tables(origin: str, document: dict[str, Any]) -> list[Table]:
    names = {
        video["id"]: str(video.get("name") or video.get("file_name") or video["id"])
        for video in document.get("videos") or ()
    }
    classes = {int(each["id"]): str(each["name"]) for each in document.get("categories") or ()}
    images: defaultdict[Any, list[dict[str, Any]]] = defaultdict(list)
    for image in document["images"]:
        images[image.get("video_id", _folder(image))].append(image)
    folders = {video: _folder(each[0]) for video, each in images.items()}
    are_apart = len(set(folders.values())) == len(folders) > 1
    frames = {video: _frames(origin, each) for video, each in images.items()}
    videos = {image: video for video, each in frames.items() for image in each}
    if len(videos) < len(document["images"]):
        raise InputError(f"{origin} has two images with one id; each needs its own")
    rows: dict[Any, list[dict[str, Any]]] = {video: [] for video in images}
    numbers: dict[Any, list[int]] = {video: [] for video in images}
    for number, annotation in enumerate(document["annotations"], start=1):
        if (image := annotation["image_id"]) not in videos:
            raise InputError(f"{origin}, annotation {number}: there is no image {image!r}")
        rows[video := videos[image]].append(_row(annotation, frames[video][image]))
        numbers[video].append(number)

    def table(video: Any) -> Table:
        first, last = min(frames[video].values()), max(frames[video].values())
        facts: dict[str, Any] = {"first_frame": first, "length": last - first + 1}
        facts["class_names"] = classes
        if all(size := [images[video][0].get(side) for side in ("width", "height")]):
            facts["image_size"] = tuple(int(side or 0) for side in size)
        return dataclasses.replace(
            records_table(origin, rows[video]),
            line=lambda row: f"annotation {numbers[video][row]}",
            name=names.get(video) or (folders[video] if are_apart else "") or str(video),
            facts=facts,
            images=frames[video],
        )

    return [table(video) for video in images] or [records_table(origin, [])]


def _folder(image: dict[str, Any]) -> str:
    """A video that is not listed goes by the folder of its images."""
    folders = str(image.get("file_name", "")).replace("\\", "/").split("/")[:-1]
    return next((name for name in reversed(folders) if name not in _IMAGE_FOLDERS), "")


def _frames(origin: str, images: list[dict[str, Any]]) -> dict[Any, int]:
    """Each image's frame, counted from 1 as in MOTChallenge."""
    if key := next((key for key in _FRAMES if key in images[0]), None):
        numbers = [int(image[key]) for image in images]
    else:
        stems = (PurePosixPath(str(image.get("file_name", ""))).stem for image in images)
        digits = [re.search(r"(?<!\d)\d{1,9}$", stem[-20:]) for stem in stems]
        numbers = [int(each[0]) for each in digits if each]
    if len(set(numbers)) < len(images):
        raise InputError(
            f"{origin} is COCO-style JSON, but its images are not the frames of videos; give each "
            "a video_id, and a frame_id of its own in that video"
        )
    # TAO's frame_index counts from 0 wherever its labels start.
    shift = key == "frame_index" or min(numbers) == 0
    return {image["id"]: number + shift for image, number in zip(images, numbers, strict=True)}


def _row(annotation: dict[str, Any], frame: int) -> dict[str, Any]:
    fields = (annotation.get("attributes") or {}) | annotation
    row = {"frame": frame, "id": -1, "ltwh": annotation["bbox"], "ignore": 0, "iscrowd": 0}
    for key, column in _COLUMNS.items():
        if key in fields:
            row[column] = fields[key]
    return row


def by_image(listed: Table, truths: dict[str, Table]) -> dict[str, Table]:
    """Share out a COCO results list, whose rows name only an image, among the truth's videos."""
    labels, texts = listed.labels(listed.meanings["image"], "image")
    known = {
        str(image): (video, frame)
        for video, table in enumerate(truths.values())
        for image, frame in table.images.items()
    }
    distinct, which = np.unique(labels, return_inverse=True)
    places = [known.get(texts.get(label, str(label)), (-1, 0)) for label in distinct.tolist()]
    videos, frames = np.array(places)[which].T
    if (videos < 0).all():
        raise listed.error(0, "no image_id of these rows is one of the truth's images")
    framed = dataclasses.replace(
        listed, header=[*listed.header, "frame"], values=[*listed.values, frames.astype(float)]
    )
    order = np.argsort(videos, kind="stable")
    # Rows of other videos come first, and are passed over as other sequences' files would be.
    parts = np.split(order, np.searchsorted(videos[order], np.arange(len(truths))))[1:]
    return {name: framed.take(rows) for name, rows in zip(truths, parts, strict=True)}
