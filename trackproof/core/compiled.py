"""The decorator for compiled kernels."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (trackproof[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile ``function`` on its first call, and keep the machine code on disk.

    Division by zero gives infinity or NaN, as in NumPy. Bounds are not checked.
    """
    return _compile(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return _compile(function, fastmath={"reassoc"})


def _compile(function: Function, fastmath: bool | set[str]) -> Function:
    dispatcher = numba.njit(error_model="numpy", no_cfunc_wrapper=True, fastmath=fastmath)(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba's own stamp covers one file, so an edit to a callee elsewhere would leave its
        # callers stale.
        self._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, which takes longer than most commands.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if (loaded := self._load_overload(signature, target_context)) is not None:
                return loaded
        _announce_compilation()
        return None


@cache
def _announce_compilation() -> None:
    logging.getLogger("trackproof").info(
        "Compiling for this machine, which can take half a minute. Later runs start at once."
    )


@cache
def _stamp(module: Path) -> str:
    """Hash a module with all that it imports as ``from trackproof.x.y import z``, at any depth."""
    modules = [module]
    for importer in modules:
        for name in _IMPORT.findall(_source(importer)):
            imported = _ROOT.joinpath(*name.decode().split(".")).with_suffix(".py")
            if imported not in modules and imported.exists():
                modules.append(imported)
    return hashlib.sha256(b"".join(map(_source, modules))).hexdigest()


@cache
def _source(module: Path) -> bytes:
    return module.read_bytes()
