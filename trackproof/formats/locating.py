"""Finding each sequence's file in a source, whatever its layout."""

import dataclasses
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from trackproof.core.errors import InputError
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.core.wording import first_few
from trackproof.formats import uavdt, ultralytics
from trackproof.formats.files import File, opened
from trackproof.formats.format import Role
from trackproof.formats.sidecar import sidecar_of, sidecar_path
from trackproof.formats.tables import opening
from trackproof.formats.tables.headers import meanings
from trackproof.formats.tables.memory import column_names, memory_table
from trackproof.formats.tables.table import Table

Source: TypeAlias = Any
"""A path, an array, a DataFrame, a ``Sequence`` or a ``Run``; or several, in a list or by name."""
Selection: TypeAlias = str | os.PathLike[str] | Iterable[str] | None
"""Sequence names (a list, or one text with commas), or the path of a seqmap."""

_SHORT_MARKS = ("gt", "det")
_MARKS = {
    Role.TRUTH: re.compile(
        r"gt|gt_.*|truth|ground_?truth|label_0?2|labels?|annotations?(_with_ego)?"
    ),
    Role.DETECTIONS: re.compile(r"dets?|det_0?2|det_.*half|detections?"),
    Role.RESULTS: re.compile(r"res|results?|tracks|trackers|preds?|predictions|out|outputs?"),
    Role.CAMERA_MOTION: re.compile(r"gmc-.*|camera.motion|warps"),
}
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|notes|requirements|seqmap).*|labels|classes|log|.*_(summary|detailed)"
    r"|.*_gt_(ignore|whole)|m\d{4} ?_attr|uav.*_clean|.*_se3_.*|intrinsics|\d{18}"
)
_DETECTOR = re.compile(r"(?<=mot17-\d\d)-(frcnn|sdp|dpm)$")
_CLASS_FOLDER = re.compile(r"(?<![a-z])(car|pedestrian|cyclist)(?![a-z])")


@dataclass(frozen=True)
class Entry:
    """One sequence, not yet read. ``is_alone`` if the user gave just this.

    ``table`` gives its rows where they are only a part of ``content``, or lie in several files.
    """

    name: str
    content: File | Any
    is_alone: bool = False
    table: Callable[[], Table] | None = None


def base_name(name: str) -> str:
    """What the names of one sequence share: MOT17 has a copy of each for three detectors."""
    return _DETECTOR.sub("", name.casefold())


def one_copy(entries: list[Entry]) -> list[Entry]:
    """Keep one of MOT17's three copies of each sequence, FRCNN's where it is there."""
    chosen: dict[str, Entry] = {}
    for entry in entries:
        if base_name(entry.name) not in chosen or entry.name.casefold().endswith("-frcnn"):
            chosen[base_name(entry.name)] = entry
    return list(chosen.values())


@contextmanager
def located(
    source: Source, role: Role, class_name: str | None = None, sequences: Selection = None
) -> Iterator[list[Entry]]:
    """The source's sequences for this role, which can be read while the context lasts."""
    if not isinstance(class_name, str | None):
        raise InputError(f"give class_name as text: {str(class_name)!r}")
    if isinstance(source, str | os.PathLike):
        with opened(Path(source)) as found:
            if isinstance(found, File):
                entries = [Entry(_sequence_name(found), found, is_alone=True)]
            else:
                entries = _choose(Path(source), found, role, class_name)
            yield _selected(_parted(entries, role), sequences)
    else:
        yield _selected(_parted(_in_memory(source, role), role), sequences)


def _parted(entries: list[Entry], role: Role) -> list[Entry]:
    """The sequences within a lone file or table, which may hold several."""
    entry, content = entries[0], entries[0].content
    if len(entries) > 1 or entry.table:
        return entries
    if isinstance(content, File) and opening.may_hold_several(content):
        tables = opening.tables_in(content)
    elif "sequence" in meanings(map(str, _keys(content))):
        tables = opening.by_sequence(memory_table(f"the {role}", content))
    else:
        return entries
    names = [table.name for table in tables]
    if len(tables) == 1:
        is_told = entry.is_alone and tables[0].text is None and not names[0].isdecimal()
        name = (names[0] if is_told else "") or entry.name
        return [dataclasses.replace(entry, name=name, table=lambda: tables[0])]
    if len(set(names)) < len(names):
        raise InputError(f"{tables[0].origin} has two videos of one name; each needs its own")
    return [
        Entry(name, content, table=partial(tables.__getitem__, at)) for at, name in enumerate(names)
    ]


