"""Making the reports of ``stress``, ``compare`` or a benchmark again from their stored result."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trackproof.benchmarks.edge.results import EdgeStudy
from trackproof.benchmarks.kitti_results import KittiStudy
from trackproof.benchmarks.mot17.results import LadderStudy
from trackproof.benchmarks.realism_results import Realism
from trackproof.benchmarks.stored import StoredStudy
from trackproof.core.storage import stamped
from trackproof.harness.compare.results import COMPARISON_FILE, FORMAT, Comparison
from trackproof.harness.stress.results import RESULTS_FILE, StressResults
from trackproof.reports.compare import comparison_text, write_comparison_report
from trackproof.reports.edge import edge_text, write_edge_report
from trackproof.reports.kitti import kitti_text, write_kitti_report
from trackproof.reports.mot17 import ladder_text, write_ladder_report
from trackproof.reports.realism import realism_text, write_realism_report
from trackproof.reports.stress.files import write_stress_report
from trackproof.reports.stress.summary import stress_text

_STUDIES: list[tuple[type[StoredStudy], Callable[[Any], str], Callable[[Any, Path], Path]]] = [
    (KittiStudy, kitti_text, write_kitti_report),
    (LadderStudy, ladder_text, write_ladder_report),
    (EdgeStudy, edge_text, write_edge_report),
    (Realism, realism_text, write_realism_report),
]


def rebuild(source: Path | str, folder: Path | str | None = None) -> tuple[str, Path]:
    """Write the reports into ``folder``, or beside their source. Returns the summary and page."""
    path = Path(source)
    if path.is_dir():
        path /= COMPARISON_FILE if (path / COMPARISON_FILE).exists() else RESULTS_FILE
    folder = path.parent if folder is None else folder
    with path.open("rb") as file:
        start = file.read(200)

    def is_of(kind: str, version: int) -> bool:
        return json.dumps(stamped(kind, version, {})["format"]).encode() in start

    for kind, text, write in _STUDIES:
        if is_of(kind.kind, kind.version):
            study = kind.load(path)
            return text(study), write(study, Path(folder))
    if is_of(*FORMAT):
        comparison = Comparison.load(path)
        return comparison_text(comparison), write_comparison_report(comparison, folder)
    results = StressResults.load(path)
    return stress_text(results), write_stress_report(results, folder)
