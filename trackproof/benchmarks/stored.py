"""A benchmark's results, as the file from which its report can be made again."""

from pathlib import Path
from typing import Any, ClassVar, Self

from trackproof.core.settings import Settings
from trackproof.core.storage import read_json, write_json


class StoredStudy(Settings):
    """``command`` is the command line that made it, if one did."""

    kind: ClassVar[str]
    version: ClassVar[int] = 1

    command: str = ""

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def save(self, path: Path) -> None:
        write_json(path, self.kind, self.version, self.as_dict())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(read_json(path, cls.kind, cls.version), path)