def _keys(rows: Any) -> Iterable[Any]:
    if isinstance(rows, list | tuple):
        return rows[0] if rows and isinstance(rows[0], Mapping) else ()
    return () if isinstance(rows, Sequence) else column_names(rows)


def _in_memory(source: Source, role: Role) -> list[Entry]:
    if isinstance(source, Mapping):
        if not source:
            raise InputError(f"no {role} were given: the mapping is empty")
        if {"frame", "id"} <= meanings(map(str, source)).keys():
            raise InputError(
                f"the keys of the {role} name columns, but a mapping is by sequence; make a "
                "DataFrame of it"
            )
        return [Entry(str(name), _content(each)) for name, each in source.items()]
    if not (isinstance(source, list | tuple) and source and all(map(_is_whole, source))):
        content = _content(source)
        return [Entry(_own_name(content) or "sequence", content, is_alone=True)]
    contents = list(map(_content, source))
    names = [_own_name(each) or f"sequence-{index + 1}" for index, each in enumerate(contents)]
    if len(set(names)) < len(names):
        raise InputError(f"the sequences of the {role} need different names; give a mapping")
    return [Entry(*each, is_alone=len(source) == 1) for each in zip(names, contents, strict=True)]


def _is_whole(item: Any) -> bool:
    """Whether an item of a list is a sequence of its own, and not a row."""
    return (
        isinstance(item, Sequence | Run | str | os.PathLike) or len(getattr(item, "shape", ())) == 2
    )


def _content(item: Any) -> Any:
    if isinstance(item, Run):
        return item.results
    return File(Path(item)) if isinstance(item, str | os.PathLike) else item


def _own_name(content: Any) -> str:
    if isinstance(content, File):
        return _sequence_name(content)
    return content.name if isinstance(content, Sequence) else ""


def _mark(name: str) -> Role | None:
    return next((role for role, mark in _MARKS.items() if mark.fullmatch(name.casefold())), None)


def _sequence_name(file: File) -> str:
    """The file's name, or where that only tells its role (``gt/gt.txt``), its folder's."""
    stem = uavdt.sequence_name(file) or re.sub(r"(?i)^gmc-", "", file.stem)
    folders = _folders(file)
    if _mark(stem) is None or _is_named_by_us(file):
        return stem
    if len(folders) > 1 and folders[0] in _SHORT_MARKS:
        return folders[1]
    if stem.casefold().startswith("gt_"):
        return stem
    return next((name for name in folders if _mark(name) is None), stem)


def _folders(file: File) -> list[str]:
    """The names of the folders that a file is in, from the innermost."""
    return [name.removesuffix(".zip") for name in file.absolute_path.parent.parts[:0:-1]]


def _is_named_by_us(file: File) -> bool:
    """Whether trackproof wrote this file, under its sequence's name, whatever that may suggest."""
    return file.stem not in _SHORT_MARKS and file.beside(sidecar_path(file.path)) is not None


def _tier(root: Path, file: File, role: Role) -> int | Role | None:
    """How surely a file has this role (0 is surest); or the other role, if any, that it has."""
    stem, folders = file.stem.casefold(), file.path.parts[len(root.parts) : -1]
    if _is_named_by_us(file):
        stem = ""
    elif _NOT_DATA.fullmatch(stem):
        return None
    mark = next(filter(None, map(_mark, (stem, *reversed(folders)))), None)
    if mark is not role:
        return mark or 2
    if stem in _SHORT_MARKS or file.path.parent.name in ("label_02", "det_02"):
        return 0
    # A lone results.txt among the sequences' files is more likely a summary.
    return 2 if role is Role.RESULTS and role not in map(_mark, folders) else 1


