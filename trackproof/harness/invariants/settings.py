"""Other values for a tracker's settings, which are safe to try."""

import math
import re
from contextlib import suppress
from typing import Any

from trackproof.trackers.loading import TrackerSpec

# Settings of the machine, of files and of the input's form are never changed.
_HANDS_OFF = re.compile(
    r"(^|[_.])(port|device|gpus?|cuda|half|fp16|workers?|threads?|jobs?|procs?|process(es)?|shards|"
    r"seed|verbose|debug|show|display|plot|draw|visuali[sz]e|log\w*|save\w*|write|record|dump|"
    r"export|output|overwrite|cache|download|upload|send|publish|remote|timeout|batch|dims?|"
    r"dimensions?|ndim|width|height|imgsz|classes|polygon|format|id|ids)($|[_.])(?!noise)"
)
# These may be switched off. To switch one on may load a model, or fetch it.
_NEEDS_A_MODEL = re.compile(r"re_?id|embed|appearance|model|pretrain|mask|segment")


def far_values(spec: TrackerSpec) -> dict[str, list[Any]]:
    """For each flag its opposite, and for each number a far lower and a far higher one."""
    values: dict[str, list[Any]] = {}
    with suppress(Exception):
        for name, value in spec.defaults().items():
            if _HANDS_OFF.search(words := name.lower()):
                continue
            if type(value) is bool and (value or not _NEEDS_A_MODEL.search(words)):
                values[name] = [not value]
            elif type(value) in (int, float) and math.isfinite(value) and 0 <= value < 1e5:
                values[name] = [each for each in _far(words, value) if each != value]
    return values


def _far(name: str, value: float) -> tuple[float, float]:
    """Never 0, which often means "off" or "for ever"."""
    if isinstance(value, int) or (name.endswith(("rate", "fps")) and value > 1):
        return 1, 3 * int(value) + 2
    if value <= 1:
        return float(f"{value / 10:.3g}"), max(
            value, 0.95 if value > 0.1 else min(10 * value, 0.95) or 0.5
        )
    return value / 10, value * 10
