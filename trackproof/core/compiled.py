"""The decorator for compiled kernels, and their cache."""

import hashlib
import inspect
import logging
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from trackproof.core.storage import atomic_path

Function = TypeVar("Function", bound=Callable[..., Any])

_DIGEST_LENGTH = 16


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


class _KernelCache:
    """Stands in for numba's cache, with files that are named after all that went into them.

    numba's own notices edits to one module only, writes its index before the code that this points
    to, and fails where no folder can be written. This is the only user of numba's private
    interface, apart from ``_nrt`` above; pyproject.toml caps its version for that reason.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._prefix = f"{function.__module__}.{function.__qualname__}-"
        self._beside = Path(function.__code__.co_filename).parent
        # Read now: by the first call, the file may no longer be what was imported.
        _source_digest(function.__code__.co_filename)
        _source_digest(__file__)

    @property
    def cache_path(self) -> str:
        return str(next(_folders(self._beside)))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, which takes longer than most commands.
        rtsys.initialize(target_context)
        name = self._file_name(signature, target_context.codegen())
        for folder in _folders(self._beside):
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                # Damaged machine code would end the process, so it is compiled again.
                if stored[:_DIGEST_LENGTH] == _digest(content := stored[_DIGEST_LENGTH:]).encode():
                    return CompileResult._rebuild(target_context, *pickle.loads(content))
        _say_once("Compiling for this machine, which can take half a minute.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return
        name, content = self._file_name(signature, compiled.codegen), dumps(compiled._reduce())
        for folder in _folders(self._beside):
            with suppress(OSError):
                for other in folder.glob(f"{self._prefix}*"):
                    if not other.name.startswith(self._prefix + self._stamp):
                        other.unlink(missing_ok=True)
                with atomic_path(folder / name) as scratch:
                    scratch.write_bytes(_digest(content).encode() + content)
                return
        _say_once(
            "The compiled code cannot be kept, so every run will compile it again. Set "
            "NUMBA_CACHE_DIR to a folder that can be written and has room."
        )

    @cached_property
    def _stamp(self) -> str:
        parts = {_source_digest(__file__), *_ingredients(self._function, set())}
        return _digest("\n".join(sorted(parts)).encode())

    def _file_name(self, signature: Any, codegen: Any) -> str:
        build = signature, codegen.magic_tuple(), numba.__version__, sys.implementation.cache_tag
        return f"{self._prefix}{self._stamp}-{_digest(repr(build).encode())}.nbc"


def _folders(beside: Path) -> Iterator[Path]:
    """Where the machine code of the modules in ``beside`` may be kept, the best place first."""
    own = f"{beside.name}-{_digest(bytes(beside))}"
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, own)
        return
    yield beside / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("trackproof", appauthor=False) / "kernels" / own


def _ingredients(value: Any, seen: set[Any]) -> Iterator[str]:
    """The sources of every function and class that ``value`` uses, and the value of each constant.

    It follows objects, not import statements, so it does not matter how they were imported.
    """
    value = getattr(value, "py_func", value)
    if not isinstance(value, FunctionType | ModuleType | type):
        yield repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
        return
    if value in seen or not _is_ours(value):
        return
    seen.add(value)
    yield _source_digest(inspect.getfile(value))
    if isinstance(value, FunctionType):
        names = set(_names(value.__code__))
        used = {name: value.__globals__[name] for name in names & value.__globals__.keys()}
        modules = [each for each in used.values() if isinstance(each, ModuleType)]
        for module in filter(_is_ours, modules):
            for name in sorted(names & vars(module).keys()):
                used[f"{module.__name__}.{name}"] = member = getattr(module, name)
                if isinstance(member, ModuleType) and member not in modules:
                    modules.append(member)
        used |= {f"default {k}": each for k, each in enumerate(value.__defaults__ or ())}
        used |= {
            f"type of {k}": each
            for k, each in value.__annotations__.items()
            if isinstance(each, type)
        }
        for name, each in used.items():
            is_code = callable(each) or isinstance(each, ModuleType)
            label = "" if is_code else f"{value.__qualname__} {name} "
            yield from (label + part for part in _ingredients(each, seen))


def _is_ours(value: Any) -> bool:
    module: str = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return module.partition(".")[0] == "trackproof"


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _source_digest(path: str) -> str:
    return _digest(Path(path).read_bytes())


@cache
def _say_once(message: str) -> None:
    logging.getLogger("trackproof").info(message)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]
