"""A picture of each error for the player, over the footage's own frames where there are any."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.columns import WITHOUT_FRAME_COLUMNS
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.examples import Origin
from trackproof.reporting.pictures import Canvas, Picture, Still
from trackproof.workflows.explain.causes import SwitchCause
from trackproof.workflows.explain.results import IdentityError
from trackproof.workflows.explain.shapes import places_of
from trackproof.workflows.vision.footage import Footage, Image
from trackproof.workflows.vision.libraries import library

# With these, a page stays under 20 MB, and takes a few seconds to draw.
MOST_PLAYED, MOST_FILMED = 700, 100
_JPEG_BYTES = 11_000_000
_OF_EACH_CAUSE, _SHOWN_RATE, _ROOM, _NEARBY = 3, 15, 2.0, 8
_QUALITIES = (75, 55, 35, 20)


class _Cut(NamedTuple):
    """How much of an error is shown.

    Attributes:
        lead: The frames on either side of it; ``between`` are those of its gap.
        width: That of its stills, in pixels.
    """

    lead: int
    between: int
    bystanders: int
    width: int


_FULL, _BRIEF = _Cut(7, 8, 3, 560), _Cut(3, 3, 1, 420)
_IN_FULL = 30


def pictures_of(errors: list[IdentityError], first: int = 1) -> dict[int, Picture]:
    """By number, for as many as a page holds from ``first`` on.

    The first page also has the gravest few of each cause, whatever their numbers.
    """
    seen: Counter[tuple[str, str]] = Counter()

    def is_minor(error: IdentityError) -> bool:
        seen[error.kind, error.cause] += 1
        return first > 1 or seen[error.kind, error.cause] > _OF_EACH_CAUSE

    shown = sorted(errors[first - 1 :], key=is_minor)
    is_filmed = any(error.whereabouts.tracked.clip.footage for error in shown[:1])
    shown = shown[: MOST_FILMED if is_filmed else MOST_PLAYED]
    cuts = {
        error.number: _FULL if place < _IN_FULL else _BRIEF for place, error in enumerate(shown)
    }
    pictures = {error.number: _picture(error, cuts[error.number]) for error in shown}
    by_footage: defaultdict[Footage, list[IdentityError]] = defaultdict(list)
    for error in shown:
        if footage := error.whereabouts.tracked.clip.footage:
            by_footage[footage].append(error)
    area = sum(len(pictures[number].frames) * cut.width**2 for number, cut in cuts.items())
    for footage, filmed in by_footage.items():
        # Some tools count a video's frames from 0.
        start = filmed[0].whereabouts.tracked.clip.example.detections.first_frame
        own = {error.number: pictures[error.number] for error in filmed}
        pictures |= _filmed(own, cuts, footage, min(start, footage.first_frame), _JPEG_BYTES / area)
    return pictures


def _picture(error: IdentityError, shown: _Cut) -> Picture:
    at = error.whereabouts
    stints, clip = at.sightings.stints, at.tracked.clip
    step = max(round((at.tracked.run.detections.frame_rate or 0) / _SHOWN_RATE), 1)
    lead, between = (
        step * np.arange(shown.lead + 1),
        np.linspace(at.left, at.frame, shown.between + 2),
    )
    frames = np.concatenate([at.left - lead, between.round().astype(int), at.frame + lead])
    first = stints.truth.first_frame
    frames = np.unique(frames.clip(first, first + stints.truth.length - 1)).tolist()
    span = [frames[0], frames[-1] + 1]

    whole = stints.truth, at.sightings.detections, stints.results
    spans = [np.arange(*np.searchsorted(each.frames, span)) for each in whole]
    takes = at.sightings.takes[spans[2]]
    marks = [
        np.isin(each.ids[rows], at.objects) for each, rows in zip(whole[:2], spans, strict=False)
    ]
    marks.append(
        np.isin(stints.results.ids[spans[2]], at.tracks) | np.isin(takes, spans[1][marks[1]])
    )
    kept = _nearby(whole, spans, marks, frames)

    def cut(sequence: Sequence, rows: Ints) -> Sequence:
        numbers = np.array([clip.number(frame) for frame in range(*span)])
        return sequence.select(
            rows,
            frames=numbers[sequence.frames[rows] - span[0]],
            first_frame=numbers[0],
            length=numbers[-1] - numbers[0] + 1,
            **WITHOUT_FRAME_COLUMNS,
        )

    truth, detections, tracks = map(cut, whole, kept)
    # Inferred objects have no IDs that the user knows, and numbers would pass for the tracker's.
    letters = dict(zip(at.objects, "ABC", strict=False))
    if clip.example.origin is not Origin.INFERRED:
        letters = {each: truth.id_names.get(each, str(each)) for each in at.objects}
    takes = at.sightings.takes[kept[2]]
    # A track that only coasts leaves the timeline to show that the object went undetected.
    holds = (takes != NO_ROW) | (stints.results.frames[kept[2]] == at.frame)
    return Picture(
        truth=truth.replace(id_names=dict.fromkeys(np.unique(truth.ids).tolist(), "") | letters),
        detections=detections,
        tracks=tracks,
        rows=np.where(np.isin(takes, kept[1]), np.searchsorted(kept[1], takes), NO_ROW),
        held=np.where(holds, stints.objects[kept[2]], CLUTTER),
        frame=clip.number(at.frame),
        frames=[clip.number(frame) for frame in frames],
        objects=at.objects,
        track_ids=at.tracks,
        # Only the others show that everything shifted.
        bystanders=(_FULL if error.cause is SwitchCause.CAMERA else shown).bystanders,
        room=_ROOM,
    )


def _nearby(
    layers: tuple[Sequence, ...], spans: list[Ints], marks: list[Bools], frames: list[int]
) -> list[Ints]:
    """The marked rows of each layer, and the others that may show. A crowd is slow to lay out."""
    places = [places_of(each.boxes[rows]) for each, rows in zip(layers, spans, strict=True)]
    middle = places[0][marks[0]].mean(axis=0)
    distances = [
        np.where(np.isin(layer.frames[rows], frames), np.linalg.norm(at - middle, axis=1), np.nan)
        for layer, rows, at in zip(layers, spans, places, strict=True)
    ]
    ranked = np.sort(distances[0][~np.isnan(distances[0])])
    reach = ranked[most] if (most := _NEARBY * len(frames)) < len(ranked) else np.inf
    return [
        rows[own | (far <= reach)] for rows, own, far in zip(spans, marks, distances, strict=True)
    ]


def _filmed(
    pictures: dict[int, Picture], cuts: dict[int, _Cut], footage: Footage, first: int, share: float
) -> dict[int, Picture]:
    """The footage is decoded once. A still may take ``share`` bytes for its width squared."""
    wanted: defaultdict[int, list[int]] = defaultdict(list)
    for number, picture in pictures.items():
        for frame in picture.frames:
            wanted[frame].append(number)
    windows = {number: Canvas(picture).window for number, picture in pictures.items()}
    stills: dict[int, dict[int, Still]] = {number: {} for number in pictures}
    frames = sorted(wanted)
    for frame, image in zip(frames, footage.images_at(k - first for k in frames), strict=False):
        for number in wanted[frame]:
            width = cuts[number].width
            if still := _still(image, windows[number], width, share * width**2):
                stills[number][frame] = still
    return {number: replace(each, stills=stills[number]) for number, each in pictures.items()}


def _still(image: Image, window: Floats, width: float, most_bytes: float) -> Still | None:
    cv2, corner = library("cv2"), image.shape[1::-1]
    left, top, right, bottom = window.round().clip(0, corner * 2).astype(int).tolist()
    if (part := image[top:bottom, left:right]).size == 0:
        return None
    shrink = min(width / (window[2] - window[0]), 1)
    while True:
        size = [max(round(side * shrink), 1) for side in part.shape[1::-1]]
        small = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
        for quality in _QUALITIES:
            jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            if len(jpeg) <= most_bytes or max(size) == 1:
                return Still((left, top, right, bottom), jpeg.tobytes())
        shrink *= 0.7
