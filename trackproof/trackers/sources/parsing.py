"""Telling the forms of TRACKER apart."""

from pathlib import Path

from trackproof.core.errors import InputError
from trackproof.trackers.adapters.libraries import LIBRARIES
from trackproof.trackers.builtin import BUILT_IN
from trackproof.trackers.parameters import choices
from trackproof.trackers.sources.base import Source
from trackproof.trackers.sources.foreign import LibrarySource, ProgramSource
from trackproof.trackers.sources.python import BuiltInSource, FileSource, ModuleSource
from trackproof.trackers.sources.user_code import Search, UserCode


def parse_source(text: str, start: Path = Path()) -> Source:
    """Tell the form of a TRACKER. The path of a Python file begins at ``start``."""
    text = text.strip()
    head, colon, tail = text.partition(":")
    if text.lower() in BUILT_IN:
        return BuiltInSource(text.lower())
    if colon and head.lower() == "exec":
        return ProgramSource(text)
    if (library := head.lower().replace("_", "-")) in LIBRARIES:
        return LibrarySource(library, tail.lower())
    place, _, attribute = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    if (place := place.removesuffix(":")).endswith(".py"):
        path = start / Path(place).expanduser()
        return FileSource(text if start == Path() else f"{path}:{attribute}", path, attribute)
    if all(part.isidentifier() for part in place.split(".")):
        return ModuleSource(text, place, attribute, UserCode.read([place], Search((Path.cwd(),))))
    raise InputError(
        f"there is no tracker {text!r}; {choices(text, BUILT_IN)}, LIBRARY:NAME (with "
        f"{', '.join(LIBRARIES)}), module:factory, file.py:Factory, exec:COMMAND and tuned.toml"
    )
