"""Trackers of a library that has an adapter, and trackers that are programs."""

import os
import shlex
import shutil
import sys
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.protocol import Tracker
from trackproof.trackers.adapters.libraries import LIBRARIES, AdapterModule
from trackproof.trackers.adapters.program import ProgramAdapter
from trackproof.trackers.parameters import (
    choices,
    refuse_mistyped,
    refuse_unknown,
)
from trackproof.trackers.sources import fingerprints
from trackproof.trackers.sources.base import Source, blaming
from trackproof.trackers.sources.user_code import IMPORTING


class LibrarySource(Source):
    def __init__(self, library: str, tracker: str) -> None:
        super().__init__(f"{library}:{tracker}")
        self.library, self.tracker = LIBRARIES[library], tracker

    @cached_property
    def _adapter(self) -> AdapterModule:
        with IMPORTING, blaming(f"importing {self.library.package}"), redirect_stdout(sys.stderr):
            adapter = self.library.load()
        if self.tracker not in adapter.TRACKERS:
            known = choices(self.tracker, adapter.TRACKERS)
            raise InputError(f"the installed {self.library.package} has no {self.name}; {known}")
        return adapter

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return self._adapter.defaults(self.tracker)

    def defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        refuse_unknown(self.name, settings, self._defaults)
        refuse_mistyped(self.name, settings, self._defaults)
        return self._defaults | settings

    def build(self, settings: dict[str, Any]) -> Tracker:
        values = self.defaults(settings)
        with blaming(f"building {self.name}"):
            return self._adapter.build(self.tracker, values)

    def identity(self) -> object:
        package = self.library.package
        # Roboflow's trackers compute their overlaps with supervision.
        related = {package, "supervision"} if package == "trackers" else {package}
        return self.name, fingerprints.versions(related), fingerprints.package_digest(package)


class ProgramSource(Source):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        try:
            self.words = tuple(map(os.path.expanduser, shlex.split(name.partition(":")[2])))
        except ValueError as error:
            raise InputError(f"cannot split the command in {name}: {error}") from error
        if not self.words:
            raise InputError("exec: needs a command, as in 'exec:node tracker.js'")

    def _files(self) -> list[Path]:
        """The executable, and the files that its arguments name."""
        named = [shutil.which(self.words[0]), *(word.rpartition("=")[2] for word in self.words[1:])]
        return fingerprints.named_files(named)

    def build(self, settings: dict[str, Any]) -> Tracker:
        edition = (Path.cwd(), *(path.stat().st_mtime_ns for path in self._files()))
        with blaming(f"starting {self.name}"):
            return ProgramAdapter(self.words, edition, **settings)

    def defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        return dict(settings)

    def identity(self) -> object:
        return self.words, [fingerprints.file_digest(path) for path in self._files()]
