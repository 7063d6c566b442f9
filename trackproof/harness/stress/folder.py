"""The output folder of a run."""

from pathlib import Path

from trackproof.core.errors import InputError
from trackproof.harness.stress.results import RESULTS_FILE, StressResults

_OUTPUTS = {RESULTS_FILE, "report.html", "summary.md", "junit.xml", "rows.csv"}


def claim(folder: Path | None, job: str) -> Path | None:
    """Make sure that ``folder`` is empty or ``job``'s own, and name its file of finished cells."""
    if folder is None:
        return None
    store = folder / f".{job}-cells.sqlite"
    if folder.exists() and not store.exists():
        if not folder.is_dir():
            raise InputError(f"{folder} is a file; give a folder with -o")
        names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
        if names and not (job == "stress" and names <= _OUTPUTS and _has_results(folder)):
            raise InputError(
                f"{folder} holds files that {job} did not write, such as {min(names)}; "
                "choose a new or empty folder with -o"
            )
    folder.mkdir(parents=True, exist_ok=True)
    return store


def _has_results(folder: Path) -> bool:
    """A checkout has a committed baseline without its cells, and must be able to renew it."""
    try:
        StressResults.load(folder)
    except (InputError, OSError):
        return False
    return not (folder / ".compare-cells.sqlite").exists()
