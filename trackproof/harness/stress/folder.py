"""The output folder of a run."""

from pathlib import Path

from trackproof.core.storage import FileKind, require_replaceable, stored_json
from trackproof.harness.stress.results import FORMAT, RESULTS_FILE
from trackproof.reporting.files import require_report_folder


def claim(folder: Path | None, job: str) -> Path | None:
    """Make sure that ``job`` may write to ``folder``, and name its file of finished cells."""
    if folder is None:
        return None
    # Both jobs write a results.json. A baseline must outlive a comparison, and the reverse.
    same_job = (folder / "comparison.json").exists() == (job == "compare")
    results = stored_json(*FORMAT)
    kind = FileKind(f"the results of {job}", lambda path: same_job and results.is_ours(path))
    require_replaceable(folder / RESULTS_FILE, kind)
    require_report_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".{job}-cells.sqlite"
