"""``bench mot17`` as one call."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from trackproof.benchmarks.detection import precision_of
from trackproof.benchmarks.mot17.inputs import Inputs, Supply
from trackproof.benchmarks.mot17.ladder import OSNET, RESNET, RUNGS, SPACES, STUDIES
from trackproof.benchmarks.mot17.results import (
    FIGURES,
    PLAIN,
    POOLED,
    Backbone,
    LadderStudy,
    Precision,
    Score,
    TunedRung,
    Tuning,
    Video,
)
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.execution.running import track
from trackproof.execution.scope import Scope, choose_scope
from trackproof.execution.workers import Workers
from trackproof.formats.locating import Selection, base_name
from trackproof.formats.pairing import Pair
from trackproof.metrics.table import Measures, Tally
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.tuning.search import search
from trackproof.workflows.tuning.split import Split
from trackproof.workflows.vision.cache import DEFAULT_CACHE
from trackproof.workflows.vision.camera import camera_speed
from trackproof.workflows.vision.detector import DEFAULT_SIZE

TUNING_SEQUENCE, TUNING_MODEL = "MOT17-02", "yolo11s"


def bench_mot17(
    data: str | os.PathLike[str],
    *,
    models: Iterable[str | Path] = (),
    sizes: Iterable[int] = (DEFAULT_SIZE,),
    detections: Iterable[str | Path] = (),
    camera_motion: str | Path | None = None,
    osnet: str | Path | None = None,
    resnet: str | Path | None = None,
    sequences: Selection = None,
    tune_on: str | None = None,
    trials: int = 60,
    seed: int = 0,
    device: str | None = None,
    cache: str | os.PathLike[str] = DEFAULT_CACHE,
    progress: bool = False,
) -> LadderStudy:
    """Tune the ladder on a quarter of one sequence, then run it on every sequence and backbone.

    Args:
        data: Annotated sequences in MOTChallenge's layout, with or without their footage.
        models: Ultralytics models, as for ``detect``, each of which runs at each of ``sizes``.
        detections: Other detectors' output. With none, and no model, the data set's own is used.
        camera_motion: Warps to use in place of estimates from the footage.
        osnet: The embedder of that name's rungs, as for ``detect``, or ``"imported"`` for the
            embeddings that come with the detections. Likewise ``resnet``.
        tune_on: By default MOT17-02, or else the first sequence. The backbone for it is
            ``yolo11s`` or else the first, at 640 px or else the first size.
    """
    embedders, motion = {OSNET: osnet, RESNET: resnet}, camera_motion and Path(camera_motion)
    supply = Supply(Path(data), sequences, motion or None, embedders, device, Path(cache), progress)
    sources = supply.backbones(models, list(sizes), map(Path, detections))
    tuning_index = _tuning_index(supply.names, tune_on)
    first = max(sources, key=lambda each: (each.name == TUNING_MODEL, each.size == DEFAULT_SIZE))

    inputs = supply.inputs(sources[first])
    tuning = _tune(inputs, first, tuning_index, trials, seed, Path(cache) / "studies", progress)
    pairs = list(zip(inputs.truth, inputs.detections[None], strict=True))
    protocols = list(dict.fromkeys([PLAIN, choose_scope(pairs, None, None, False).protocol]))
    videos, origins = _videos(inputs, tuning), inputs.origins

    precisions, not_run = {}, dict[str, str]()
    cells, pooled = list[Score](), list[Score]()
    order = dict.fromkeys([first, *sources])
    for backbone in tqdm(order, "Backbones", leave=False, disable=None if progress else True):
        # One at a time: a backbone's embeddings can take a gigabyte.
        inputs = inputs if backbone == first else supply.inputs(sources[backbone])
        precisions[backbone] = _precision(backbone, inputs)
        not_run = _not_run(inputs) | not_run
        for rung in (name for name in RUNGS if name not in not_run):
            for tuned in (False, True):
                spec = _spec(rung, tuning.searches if tuned else {})
                counts = [_count(spec, *each, protocols) for each in _pairs(inputs, rung, videos)]
                place = {"backbone": backbone, "rung": rung, "tuned": tuned}
                for video, each in zip(videos, counts, strict=True):
                    cells.append(_score(place, video.name, [each]))
                for group in POOLED:
                    if chosen := [counts[k] for k, v in enumerate(videos) if v.belongs_to(group)]:
                        pooled.append(_score(place, group, chosen))
    run = [name for name in RUNGS if name not in not_run]
    return LadderStudy(
        videos=videos,
        protocols=protocols,
        inputs=origins,
        tuning=tuning,
        settings={name: _spec(name, tuning.searches).defaults() for name in run},
        not_run=not_run,
        precisions=[precisions[backbone] for backbone in sources],
        # A rung that some backbone could not feed has a mean that compares with no other.
        cells=[each for each in cells if each.rung in run],
        pooled=[each for each in pooled if each.rung in run],
    )


def _tuning_index(names: list[str], wanted: str | None) -> int:
    bases, base = list(map(base_name, names)), base_name(wanted or TUNING_SEQUENCE)
    if wanted and base not in bases:
        raise InputError(
            f"there is no sequence {wanted} to tune on; choose among {', '.join(names)}"
        )
    return bases.index(base) if base in bases else 0


def _not_run(inputs: Inputs) -> dict[str, str]:
    reasons = {
        name: [inputs.missing[need] for need in rung.needs if need in inputs.missing]
        for name, rung in RUNGS.items()
    }
    return {name: "; ".join(each) for name, each in reasons.items() if each}


def _spec(name: str, searches: dict[str, TunedRung]) -> TrackerSpec:
    rung, settings = RUNGS[name], dict[str, Any]()
    for study in rung.studies:
        settings |= searches[study].settings if study in searches else {}
    return TrackerSpec(rung.tracker, settings | rung.switches)


def _tune(
    inputs: Inputs,
    backbone: Backbone,
    index: int,
    trials: int,
    seed: int,
    studies: Path,
    progress: bool,
) -> Tuning:
    truth = inputs.truth[index]
    start, stop = truth.first_frame + truth.length * 3 // 4, truth.first_frame + truth.length
    searches: dict[str, TunedRung] = {}
    not_run = _not_run(inputs)
    for study, rungs in STUDIES.items():
        if (rung := next((name for name in rungs if name not in not_run), None)) is None:
            continue
        found = inputs.detections[RUNGS[rung].embedding][index]
        tuned = search(
            _spec(rung, searches),
            Split.of_pairs([(truth.clip(start, stop), found.clip(start, stop))], [], PLAIN),
            Workers(0),
            space=SPACES.get(study),
            trials=trials,
            seed=seed,
            studies=studies,
            progress=progress,
            racing=False,
        )
        before, after = (tuned.scores["tuning"][when]["HOTA"] for when in ("before", "after"))
        searches[study] = TunedRung(settings=tuned.settings, before=before, after=after)
    return Tuning(
        backbone=backbone,
        sequence=truth.name,
        first_frame=start,
        last_frame=stop - 1,
        trials=trials,
        seed=seed,
        searches=searches,
    )


def _videos(inputs: Inputs, tuning: Tuning) -> list[Video]:
    videos = [
        Video(
            name=truth.name,
            frames=truth.length,
            camera_speed=camera_speed(found),
            held_out=truth.name != tuning.sequence,
        )
        for truth, found in zip(inputs.truth, inputs.detections[None], strict=True)
    ]
    start, cut = inputs.truth[0].first_frame, tuning.first_frame
    if len(videos) == 1 and cut > start:
        name = f"{tuning.sequence}, frames {start} to {cut - 1}"
        videos.append(videos[0].but(name=name, frames=cut - start, held_out=True, is_excerpt=True))
    return videos


def _pairs(inputs: Inputs, rung: str, videos: list[Video]) -> Iterator[Pair]:
    pairs = list(zip(inputs.truth, inputs.detections[RUNGS[rung].embedding], strict=True))
    yield from pairs
    if videos[-1].is_excerpt:
        ((truth, found),) = pairs
        span = truth.first_frame, truth.first_frame + videos[-1].frames
        yield truth.clip(*span), found.clip(*span)


def _count(
    spec: TrackerSpec, truth: Sequence, detections: Sequence, protocols: list[str]
) -> dict[str, Tally]:
    results = track(spec(), detections).results
    return {protocol: Scope(protocol).tally(truth, results, Measures()) for protocol in protocols}


def _score(place: dict[str, Any], on: str, counts: list[dict[str, Tally]]) -> Score:
    figures = {}
    for protocol in counts[0]:
        total = sum((each[protocol] for each in counts), Tally()).figures()
        figures[protocol] = {name: total[name] for name in FIGURES}
    return Score(**place, on=on, figures=figures)


def _precision(backbone: Backbone, inputs: Inputs) -> Precision:
    found = inputs.detections[None]
    figures = precision_of(zip(inputs.truth, found, strict=True))
    count = sum(map(len, found))
    return Precision(backbone=backbone, detections=count, ap=figures["AP"], ap50=figures["AP50"])
