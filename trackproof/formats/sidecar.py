"""The side file ``NAME.txt.npz``, which holds what the text file beside it has no column for."""

import hashlib
import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.columns import COLUMNS, IMAGE_BOXES
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.core.storage import stamped, unstamped
from trackproof.formats.files import ZIP_DAMAGE, File
from trackproof.formats.format import Role

SUFFIX = ".npz"
_KIND, _VERSION = "side-file", max(column.since for column in COLUMNS)
# Results change if these are lost, so a side file with any of them is never passed over.
_ESSENTIAL = tuple(column.name for column in COLUMNS if not column.in_text)
_LABELS = ("classes", "ignored", "visibility")
_EXTRA = "extra."
_DAMAGE = (*ZIP_DAMAGE, KeyError, TypeError, MemoryError)


@dataclass(frozen=True)
class Sidecar:
    """What a side file holds: ``fields`` are arguments for ``Sequence``."""

    role: Role
    digest: str
    fields: dict[str, Any]

    @property
    def is_essential(self) -> bool:
        return any(self.fields.get(name) is not None for name in _ESSENTIAL)

    def describes(self, text: bytes) -> bool:
        return self.digest == _digest(text)


def sidecar_path(path: Path) -> Path:
    return path.with_name(path.name + SUFFIX)


def write_sidecar(path: Path, text: bytes, sequence: Sequence, role: Role) -> None:
    """Write to ``path`` the side file of ``text``, whose rows are in the sequence's order."""
    # The oldest version that holds it all, so that older releases read what they can.
    version = max(each.since for each in COLUMNS if getattr(sequence, each.name) is not None)
    version = version if sequence.velocity_frame == "sensor" else max(version, 2)
    names = [each.name for each in COLUMNS if not each.in_text and each.since <= version]
    arrays = dict[str, NDArray[Any]]()
    content: dict[str, Any] = {
        "role": role,
        "sha256": _digest(text),
        "first_frame": sequence.first_frame,
        "length": sequence.length,
        "frame_rate": None if sequence.frame_rate is None else float(sequence.frame_rate),
        "image_size": sequence.image_size and [int(side) for side in sequence.image_size],
        "columns": sequence.boxes.shape[1],
        "id_names": {int(number): name for number, name in sequence.id_names.items()},
    }
    if version > 1:
        content["velocity_frame"] = sequence.velocity_frame
    # KITTI's own files have a column for each label, and the text must decide the score.
    if IMAGE_BOXES not in sequence.extras:
        names += _LABELS
        arrays = {_EXTRA + name: values for name, values in sequence.extras.items()}
        content["class_names"] = {int(n): name for n, name in sequence.class_names.items()}
    arrays |= sequence.columns(names)
    content["absent"] = [name for name in (*names, "scores") if getattr(sequence, name) is None]
    header = json.dumps(stamped(_KIND, version, content)).encode()
    arrays["header"] = np.frombuffer(header, np.uint8)
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def sidecar_of(file: File) -> Sidecar | None:
    if (side := file.beside(sidecar_path(file.path))) is None:
        return None
    content = side.read()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as members:
            if sum(member.file_size for member in members.infolist()) > len(content):
                raise ValueError("it is compressed")
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        header = unstamped(_KIND, _VERSION, json.loads(arrays["header"].tobytes()), side.path)
        return Sidecar(Role(header["role"]), header["sha256"], _fields(header, arrays))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{side.path} is damaged ({error}); write it again, or delete it to use the text alone"
        ) from error


def _fields(header: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    fields = {name: header[name] for name in ("first_frame", "length", "frame_rate", "columns")}
    fields["image_size"] = header["image_size"] and tuple(header["image_size"])
    fields["velocity_frame"] = header.get("velocity_frame", "sensor")
    for key in {"id_names", "class_names"} & header.keys():
        fields[key] = {int(number): name for number, name in header[key].items()}
    fields |= {name: None for name in (*_ESSENTIAL, *_LABELS, "scores") if name in header["absent"]}
    fields |= {name: arrays[name] for name in (*_ESSENTIAL, *_LABELS) if name in arrays}
    if "class_names" in header:
        # These replace the placeholders that a cuboid's KITTI row needs.
        extras = (name for name in arrays if name.startswith(_EXTRA))
        fields["extras"] = {name.removeprefix(_EXTRA): arrays[name] for name in extras}
    return fields


def _digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()
