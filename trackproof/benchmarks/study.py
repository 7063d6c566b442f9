"""A benchmark's folder: its results, report, tables and figures."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from trackproof.benchmarks.stored import StoredStudy, require_replaceable
from trackproof.core.errors import InputError
from trackproof.core.storage import write_text
from trackproof.reporting.charts import Chart
from trackproof.reporting.digest import Digest
from trackproof.reporting.page import Page
from trackproof.reporting.tables import Row, csv_table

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
