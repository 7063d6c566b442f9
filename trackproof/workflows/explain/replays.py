"""A picture of each error for the player, over the footage's own frames where there are any."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.columns import WITHOUT_FRAME_COLUMNS
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Origin
from trackproof.reporting.pictures import Canvas, Picture, Still
from trackproof.workflows.explain.results import IdentityError, Whereabouts
from trackproof.workflows.vision.footage import Footage, Image
from trackproof.workflows.vision.libraries import library

# These keep a page under 20 MB.
MOST_PLAYED, MOST_BESIDE_FOOTAGE, MOST_FILMED = 200, 100, 40
_JPEG_BYTES = 10_000_000
_OF_EACH_CAUSE = 3
_LEAD, _BETWEEN, _SHOWN_RATE = 7, 8, 15
_BYSTANDERS, _ROOM = 3, 2.0
_STILL_WIDTH, _QUALITIES = 560, (75, 55, 35, 20, 10)


def pictures_of(errors: list[IdentityError]) -> dict[int, Picture]:
    """By number, for the gravest errors of each cause and then for the gravest of all."""
    seen: Counter[str] = Counter()

    def is_minor(error: IdentityError) -> bool:
        seen[error.cause] += 1
        return seen[error.cause] > _OF_EACH_CAUSE

    shown = sorted(errors, key=is_minor)
    is_filmed = any(error.whereabouts.tracked.clip.footage for error in shown[:1])
    shown = shown[: MOST_BESIDE_FOOTAGE if is_filmed else MOST_PLAYED]
    pictures = {error.number: _picture(error.whereabouts) for error in shown}
    by_footage: defaultdict[Footage, list[IdentityError]] = defaultdict(list)
    for error in shown[:MOST_FILMED]:
        if footage := error.whereabouts.tracked.clip.footage:
            by_footage[footage].append(error)
    stills = sum(len(pictures[error.number].frames) for error in shown[:MOST_FILMED])
    for footage, filmed in by_footage.items():
        # Some tools count a video's frames from 0.
        first = filmed[0].whereabouts.tracked.clip.example.detections.first_frame
        own = {error.number: pictures[error.number] for error in filmed}
        pictures |= _filmed(own, footage, min(first, footage.first_frame), _JPEG_BYTES // stills)
    return pictures


def _picture(at: Whereabouts) -> Picture:
    stints, clip = at.sightings.stints, at.tracked.clip
    step = max(round((at.tracked.run.detections.frame_rate or 0) / _SHOWN_RATE), 1)
    lead, between = step * np.arange(_LEAD + 1), np.linspace(at.left, at.frame, _BETWEEN + 2)
    frames = np.concatenate([at.left - lead, between.round().astype(int), at.frame + lead])
    first = stints.truth.first_frame
    frames = np.unique(frames.clip(first, first + stints.truth.length - 1)).tolist()
    span = [frames[0], frames[-1] + 1]

    def cut(sequence: Sequence) -> Sequence:
        part = sequence.clip(*span)
        if clip.example.frame_numbers is None:
            return part
        numbers = np.array([clip.number(frame) for frame in range(*span)])
        return part.select(
            slice(None),
            frames=numbers[part.frames - part.first_frame],
            first_frame=numbers[0],
            length=numbers[-1] - numbers[0] + 1,
            **WITHOUT_FRAME_COLUMNS,
        )

    detections, truth = at.sightings.detections, cut(stints.truth)
    # Inferred objects have no IDs that the user knows, and numbers would pass for the tracker's.
    letters = dict(zip(at.objects, "ABC", strict=False))
    if clip.example.origin is not Origin.INFERRED:
        letters = {each: truth.id_names.get(each, str(each)) for each in at.objects}
    takes = at.sightings.takes[slice(*np.searchsorted(stints.results.frames, span))]
    return Picture(
        truth=truth.replace(id_names=dict.fromkeys(truth.ids.tolist(), "") | letters),
        detections=cut(detections),
        tracks=cut(stints.results),
        rows=np.where(takes == NO_ROW, NO_ROW, takes - np.searchsorted(detections.frames, span[0])),
        frame=clip.number(at.frame),
        frames=[clip.number(frame) for frame in frames],
        objects=at.objects,
        track_ids=at.tracks,
        bystanders=_BYSTANDERS,
        room=_ROOM,
    )


def _filmed(
    pictures: dict[int, Picture], footage: Footage, first: int, most_bytes: int
) -> dict[int, Picture]:
    """The footage is decoded once, from its start."""
    wanted: defaultdict[int, list[int]] = defaultdict(list)
    for number, picture in pictures.items():
        for frame in picture.frames:
            wanted[frame].append(number)
    windows = {number: Canvas(picture).window for number, picture in pictures.items()}
    stills: dict[int, dict[int, Still]] = {number: {} for number in pictures}
    frames = sorted(wanted)
    for frame, image in zip(frames, footage.images_at(k - first for k in frames), strict=False):
        for number in wanted[frame]:
            if still := _still(image, windows[number], most_bytes):
                stills[number][frame] = still
    return {number: replace(each, stills=stills[number]) for number, each in pictures.items()}


def _still(image: Image, window: Floats, most_bytes: int) -> Still | None:
    cv2, (height, width) = library("cv2"), image.shape[:2]
    left, top, right, bottom = window.round().clip(0, [width, height] * 2).astype(int).tolist()
    if (part := image[top:bottom, left:right]).size == 0:
        return None
    if (shrink := _STILL_WIDTH / (window[2] - window[0])) < 1:
        size = [max(round(side * shrink), 1) for side in part.shape[1::-1]]
        part = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
    for quality in _QUALITIES:
        if (
            len(jpeg := cv2.imencode(".jpg", part, [cv2.IMWRITE_JPEG_QUALITY, quality])[1])
            <= most_bytes
        ):
            break
    return Still((left, top, right, bottom), jpeg.tobytes())
