"""A benchmark's folder: its stored results, and the report, tables and figures made of them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from trackproof.core.errors import InputError
from trackproof.core.settings import Settings
from trackproof.core.storage import read_json, write_json, write_text
from trackproof.reporting.charts import Chart
from trackproof.reporting.digest import Digest
from trackproof.reporting.page import Page
from trackproof.reporting.tables import Row, csv_table


class StoredStudy(Settings):
    """``command`` is the command line that made it, if one did."""

    kind: ClassVar[str]
    version: ClassVar[int] = 1

    command: str = ""

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def save(self, path: Path) -> None:
        """The only file that it replaces is another study of its kind."""
        require_replaceable(path, self.kind, self.version)
        write_json(path, self.kind, self.version, self.as_dict())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(read_json(path, cls.kind, cls.version), path)


def require_replaceable(path: Path, kind: str, version: int) -> None:
    try:
        if path.exists():
            read_json(path, kind, version)
    except InputError as error:
        raise InputError(f"{error}; move it, or write elsewhere") from error


RESULTS, REPORT, MARKDOWN, CSV = "results.json", "report.html", "tables.md", "rows.csv"
FIGURES = "figures"


def require_study_folder(folder: Path, study: type[StoredStudy]) -> None:
    """Refuse a folder in which writing would replace anything but an earlier study's files."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder to write the study to")
    require_replaceable(folder / RESULTS, study.kind, study.version)
    for name in () if (folder / RESULTS).exists() else (REPORT, MARKDOWN, CSV, FIGURES):
        if (folder / name).exists():
            raise InputError(f"{folder / name} is not from this study; move it, or write elsewhere")


def write_study(
    folder: Path,
    study: StoredStudy,
    page: Page,
    tables: Digest,
    rows: Iterable[Row],
    figures: Mapping[str, Chart | None],
) -> Path:
    """Write every file, and return the page's path. A figure of None is not in this study."""
    require_study_folder(folder, type(study))
    study.save(folder / RESULTS)
    page.write(folder / REPORT)
    write_text(folder / MARKDOWN, tables.markdown())
    write_text(folder / CSV, csv_table(rows))
    for name, chart in figures.items():
        path = folder / FIGURES / f"{name}.svg"
        if chart is None:
            # An earlier run's figure would pass for this one's.
            path.unlink(missing_ok=True)
        else:
            chart.save(path)
    return folder / REPORT
