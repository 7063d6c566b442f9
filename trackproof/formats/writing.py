"""Writing truth, detections, results and camera motion.

The same input gives the same bytes. Every text file gets a side file (see ``sidecar``), which also
marks it as trackproof's: only a file that still matches its side file, and holds the same kind of
data, is ever replaced. Each call checks all of its files before it writes any.
"""

import os
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from trackproof.core.arrays import require_finite, to_array
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.core.storage import FileKind, atomic_path, require_replaceable, write_files
from trackproof.formats import kitti, mot, named
from trackproof.formats.files import File, plain_lines
from trackproof.formats.format import Role
from trackproof.formats.mot import SEQINFO, seqinfo_text
from trackproof.formats.sidecar import sidecar_of, sidecar_path, write_sidecar
from trackproof.formats.tables.table import render_rows

PathLike = str | os.PathLike[str]
Sequences = Sequence | Run | Iterable[Sequence | Run]
_Output = tuple[Path, Sequence, Role]

_FILE_SUFFIXES = (".txt", ".csv")
_DATASET_FILES = ("*/gt/gt.*", "*/det/det.*", "label_02/*", "det_02/*")


def write_results(out: PathLike, results: Sequences) -> list[Path]:
    """Write one sequence to ``out`` if it ends in .txt or .csv, else each to ``out/NAME.txt``."""
    return _write(_flat(Path(out), results, Role.RESULTS))


def write_truth(out: PathLike, truth: Sequences) -> list[Path]:
    """Write annotations to a file or a flat folder, as ``write_results`` does."""
    return _write(_flat(Path(out), truth, Role.TRUTH))


def write_detections(out: PathLike, detections: Sequences) -> list[Path]:
    """Write detections, with their identities, to a file or a flat folder."""
    return _write(_flat(Path(out), detections, Role.DETECTIONS))


def write_dataset(
    folder: PathLike, truth: Sequences, detections: Sequences = (), *, alone: bool = False
) -> list[Path]:
    """Write a data set, and return its text files.

    Boxes and points go to ``NAME/gt/gt.txt`` and ``NAME/det/det.txt`` (.csv for points), boxes
    with a ``seqinfo.ini``; cuboids to ``label_02/NAME.txt`` and ``det_02/NAME.txt``.
    With ``alone``, a folder that has other sequences is refused.
    """
    outputs: list[_Output] = []
    seqinfos: dict[Path, tuple[bytes, Path]] = {}
    for role, sequences, short, kitti_folder in (
        (Role.TRUTH, truth, "gt", "label_02"),
        (Role.DETECTIONS, detections, "det", "det_02"),
    ):
        for name, sequence in _by_file_name(sequences).items():
            path = Path(folder, name, short, short + _suffix_for(sequence))
            if kitti.is_kitti(sequence):
                path = Path(folder, kitti_folder, f"{name}.txt")
            elif sequence.geometry is Geometry.BOX:
                text = seqinfo_text(name, sequence).encode()
                seqinfos.setdefault(Path(folder, name, SEQINFO), (text, path))
            outputs.append((path, sequence, role))
    for seqinfo, (text, owner) in seqinfos.items():
        require_replaceable(seqinfo, _seqinfo_kind(owner), text)
    if alone:
        _require_alone(Path(folder), {path for path, _, _ in outputs})
    return _write(outputs, [(seqinfo, text) for seqinfo, (text, _) in seqinfos.items()])


def write_camera_motion(path: PathLike, warps: ArrayLike) -> None:
    """Write ``(frames, 2, 3)`` warps with every digit. A file that differs is not replaced."""
    maps = to_array("warps", warps, np.float64, None, 2, 3)
    require_finite("warps", maps)
    text = render_rows("%d" + "\t%r" * 6 + "\n", [np.arange(len(maps)), *maps.reshape(-1, 6).T])
    write_files({Path(path): (FileKind("this camera motion", lambda _: False), text)})


def _by_file_name(sequences: Sequences) -> dict[str, Sequence]:
    found: dict[str, Sequence] = {}
    for given in [sequences] if isinstance(sequences, Sequence | Run) else sequences:
        sequence = given.results if isinstance(given, Run) else given
        name = re.sub(r'^\.|[\x00-\x1f/\\:*?"<>|]', "_", sequence.name) or "sequence"
        if name in found:
            raise InputError(f"two sequences are named {name!r}; each needs a file of its own")
        found[name] = sequence
    return found


def _flat(out: Path, sequences: Sequences, role: Role) -> list[_Output]:
    found = _by_file_name(sequences)
    if out.is_dir() or not (out.suffix.lower() in _FILE_SUFFIXES or out.exists()):
        return [(out / (name + _suffix_for(each)), each, role) for name, each in found.items()]
    if len(found) != 1:
        raise InputError(f"{out} is one file, but there are {len(found)} sequences; give a folder")
    return [(out, each, role) for each in found.values()]


def _write(outputs: list[_Output], beside: Iterable[tuple[Path, bytes]] = ()) -> list[Path]:
    texts = [_render(sequence, role) for _, sequence, role in outputs]
    for (path, _, role), text in zip(outputs, texts, strict=True):
        _require_same_role(path, role)
        require_replaceable(path, FileKind(f"a file of {role}", _matches_sidecar), text)
    # No file is replaced until all are written, so a full disk leaves the old set.
    with ExitStack() as staged:
        for path, text in beside:
            staged.enter_context(atomic_path(path)).write_bytes(text)
        for (path, sequence, role), text in zip(outputs, texts, strict=True):
            staged.enter_context(atomic_path(path)).write_bytes(text)
            if path.is_file() or not path.exists():
                side = staged.enter_context(atomic_path(sidecar_path(path)))
                write_sidecar(side, plain_lines(text), sequence, role)
    return [path for path, _, _ in outputs]


def _matches_sidecar(path: Path) -> bool:
    sidecar = sidecar_of(File(path))
    return sidecar is not None and sidecar.describes(plain_lines(File(path).read()))


def _require_same_role(path: Path, role: Role) -> None:
    if path.exists() and (sidecar := sidecar_of(File(path))) and sidecar.role is not role:
        raise InputError(f"{path} holds {sidecar.role}, not {role}; write somewhere else")


def _seqinfo_kind(owner: Path) -> FileKind:
    return FileKind("a seqinfo.ini", lambda _: sidecar_path(owner).exists())


def _suffix_for(sequence: Sequence) -> str:
    return ".csv" if sequence.geometry is Geometry.POINT else ".txt"


def _render(sequence: Sequence, role: Role) -> bytes:
    if kitti.is_kitti(sequence):
        return kitti.render(sequence, role)
    return (mot.render if sequence.geometry is Geometry.BOX else named.render)(sequence, role)


def _require_alone(folder: Path, written: set[Path]) -> None:
    """Whoever reads the folder would take older sequences for part of this data set."""
    there = (path for pattern in _DATASET_FILES for path in folder.glob(pattern))
    if older := sorted(p for p in there if p.suffix in _FILE_SUFFIXES and p not in written):
        raise InputError(
            f"{folder} has sequences that this run would not replace, such as {older[0]}; delete "
            "them, or choose another folder with -o"
        )
