"""The one loader of what users name as ``file.py:name`` or ``module:name``."""

import atexit
import functools
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

from trackproof.core.errors import InputError
from trackproof.core.user_code import (
    ALIAS,
    IMPORTING,
    ImportFolders,
    UserCode,
    installed_file,
    is_installed,
)
from trackproof.core.wording import choices


class NoSuchModule(InputError):
    """The module that a reference names is nowhere to be found."""


@dataclass(frozen=True)
class Reference:
    """A name in a user's file or module, with the code as it was when it was read.

    Reading runs none of the code. A pickled reference loads on a machine that lacks the files.

    Attributes:
        text: As the user typed it.
        path: The file, if one was named.
    """

    text: str
    module: str
    attribute: str
    code: UserCode
    path: Path | None = None

    @classmethod
    def read(cls, text: str, start: Path = Path()) -> Self:
        """A file's path begins at ``start``. A module is looked for in the current folder first."""
        if (parts := split_reference(text)) is None:
            raise InputError(f"cannot load {text}; give file.py:name or module:name")
        place, attribute = parts
        if not place.endswith(".py"):
            return cls(text, place, attribute, UserCode.read([place], ImportFolders((Path.cwd(),))))
        if not (path := start / Path(place).expanduser()).is_file():
            raise InputError(f"there is no file {path}")
        text, path = text if start == Path() else f"{path}:{attribute}", path.resolve()
        # A file imports what it could as a script, or in its package.
        names, root = [] if path.stem == "__init__" else [path.stem], path.parent
        while (root / "__init__.py").is_file() and root.name.isidentifier():
            names, root = [root.name, *names], root.parent
        module = ".".join(names)
        if len(names) <= 1 and path.stem != "__init__" and _is_taken(path):
            module = ALIAS + path.stem.replace(".", "_")
        search = ImportFolders(first=(root,), last=(path.parent, Path.cwd()))
        return cls(text, module, attribute, UserCode.read([module], search, {module: path}), path)

    def load(self) -> Any:
        """The object itself. Its module is run once, however many references lead to it."""
        with IMPORTING, foreign_code(f"importing {self.text}"), redirect_stdout(sys.stderr):
            try:
                module = self.code.import_module(self.module)
            except ModuleNotFoundError as error:
                if not f"{self.module}.".startswith(f"{error.name}."):
                    raise
                raise NoSuchModule(
                    f"there is no module {error.name}; install it, run from the folder that holds "
                    f"it, or give a path such as file.py:{self.attribute}"
                ) from error
        try:
            return functools.reduce(getattr, self.attribute.split("."), module)
        except AttributeError:
            names = [name for name in vars(module) if not name.startswith("_")]
            own = [n for n in names if getattr(vars(module)[n], "__module__", 0) == module.__name__]
            problem = f"has no {self.attribute}" if self.attribute else "needs :NAME after it"
            place = self.text.removesuffix(self.attribute).removesuffix(":")
            known = choices(self.attribute, own or names)
            raise InputError(f"{place} {problem}; {known}") from None


def load(reference: str) -> Any:
    """The object that ``file.py:name`` or ``module:name`` refers to."""
    return Reference.read(reference).load()


def split_reference(text: str) -> tuple[str, str] | None:
    """The file or module and the name within it, or None if the text is neither."""
    text = text.strip()
    place, _, attribute = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    place = place.removesuffix(":")
    if place.endswith(".py") or all(part.isidentifier() for part in place.split(".")):
        return place, attribute
    return None


def _is_taken(path: Path) -> bool:
    """Whether a lone file cannot be imported under its own name."""
    if not path.stem.isidentifier() or path.stem in (*sys.stdlib_module_names, "__main__"):
        return True
    other = installed_file(path.stem)
    return other is not None and (is_installed(other) or path.stem == "trackproof")


@contextmanager
def foreign_code(doing: str) -> Iterator[None]:
    """Run others' code without our arguments, and return to our folder if it leaves.

    What it raises becomes an ``InputError`` that says where.
    """
    arguments, sys.argv = sys.argv, sys.argv[:1]
    try:
        with staying_here():
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{doing} raised {described(error)}") from error
    finally:
        sys.argv = arguments


@contextmanager
def staying_here() -> Iterator[None]:
    """Undo any change of the current folder, so that relative paths keep their meaning."""
    here = os.getcwd()  # noqa: PTH109 (a check does this thousands of times)
    try:
        yield
    finally:
        os.chdir(here)


def threads_remain() -> bool:
    """Whether threads that users' code started would keep Python from exiting."""
    return any(t is not threading.main_thread() and not t.daemon for t in threading.enumerate())


def leave(status: int) -> NoReturn:
    """Run the exit handlers and exit, without waiting for any thread."""
    atexit._run_exitfuncs()
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)


def described(error: BaseException) -> str:
    """An exception from foreign code, with the line that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    # A syntax error names its own place.
    place = "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
    remedy = "; install it" if isinstance(error, ModuleNotFoundError) else ""
    return f"{type(error).__name__}: {error}{place}{remedy}"
