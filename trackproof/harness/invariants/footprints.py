"""How much memory a tracker holds."""

import gc
import logging
import sys
from collections import deque
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from trackproof.core import system
from trackproof.trackers.adapters.base import unwrapped

_CONTAINERS = (list, dict, set, deque, np.ndarray)
_NOT_STATE = (ModuleType, BuiltinFunctionType, logging.Logger, np.ufunc)


class Footprint(NamedTuple):
    """Bytes by three measures, each of which sees more than the last, and less sharply.

    Attributes:
        reachable: What Python can reach from the tracker.
        allocated: All that this process has from ``malloc``; 0 where the system does not say.
        resident: All of the process in which the tracker runs, which may be a program.
    """

    reachable: int
    allocated: int
    resident: int


def footprint(tracker: Any) -> Footprint:
    import psutil

    if (process_id := getattr(tracker, "process_id", None)) and unwrapped(tracker) is None:
        family = system.family_of(psutil.Process(process_id))
        return Footprint(0, 0, sum(each.memory_info().rss for each in family))
    size = _reachable(unwrapped(tracker))
    gc.collect(1)
    return Footprint(size, system.allocated_bytes(), psutil.Process().memory_info().rss)


def _reachable(root: object) -> int:
    """From ``root``, from its classes' containers and from its module's."""
    pending = [root, *_containers_of(sys.modules.get(type(root).__module__))]
    seen, size = set(), 0
    while pending:
        value = pending.pop()
        if id(value) in seen or isinstance(value, _NOT_STATE):
            continue
        seen.add(id(value))
        if isinstance(value, type):
            pending += (each for home in value.__mro__ for each in _containers_of(home))
        elif isinstance(value, FunctionType):
            pending += value.__closure__ or ()
        elif isinstance(value, np.ndarray):
            size += sys.getsizeof(value)
            pending += [value.base, *(value.flat if value.dtype == object else ())]
        else:
            size += sys.getsizeof(value, 0)
            pending += gc.get_referents(value)
    return size


def _containers_of(home: object) -> list[object]:
    members = getattr(home, "__dict__", {}).items()
    return [v for name, v in members if isinstance(v, _CONTAINERS) and not name.startswith("__")]
