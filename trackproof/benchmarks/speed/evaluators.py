"""The peers that compute HOTA, CLEAR and Identity.

Each function reads the files and applies the protocol, and returns the call that computes all
three metrics and gives the combined HOTA. Run as a script, this is a peer's whole process, so it
imports nothing of trackproof.
"""

import sys
from collections.abc import Callable
from pathlib import Path

_DISTRACTORS = {"mot17": {2, 7, 8, 12}, "mot20": {2, 6, 7, 8, 12}}


def motrics(truth: Path, results: Path, protocol: str, arrays: bool = False) -> Callable[[], float]:
    """It computes faster on ``arrays``, but making them takes longer than that saves."""
    import motrics as peer
    import numpy as np

    sequences = [
        peer.preprocess_motchallenge(
            peer.load_motchallenge_gt(truth / path.stem / "gt/gt.txt"),
            peer.load_motchallenge(path),
            benchmark=protocol.upper(),
        )
        for path in results.iterdir()
    ]
    if arrays:
        for _, truth_boxes, _, result_boxes in sequences:
            for boxes in (truth_boxes, result_boxes):
                boxes[:] = [np.array(frame, float).reshape(-1, 4) for frame in boxes]

    def compute() -> float:
        scores = [
            peer.evaluate(peer.Frames(*each[:2]), peer.Frames(*each[2:])).hota for each in sequences
        ]
        # Its native interface does not combine sequences.
        found, missed, false, association = np.array(
            [(s.hota_tp_alphas, s.hota_fn_alphas, s.hota_fp_alphas, s.assa_alphas) for s in scores]
        ).swapaxes(0, 1)
        return float(np.sqrt((found * association).sum(0) / (found + missed + false).sum(0)).mean())

    return compute


def boxmot(truth: Path, results: Path, protocol: str) -> Callable[[], float]:
    # These are the steps of its public call, without the worker pool and data set configuration.
    from boxmot.engine.eval import motmetrics as peer

    sequences = {}
    for path in results.iterdir():
        names = {"seq_name": path.stem, "seq_info": {}}
        annotations = truth / path.stem / "gt/gt.txt"
        rows = peer._index_sequence_rows(
            **names, gt=peer._read_csv_matrix(annotations), tracker=peer._read_csv_matrix(path)
        )
        sequences[path.stem] = peer._build_aabb_sequence_data(
            **names,
            gt_path=annotations,
            tracker_path=path,
            class_id=None,
            distractor_ids=_DISTRACTORS[protocol],
            indexed_rows=rows,
        )

    def compute() -> float:
        bundles = {name: peer._eval_bundle(each) for name, each in sequences.items()}
        return float(peer._combine_bundles(bundles)["HOTA"]["HOTA"].mean())

    return compute


def trackeval(truth: Path, results: Path, protocol: str) -> Callable[[], float]:
    import trackeval as peer

    quiet = {"PRINT_CONFIG": False}
    names = [path.stem for path in results.iterdir()]
    folders = {"GT_FOLDER": str(truth), "TRACKERS_FOLDER": str(results.parent)}
    layout = {"TRACKER_SUB_FOLDER": "", "SKIP_SPLIT_FOL": True, "SEQ_INFO": dict.fromkeys(names)}
    choice = {"TRACKERS_TO_EVAL": [results.name], "BENCHMARK": protocol.upper()}
    data = peer.datasets.MotChallenge2DBox(folders | layout | choice | quiet)
    sequences = {
        name: data.get_preprocessed_seq_data(
            data.get_raw_seq_data(results.name, name), "pedestrian"
        )
        for name in names
    }
    metrics = peer.metrics.HOTA(), peer.metrics.CLEAR(quiet), peer.metrics.Identity(quiet)

    def compute() -> float:
        combined = [
            metric.combine_sequences({n: metric.eval_sequence(s) for n, s in sequences.items()})
            for metric in metrics
        ]
        return float(combined[0]["HOTA"].mean())

    return compute


EVALUATORS: dict[str, Callable[..., Callable[[], float]]] = {
    "motrics": motrics,
    "boxmot": boxmot,
    "trackeval": trackeval,
}

if __name__ == "__main__":
    print(EVALUATORS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])())
