"""Each backbone's detections, with the warps and embeddings that can be had for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from trackproof.benchmarks.mot17.ladder import OSNET, RESNET, WARPS
from trackproof.benchmarks.mot17.results import Backbone
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.formats.locating import Selection, base_name
from trackproof.formats.pairing import read_detection_pairs
from trackproof.formats.reading import read_annotations
from trackproof.workflows.vision.api import of_classes
from trackproof.workflows.vision.detector import Yolo
from trackproof.workflows.vision.embedders import Embedder
from trackproof.workflows.vision.extraction import Extractor
from trackproof.workflows.vision.footage import find_footage
from trackproof.workflows.vision.libraries import MissingLibraryError
from trackproof.workflows.vision.weights import find_weights

IMPORTED, OWN_DETECTIONS = "imported", "public"
_REMEDIES = {OSNET: "--osnet FILE.onnx", RESNET: "--resnet resnet18"}


@dataclass(frozen=True)
class Inputs:
    """What one backbone gives the ladder.

    Attributes:
        detections: Under None without embeddings, and under each embedding that there is with it.
        origins: Where each of ``WARPS``, ``OSNET`` and ``RESNET`` came from.
        missing: Or why it is not there.
    """

    truth: list[Sequence]
    detections: dict[str | None, list[Sequence]]
    origins: dict[str, str]
    missing: dict[str, str]


class _UnavailableError(Exception):
    """An input cannot be had, so the rungs that need it are not run."""


class Supply:
    """The annotated sequences of ``data``, and their footage where it is there."""

    def __init__(
        self,
        data: Path,
        sequences: Selection,
        camera_motion: Path | None,
        embedders: Mapping[str, str | Path | None],
        device: str | None,
        cache: Path,
        progress: bool,
    ) -> None:
        self._data, self._camera_motion = data, camera_motion
        self._device, self._cache = device, cache
        self.names = [each.name for each in read_annotations(data, sequences=sequences)]
        self._extractors = {
            base_name(each.name): Extractor(each, cache, progress) for each in find_footage(data)
        }
        self._embedders = {
            kind: None if name == IMPORTED else Embedder(find_weights(name, cache), device)
            for kind, name in embedders.items()
            if name
        }

    def backbones(
        self, models: Iterable[str | Path], sizes: Iterable[int], detections: Iterable[Path]
    ) -> dict[Backbone, Yolo | Path]:
        """Each model at each size, then each import; without any, the data set's detections."""
        sources: list[tuple[Backbone, Yolo | Path]] = []
        for model in models:
            try:
                self._with_footage()
            except _UnavailableError as error:
                raise InputError(f"--model needs footage, and {error}") from error
            weights = find_weights(model, self._cache)
            sources += [
                (Backbone(name=weights.name, size=size), Yolo(weights, size, device=self._device))
                for size in dict.fromkeys(sizes)
            ]
        for path in detections:
            own = path.resolve() == self._data.resolve()
            sources.append((Backbone(name=OWN_DETECTIONS if own else path.resolve().stem), path))
        if len(dict(sources)) < len(sources):
            names = ", ".join(backbone.label for backbone, _ in sources)
            raise InputError(f"each backbone needs a name of its own, but they are {names}")
        return dict(sources) or {Backbone(name=OWN_DETECTIONS): self._data}

    def inputs(self, source: Yolo | Path) -> Inputs:
        boxes: Path | list[Sequence]
        if isinstance(source, Yolo):
            boxes = [
                of_classes(extractor.detections(source), None).replace(name=name, class_names={})
                for name, extractor in zip(self.names, self._with_footage(), strict=True)
            ]
        else:
            boxes = source
        pairs = read_detection_pairs(
            self._data, boxes, camera_motion=self._camera_motion, sequences=self.names
        )
        truth, found = (list(side) for side in zip(*pairs, strict=True))
        if isinstance(boxes, list):
            found = list(map(_within, found, truth, boxes))
        inputs = Inputs(truth, {}, {}, {})
        try:
            found, inputs.origins[WARPS] = self._with_warps(found, truth)
        except (_UnavailableError, MissingLibraryError) as error:
            inputs.missing[WARPS] = f"no camera warps: {error}; or give --camera-motion"
        inputs.detections[None] = [each.replace(embeddings=None) for each in found]
        for kind in (OSNET, RESNET):
            try:
                inputs.detections[kind], inputs.origins[kind] = self._embedded(kind, found, truth)
            except _UnavailableError as error:
                inputs.missing[kind] = f"no embeddings: {error}"
        return inputs

    def _with_footage(self) -> list[Extractor]:
        if absent := [name for name in self.names if base_name(name) not in self._extractors]:
            raise _UnavailableError(f"{absent[0]} has no images or video")
        return [self._extractors[base_name(name)] for name in self.names]

    def _with_warps(
        self, found: list[Sequence], truth: list[Sequence]
    ) -> tuple[list[Sequence], str]:
        if all(each.warps is not None for each in found):
            return found, IMPORTED
        moved = map(Extractor.with_warps, self._with_footage(), found)
        return [_within(*each) for each in zip(moved, truth, strict=True)], "estimated"

    def _embedded(
        self, kind: str, found: list[Sequence], truth: list[Sequence]
    ) -> tuple[list[Sequence], str]:
        if kind not in self._embedders:
            raise _UnavailableError(f"give {_REMEDIES[kind]}")
        if (embedder := self._embedders[kind]) is None:
            if bare := [each.name for each in found if len(each) and each.embeddings is None]:
                raise _UnavailableError(f"the detections of {bare[0]} came without them")
            return found, IMPORTED
        embedded = []
        for extractor, each, annotated in zip(self._with_footage(), found, truth, strict=True):
            described = _within(extractor.with_embeddings(each, embedder), annotated)
            embedded.append(each.replace(embeddings=described.embeddings))
        return embedded, embedder.weights.name


def _within(found: Sequence, truth: Sequence, footage: Sequence | None = None) -> Sequence:
    """``found`` over the truth's frames, all of which the footage (its own span) must have."""
    footage = found if footage is None else footage
    start, stop = truth.first_frame, truth.first_frame + truth.length
    if start < footage.first_frame or stop > footage.first_frame + footage.length:
        raise InputError(
            f"{truth.name} is annotated in frames {start} to {stop - 1}, but its footage has "
            f"frames {footage.first_frame} to {footage.first_frame + footage.length - 1}"
        )
    return found.clip(start, stop).replace(name=truth.name)
