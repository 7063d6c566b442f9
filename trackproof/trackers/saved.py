"""A tracker with its settings as a TOML file, which ``tune`` writes and people may too."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field

from trackproof.core.errors import InputError, refusing
from trackproof.core.settings import Settings, read_toml
from trackproof.core.storage import (
    require_replaceable,
    sealed,
    sealed_toml,
    stamped,
    unstamped,
    write_files,
)

SUFFIX = ".toml"
_KIND, _VERSION = "tracker", 1
_FILE = sealed_toml("a file of settings", _KIND)


class SavedTracker(Settings):
    """The content of the file.

    Attributes:
        tracker: Any TRACKER but another such file. A Python file's path starts from this one's
            folder.
        none: The settings whose value is None, which TOML cannot spell.
        notes: Anything, such as how the settings were found. It has no effect.
    """

    tracker: str
    none: list[str] = Field(default_factory=list)
    settings: dict[str, Any] = Field(default_factory=dict)
    notes: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def of(cls, tracker: str, settings: Mapping[str, Any], notes: Mapping[str, Any]) -> Self:
        return cls(
            tracker=tracker,
            none=[name for name, value in settings.items() if value is None],
            settings={name: value for name, value in settings.items() if value is not None},
            notes=dict(notes),
        )

    @property
    def values(self) -> dict[str, Any]:
        return dict.fromkeys(self.none) | self.settings

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        document = read_toml(path)
        if "tracker" not in document and "format" not in document:
            raise InputError(
                f'{path} names no tracker; begin it with a line such as tracker = "bytetrack", '
                "and put the parameters under [settings]"
            )
        # A file written by hand may leave the stamp out.
        content = unstamped(_KIND, _VERSION, stamped(_KIND, 1, document), path)
        if stray := [name for name in content if name not in cls.model_fields]:
            raise InputError(f"{path}: put {', '.join(stray)} under a line [settings]")
        return cls.parse(content, path)

    def save(self, path: Path) -> None:
        require_savable(path)
        content = {name: value for name, value in self if value}
        with refusing(f"cannot write {path}", TypeError):
            text = tomli_w.dumps(stamped(_KIND, _VERSION, content))
        write_files({path: (_FILE, sealed(text).encode())})


def require_savable(path: Path) -> None:
    """Refuse a path that would not be a TRACKER, or that may not be replaced."""
    if path.suffix.lower() != SUFFIX or path.is_dir():
        raise InputError(f"cannot write settings to {path}; name a file that ends in {SUFFIX}")
    require_replaceable(path, _FILE)
