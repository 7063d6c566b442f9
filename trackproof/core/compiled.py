"""The decorator for compiled kernels, and their cache."""

import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from trackproof.core.storage import atomic_path

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (trackproof[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile ``function`` on its first call, and keep the machine code on disk.

    Division by zero gives infinity or NaN, as in NumPy. Bounds are not checked.
    """
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return _compile(function, fastmath={"reassoc"})


def lean_kernel(function: Function) -> Function:
    """A kernel that is inlined and counts no references, which halves the cost of calling it.

    It cannot allocate, and no array may be returned between it and another kind of kernel.
    """
    return _compile(function, lean=True)


def _compile(function: Function, fastmath: bool | set[str] = False, lean: bool = False) -> Function:
    # An option that is left out would be inherited from the first caller.
    dispatcher = numba.njit(
        error_model="numpy",
        no_cfunc_wrapper=True,
        fastmath=fastmath,
        forceinline=lean,
        _nrt=not lean,
    )(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, with files that are named after all that went into them.

    Its own index notices edits to one module only, and is written before the code that it points
    to. An edit to a callee, a kill or a second process could each leave stale code in use.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._prefix = f"{function.__module__}.{function.__qualname__}-"
        self._stamp = _stamp(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, which takes longer than most commands.
        rtsys.initialize(target_context)
        try:
            stored = self._path(signature, target_context.codegen()).read_bytes()
        except FileNotFoundError:
            _announce_compilation()
            return None
        return self._impl.rebuild(target_context, pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        for other in Path(self.cache_path).glob(f"{self._prefix}*"):
            if not other.name.startswith(self._prefix + self._stamp):
                other.unlink(missing_ok=True)
        with atomic_path(self._path(signature, compiled.codegen)) as scratch:
            scratch.write_bytes(dumps(self._impl.reduce(compiled)))

    def _path(self, signature: Any, codegen: Any) -> Path:
        build = signature, codegen.magic_tuple(), numba.__version__, sys.implementation.cache_tag
        return Path(
            self.cache_path, f"{self._prefix}{self._stamp}-{_digest(repr(build).encode())}.nbc"
        )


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
    return _digest(b"".join(map(_source, modules)))


@cache
def _source(module: Path) -> bytes:
    return module.read_bytes()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
