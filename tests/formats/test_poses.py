import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import trackproof
from trackproof import Actor, Faults, InputError, Scene, reading
from trackproof.formats.axes import turned_poses
from trackproof.simulator.motion import Turn

EGO = Actor(name="ego", position=(0, 0), heading=90, speed=8, route=[Turn(duration=3, angle=80)])


@pytest.fixture
def drive(tmp_path):
    """The poses of a drive, whose truth and detections are in KITTI's text alone."""
    cars = [Actor(class_name="Car", position=(x, 30), size=(4, 2, 1.5)) for x in (-20, 5)]
    sensor = {"actor": "ego", "field_of_view": 360}
    scene = Scene(name="0003", geometry="cuboid", duration=3, frame_rate=10)
    truth = trackproof.simulate(scene.but(actors=[EGO, *cars], sensor=sensor))
    truth = truth.replace(frames=truth.frames - 1, first_frame=0)
    found = trackproof.apply_faults(truth, Faults())
    trackproof.write_dataset(tmp_path, truth, found.select(found.frames < 25))
    for side_file in tmp_path.rglob("*.npz"):
        side_file.unlink()
    (tmp_path / "poses").mkdir()
    np.savetxt(tmp_path / "poses/0003.txt", truth.poses[:, :3].reshape(-1, 12))
    return truth.poses


def poses_of(source, poses, **options):
    with reading(poses=poses, **options):
        return trackproof.read_detections(source)[0].poses


@pytest.mark.parametrize("where", ["poses", "poses/0003.txt", "."])
def test_truth_and_detections_get_the_pose_of_each_frame(drive, tmp_path, where):
    np.testing.assert_allclose(poses_of(tmp_path, tmp_path / where), drive[:25])
    with reading(poses=tmp_path / where, frames="10-"):
        for side in trackproof.read_detection_pairs(tmp_path, tmp_path)[0]:
            np.testing.assert_allclose(side.poses, drive[10:])


def test_poses_as_people_save_them(drive, tmp_path):
    path, header = tmp_path / "ego.csv", ",".join(f"m{k}" for k in range(16))
    np.savetxt(path, drive.reshape(-1, 16), "%.6f", ",", "\r\n\r\n", header, comments="")
    np.testing.assert_allclose(poses_of(tmp_path / "det_02/0003.txt", path), drive[:25], atol=1e-6)


def test_the_poses_of_a_table_with_z_up_are_turned_with_it(drive, tmp_path):
    rows = {"frame": [2, 3], "x": 9, "y": 1, "z": 0, "yaw": 0, "length": 4, "width": 2, "height": 1}
    pd.DataFrame(rows).to_csv(tmp_path / "lidar.csv", index=False)
    np.savetxt(tmp_path / "ego.txt", drive[:3].reshape(-1, 16))
    found = poses_of(tmp_path / "lidar.csv", tmp_path / "ego.txt", axes="z-up")
    np.testing.assert_allclose(found, turned_poses(drive[1:3]))


@pytest.mark.parametrize(
    "names",
    [("R_rect", "Tr_velo_cam", "Tr_imu_velo"), ("R0_rect:", "Tr_velo_to_cam:", "Tr_imu_to_velo:")],
)
def test_oxts_gives_the_cameras_poses(drive, tmp_path, names):
    # The unit has x ahead, y to the left and z up, and sits a metre behind the camera.
    to_camera = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, -1], [0, 0, 0, 1]])
    start = np.eye(4)
    start[:3, :3] = Rotation.from_rotvec([0.02, -0.05, 2]).as_matrix()
    units = start @ np.linalg.inv(to_camera) @ drive @ to_camera
    east, north, up = units[:, :3, 3].T
    degree, rows = 6_378_137 * np.pi / 180, np.zeros((len(drive), 30))
    rows[:, :3] = np.column_stack(
        [49 + north / degree, 8 + east / degree / np.cos(np.radians(49)), up]
    )
    rows[:, 3:6] = Rotation.from_matrix(units[:, :3, :3]).as_euler("xyz")
    (tmp_path / "oxts").mkdir()
    np.savetxt(tmp_path / "oxts/0003.txt", rows)
    with pytest.raises(InputError, match=r"also need .*calib.0003\.txt"):
        poses_of(tmp_path, tmp_path / "oxts")
    (tmp_path / "calib").mkdir()
    maps = (np.eye(3), to_camera[:3], np.eye(3, 4))
    lines = (
        f"{name} {' '.join(map(str, each.ravel()))}\n"
        for name, each in zip(names, maps, strict=True)
    )
    (tmp_path / "calib/0003.txt").write_text("".join(lines))
    np.testing.assert_allclose(poses_of(tmp_path, tmp_path / "oxts"), drive[:25], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("0003", lambda poses: poses[:20], "has 20 poses, and 0003 needs 25"),
        ("0003", lambda poses: poses.transpose(0, 2, 1), "line 2: this is no rotation and shift"),
        ("0003", lambda poses: poses[:, :2], "rows of 8 values"),
        ("0004", lambda poses: poses, "not seem to hold the poses of 0003"),
    ],
)
def test_poses_that_cannot_be_right_are_refused(drive, tmp_path, name, change, message):
    poses = change(drive)
    np.savetxt(tmp_path / f"{name}.txt", poses.reshape(len(poses), -1))
    with pytest.raises(InputError, match=message):
        poses_of(tmp_path / "det_02/0003.txt", tmp_path / f"{name}.txt")


def test_far_more_poses_than_frames_are_pointed_out(drive, tmp_path, caplog):
    np.savetxt(tmp_path / "poses/0003.txt", np.tile(drive, (5, 1, 1)).reshape(-1, 16))
    poses_of(tmp_path, tmp_path / "poses")
    assert "leave out their poses too" in caplog.text


def test_argoverse_poses_pair_by_time(fixtures, tmp_path):
    logs = sorted((fixtures / "data/argoverse2").iterdir())
    (whole,) = trackproof.read_truth(logs[2])
    (tmp_path / logs[2].name).mkdir()
    shutil.copy(logs[2] / "annotations.feather", tmp_path / logs[2].name)
    with reading(poses=logs[2].parent):
        np.testing.assert_array_equal(trackproof.read_truth(tmp_path)[0].poses, whole.poses)
    with (
        reading(poses=logs[3] / "city_SE3_egovehicle.feather"),
        pytest.raises(InputError, match="another log"),
    ):
        trackproof.read_truth(tmp_path)


@pytest.mark.parametrize(("name", "min_score"), [("car", None), ("pedestrian", 2)])
@pytest.mark.parametrize(("frames", "gain"), [(None, 0.01), ("0-/5", 0.1)])
def test_poses_help_ab3dmot_on_kitti(fixtures, name, min_score, frames, gain):
    kitti = fixtures / "data/kitti"

    tracker = partial(trackproof.make_tracker, "ab3dmot", category=name, min_score=min_score)

    def hota(poses):
        with reading(frames=frames, poses=poses):
            runs = trackproof.track_dataset(
                tracker, kitti / "detections/pointrcnn", class_name=name
            )
            return trackproof.evaluate(kitti / "training", runs, class_name=name).combined["HOTA"]

    without, given = hota(None), hota(kitti / "poses")
    print(f"{name}, frames {frames}: HOTA {100 * without:.2f} to {100 * given:.2f}")
    assert given - without > gain
