"""Argoverse 2: a log's ``annotations.feather`` with its ego poses, or output in those columns.

Cuboids are in the ego vehicle's frame, with z up, and have time stamps in place of frame numbers.
"""

from typing import Any

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.errors import InputError
from trackproof.formats.axes import turned_cuboids, turned_poses
from trackproof.formats.columns import classes_in, frames_and_ids, motion, require_sizes, shapes
from trackproof.formats.diagnostics import require_identities
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.stamps import frame_times, nearest_stamps, seconds_in
from trackproof.formats.tables.headers import in_order
from trackproof.formats.tables.opening import only_table
from trackproof.formats.tables.table import Table

POSES = "city_SE3_egovehicle.feather"
_POSITION, _ROTATION = ("tx_m", "ty_m", "tz_m"), ("qw", "qx", "qy", "qz")
_SIZE = ("length", "width", "height")
_CLASSES = (
    "animal articulated_bus bicycle bicyclist bollard box_truck bus construction_barrel "
    "construction_cone dog large_vehicle message_board_trailer mobile_pedestrian_crossing_sign "
    "motorcycle motorcyclist official_signaler pedestrian railed_vehicle regular_vehicle "
    "school_bus sign stop_sign stroller traffic_light_trailer truck truck_cab vehicular_trailer "
    "wheelchair wheeled_device wheeled_rider ego_vehicle"
)
_NAMES = dict(enumerate(_CLASSES.split(), start=1))
_EGO = len(_NAMES)
# Poses come some 170 times a second, and at each sweep.
_POSE_TOLERANCE = 0.02


def read(table: Table, request: Request) -> Contents | None:
    at = _columns(table)
    if not at.keys() >= {*_POSITION, *_ROTATION, *_SIZE, "time"}:
        return None
    rows = frames_and_ids(table, at, request)
    ahead = _poses(table, at)[:, :3, 0]
    extents = shapes(table, at, _SIZE)
    require_sizes(table, _SIZE, extents, np.ones(len(table), bool))
    yaws = np.arctan2(ahead[:, 1], ahead[:, 0])
    rows["boxes"] = turned_cuboids(np.column_stack([shapes(table, at, _POSITION), yaws, extents]))
    rows |= motion(table, at, request.role, 3, upright="z")
    if "class" in at:
        rows["classes"], rows["class_names"] = classes_in(table, at["class"], _NAMES)
    if request.role is not Role.TRUTH and "score" in at:
        rows["scores"] = table.numbers(at["score"], "score").copy()
    if request.role is Role.TRUTH and "num_interior_pts" in at:
        rows["visibility"] = np.minimum(table.numbers(at["num_interior_pts"], "points"), 1)
    require_identities(table, rows, request)
    kept = rows["classes"] != _EGO if "class" in at else None
    facts = _times_and_poses(table, at, rows["frames"], request)
    return Contents(rows, facts, kept, by_time="frame" not in at, is_turned=True)


def _columns(table: Table) -> dict[str, int]:
    return in_order(name.casefold() for name in table.header[: table.width]) | table.meanings


def _poses(table: Table, at: dict[str, int]) -> Floats:
    """Each row's quaternion and position, as a ``(4, 4)`` map."""
    quaternions = shapes(table, at, _ROTATION)
    norms = np.linalg.norm(quaternions, axis=1)
    table.refuse(np.abs(norms - 1) > 0.01, "qw, qx, qy, qz have the length {}, not 1", norms)
    w, x, y, z = quaternions.T / norms
    poses = np.tile(np.eye(4), (len(table), 1, 1))
    halves = [
        [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
    ]
    poses[:, :3, :3] = 2 * np.moveaxis(np.array(halves), 2, 0)
    poses[:, :3, 3] = shapes(table, at, _POSITION)
    return poses


def _times_and_poses(
    table: Table, at: dict[str, int], frames: Any, request: Request
) -> dict[str, Any]:
    first, length = int(frames.min()), int(np.ptp(frames)) + 1
    facts = frame_times(table, at["time"], frames, first, length)
    file = request.file and request.file.beside(request.file.path.with_name(POSES))
    if file is None or not facts:
        return facts
    if not has_poses(ego := only_table(file)):
        raise InputError(
            f"{file.path} has no rows of timestamp_ns, qw, qx, qy, qz, tx_m, ty_m, tz_m"
        )
    return facts | {"poses": poses_at(ego, facts["times"], table.origin)}


def has_poses(table: Table) -> bool:
    at = _columns(table).keys()
    return len(table) > 0 and at >= {*_POSITION, *_ROTATION, "time"} and at.isdisjoint(_SIZE)


def poses_at(ego: Table, times: Floats, owner: str) -> Floats:
    """The ego vehicle's poses at the ``times`` of ``owner``, turned as its cuboids are."""
    at = _columns(ego)
    stamps = seconds_in(ego, at["time"])
    order = np.argsort(stamps)
    rows = order[nearest_stamps(stamps[order], times)]
    if (gap := np.abs(stamps[rows] - times).max()) > _POSE_TOLERANCE:
        raise InputError(
            f"{ego.origin} has no pose within {gap:.3g} s of one of the times in {owner}; "
            "is it of another log?"
        )
    return turned_poses(_poses(ego, at)[rows])
