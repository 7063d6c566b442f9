"""The settings to search."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.trackers.configured import Range, SearchSpace
from trackproof.trackers.loading import TrackerSpec

_EXAMPLES = 4


def own_space(spec: TrackerSpec, detections: list[Sequence]) -> SearchSpace:
    """The ``search_space`` that a tracker brings, less what is set or has no bearing here."""
    tracker = spec()
    owner = getattr(tracker, "inner", None) or tracker
    settings = getattr(owner, "settings", None)
    space = dict(getattr(settings, "search_space", None) or getattr(owner, "search_space", {}))
    if not space:
        raise InputError(f"{spec.name} brings no search space; name what to try: {_example(spec)}")
    if all(each.embeddings is None for each in detections):
        space = {name: each for name, each in space.items() if not name.startswith("appearance_")}
    scores = np.concatenate([[], *(each.scores for each in detections if each.scores is not None)])
    if hasattr(settings, "min_score") and len(scores):
        # Detectors' scores range from probabilities to logits, so no fixed range would serve.
        low, high = np.quantile(scores, [0, 0.7]).tolist()
        if low < high and ("min_score" not in space or low < 0 or high > 1):
            space["min_score"] = Range(low, high)
    return {name: each for name, each in space.items() if name not in spec.settings}


def _example(spec: TrackerSpec) -> str:
    """Options to paste, with a range around each number that the tracker takes."""
    terms = []
    for name, value in spec.defaults().items():
        if name in spec.settings:
            continue
        if isinstance(value, bool):
            terms.append(f"{name}=true,false")
        elif isinstance(value, int) and value > 0:
            terms.append(f"{name}={max(value // 3, 1)}:{3 * value}")
        elif isinstance(value, float) and 0 < value < math.inf:
            # A number below 1 is most likely a share, which must stay one.
            terms.append(
                f"{name}={value / 3:.3g}:{min(3 * value, 1) if value < 1 else 3 * value:.3g}"
            )
    return " ".join(f"--search {term}" for term in terms[:_EXAMPLES] or ["KEY=LOW:HIGH"])


def distributions(space: Mapping[str, Any], spec: TrackerSpec) -> dict[str, BaseDistribution]:
    """Optuna's form of a space: ``(low, high)``, ``(low, high, log)`` or a list of choices.

    Whole ends give whole numbers, unless the tracker's own value of that setting is a float.
    """
    if not space:
        raise InputError("every setting of the search space is fixed; set fewer, or use --search")
    if fixed := sorted(space.keys() & spec.settings.keys()):
        raise InputError(f"{fixed[0]} is both fixed and searched; leave out its --set or --search")
    values = spec.defaults()
    return {name: _distribution(name, options, values.get(name)) for name, options in space.items()}


def _distribution(name: str, options: Any, value: Any) -> BaseDistribution:
    try:
        if isinstance(options, list):
            return CategoricalDistribution(options)
        low, high, log = Range(*options)
        if not np.isfinite([low, high]).all():
            raise ValueError("its ends must be finite")
        if isinstance(low, int) and isinstance(high, int) and not isinstance(value, float):
            return IntDistribution(low, high, log=bool(log))
        return FloatDistribution(low, high, log=bool(log))
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot search {name} over {options!r}: {error}") from error
