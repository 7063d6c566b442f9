"""``--poses``: the sensor's pose in each frame, as KITTI or Argoverse 2 has it."""

import logging
from pathlib import Path

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.formats import argoverse
from trackproof.formats.axes import turned_poses
from trackproof.formats.files import File, opened
from trackproof.formats.locating import Entry
from trackproof.formats.tables.opening import TABLE_SUFFIXES, TEXT_SUFFIXES, only_table
from trackproof.formats.tables.table import Table

_OXTS_COLUMNS = 30
_EARTH_RADIUS = 6_378_137.0
# From the GPS unit to the rectified camera, under the names of the tracking and object benchmarks.
_CALIBRATION = (
    (("r_rect", "r0_rect"), 9),
    (("tr_velo_cam", "tr_velo_to_cam"), 12),
    (("tr_imu_velo", "tr_imu_to_velo"), 12),
)


def with_poses(sequence: Sequence, entry: Entry, path: Path, is_turned: bool) -> Sequence:
    """The sequence with its poses from a file, or from a folder that has a file of its name.

    ``is_turned`` says that its own file had z up, and so that a matrix for each frame has too.
    """
    if sequence.length == 0:
        return sequence
    with opened(path) as found:
        file = found if isinstance(found, File) else _file_of(sequence.name, found, path)
        table = only_table(file)
        if argoverse.has_poses(table):
            if sequence.times is None:
                raise InputError(
                    f"{file.path} has poses by time stamp, and {sequence.name} has no time stamps; "
                    "give it a timestamp_ns column"
                )
            return sequence.replace(poses=argoverse.poses_at(table, sequence.times, sequence.name))
        poses = _from_oxts(table, file) if table.width == _OXTS_COLUMNS else _matrices(table)
    if is_turned and table.width != _OXTS_COLUMNS:
        poses = turned_poses(poses)
    # The first pose is the first frame's, which may have no row.
    start = max(sequence.first_frame - 1, 0)
    stop = start + sequence.length
    if isinstance(found, File) and not _may_serve(file, entry, len(poses) == stop):
        raise InputError(
            f"{file.path} does not seem to hold the poses of {sequence.name}; give a folder with a "
            f"file for each sequence, such as {sequence.name}.txt"
        )
    if len(poses) < stop:
        raise InputError(
            f"{file.path} has {len(poses):,} poses, and {sequence.name} needs {stop:,}; give one "
            "for each frame"
        )
    if len(poses) > 1.9 * stop and sequence.geometry is not Geometry.BOX:
        logging.getLogger("trackproof").warning(
            f"{file.path} has {len(poses):,} poses, and {sequence.name} ends after {stop:,} "
            "frames. If frames were left out and the rest numbered anew, leave out their poses too."
        )
    return sequence.replace(poses=poses[start:stop])


def _file_of(name: str, files: list[File], root: Path) -> File:
    def sequence_of(file: File) -> str:
        is_generic = file.path.name == argoverse.POSES or file.stem.casefold() in ("pose", "poses")
        return (file.absolute_path.parent.name if is_generic else file.stem).casefold()

    suffixes = (*TEXT_SUFFIXES, *TABLE_SUFFIXES)
    own = [f for f in files if f.suffix in suffixes and sequence_of(f) == name.casefold()]
    # A data set's own folder also holds labels and detections of that name.
    own = [f for f in own if "pose" in str(f.path.relative_to(root)).casefold()] or own
    if len(own) == 1:
        return own[0]
    if own:
        raise InputError(
            f"{own[0].path} and {own[1].path} might both be the poses of {name}; give the folder "
            "that holds poses alone"
        )
    raise InputError(f"{root} has no poses for {name}; add {name}.txt")


def _may_serve(file: File, entry: Entry, fits_exactly: bool) -> bool:
    """Whether a file that was given alone is this sequence's. KITTI's numbers must agree."""
    if file.stem.casefold() == entry.name.casefold():
        return True
    both_numbered = file.stem.isdecimal() and entry.name.isdecimal()
    return not both_numbered and (entry.is_alone or fits_exactly)


def _numbers(table: Table, count: int) -> Floats:
    return np.column_stack([table.numbers(column, "pose") for column in range(count)])


def _matrices(table: Table) -> Floats:
    if len(table) == 0 or table.width not in (12, 16):
        raise InputError(
            f"{table.origin} has rows of {table.width} values. A pose is a 3 x 4 or 4 x 4 matrix "
            "by rows, the 30 values of KITTI's oxts, or a row of Argoverse 2's "
            f"{argoverse.POSES}"
        )
    poses = _completed(_numbers(table, table.width).reshape(len(table), -1, 4))
    turns = poses[:, :3, :3]
    skews = np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    faulty = (skews > 0.02) | (np.linalg.det(turns) < 0) | (poses[:, 3] != [0, 0, 0, 1]).any(axis=1)
    if faulty.any():
        cause = (
            "this is no rotation and shift; give the matrix by rows, from the sensor to the world"
        )
        raise table.error(int(faulty.argmax()), cause)
    return poses


def _completed(blocks: Floats) -> Floats:
    """Matrices of 4 x 4, with these in their upper left corners."""
    whole = np.tile(np.eye(4), (*blocks.shape[:-2], 1, 1))
    whole[..., : blocks.shape[-2], : blocks.shape[-1]] = blocks
    return whole


def _from_oxts(table: Table, file: File) -> Floats:
    """The camera's poses from the GPS unit's, as in Geiger et al., *Vision meets robotics* (2013).

    The world is the camera's frame at the start.
    """
    from scipy.spatial.transform import Rotation

    latitude, longitude, altitude, roll, pitch, yaw = _numbers(table, 6).T
    table.refuse(np.abs(latitude) >= 90, "{} is no latitude", latitude)
    metres = _EARTH_RADIUS * np.cos(np.radians(latitude[0]))
    east, north = metres * np.radians(longitude), metres * np.arctanh(np.sin(np.radians(latitude)))
    places = np.column_stack([east, north, altitude])
    units = _completed(Rotation.from_euler("ZYX", np.column_stack([yaw, pitch, roll])).as_matrix())
    units[:, :3, 3] = places - places[0]
    cameras = units @ np.linalg.inv(_unit_to_camera(file))
    poses: Floats = np.linalg.inv(cameras[0]) @ cameras
    return poses


def _unit_to_camera(oxts: File) -> Floats:
    path = (
        (oxts.path if oxts.archive else oxts.absolute_path).parent.parent / "calib" / oxts.path.name
    )
    if (file := oxts.beside(path)) is None:
        raise InputError(f"{oxts.path} has the GPS unit's poses; the camera's also need {path}")
    lines = (line.replace(":", " ").split() for line in file.lines())
    rows = {cells[0].casefold(): cells[1:] for cells in lines if cells}
    chain = np.eye(4)
    for names, count in _CALIBRATION:
        cells = rows.get(names[0]) or rows.get(names[1]) or []
        try:
            step = _completed(np.array(cells, np.float64).reshape(3, count // 3))
        except ValueError:
            step = np.zeros((4, 4))
        if not np.isfinite(step).all() or abs(np.linalg.det(step) - 1) > 0.02:
            raise InputError(
                f"{path} needs a line {names[0]} with the {count} numbers of a rigid map"
            )
        chain = chain @ step
    return chain
