"""Laying out a few frames of truth, detections and tracks, for the picture and the player."""

import base64
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import X1, X2, Y1, Y2, Geometry, X, Y, footprints
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.reporting.labels import HEIGHT, PANEL_WIDTHS, PLAYER_WIDTHS, WIDTH, Label, placed
from trackproof.reporting.palette import COLOURS
from trackproof.reporting.text import shortened

_CORNER = np.array([WIDTH, HEIGHT])
MOST_FRAMES = 150
PANELS = 4
_MOST_LANES = 6
_MOST_LABELS, _MOST_LETTERS = 12, 16
# The view follows what is marked where that shows it this many times as large, with so much room.
_WORTH_FOLLOWING, _ROOM_TO_FOLLOW = 2.0, 4.0


class Outline(NamedTuple):
    """A shape or a line on the canvas."""

    path: str
    classes: str
    label: Label | None = None


class Stretch(NamedTuple):
    """Frames in a row of the timeline that have one state."""

    frames: int
    classes: str
    label: str


class Still(NamedTuple):
    """A part of one frame of footage: its corners in the footage's pixels, and a JPEG of it."""

    box: tuple[float, float, float, float]
    jpeg: bytes


@dataclass(frozen=True, eq=False, kw_only=True)
class Picture:
    """What to draw: any of three layers. Cuboids and 3D points are seen from above.

    At most ``MOST_FRAMES`` frames around ``frame`` are shown.

    Attributes:
        frame: The frame to mark and to start at; the last one if not given.
        objects: IDs of truth and detections to mark. The view closes in on what is marked.
        track_ids: IDs of tracks to mark.
        rows: For each row of ``tracks``, the row of ``detections`` that it took, as in ``Run``.
            With it, a timeline shows which track took each object's detection.
        held: For each row of ``tracks``, the object that it is known to be on, or ``CLUTTER``. The
            timeline goes by this first, since a track may take an object's second detection.
        reported: For each row of ``tracks``, whether it was reported.
        frames: The only frames to show, however far apart. If they are not given, a static
            picture has those that lead up to ``frame``, and a player has all.
        view: What the sensor sees, as a polygon in pixels, or in ``x, z`` if seen from above.
        stills: Footage to draw under the shapes, by frame. ``Canvas.window`` is what shows of it.
        bystanders: The most unmarked shapes of each layer to draw beside the marked ones.
        room: How much larger the view is than what it must show.
    """

    truth: Sequence | None = None
    detections: Sequence | None = None
    tracks: Sequence | None = None
    frame: int | None = None
    objects: Collection[int] = ()
    track_ids: Collection[int] = ()
    rows: Ints | None = None
    held: Ints | None = None
    reported: Bools | None = None
    frames: Collection[int] = ()
    view: Floats | None = None
    stills: Mapping[int, Still] = field(default_factory=dict)
    bystanders: int = 24
    room: float = 1.4


