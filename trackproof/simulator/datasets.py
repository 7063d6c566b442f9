"""Scenes and a detector together, as ``trackproof simulate`` has them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.sequence import MAX_STEPS, Sequence
from trackproof.simulator.appearance import MAX_NUMBERS
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.detector import Detector, default_detector, load_detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import Scene, load_scene
from trackproof.simulator.truth import MAX_ROWS, simulate

_LIMITS = {"rows": MAX_ROWS, "frames": MAX_STEPS, "numbers in embeddings": MAX_NUMBERS}
_TELLING = 0.01


def simulate_dataset(
    scene: Scene | str | Path,
    detector: Detector | str | Path | None = None,
    changes: Mapping[str, Any] | None = None,
    seeds: Iterable[int] = (0,),
) -> list[tuple[Sequence, Sequence]]:
    """Truth and identified detections for each seed, named ``SCENE-SEED``.

    Args:
        scene: What ``load_scene`` takes, or ``"fitted"`` for the detector's own.
        detector: What ``load_detector`` takes, or ``"perfect"``. By default the shipped profile
            for the scene's geometry.
        changes: To the scene (``density``) and to the faults (``misses.rate``).
    """
    changes = dict(changes or {})
    of_faults = {
        name: changes.pop(name)
        for name in list(changes)
        if name.partition(".")[0] in Faults.model_fields
    }
    chosen = None if detector in (None, "perfect") else load_detector(detector or "")
    if chosen:
        changes.setdefault("geometry", chosen.geometry)
    if scene == "fitted":
        owner = chosen or default_detector(Scene().changed(changes).geometry)
        if owner.scene is None:
            raise InputError(f"the detector {owner.name} has no scene; name one, such as crowd")
        scene = owner.scene
    scene = (scene if isinstance(scene, Scene) else load_scene(scene)).changed(changes)

    faults = Faults()
    if detector != "perfect":
        faults = (chosen or default_detector(scene.geometry)).for_geometry(scene.geometry).faults
    faults = faults.changed(of_faults)
    seeds = list(seeds)
    pairs, fullness = [], np.zeros(len(_LIMITS))
    for seed in seeds:
        truth = simulate(scene.changed({"name": f"{scene.name}-{seed}"}), seed)
        pairs.append((truth, apply_faults(truth, faults, seed)))
        numbers = 0 if truth.embeddings is None else truth.embeddings.size
        sizes = max(map(len, pairs[-1])), truth.length, numbers
        fullness += np.divide(sizes, list(_LIMITS.values()))
        # Refused by the mean so far, once that rests on enough.
        if fullness.max() > _TELLING and fullness.max() * len(seeds) / len(pairs) > 1:
            name, limit = list(_LIMITS.items())[fullness.argmax()]
            raise InputError(f"these seeds give over {limit:,} {name}; simulate fewer at a time")
    return pairs
