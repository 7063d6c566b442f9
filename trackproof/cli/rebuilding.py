"""Making the reports of ``stress``, ``compare`` or a benchmark again from their stored result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from trackproof.benchmarks.edge.report import edge_report, write_edge_report
from trackproof.benchmarks.edge.results import EdgeStudy
from trackproof.benchmarks.kitti.report import kitti_report, write_kitti_report
from trackproof.benchmarks.kitti.results import KittiStudy
from trackproof.benchmarks.mot17.report import ladder_report, write_ladder_report
from trackproof.benchmarks.mot17.results import LadderStudy
from trackproof.benchmarks.realism.report import realism_report, write_realism_report
from trackproof.benchmarks.realism.results import Realism
from trackproof.benchmarks.stored import StoredStudy
from trackproof.core.storage import kind_of_json
from trackproof.harness.compare.report import comparison_report, write_comparison_report
from trackproof.harness.compare.results import COMPARISON_FILE, FORMAT, Comparison
from trackproof.harness.stress.report import stress_report, write_stress_report
from trackproof.harness.stress.results import RESULTS_FILE, StressResults
from trackproof.reporting.document import Document

_STUDIES: list[tuple[type[StoredStudy], Callable[[Any], Document], Callable[[Any, Path], Path]]] = [
    (KittiStudy, kitti_report, write_kitti_report),
    (LadderStudy, ladder_report, write_ladder_report),
    (EdgeStudy, edge_report, write_edge_report),
    (Realism, realism_report, write_realism_report),
]


def rebuild(source: Path | str, folder: Path | str | None = None) -> tuple[str, Path]:
    """Write the reports into ``folder``, or beside their source. Returns the summary and page."""
    path = Path(source)
    if path.is_dir():
        path /= COMPARISON_FILE if (path / COMPARISON_FILE).exists() else RESULTS_FILE
    folder = path.parent if folder is None else folder
    stored = kind_of_json(path)
    for model, report, write in _STUDIES:
        if stored == model.kind:
            study = model.load(path)
            return report(study).terminal(), write(study, Path(folder))
    if stored == FORMAT[0]:
        comparison = Comparison.load(path)
        return comparison_report(comparison).terminal(), write_comparison_report(comparison, folder)
    results = StressResults.load(path)
    return stress_report(results).terminal(), write_stress_report(results, folder)
