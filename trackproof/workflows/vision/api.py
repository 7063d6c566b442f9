"""``detect`` as one call."""

import os
from pathlib import Path

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.formats.camera_motion import with_camera_motion
from trackproof.formats.frames import chosen
from trackproof.formats.locating import Selection, Source, base_name
from trackproof.formats.options import ALL, reading
from trackproof.formats.reading import read_detections
from trackproof.workflows.vision.cache import DEFAULT_CACHE
from trackproof.workflows.vision.detector import DEFAULT_SIZE, MIN_SCORE, Yolo
from trackproof.workflows.vision.embedders import Embedder
from trackproof.workflows.vision.extraction import Extractor
from trackproof.workflows.vision.footage import Footage, require_footage
from trackproof.workflows.vision.weights import find_weights

PERSON, EVERY_CLASS = "person", "all"


def detect(
    source: str | os.PathLike[str],
    model: str | Path | None = None,
    *,
    detections: Source = None,
    embedder: str | Path | None = None,
    warps: bool = True,
    camera_motion: Source = None,
    size: int = DEFAULT_SIZE,
    min_score: float = MIN_SCORE,
    class_name: str | None = None,
    sequences: Selection = None,
    device: str | None = None,
    cache: str | os.PathLike[str] = DEFAULT_CACHE,
    progress: bool = False,
) -> list[Sequence]:
    """Find the objects in a video, a folder of images, or each sequence of a data set.

    Boxes, embeddings and warps are each computed once, and then read from ``cache``.

    Args:
        model: An Ultralytics model: a name such as ``yolo11n``, ``hf:OWNER/REPOSITORY/FILE``, or
            a file. A name is downloaded.
        detections: In place of ``model``, another detector's boxes for this footage.
        embedder: Add appearance embeddings: an ONNX file, ``resnet18`` or ``timm:NAME``.
        warps: Estimate the camera's motion, unless ``camera_motion`` gives it.
        size: The longer side of the model's input, in pixels.
        class_name: Classes with commas, or ``all``. By default ``person``, if the model has it.
        device: ``cpu``, ``mps`` or a GPU's number; by default a GPU if there is one.
    """
    if (model is None) == (detections is None):
        raise InputError(
            f"to find objects in {source}, give either --model (such as yolo11n) or --detections"
        )
    if model is None and (size, min_score) != (DEFAULT_SIZE, MIN_SCORE):
        raise InputError("--size and --min-score are settings of --model, not of --detections")
    cache = Path(cache)
    footage = require_footage(Path(source), sequences)
    extractors = [Extractor(each, cache, progress) for each in footage]
    describer = Embedder(find_weights(embedder, cache), device) if embedder else None
    if model is None:
        with reading(frames=ALL):
            found = _for_footage(read_detections(detections, class_name), footage)
    else:
        detector = Yolo(find_weights(model, cache), size, min_score, device)
        found = [of_classes(each.detections(detector), class_name) for each in extractors]
    for index, extractor in enumerate(extractors):
        imported = found[index]
        if warps and camera_motion is None:
            found[index] = extractor.with_warps(found[index])
        if describer:
            found[index] = extractor.with_embeddings(found[index], describer)
        if model is None and found[index] is imported and extractor.footage.is_video:
            found[index] = extractor.with_times(imported)
    if camera_motion is not None:
        moved = zip(found, with_camera_motion(found, camera_motion), strict=True)
        found = [new.clip(old.first_frame, old.first_frame + old.length) for old, new in moved]
    return list(map(chosen, found))


def class_numbers(names: list[str], wanted: str | None) -> list[int]:
    """Which of a model's classes are meant by ``detect``'s ``class_name``."""
    numbers = {name.casefold(): number for number, name in enumerate(names)}
    if PERSON in numbers:
        numbers.setdefault("pedestrian", numbers[PERSON])
    wanted = wanted or (PERSON if PERSON in numbers else EVERY_CLASS)
    asked = [name.strip().casefold() for name in wanted.split(",")]
    if EVERY_CLASS in asked:
        return list(range(len(names)))
    numbers = {str(number): number for number in range(len(names))} | numbers
    if unknown := [name for name in asked if name not in numbers]:
        raise InputError(f"the model has no class {unknown[0]!r}; it has {', '.join(names)}")
    return sorted({numbers[name] for name in asked})


def of_classes(detections: Sequence, wanted: str | None) -> Sequence:
    """A model's detections of these classes, which are all that ``class_names`` then has.

    One class gets no column, so that it suits truth that has another name or number for it.
    """
    assert detections.classes is not None
    numbers = class_numbers(list(detections.class_names.values()), wanted)
    names = {number: detections.class_names[number] for number in numbers}
    kept = detections.select(np.isin(detections.classes, numbers), class_names=names)
    return kept if len(numbers) > 1 else kept.replace(classes=None)


def _for_footage(found: list[Sequence], footage: list[Footage]) -> list[Sequence]:
    if len(found) == len(footage) == 1:
        return [found[0].replace(name=footage[0].name)]
    by_name = {base_name(each.name): each for each in found} | {each.name: each for each in found}
    if missing := [each.name for each in footage if base_name(each.name) not in by_name]:
        raise InputError(f"there are no detections for {missing[0]}; add {missing[0]}.txt")
    return [
        by_name.get(each.name, by_name[base_name(each.name)]).replace(name=each.name)
        for each in footage
    ]
