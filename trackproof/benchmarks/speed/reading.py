"""The same truth in every format, read in Python and scored by a whole ``eval`` command."""

import json
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from trackproof.benchmarks.speed.commands import with_peak_memory
from trackproof.benchmarks.speed.inputs import Input
from trackproof.benchmarks.speed.race import Prepared
from trackproof.core.geometry import positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.options import ReadOptions, reading
from trackproof.formats.reading import read_truth

Row = dict[str, Any]
# Writes the rows into a folder, and gives what is to be read.
Writer = Callable[[Path, list[Row], Sequence], Path]
_BOX = "{frame},{id},{x:.2f},{y:.2f},{w:.2f},{h:.2f}"


def _text(name: str, line: str, header: str = "") -> Writer:
    def write(folder: Path, rows: list[Row], truth: Sequence) -> Path:
        (folder / name).write_text(header + "".join(map(f"{line}\n".format_map, rows)))
        return folder / name

    return write


def _table(name: str, method: str, **options: Any) -> Writer:
    def write(folder: Path, rows: list[Row], truth: Sequence) -> Path:
        import pandas as pd

        table = pd.DataFrame(rows, columns=["frame", "id", "x", "y", "w", "h"])
        getattr(table, method)(folder / name, **options)
        return folder / name

    return write


def _groups(rows: list[Row], key: str) -> Iterator[tuple[int, Iterator[Row]]]:
    return groupby(sorted(rows, key=itemgetter(key)), itemgetter(key))


def _cvat(folder: Path, rows: list[Row], truth: Sequence) -> Path:
    box = (
        '<box frame="{index}" keyframe="1" outside="0" occluded="0" xtl="{x:.2f}" ytl="{y:.2f}" '
        'xbr="{x2:.2f}" ybr="{y2:.2f}" z_order="0">\n</box>\n'
    )
    tracks = (
        f'<track id="{track}" label="person">\n{"".join(map(box.format_map, own))}</track>\n'
        for track, own in _groups(rows, "id")
    )
    (path := folder / "cvat.xml").write_text(f"<annotations>\n{''.join(tracks)}</annotations>\n")
    return path


def _coco(folder: Path, rows: list[Row], truth: Sequence) -> Path:
    images = [{"id": n, "frame_id": n, "video_id": 1} for n in range(1, truth.length + 1)]
    annotations = [
        {"id": n, "image_id": row["frame"], "track_id": row["id"], "category_id": 1, "iscrowd": 0}
        | {"bbox": [round(row[key], 2) for key in "xywh"]}
        for n, row in enumerate(rows)
    ]
    (path := folder / "coco.json").write_text(
        json.dumps({"images": images, "annotations": annotations})
    )
    return path


def _ultralytics(folder: Path, rows: list[Row], truth: Sequence) -> Path:
    for frame, own in _groups(rows, "frame"):
        line = "0 {share[0]:g} {share[1]:g} {share[2]:g} {share[3]:g} {id}"
        _text(f"video_{frame}.txt", line)(folder, list(own), truth)
    return folder


def _argoverse(folder: Path, rows: list[Row], truth: Sequence) -> Path:
    """Each box stands on the ground as a person, and the vehicle stands still."""
    import pandas as pd

    stamps, still = 10**18 + truth.frames * 10**8, {"qw": 1.0, "qx": 0.0, "qy": 0.0, "qz": 0.0}
    x, y = positions(truth.boxes).T / 60
    ego = {"timestamp_ns": np.unique(stamps), **still, "tx_m": 0.0, "ty_m": 0.0, "tz_m": 0.0}
    cuboids = ego | {"timestamp_ns": stamps, "tx_m": x, "ty_m": y, "category": "PEDESTRIAN"}
    cuboids |= {"length_m": 0.6, "width_m": 0.6, "height_m": 1.7}
    cuboids["track_uuid"] = [f"{row['id']:08x}-object" for row in rows]
    pd.DataFrame(ego).to_feather(folder / "city_SE3_egovehicle.feather")
    pd.DataFrame(cuboids).to_feather(path := folder / "annotations.feather")
    return path


_MOT = _text("mot.txt", _BOX + ",1,1,1")
FORMATS: dict[str, Writer] = {
    "mot": _MOT,
    "poses": _MOT,
    "visdrone": _text("uav0000001_00000_v.txt", _BOX + ",1,1,0,0"),
    "uavdt": _text("M0101_gt.txt", _BOX + ",1,1,-1"),
    "supervision": _text(
        "sink.csv",
        "{x},{y},{x2},{y2},0,1.0,{id},person,{frame}",
        "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame\n",
    ),
    "ultralytics": _ultralytics,
    "cvat": _cvat,
    "coco": _coco,
    "argoverse": _argoverse,
    "parquet": _table("rows.parquet", "to_parquet"),
    "feather": _table("rows.feather", "to_feather"),
    "json": _table("rows.json", "to_json", orient="records"),
    "excel": _table("rows.xlsx", "to_excel", index=False),
}


@lru_cache(maxsize=2)
def _written(name: str, truth: Sequence, scratch: Path) -> tuple[Path, dict[str, Any]]:
    """The file, and the options that it takes to read it."""
    (folder := scratch / name).mkdir(parents=True, exist_ok=True)
    assert truth.image_size
    shares = np.hstack([positions(truth.boxes), sizes(truth.boxes)]) / np.tile(truth.image_size, 2)
    columns = [truth.frames, truth.frames - 1, truth.ids, *truth.boxes.T, *sizes(truth.boxes).T]
    keys = "frame", "index", "id", "x", "y", "x2", "y2", "w", "h", "share"
    values = zip(*(each.tolist() for each in [*columns, shares]), strict=True)
    path = FORMATS[name](folder, [dict(zip(keys, row, strict=True)) for row in values], truth)
    options: dict[str, Any] = {"image_size": truth.image_size}
    if name == "poses":
        options["poses"] = folder / "poses.txt"
        np.savetxt(options["poses"], np.tile(np.eye(3, 4).ravel(), (truth.length, 1)))
    return path, options


def in_python(name: str, data: Input) -> Prepared:
    path, options = _written(name, data.truth[0], data.scratch)

    def read() -> list[Sequence]:
        with reading(**options):
            return read_truth(path)

    return Prepared(read, lambda found: len(found[0]) / len(data.truth[0]))


def by_command(name: str, data: Input) -> Prepared:
    """The file is both the truth and the results, and so is read twice."""
    path, options = _written(name, data.truth[0], data.scratch)
    return with_peak_memory("eval", path, path, *ReadOptions(**options).arguments())
