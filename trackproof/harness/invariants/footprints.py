"""How much memory an object holds, as far as Python can see. It is the same on every run."""

import gc
import logging
import sys
from collections import deque
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

_CONTAINERS = (list, dict, set, deque, np.ndarray)
_NOT_STATE = (ModuleType, BuiltinFunctionType, logging.Logger, np.ufunc)
_TRANSPARENT = sys.stdlib_module_names | {"numpy"}
_HEAP_TYPE = 1 << 9


class Footprint(NamedTuple):
    """``hidden`` says that some of the object is native, and may hold more than it shows."""

    size: int
    hidden: bool


def footprint(root: object) -> Footprint:
    """The bytes reachable from ``root``, from its classes' containers and from its module's."""
    pending = [root, *_containers_of(sys.modules.get(type(root).__module__))]
    seen, size, hidden = set(), 0, root is None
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
            pending += (referents := gc.get_referents(value))
            hidden |= len(referents) < 2 and _is_native(value)
    return Footprint(size, hidden)


def _containers_of(home: object) -> list[object]:
    members = getattr(home, "__dict__", {}).items()
    return [v for name, v in members if isinstance(v, _CONTAINERS) and not name.startswith("__")]


def _is_native(value: object) -> bool:
    if hasattr(value, "__dict__") or hasattr(value, "__slots__"):
        return False
    package = type(value).__module__.partition(".")[0]
    if package == "builtins":
        # Classes made with PyO3 name no module, but unlike the real built-in ones are on the heap.
        return bool(type(value).__flags__ & _HEAP_TYPE)
    return package not in _TRANSPARENT
