"""How people tune Ultralytics' ByteTrack today: an Optuna loop, scored on labels by TrackEval.

Run as a script, this is the peer's whole process, so it imports nothing of trackproof. Its
arguments are the MOT17 folder, the number of trials, and the search space as JSON. It prints the
best settings as JSON.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

_RESULTS = Path("results", "trial")
_IMAGE_SHAPE = (1080, 1920)


def best_settings(data: Path, trials: int, space: dict[str, Any]) -> dict[str, Any]:
    import optuna

    sequences = {path.parts[-3]: _frames(path) for path in sorted(data.glob("*/det/det.txt"))}
    _RESULTS.mkdir(parents=True)

    def objective(trial: optuna.Trial) -> float:
        settings = {name: _suggest(trial, name, each) for name, each in space.items()}
        for name, frames in sequences.items():
            np.savetxt(_RESULTS / f"{name}.txt", _track(frames, settings), "%.2f", ",")
        return _hota(data, list(sequences))

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, trials)
    return study.best_params


def _suggest(trial: Any, name: str, options: list[Any]) -> Any:
    """``options`` are two booleans, or the ends of a range and whether its scale is a log's."""
    if isinstance(options[0], bool):
        return trial.suggest_categorical(name, options)
    low, high, log = options
    suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
    return suggest(name, low, high, log=log)


def _frames(path: Path) -> list[Any]:
    """Each frame's corners, scores and classes."""
    rows = np.loadtxt(path, delimiter=",")
    table = np.column_stack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6], rows[:, 6], 0 * rows[:, 6]])
    frames = range(1, int(rows[:, 0].max()) + 1)
    return [table[rows[:, 0] == frame].astype(np.float32) for frame in frames]


def _track(frames: list[Any], settings: dict[str, Any]) -> list[list[float]]:
    from ultralytics.engine.results import Boxes
    from ultralytics.trackers.byte_tracker import BYTETracker
    from ultralytics.utils import ROOT, YAML

    defaults = YAML.load(ROOT / "cfg" / "trackers" / "bytetrack.yaml")
    tracker = BYTETracker(SimpleNamespace(**defaults | settings))
    return [
        [frame, track, left, top, right - left, bottom - top, 1, -1, -1, -1]
        for frame, table in enumerate(frames, 1)
        for left, top, right, bottom, track, *_ in tracker.update(Boxes(table, _IMAGE_SHAPE))
    ]


def _hota(data: Path, names: list[str]) -> float:
    import trackeval

    folders = {"GT_FOLDER": str(data), "TRACKERS_FOLDER": str(_RESULTS.parent)}
    layout = {"TRACKER_SUB_FOLDER": "", "SKIP_SPLIT_FOL": True, "SEQ_INFO": dict.fromkeys(names)}
    files = trackeval.datasets.MotChallenge2DBox(folders | layout | {"PRINT_CONFIG": False})
    metric = trackeval.metrics.HOTA()
    scores = {
        name: metric.eval_sequence(
            files.get_preprocessed_seq_data(
                files.get_raw_seq_data(_RESULTS.name, name), "pedestrian"
            )
        )
        for name in names
    }
    return float(metric.combine_sequences(scores)["HOTA"].mean())


if __name__ == "__main__":
    print(json.dumps(best_settings(Path(sys.argv[1]), int(sys.argv[2]), json.loads(sys.argv[3]))))