def _choose(root: Path, files: list[File], role: Role, class_name: str | None) -> list[Entry]:
    videos = {} if role is Role.CAMERA_MOTION else ultralytics.frame_files(files)
    of_frames = {file.path for frames in videos.values() for file in frames.values()}
    suffixes = (*opening.TEXT_SUFFIXES, *opening.TABLE_SUFFIXES, *opening.DOCUMENT_SUFFIXES)
    tiers = {
        file: _tier(root, file, role)
        for file in files
        if file.suffix in suffixes and file.path not in of_frames
    }
    for tier in range(3):
        if tier == 2 and videos:
            return _videos(root, videos)
        if chosen := [f for f in tiers if tiers[f] == tier and _is_data(f)]:
            break
    else:
        others = sorted({tier for tier in tiers.values() if isinstance(tier, Role)})
        held = f"only {' and '.join(others)}" if others else "no file of rows in a known format"
        raise InputError(f"found no {role} in {root}: it holds {held}")
    by_name: defaultdict[str, list[File]] = defaultdict(list)
    for file in _of_class(root, chosen, role, class_name):
        by_name[_sequence_name(file)].append(file)
    return [Entry(name, _only(root, name, by_name[name], role)) for name in sorted(by_name)]


def _is_data(file: File) -> bool:
    return file.suffix not in opening.DOCUMENT_SUFFIXES or opening.holds_annotations(file)


def _videos(root: Path, videos: dict[tuple[Path, str], dict[int, File]]) -> list[Entry]:
    """Sequences with a file for each frame, named as their files are or else as their folder is."""
    entries: dict[str, Entry] = {}
    for (_, name), frames in videos.items():
        first = next(iter(frames.values()))
        if name.casefold() in ("", "frame", "img", "image"):
            name = next((each for each in _folders(first) if _mark(each) is None), "sequence")
        if name in entries:
            raise InputError(
                f"{root} holds {name} more than once ({entries[name].content.path.parent} and "
                f"{first.path.parent}); give the folder that you mean"
            )
        table = partial(ultralytics.frames_table, frames)
        entries[name] = Entry(name, first, len(videos) == 1, table)
    return [entries[name] for name in sorted(entries)]


def _only(root: Path, name: str, files: list[File], role: Role) -> File:
    """A sequence's one file. Text goes first, and what trackproof wrote for another role last."""
    if len(files) > 1:
        files = [file for file in files if file.path.suffix in opening.TEXT_SUFFIXES] or files
        files = [f for f in files if (side := sidecar_of(f)) is None or side.role is role] or files
    if len(files) > 1:
        raise InputError(
            f"{root} holds {role} for {name} more than once ({files[0].path} and "
            f"{files[1].path}); give the folder or file that you mean"
        )
    return files[0]


def _of_class(root: Path, files: list[File], role: Role, class_name: str | None) -> list[File]:
    """Where each class has a folder, the files in the wanted one; for detections, cars."""
    folders = [str(file.path.relative_to(root).parent).casefold() for file in files]
    classes = [found[-1] if (found := _CLASS_FOLDER.findall(each)) else "" for each in folders]
    wanted = class_name.casefold() if class_name else "car" if role is Role.DETECTIONS else None
    if not all(classes) or len(set(classes)) < 2 or len({f.path.name for f in files}) == len(files):
        return files
    if wanted not in classes:
        raise InputError(
            f"{root} has a folder for each class; give one of them, or --class one of: "
            f"{', '.join(sorted(set(classes)))}"
        )
    return [file for file, name in zip(files, classes, strict=True) if name == wanted]


def _selected(entries: list[Entry], sequences: Selection) -> list[Entry]:
    if sequences is None:
        return entries
    chosen = set()
    for name in _names_in(sequences):
        key = name.casefold()
        matches = [e.name for e in entries if e.name.casefold() == key] or [
            e.name for e in one_copy(entries) if base_name(e.name) == base_name(key)
        ]
        if not matches:
            known = first_few((entry.name for entry in entries), 30)
            raise InputError(f"there is no sequence {name!r}; choose among {known}")
        chosen.update(matches)
    if not chosen:
        raise InputError("the selection of sequences is empty; name at least one")
    return [entry for entry in entries if entry.name in chosen]


def _names_in(sequences: str | os.PathLike[str] | Iterable[str]) -> list[str]:
    if not isinstance(sequences, str | os.PathLike):
        return [name for each in sequences for name in _names_in(str(each))]
    # Unlike Path.is_file, this takes a list of names that is too long to be a path.
    if not os.path.isfile(sequences):  # noqa: PTH113
        return [name.strip() for name in os.fspath(sequences).split(",") if name.strip()]
    lines = File(Path(sequences)).lines()
    names = [cells[0] for line in lines if (cells := re.findall(r'[^\s,;"]+', line))]
    return [name for name in names if name.casefold() != "name" and not name.startswith("#")]