class Canvas:
    """A picture on a canvas that is ``WIDTH`` wide and ``HEIGHT`` high.

    The view takes in the marked objects of the pictures ``beside`` it too.
    """

    def __init__(self, picture: Picture, beside: Iterable[Picture] = ()) -> None:
        self.picture = picture
        named = {"truth": picture.truth, "detections": picture.detections, "tracks": picture.tracks}
        self.layers = {name: layer for name, layer in named.items() if layer is not None}
        first = min(layer.first_frame for layer in self.layers.values())
        stop = max(layer.first_frame + max(layer.length, 1) for layer in self.layers.values())
        self.marked = (
            stop - 1 if picture.frame is None else min(max(picture.frame, first), stop - 1)
        )
        first = max(first, min(self.marked - MOST_FRAMES * 3 // 4, stop - MOST_FRAMES))
        self.frames = range(first, min(stop, first + MOST_FRAMES))
        if picture.frames:
            self.frames = range(min(picture.frames), max(picture.frames) + 1)
        fullest = max(self.layers.values(), key=len)
        self.geometry = fullest.geometry
        self.from_above = self.geometry is not Geometry.BOX and fullest.boxes.shape[1] > 2
        self._fit_view([self, *(Canvas(other) for other in beside if other is not picture)])
        self._follow()

    @cached_property
    def panels(self) -> list[int]:
        """The frames of the static picture: where the timeline changes, around the marked one."""
        if self.picture.frames:
            return sorted(set(self.picture.frames))
        changes = set()
        for _, stretches in self.lanes:
            ends = np.cumsum([stretch.frames for stretch in stretches[:-1]], dtype=int)
            changes.update((self.frames[0] + ends - 1).tolist())
        before = [frame for frame in changes if frame < self.marked]
        before.sort(key=lambda frame: (self.is_blank(frame), -frame))
        around = sorted(self.frames, key=lambda frame: (abs(frame - self.marked), frame))
        return sorted(list(dict.fromkeys([self.marked, *before[:2], *around]))[:PANELS])

    @property
    def played(self) -> Collection[int]:
        return self.panels if self.picture.frames else self.frames

    @property
    def window(self) -> Floats:
        """The corners ``x1, y1, x2, y2`` of the canvas, in the pixels of the boxes."""
        reach = _CORNER / 2 / self._scale
        return np.concatenate([self._centre - reach, self._centre + reach])

    def still(self, frame: int) -> dict[str, str] | None:
        """The attributes of the SVG image that lies under a frame."""
        if (still := self.picture.stills.get(frame)) is None:
            return None
        low, high = 100 * self._on_canvas(np.reshape(still.box, (2, 2))) / _CORNER
        place = zip(("x", "y", "width", "height"), (*low, *(high - low)), strict=True)
        source = f"data:image/jpeg;base64,{base64.b64encode(still.jpeg).decode()}"
        return {name: f"{share:.2f}%" for name, share in place} | {"href": source}

    @cached_property
    def out_of_view(self) -> list[Outline]:
        """The part of the canvas that the sensor does not see, if there is one."""
        if (view := self.picture.view) is None:
            return []
        # Not clipped, which would bend the edges.
        polygon = (view * [1, -1 if self.from_above else 1] - self._centre) * self._scale
        polygon += _CORNER / 2
        corners = np.array([[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]])
        (along, down), (x, y) = (
            (np.roll(polygon, -1, 0) - polygon).T,
            (corners[:, None] - polygon).T,
        )
        sides = along[:, None] * y - down[:, None] * x
        if (sides >= 0).all() or (sides <= 0).all():
            return []
        beyond = (corners * 3 - _CORNER).tolist()
        return [Outline(f"{_path(beyond)}z{_path(polygon.tolist())}z", "unseen")]

    def is_blank(self, frame: int) -> bool:
        return not any(len(_rows_in(layer, frame)) for layer in self.layers.values())

    def shapes(self, frame: int) -> list[Outline]:
        shapes: list[Outline] = []
        tracks = np.empty((0, 1, 2))
        # Tracks are chosen first, so that none is drawn without what lies under it.
        for name, layer in reversed(self.layers.items()):
            rows = _rows_in(layer, frame)
            outlines = self._on_canvas(self._outlines(layer, rows), frame)
            seen = (outlines.max(1) >= 0).all(1) & (outlines.min(1) <= _CORNER).all(1)
            crowded = seen.sum() > _MOST_LABELS
            if marks := self._marks(name):
                marked = np.isin(layer.ids[rows], marks)
                off_centre = np.abs(outlines.mean(1) - _CORNER / 2).sum(1) * ~marked
                chosen = off_centre.argsort().argsort() < len(marks) + self.picture.bystanders
                if len(rows):
                    apart = np.abs(tracks.mean(1)[:, None] - outlines.mean(1)).sum(2)
                    chosen[apart.argmin(1)] = True
                seen &= chosen
            if name == "tracks":
                tracks = outlines[seen]
            drawn = zip(rows[seen].tolist(), outlines[seen].tolist(), strict=True)
            shapes[:0] = (self._shape(name, row, outline, crowded) for row, outline in drawn)
        return shapes

    @staticmethod
    def labels(shapes: list[Outline], in_panel: bool = False) -> list[Label]:
        """A panel is too small for those of bystanders."""
        found = [each.label for each in shapes if each.label]
        if in_panel:
            return placed((each for each in found if "unmarked" not in each.classes), PANEL_WIDTHS)
        return placed(found, PLAYER_WIDTHS)

    def trails(self, frame: int | None = None) -> list[Outline]:
        """The path of each marked object through the frames shown, dotted where it has no row."""
        name = next(iter(self.layers))
        layer, trails = self.layers[name], []
        for identity in self._marks(name):
            rows = self._shown(layer, [identity])
            centres = self._on_canvas(self._outlines(layer, rows).mean(1), frame)
            if identity == CLUTTER or len(rows) < 2:
                continue
            steps = np.diff(layer.frames[rows])
            breaks = np.flatnonzero(steps > steps.min()) + 1
            classes = f"trail {self._colour(name, identity)}"
            whole = "".join(_path(part.tolist()) for part in np.split(centres, breaks))
            trails.append(Outline(whole, classes))
            if gaps := "".join(_path(centres[k - 1 : k + 1].tolist()) for k in breaks):
                trails.append(Outline(gaps, f"{classes} gap"))
        return trails

    @cached_property
    def lanes(self) -> list[tuple[str, list[Stretch]]]:
        """For each object, frame by frame: the track that took it, or else whether it is there."""
        picture = self.picture
        name = next(iter(self.layers))
        layer, lanes = self.layers[name], []
        identities = set(picture.objects) or set(layer.ids[self._shown(layer)].tolist())
        of_a_track = name == "tracks" or (picture.track_ids and not picture.objects)
        if of_a_track or len(identities - {CLUTTER}) > _MOST_LANES:
            return []
        for identity in sorted(identities - {CLUTTER}):
            there = "missed"
            if list(self.layers) == ["truth"]:
                there = f"taken {self._colour(name, identity)}"
            present = layer.frames[self._shown(layer, [identity])].tolist()
            if name == "detections" and present and not picture.frames:
                # With no truth, an object is taken to be there between its detections.
                present = range(present[0], present[-1] + 1)
            states = dict.fromkeys(present, (there, ""))
            if picture.detections is not None:
                rows = self._shown(picture.detections, [identity])
                frames = picture.detections.frames[rows].tolist()
                states.update(zip(frames, map(self._fate, rows.tolist()), strict=True))
            if picture.tracks is not None:
                rows = self._holding([identity])
                frames = picture.tracks.frames[rows].tolist()
                states.update(zip(frames, map(self._taken_by, rows.tolist()), strict=True))
            stretches = _stretches(states, self.frames)
            lanes.append((layer.id_names.get(identity, str(identity)), stretches))
        return lanes

    @property
    def marked_tracks(self) -> dict[str, str]:
        """The colour of each, by its label, which a short stretch of a lane has no room for."""
        if "tracks" not in self.layers:
            return {}
        names = self.layers["tracks"].id_names
        named = dict.fromkeys([*self._marks("tracks"), *sorted(self._holders())])
        shown = [track for track in named if track in self._track_colours][: len(COLOURS)]
        return {f"#{names.get(track, track)}": self._colour("tracks", track) for track in shown}

    @property
    def ruler(self) -> tuple[float, str]:
        """A round length: its share of the width in per cent, and its label."""
        most = WIDTH / self._scale / 4
        power = 10 ** np.floor(np.log10(most))
        length = max(step * power for step in (1, 2, 5) if step == 1 or step * power <= most)
        unit = {Geometry.BOX: " px", Geometry.CUBOID: " m", Geometry.POINT: ""}[self.geometry]
        return round(100 * length * self._scale / WIDTH, 1), f"{length:g}{unit}"

    def _fate(self, detection: int) -> tuple[str, str]:
        if self.picture.tracks is None or self.picture.rows is None:
            return "detected", ""
        if (row := self._takers.get(detection)) is None:
            return "detected", ""
        return self._taken_by(row)

    def _taken_by(self, row: int) -> tuple[str, str]:
        track = int(self.layers["tracks"].ids[row])
        return f"taken {self._colour('tracks', track)}", f"#{track}"

    def _holding(self, objects: Collection[int]) -> Ints:
        """The rows of the tracks that are known to be on these objects."""
        rows, held = self._shown(self.layers["tracks"]), self.picture.held
        return rows[:0] if held is None else rows[np.isin(held[rows], list(objects))]

    @cached_property
    def _takers(self) -> dict[int, int]:
        rows = [] if self.picture.rows is None else self.picture.rows.tolist()
        return {taken: row for row, taken in enumerate(rows) if taken != NO_ROW}

    def _holders(self) -> set[int]:
        """The tracks that take a marked object, and so stand side by side in its lane."""
        tracks, detections = self.picture.tracks, self.picture.detections
        if tracks is None or detections is None or not self.picture.objects:
            return set()
        rows = self._shown(detections, self.picture.objects).tolist()
        takers = [self._takers[row] for row in rows if row in self._takers]
        return {int(tracks.ids[row]) for row in [*takers, *self._holding(self.picture.objects)]}

    def _marks(self, name: str) -> list[int]:
        return sorted(self.picture.track_ids if name == "tracks" else self.picture.objects)

    def _colour(self, name: str, identity: int) -> str:
        """Tracks have colours; where there are none, the marked objects have them."""
        marks = self._marks(name)
        if name != "tracks" and (len(self.layers) > 1 or identity not in marks):
            return "plain"
        index = self._track_colours[identity] if name == "tracks" else marks.index(identity)
        return f"c{index % len(COLOURS)}"

    @cached_property
    def _track_colours(self) -> dict[int, int]:
        """A marked track shares its colour with none, and others with none in the same frame."""
        tracks, marks = self.layers["tracks"], self._marks("tracks")
        rows = self._shown(tracks)
        ids, frames = tracks.ids[rows], tracks.frames[rows]
        holders = self._holders()
        order = sorted(
            dict.fromkeys(ids.tolist()), key=lambda k: (k not in marks, k not in holders)
        )
        colours: dict[int, int] = {}
        for track in order:
            beside = {*marks, *ids[np.isin(frames, frames[ids == track])].tolist()}
            near, used = (
                Counter(colours[k] for k in beside & colours.keys()),
                Counter(colours.values()),
            )
            near.update({colours[k]: len(order) for k in marks if k in colours})
            colours[track] = min(range(len(COLOURS)), key=lambda each: (near[each], used[each]))
        return colours

    def _shape(self, name: str, row: int, outline: list[list[float]], crowded: bool) -> Outline:
        layer, picture = self.layers[name], self.picture
        identity = int(layer.ids[row])
        marked = identity in self._marks(name)
        classes = [name, self._colour(name, identity)]
        label = layer.id_names.get(identity, str(identity))
        xs, ys = zip(*outline, strict=True)
        # The middle of the part that shows.
        x, y = (max(min(xs), 0) + min(max(xs), WIDTH)) / 2, max(ys)
        if name == "tracks":
            label, y = f"#{label}", min(ys)
            if picture.reported is not None and not picture.reported[row]:
                classes.append("unreported")
        elif name == "detections" and identity == CLUTTER:
            classes.append("clutter")
        if name != "tracks" and (identity == CLUTTER or name != next(iter(self.layers))):
            label = ""
        if marked:
            classes.append("marked")
        elif self._marks(name):
            classes.append("unmarked")
        # Among tracks, a bystander's own label would seem to be that of the shape next to it.
        is_in_the_way = "unmarked" in classes and name != "tracks" and "tracks" in self.layers
        if (crowded and not marked) or is_in_the_way:
            label = ""
        path = _path(outline) + "z"
        if self.geometry is Geometry.POINT:
            radius = {"truth": 16, "detections": 9, "tracks": 24}[name]
            path = f"M{x - radius:.0f} {y:.0f}a{radius} {radius} 0 1 0 0-.1z"
            y += -radius if name == "tracks" else radius
        x, y = round(100 * x / WIDTH, 1), round(min(max(100 * y / HEIGHT, 0), 100), 1)
        words = " ".join(classes)
        needed = "unmarked" not in classes
        text = Label(shortened(label, _MOST_LETTERS), words, x, y, name == "tracks", needed)
        return Outline(path, words, text if label else None)

    def _shown(self, layer: Sequence, identities: Collection[int] = ()) -> Ints:
        rows = np.arange(*np.searchsorted(layer.frames, [self.frames.start, self.frames.stop]))
        return rows[np.isin(layer.ids[rows], list(identities))] if identities else rows

    def _outlines(self, layer: Sequence, rows: Ints) -> Floats:
        """``(N, corners, 2)``, with y downwards."""
        boxes = layer.boxes[rows]
        if layer.geometry is Geometry.BOX:
            return boxes[:, [[X1, Y1], [X2, Y1], [X2, Y2], [X1, Y2]]]
        if layer.geometry is Geometry.CUBOID:
            return footprints(boxes) * [1, -1]
        return boxes[:, None, [X, -1]] * [1, -1] if self.from_above else boxes[:, None, [X, Y]]

    def _corners(self) -> Floats:
        """Those of the marked shapes or, if there are none, of all."""
        for marked in (True, False):
            parts = [
                self._outlines(layer, self._shown(layer, self._marks(name) if marked else ()))
                for name, layer in self.layers.items()
                if self._marks(name) or not marked
            ]
            if any(map(len, parts)):
                return np.concatenate([part.reshape(-1, 2) for part in parts])
        return np.eye(2)

    def _fit_view(self, canvases: list["Canvas"]) -> None:
        points = np.concatenate([canvas._corners() for canvas in canvases])
        # Halved first, so that a track that has flown off to 1e308 cannot overflow.
        low, high = points.min(0) / 2, points.max(0) / 2
        width, height = np.clip(high - low, 1e-6, 1e300) * 2 * self.picture.room
        if max(width, height) < 1e-3:
            width = height = 10.0
        self._scale = float(min(WIDTH / width, HEIGHT / height))
        self._centre = low + high

    def _follow(self) -> None:
        """Keep to the marked objects, if they travel so far that a still view shows them tiny."""
        self._centres: dict[int, Floats] = {}
        picture, name = self.picture, next(iter(self.layers)) if self.picture.objects else "tracks"
        if picture.stills or picture.view is not None or self.geometry is Geometry.POINT:
            return
        if name not in self.layers or not self._marks(name):
            return
        layer = self.layers[name]
        rows = self._shown(layer, self._marks(name))
        frames = np.unique(layer.frames[rows])
        corners = [
            self._outlines(layer, rows[layer.frames[rows] == each]).reshape(-1, 2)
            for each in frames
        ]
        if not corners or np.abs(np.concatenate(corners)).max() > 1e100:
            return
        extent = np.max([np.ptp(each, axis=0) for each in corners], axis=0)
        scale = float((_CORNER / np.maximum(extent * _ROOM_TO_FOLLOW, 1e-3)).min())
        if scale > _WORTH_FOLLOWING * self._scale:
            middles = np.array([(each.min(0) + each.max(0)) / 2 for each in corners])
            path = np.transpose([np.interp(self.frames, frames, each) for each in middles.T])
            self._scale, self._centres = scale, dict(zip(self.frames, path, strict=True))

    @property
    def follows(self) -> bool:
        return bool(self._centres)

    def _on_canvas(self, points: Floats, frame: int | None = None) -> Floats:
        centre = self._centre if frame is None else self._centres.get(frame, self._centre)
        with np.errstate(over="ignore"):
            placed = (points - centre) * self._scale + _CORNER / 2
        return np.asarray(np.clip(placed, -9 * WIDTH, 9 * WIDTH))


def _rows_in(layer: Sequence, frame: int) -> Ints:
    return np.arange(*np.searchsorted(layer.frames, [frame, frame + 1]))


def _stretches(states: dict[int, tuple[str, str]], frames: range) -> list[Stretch]:
    """Join neighbouring frames of one state. In those that have none, the object is absent."""
    edges = sorted({frames.start, frames.stop, *states, *(frame + 1 for frame in states)})
    by_state = groupby(pairwise(edges), lambda span: states.get(span[0], ("absent", "")))
    return [Stretch(sum(b - a for a, b in spans), *state) for state, spans in by_state]


def _path(points: list[list[float]]) -> str:
    return "M" + " ".join(f"{x:.0f} {y:.0f}" for x, y in points)
