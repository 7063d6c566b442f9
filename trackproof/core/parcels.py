"""Sending users' objects to another process, with the code and the globals that they rest on."""

import dis
import hashlib
import io
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

import cloudpickle

from trackproof.core.errors import InputError
from trackproof.core.loading import Reference, foreign_code
from trackproof.core.user_code import ALIAS, IMPORTING, ImportFolders, UserCode

_REENTRANT_LOCK = type(threading.RLock())


@dataclass(frozen=True)
class Parcel:
    """Any picklable object, lambdas too. Pickling or unpickling a parcel runs no user's code.

    Attributes:
        code: The user's modules on which the object draws.
        assigned: Their globals and class attributes as this process has them, pickled.
    """

    content: bytes
    code: UserCode
    assigned: tuple[tuple[UserCode, bytes], ...]

    @classmethod
    def of(cls, value: object, name: str = "the tracker") -> Self:
        """``name`` is what to call the value if it cannot be sent."""
        packer = _Packer(value, name)
        found = ((code, code.assigned()) for code in packer.codes)
        assigned = tuple((code, cloudpickle.dumps(values)) for code, values in found if values)
        return cls(packer.content, packer.codes[-1], assigned)

    def open(self) -> Any:
        with IMPORTING, foreign_code("loading your code in another process"):
            for code, values in self.assigned:
                code.activate()
                code.assign(cloudpickle.loads(values))
            if self.code.modules:
                self.code.activate()
            for name in self.code.modules:
                if name.startswith(ALIAS):
                    self.code.import_module(name)
            return cloudpickle.loads(self.content)


def describe(value: object) -> tuple[str, UserCode]:
    """A digest of an object and of the globals that it rests on, and the user's code behind it."""
    code = (describer := _Describer(value, "the tracker")).codes[-1]
    content = describer.content + _Describer(code.assigned(), "a global").content
    return hashlib.sha256(content).hexdigest(), code


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles one value.

    Attributes:
        codes: Those that the value holds, and last that which it refers to.
    """

    def __init__(self, value: object, name: str) -> None:
        super().__init__(file := io.BytesIO())
        self._modules: set[str] = set()
        self.codes: list[UserCode] = []
        try:
            self.dump(value)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{name} cannot be sent to another process ({error}); build what it needs "
                "inside a function, or name it as file.py:name"
            ) from error
        self.content = file.getvalue()
        known = {
            name: Path(path)
            for name in self._modules
            if ("." in name or name.startswith(ALIAS))
            and (path := getattr(sys.modules.get(name), "__file__", None))
        }
        self.codes.append(UserCode.read(self._modules, ImportFolders(), known))

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Reference):
            self.codes.append(value.code)
        elif isinstance(value, CodeType):
            instructions = dis.get_instructions(value)
            self._modules.update(op.argval for op in instructions if op.opname == "IMPORT_NAME")
            # cloudpickle drops the file's name, which tracebacks and messages need.
            return _in_file, (*self.dispatch_table[CodeType](value), value.co_filename)
        elif isinstance(value, ModuleType):
            self._modules.add(value.__name__)
        elif isinstance(value, type | FunctionType):
            self._modules.add(value.__module__ or "")
        elif isinstance(value, _REENTRANT_LOCK):
            # Hypothesis's strategies guard their caches with these.
            return threading.RLock, ()
        return super().reducer_override(value)


def _in_file(make: type[CodeType], arguments: tuple[Any, ...], file: str) -> CodeType:
    return make(*arguments).replace(co_filename=file)


class _Describer(_Packer):
    """Leaves out what differs from one run to the next. What it writes is only ever hashed."""

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, CodeType):
            return tuple, ((value.co_code, value.co_consts, value.co_names, value.co_varnames),)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # cloudpickle gives a class that it carries by value a random identifier.
            return str, (value.__qualname__,), (value.__bases__, reduced[2])
        return reduced
