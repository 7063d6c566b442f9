"""The input of each cell: truth and detections for one condition and seed."""

import hashlib
import pickle
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.loading import load
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.examples import Example, Origin, digest
from trackproof.harness.stress.plan import DISTINCTNESS, Plan
from trackproof.harness.stress.recordings import Recording, read_recordings
from trackproof.simulator.appearance import with_embeddings
from trackproof.simulator.detections import add_faults, apply_faults
from trackproof.simulator.detector import Detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import Scene
from trackproof.simulator.truth import simulate


class Description(NamedTuple):
    """What was generated for a cell. ``digest`` is the same with embeddings or without."""

    frames: int
    boxes: int
    digest: str
    found: int
    false: int


@dataclass(frozen=True)
class CellInput:
    """``key`` differs wherever the input does."""

    source: Scene | Recording = field(compare=False)
    faults: Faults = field(compare=False)
    seed: int
    key: str

    @property
    def frames(self) -> int:
        return self.source.frames if isinstance(self.source, Scene) else self.source.truth.length

    def generate(self, embeddings: bool = True) -> tuple[Sequence, Sequence]:
        """Truth and identified detections. Leaving out ``embeddings`` changes nothing else."""
        if isinstance(self.source, Scene):
            truth, seen = _simulate(self.source, self.seed, embeddings)
            return truth, apply_faults(seen, self.faults, self.seed)
        truth, real = self.source
        seen, degrade = (truth, apply_faults) if real is None else (real, add_faults)
        seen = _with_looks(seen, self.seed) if embeddings else seen
        return truth, degrade(seen, self.faults, self.seed)

    def example(self, embeddings: bool = True) -> Example:
        origin = Origin.SIMULATED if isinstance(self.source, Scene) else Origin.ANNOTATED
        return Example(*self.generate(embeddings), origin, has_identities=True, seed=self.seed)

    def describe(self, truth: Sequence, detections: Sequence) -> Description:
        hashed = f"{digest(truth, detections)} {self.faults.appearance.std}"
        false = int((detections.ids == CLUTTER).sum())
        return Description(truth.length, len(truth), hashed, len(detections) - false, false)


# Most conditions of a seed change only the faults.
@lru_cache(maxsize=2)
def _simulate(scene: Scene, seed: int, embeddings: bool) -> tuple[Sequence, Sequence]:
    """The truth, and what the detector sees of it."""
    truth = simulate(scene, seed)
    return truth, truth if embeddings else truth.replace(embeddings=None)


def _with_looks(rows: Sequence, seed: int) -> Sequence:
    """Simulate embeddings where there are none: one for each object, and each false detection."""
    if rows.embeddings is not None:
        return rows
    owners = rows.ids if rows.duplicate_of is None else np.maximum(rows.ids, rows.duplicate_of)
    owners = np.where(owners == CLUTTER, CLUTTER - np.arange(len(rows)), owners)
    return with_embeddings(rows.replace(ids=owners), DISTINCTNESS, seed).replace(ids=rows.ids)


def plan_inputs(plan: Plan) -> dict[str, list[CellInput]]:
    """For each condition's key, one input for each seed."""
    excerpts = _excerpts(plan)
    excerpt_keys = [_exactly(excerpt) for excerpt in excerpts]
    # Loaded once, a user's function travels to the workers with the inputs.
    custom = [
        each.but(function=load(each.function)) if isinstance(each.function, str) else each
        for each in plan.detector.faults.custom
    ]
    detectors = [
        each.but(faults=each.faults.but(custom=custom))
        for each in plan.detectors or [plan.detector]
    ]
    scenes: list[Scene | None] = [*plan.scenes] or [None]
    inputs = {}
    for key, levels in plan.conditions().items():
        try:
            turned = [
                _turned(plan, levels, scene, detector)
                for scene, detector in zip(scenes, cycle(detectors), strict=False)
            ]
        except InputError as error:
            raise InputError(f"the suite cannot run {key}: {error}") from error
        kinds: list[tuple[Scene | Recording, Faults, str]] = [
            (scene, faults, scene.model_dump_json() + faults.model_dump_json())
            for scene, faults in turned
            if scene
        ]
        _, added = turned[0]
        kinds += [
            (excerpt, added, name + added.model_dump_json())
            for excerpt, name in zip(excerpts, excerpt_keys, strict=True)
        ]
        inputs[key] = [
            _input(source, faults, seed, description)
            for seed, (source, faults, description) in zip(plan.seeds, cycle(kinds), strict=False)
        ]
    return inputs


def _turned(
    plan: Plan, levels: dict[str, float], scene: Scene | None, detector: Detector
) -> tuple[Scene | None, Faults]:
    # Multiples of the detector come first, so that they scale nothing but its own faults.
    start = scene, detector.faults
    for name in sorted(levels, key=lambda name: (plan.knobs[name].target != "detector", name)):
        knob, value = plan.knobs[name], levels[name]
        if plan.detectors and knob.adds:
            value += knob.operating(*start) - plan.axes[name].operating
        scene = scene and knob.turn_scene(scene, value)
        detector = knob.turn_detector(detector, value)
    return scene, detector.faults


def _input(source: Scene | Recording, faults: Faults, seed: int, description: str) -> CellInput:
    if faults.custom:
        # Only its output tells whether a user's function has changed.
        description += _exactly(CellInput(source, faults, seed, "").generate())
    return CellInput(
        source, faults, seed, f"{hashlib.sha256(description.encode()).hexdigest()} {seed}"
    )


def _excerpts(plan: Plan) -> list[Recording]:
    if not plan.excerpts:
        return []
    recordings, _ = read_recordings(
        plan.data, plan.detections, plan.class_name, plan.geometry, plan.camera_motion
    )
    by_name = {recording.truth.name: recording for recording in recordings}
    if len(recordings) == 1 == len({excerpt.sequence for excerpt in plan.excerpts}):
        # A lone file may be named after its folder, which differs from checkout to checkout.
        by_name = {plan.excerpts[0].sequence: recordings[0]}
    excerpts = []
    for excerpt in plan.excerpts:
        if excerpt.sequence not in by_name:
            raise InputError(
                f"{plan.data or plan.detections} has no sequence {excerpt.sequence}, which the "
                "suite uses"
            )
        truth, real = by_name[excerpt.sequence]
        span = excerpt.start, excerpt.stop
        excerpts.append(Recording(truth.clip(*span), None if real is None else real.clip(*span)))
    return excerpts


def _exactly(sequences: tuple[Sequence, Sequence | None]) -> str:
    return hashlib.sha256(pickle.dumps(sequences)).hexdigest()
