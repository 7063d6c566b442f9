"""What every form of TRACKER can do."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.protocol import Tracker


class Source:
    """A form of TRACKER. Nothing is imported or run until a tracker or its defaults are wanted."""

    def __init__(self, name: str) -> None:
        self.name = name

    def build(self, settings: dict[str, Any]) -> Tracker:
        raise NotImplementedError

    def defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The parameters that can be known, with the values that they take."""
        raise NotImplementedError

    def identity(self) -> object:
        """Plain data that changes with the code, but not with where the code lies."""
        raise NotImplementedError

    def for_class(self, class_name: str) -> dict[str, Any]:
        """The settings that follow from the class of object."""
        return {}

    def typed(self, start: Path | None = None) -> str | None:
        """How to name it on a command line, with any path from ``start``; None if one cannot."""
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}


@contextmanager
def blaming(doing: str) -> Iterator[None]:
    """Turn what foreign code raises into an ``InputError`` that says where."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{doing} raised {described(error)}") from error


def described(error: BaseException) -> str:
    """An exception from foreign code, with the line that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    # A syntax error names its own place.
    place = "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
    remedy = "; install it" if isinstance(error, ModuleNotFoundError) else ""
    return f"{type(error).__name__}: {error}{place}{remedy}"
