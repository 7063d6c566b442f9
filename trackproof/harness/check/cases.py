"""A failure with the scene that shows it, and its JSON form."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, Field

from trackproof.core.arrays import as_lists
from trackproof.core.columns import COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.core.settings import Settings
from trackproof.core.storage import read_json, write_json
from trackproof.harness.invariants.subjects import Subject, simulated
from trackproof.harness.invariants.wording import object_name
from trackproof.harness.requirements.results import Instance

_KIND, _VERSION = "case", 2
MAX_FRAMES = 1_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """One failure of one invariant. ``Violation`` explains the fields that it also has.

    Attributes:
        scene: What the invariant is handed on a replay: identified detections.
        runs: What the tracker did, by what sets each run apart. There are none where it died.
        tracker: The name of the tracker that failed.
        declared: The declarations under which it failed.
        truth: That of the scene, if the invariant looked at it.
        instance: For a requirement, its parameters and margins.
        settings: Those that differ from the tracker's own, where it fails only with them.
    """

    invariant: str
    message: str
    expected: str = ""
    cause: str = ""
    frame: int | None = None
    ids: tuple[int, ...] = ()
    kind: str = ""
    detail: str = ""
    tracker: str = ""
    declared: Mapping[str, Any] = field(default_factory=dict)
    scene: Sequence
    runs: Mapping[str, Run] = field(default_factory=dict)
    truth: Sequence | None = None
    instance: Instance | None = None
    by_design: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def subject(self) -> Subject:
        """What a trial is made of."""
        return self.scene if self.truth is None else simulated(self.truth, self.scene)

    @property
    def objects(self) -> int:
        return len(np.unique((self.scene if self.truth is None else self.truth).ids))

    @property
    def fatal(self) -> bool:
        """Whether it stalls or ends the process that runs it."""
        return self.kind in ("hang", "death")

    @property
    def file_name(self) -> str:
        """One for each invariant, tracker and scene."""
        parameters = [self.instance.parameters] if self.instance else []
        parameters += [dict(self.settings)] if self.settings else []
        content = json.dumps([self.tracker, _stored(self.scene), *parameters]).encode()
        return f"{self.invariant}-{hashlib.sha256(content).hexdigest()[:8]}.json"

    def as_dict(self) -> dict[str, Any]:
        plain = {each.name: getattr(self, each.name) for each in fields(self)}
        runs = {
            label: {
                "detections": _stored(run.detections),
                "tracks": _stored(_as_drawn(run.tracks)),
                "rows": run.rows.tolist(),
                "reported": run.reported.tolist(),
                "view": run.view.value,
            }
            for label, run in self.runs.items()
        }
        if self.truth is not None:
            plain["truth"] = _stored(self.truth) | {"id_names": dict(self.truth.id_names)}
        plain["instance"] = self.instance and self.instance.model_dump(mode="json")
        return plain | {"ids": list(self.ids), "scene": _stored(self.scene), "runs": runs}

    @classmethod
    def from_dict(cls, content: Any, source: object = "the case") -> Self:
        stored = _Case.parse(content, source)
        try:
            runs = {label: run.restored() for label, run in stored.runs.items()}
            scene, truth = stored.scene.restored(), stored.truth and stored.truth.restored()
            plain: dict[str, Any] = dict(stored) | {"scene": scene, "truth": truth, "runs": runs}
            return cls(**plain)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{source}: {error}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        write_json(Path(path), _KIND, _VERSION, self.as_dict())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_dict(read_json(Path(path), _KIND, _VERSION), path)


def named(scene: Sequence, truth: Sequence | None = None) -> Sequence:
    """The scene with its objects called what the messages call them."""
    names = {i: object_name(i) for i in np.unique(scene.ids).tolist() if i >= 0}
    return scene.replace(id_names=names | dict({} if truth is None else truth.id_names))


def _as_drawn(tracks: Sequence) -> Sequence:
    """A case keeps its runs only to show them: a replay makes them again from the scene."""
    kept = {"frames": tracks.frames, "ids": tracks.ids, "classes": tracks.classes}
    return tracks.replace(
        **(dict.fromkeys(tracks.columns()) | kept | {"boxes": tracks.boxes.round(3)})
    )


def _stored(scene: Sequence) -> dict[str, Any]:
    arrays = scene.columns() | {"times": scene.time_stamps}
    return {
        "first_frame": scene.first_frame,
        "length": scene.length,
        "columns": scene.boxes.shape[1],
        **{name: as_lists(values) for name, values in arrays.items() if values is not None},
    }


class _Scene(Settings):
    """The other keys are the columns of a ``Sequence``, which checks them."""

    model_config = ConfigDict(extra="allow")

    first_frame: int
    length: int
    columns: int
    frames: list[int]
    ids: list[int]
    boxes: list[list[float]]
    id_names: dict[int, str] = Field(default_factory=dict)

    def restored(self) -> Sequence:
        if not 0 <= self.length <= MAX_FRAMES:
            raise InputError(f"a scene has from 0 to {MAX_FRAMES:,} frames, not {self.length:,}")
        if unknown := set(self.model_extra or ()) - {column.name for column in COLUMNS}:
            raise InputError(f"a scene has no column {min(unknown)!r}")
        columns = {name: values for name, values in self if name not in ("columns", "boxes")}
        return Sequence(**columns, boxes=np.reshape(self.boxes, (len(self.boxes), self.columns)))


class _Run(Settings):
    detections: _Scene
    tracks: _Scene
    rows: list[int]
    reported: list[bool]
    view: View

    def restored(self) -> Run:
        detections, tracks = self.detections.restored(), self.tracks.restored()
        rows, reported = np.array(self.rows, np.int64), np.array(self.reported, bool)
        fits = len(rows) == len(reported) == len(tracks)
        if not fits or ((rows < NO_ROW) | (rows >= len(detections))).any():
            raise InputError("a run's rows do not belong to its tracks and detections")
        return Run(detections, tracks, rows, reported, self.view)


class _Case(Settings):
    invariant: str
    message: str
    expected: str = ""
    cause: str = ""
    frame: int | None = None
    ids: tuple[int, ...] = ()
    kind: str = ""
    detail: str = ""
    tracker: str = ""
    declared: dict[str, Any]
    by_design: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)
    scene: _Scene
    runs: dict[str, _Run]
    truth: _Scene | None = None
    instance: Instance | None = None
