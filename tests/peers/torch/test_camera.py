from itertools import pairwise

import cv2
import numpy as np
import pytest

from tests.peers.torch.footage import no_detections, texture
from trackproof import find_footage
from trackproof.formats.camera_motion import read_camera_motion
from trackproof.workflows.vision.camera import MOVING_FROM, camera_kind, camera_speed, estimate_warp
from trackproof.workflows.vision.extraction import Extractor


def worst_error(image, seed):
    """At the image's corners, under a random pan, roll and zoom, with noise and a moving object."""
    random, (height, width) = np.random.default_rng(seed), image.shape[:2]
    turn = random.uniform(-2, 2), random.uniform(0.97, 1.03)
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), *turn)
    warp[:, 2] += random.uniform(-0.02, 0.02, 2) * width
    moved = cv2.warpAffine(image, warp, (width, height), flags=cv2.INTER_CUBIC)
    moved[: height // 2, 9 : width // 3 + 9] = image[: height // 2, : width // 3]
    moved = cv2.add(moved, random.integers(0, 8, moved.shape, np.uint8))
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]])
    return np.linalg.norm(corners @ (estimate_warp(image, moved) - warp).T, axis=1).max()


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080), (1001, 1333)])
def test_known_warps_are_recovered(size):
    image = texture(*size)
    assert max(worst_error(image, seed) for seed in range(4)) < 0.5


def test_known_warps_of_real_images_are_recovered(fixtures):
    images = [next(each.images()) for each in find_footage(fixtures / "data/MOT17-mini")]
    errors = [worst_error(image, 3 * k + n) for k, image in enumerate(images) for n in range(3)]
    print(f"\nworst {max(errors):.3f} px, median {np.median(errors):.3f} px of {len(errors)}")
    assert max(errors) < 0.5


def test_a_blank_frame_gives_the_identity():
    blank, image = np.zeros((90, 120, 3), np.uint8), texture(120, 90)
    assert np.array_equal(estimate_warp(blank, image), np.eye(2, 3))
    assert np.array_equal(estimate_warp(blank, blank), np.eye(2, 3))


def test_mot17s_cameras_are_told_apart_as_by_the_published_warps(fixtures, tmp_path):
    published = read_camera_motion(fixtures / "data/MOT17/camera-motion")
    kinds = {}
    for footage in find_footage(fixtures / "data/MOT17-mini", "MOT17-02,MOT17-04,MOT17-13"):
        found = Extractor(footage, tmp_path).with_warps(no_detections())
        theirs = found.replace(warps=published[footage.name[:8]][: found.length])
        assert camera_speed(found) == pytest.approx(camera_speed(theirs), rel=0.2, abs=0.3)
        kinds[footage.name[:8]] = camera_kind(camera_speed(found))
    assert kinds == {"MOT17-02": "static", "MOT17-04": "static", "MOT17-13": "moving"}


def test_pets09_is_static(fixtures):
    (footage,) = find_footage(fixtures / "data/MOT15/train/PETS09-S2L1")
    warps = [estimate_warp(*pair) for pair in pairwise(footage.images_at(range(0, 795, 40)))]
    still = no_detections().replace(length=len(warps), warps=warps, image_size=(768, 576))
    assert camera_speed(still) < MOVING_FROM / 2
