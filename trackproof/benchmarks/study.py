"""A benchmark's folder: its results, report, tables and figures."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from trackproof.benchmarks.stored import StoredStudy
from trackproof.core.storage import FileKind, require_replaceable, stored_json, write_files
from trackproof.reporting.charts import Chart
from trackproof.reporting.document import Document
from trackproof.reporting.files import MARKDOWN, PAGE, file_content
from trackproof.reporting.tables import Row, csv_table

RESULTS, REPORT, TABLES, CSV = "results.json", "report.html", "tables.md", "rows.csv"
FIGURES = "figures"


def require_study_folder(folder: Path, study: type[StoredStudy]) -> None:
    """Refuse, before the study is run, what ``write_study`` would refuse after it."""
    require_replaceable(folder / RESULTS, stored_json(study.kind, study.version))
    kinds = {folder / REPORT: PAGE, folder / TABLES: MARKDOWN, folder / CSV: _part_of(folder)}
    kinds |= dict.fromkeys((folder / FIGURES).glob("*.svg"), _part_of(folder))
    for path, kind in kinds.items():
        require_replaceable(path, kind)


def write_study(
    folder: Path,
    study: StoredStudy,
    report: Document,
    rows: Iterable[Row],
    figures: Mapping[str, Chart | None],
) -> Path:
    """Write every file, and return the page's path. A figure of None is not in this study."""
    require_study_folder(folder, type(study))
    study.save(folder / RESULTS)
    texts = {
        REPORT: (PAGE, report.html()),
        TABLES: (MARKDOWN, report.markdown()),
        CSV: (_part_of(folder), csv_table(rows)),
    }
    write_files(
        {folder / name: (kind, file_content(kind, text)) for name, (kind, text) in texts.items()}
    )
    for name, chart in figures.items():
        path = folder / FIGURES / f"{name}.svg"
        if chart is None:
            # An earlier run's figure would pass for this one's.
            path.unlink(missing_ok=True)
        else:
            chart.save(path)
    return folder / REPORT


def _part_of(folder: Path) -> FileKind:
    """Rows and figures bear no mark, and are known by the results beside them."""
    return FileKind("a part of this study", lambda _: (folder / RESULTS).exists())
