"""Cuboids with z up, and Argoverse 2."""

import numpy as np
import pandas as pd
import pytest

from tests.formats.samples import class_labels, save
from trackproof import InputError, evaluate, read_detections, read_objects, read_truth, reading
from trackproof.core.geometry import footprints
from trackproof.formats.argoverse import POSES

STEPS = np.arange(20)


def lidar(**changes):
    """A car 10 m ahead that drives to the left."""
    columns = {"frame": STEPS + 1, "id": 1, "x": 10.0, "y": STEPS / 5, "z": 0.8, "yaw": np.pi / 2}
    return pd.DataFrame(columns | {"length": 4.0, "width": 1.8, "height": 1.6} | changes)


@pytest.mark.parametrize(
    "table",
    [
        lidar(),
        lidar(x=10.0 + STEPS, y=0.0, yaw=0.0),
        lidar(x=5000.0, y=2400.0 + STEPS, z=60.0),
        lidar().rename(columns={axis: f"center_{axis}" for axis in "xyz"} | {"yaw": "heading"}),
    ],
    ids=["across", "straight ahead", "in a city", "Waymo's names"],
)
def test_z_up_is_asked_about(table):
    with pytest.raises(InputError, match="pass --axes z-up"):
        read_truth(table)
    with reading(axes="z-up"):
        assert read_truth(table)[0].geometry == "cuboid"


def test_a_camera_needs_no_option():
    table = lidar(x=STEPS / 5, y=1.6 + STEPS % 2 / 10, z=20.0)
    assert read_truth(table)[0].boxes[0].tolist() == [0, 1.6, 20, np.pi / 2, 4, 1.8, 1.6]


@pytest.mark.parametrize(("axes", "bottom"), [("z-up", 0), ("z-up-bottom", -0.8)])
def test_a_cuboid_keeps_its_corners_and_its_velocity(axes, bottom):
    with reading(axes=axes):
        [found] = read_detections(lidar(yaw=0.3, vx=3.0, vy=2.0))
        assert evaluate(lidar(), lidar(y=STEPS / 5 - 1)).combined["MOTP"] == pytest.approx(0.6)
    front = footprints(found.boxes)[0][[0, 3]].mean(axis=0)
    np.testing.assert_allclose(front, [-2 * np.sin(0.3), 10 + 2 * np.cos(0.3)])
    assert (found.boxes[0, 1], found.velocities[0].tolist()) == (bottom, [-2, 0, 3])


def test_lidar_data_in_kittis_columns(tmp_path):
    row = "{0} 1 Car 0 0 -10 -1 -1 -1 -1 1.6 1.8 4 10 {1} 0.8 1.5707963\n".format
    path = save(tmp_path / "a.txt", "".join(row(step + 1, step / 5) for step in STEPS))
    with pytest.raises(InputError, match="pass --axes z-up"):
        read_truth(path)
    with reading(axes="z-up"):
        assert evaluate(lidar(), path).combined["MOTP"] == pytest.approx(1)


def test_cuboids_are_not_taken_for_boxes_or_points():
    with pytest.raises(InputError, match="seem to be cuboids in metres"):
        read_truth(lidar().to_numpy())
    with pytest.raises(InputError, match="'dz' seems to be a side of a cuboid"):
        read_truth(lidar().rename(columns={"length": "dx", "width": "dy", "height": "dz"}))


def test_a_yaw_in_degrees():
    with reading(axes="z-up"):
        with pytest.raises(InputError, match="name that column yaw_deg"):
            read_truth(lidar(yaw=90))
        assert (
            evaluate(lidar(), lidar(yaw=90).rename(columns={"yaw": "Yaw (deg)"})).combined["HOTA"]
            == 1
        )


