"""The settings to search."""

import math
import re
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
from trackproof.trackers.adapters.libraries import library_of
from trackproof.trackers.configured import Range, SearchSpace
from trackproof.trackers.loading import TrackerSpec

_EXAMPLES = 4
_FACTS = re.compile(r"(?i)frame_?rate|fps|^dt$|seed|device|(image|img|frame)_(w|h|size)")

_HIGH_SCORE, _BIRTH_SCORE = Range(0.15, 0.9), Range(0.1, 0.95)
_LEAST_IOU, _MOST_COST = Range(0.05, 0.5), Range(0.5, 0.95)
_MEMORY, _HITS = Range(5, 180, log=True), Range(1, 5)
# The libraries copy each other's names, so one table serves them all.
_LIBRARY_SETTINGS: SearchSpace = {
    **dict.fromkeys(("track_high_thresh", "track_thresh", "high_conf_det_threshold"), _HIGH_SCORE),
    **dict.fromkeys(("high_th", "det_thresh"), _HIGH_SCORE),
    **dict.fromkeys(
        ("new_track_thresh", "new_track_th", "track_activation_threshold"), _BIRTH_SCORE
    ),
    **dict.fromkeys(("match_thresh", "match_th_first", "minimum_matching_threshold"), _MOST_COST),
    **dict.fromkeys(("iou_threshold", "minimum_iou_threshold"), _LEAST_IOU),
    **dict.fromkeys(("track_buffer", "lost_track_buffer", "max_age", "central_timeout"), _MEMORY),
    **dict.fromkeys(("min_hits", "minimum_consecutive_frames", "min_track_len"), _HITS),
    **{name: [True, False] for name in ("fuse_score", "fuse_first_associate", "use_byte")},
    "minimum_iou_threshold_first_assoc": _LEAST_IOU,
    "inertia": Range(0.0, 0.5),
    "direction_consistency_weight": Range(0.0, 0.5),
    "hit_counter_max": Range(6, 90, log=True),
    "initialization_delay": Range(0, 5),
}
# Every BoxMOT tracker takes these, but those with one of the others make no use of them.
_INHERITED, _OWN_LIFE = (
    {"det_thresh", "iou_threshold", "max_age", "min_hits"},
    {"track_buffer", "high_th"},
)
_AB3DMOT: SearchSpace = {
    "threshold": Range(-0.8, 0.1),
    "algorithm": ["hungarian", "greedy"],
    "min_hits": _HITS,
    "max_age": Range(1, 10),
    "measurement_std_dev": Range(0.3, 3.0, log=True),
}


def own_space(spec: TrackerSpec, detections: list[Sequence]) -> SearchSpace:
    """The ``search_space`` that a tracker brings, less what is set or has no bearing here."""
    tracker = spec()
    owner = getattr(tracker, "inner", None) or tracker
    settings = getattr(owner, "settings", None)
    space = dict(getattr(settings, "search_space", None) or getattr(owner, "search_space", {}))
    # Roboflow's trackers have an attribute of this name, in a form of their own.
    if (library := library_of(owner)) and all(isinstance(each, dict) for each in space.values()):
        space = _library_space(library.package, spec.defaults())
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


def _library_space(package: str, values: dict[str, Any]) -> dict[str, Any]:
    """For the settings that a library's tracker has, given their ``values``."""
    known = _AB3DMOT if package == "pure_ab_3d_mot" else _LIBRARY_SETTINGS
    unused = _INHERITED if _OWN_LIFE & values.keys() else set()
    space = {name: each for name, each in known.items() if name in values.keys() - unused}
    if "threshold" in space and not str(values.get("metric")).startswith("giou"):
        del space["threshold"]
    if "distance_threshold" in values:
        usual = "iou" if values.get("geometry") == "box" else None
        by_overlap = (values.get("distance_function") or usual) == "iou"
        gate = values["distance_threshold"] or 2.0
        space["distance_threshold"] = _MOST_COST if by_overlap else Range(gate / 4, gate * 4, True)
    return space


def guessed_space(values: Mapping[str, Any]) -> dict[str, Range]:
    """A range around each number among a tracker's settings, but those that describe the data."""
    space = {}
    for name, value in values.items():
        if isinstance(value, bool) or _FACTS.search(name):
            continue
        if isinstance(value, int) and value > 0:
            space[name] = Range(max(value // 3, 1), 3 * value)
        elif isinstance(value, float) and 0 < value < math.inf:
            # A number below 1 is most likely a share, which must stay one.
            high = min(3 * value, 1.0) if value < 1 else 3 * value
            space[name] = Range(float(f"{value / 3:.3g}"), float(f"{high:.3g}"))
    return space


def _example(spec: TrackerSpec) -> str:
    """Options to paste."""
    free = {name: value for name, value in spec.defaults().items() if name not in spec.settings}
    ranges = guessed_space(free)
    terms = [
        f"{name}={ranges[name].low:g}:{ranges[name].high:g}"
        if name in ranges
        else f"{name}=true,false"
        for name, value in free.items()
        if name in ranges or isinstance(value, bool)
    ]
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
