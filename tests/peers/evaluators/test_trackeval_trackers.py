"""The built-in trackers' result files, scored by TrackEval."""

import pytest
from trackeval.datasets import MotChallenge2DBox
from trackeval.metrics import HOTA


@pytest.mark.parametrize(("tracker", "least"), [("bytetrack", 0.472), ("sort", 0.445)])
def test_hota_on_frcnn_detections(cli, fixtures, tmp_path, tracker, least):
    data = fixtures / "data/MOT17/train"
    cli("track", tracker, data, "-o", "out")
    dataset = MotChallenge2DBox(
        {
            "GT_FOLDER": str(data),
            "TRACKERS_FOLDER": str(tmp_path),
            "TRACKER_SUB_FOLDER": "",
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": dict.fromkeys(each.name for each in data.iterdir()),
            "PRINT_CONFIG": False,
        }
    )
    hota, scores = HOTA(), {}
    for name in dataset.seq_list:
        raw = dataset.get_raw_seq_data("out", name)
        scores[name] = hota.eval_sequence(dataset.get_preprocessed_seq_data(raw, "pedestrian"))
    found = hota.combine_sequences(scores)["HOTA"].mean()
    print(f"{tracker}: HOTA {found:.4f}")
    assert found >= least