def argoverse(folder, **changes):
    """The ego vehicle turns on the spot, beside a bollard at (100, 60) of the city."""
    stamps, turns = 315971916960141000 + STEPS * 100_196_000, STEPS / 10
    rotation = {"qw": np.cos(turns / 2), "qx": 0.0, "qy": 0.0, "qz": np.sin(turns / 2)}
    poses = pd.DataFrame(
        {"timestamp_ns": stamps, **rotation, "tx_m": 90.0, "ty_m": 60.0, "tz_m": 5.0}
    )
    rows = poses.assign(qz=-poses.qz, tx_m=10 * np.cos(turns), ty_m=-10 * np.sin(turns), tz_m=0.5)
    rows = rows.assign(track_uuid="2f28", category="BOLLARD", length_m=0.4, width_m=0.3, height_m=1)
    rows = rows.assign(num_interior_pts=STEPS % 4)
    ego = rows.assign(track_uuid="9d57", category="EGO_VEHICLE", tx_m=0.0, ty_m=0.0)
    folder.mkdir(parents=True)
    poses.assign(**changes)[::-1].reset_index(drop=True).to_feather(folder / POSES)
    pd.concat([rows, ego], ignore_index=True).to_feather(folder / "annotations.feather")
    return rows


def test_a_log_with_its_poses(tmp_path):
    argoverse(tmp_path / "log")
    [truth] = read_truth(tmp_path)
    assert (truth.name, set(class_labels(truth)), truth.length) == ("log", {"bollard"}, 20)
    assert truth.frame_rate == pytest.approx(9.98, abs=0.01)
    assert truth.visibility[:3].tolist() == [0, 1, 1]
    places = np.einsum("nij,nj->ni", truth.poses[:, :3, :3], truth.boxes[:, :3])
    np.testing.assert_allclose(places + truth.poses[:, :3, 3], [[-60, -5, 100]] * 20, atol=1e-9)


def test_poses_of_another_log(tmp_path):
    argoverse(tmp_path / "log", timestamp_ns=315971999960141000 + STEPS)
    with pytest.raises(InputError, match="is it of another log"):
        read_truth(tmp_path)


def test_a_submission_pairs_by_log_and_time(tmp_path):
    logs = [argoverse(tmp_path / name)[2:].assign(log_id=name, score=0.5) for name in "ab"]
    found = evaluate(tmp_path, pd.concat(logs)).combined
    assert (found["CLR_TP"], found["CLR_FN"], found["MOTP"]) == (36, 4, pytest.approx(1))
    with pytest.raises(InputError, match="which point of the truth's cuboids"):
        evaluate(tmp_path / "a", lidar()[["frame", "id", "x", "y", "z"]])


def test_real_cars_head_where_they_go_in_the_city(fixtures):
    logs = read_objects(fixtures / "data/argoverse2", "regular_vehicle")
    assert [len(each) for each in logs[:3]] == [9019, 10226, 6766]
    for cars in logs:
        order = np.lexsort((cars.frames, cars.ids))
        poses, boxes = cars.poses[cars.frames[order] - 1], cars.boxes[order]
        ahead = np.stack([np.cos(boxes[:, 3]), 0 * boxes[:, 3], -np.sin(boxes[:, 3])], axis=1)
        places, headings = (
            np.einsum("nij,nj->ni", poses[:, :3, :3], v) for v in (boxes[:, :3], ahead)
        )
        moves = np.diff(places + poses[:, :3, 3], axis=0)
        lengths = np.linalg.norm(moves, axis=1)
        driving = (np.diff(cars.ids[order]) == 0) & (lengths > 0.3)
        assert np.median((moves * headings[1:]).sum(axis=1)[driving] / lengths[driving]) > 0.99


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("pos_x pos_y pos_z yaw length width height", "pass --axes z-up"),
        ("pos_x pos_y pos_z rotation dim_x dim_y dim_z", "'dim_z' seems to be a side"),
        ("tx ty tz theta length_m width_m height_m", "'theta' may turn these cuboids"),
        ("east north up bearing long wide tall", "seem to be cuboids in metres"),
        ("x y z bearing l w h", "not understood: bearing"),
    ],
)
def test_cuboids_under_other_names_never_pass_for_boxes(names, message):
    with pytest.raises(InputError, match=message):
        read_truth(lidar().set_axis(["frame", "id", *names.split()], axis=1))
