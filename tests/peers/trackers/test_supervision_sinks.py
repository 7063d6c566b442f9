"""What supervision's sinks write reads back as what they were given."""

import numpy as np
import pytest
import supervision as sv

from tests.formats.samples import assert_walkers, class_labels, walkers
from trackproof import read_detections, read_results


@pytest.mark.parametrize(("sink", "name"), [(sv.CSVSink, "a.csv"), (sv.JSONSink, "a.json")])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_sink(tmp_path, sink, name, labelled):
    rows = np.array(walkers())
    labels = {
        "class_id": np.array([0, 2, 0, 2]),
        "confidence": np.array([0.9, 0.8, 0.7, 0.6], np.float32),
        "data": {"class_name": np.array(["person", "car, small", "person", "car, small"])},
    }
    with sink(str(tmp_path / name)) as opened:
        opened.append(sv.Detections.empty(), {"frame_index": 0})
        for frame in range(1, 13):
            boxes = sv.xywh_to_xyxy(np.vstack([rows[rows[:, 0] == frame, 2:6], [5, 5, 9, 9]]))
            tracked = sv.Detections(
                boxes, tracker_id=np.array([1, 2, 3, -1]), **(labels if labelled else {})
            )
            opened.append(tracked, {"frame_index": frame})
    [found] = read_results(tmp_path / name)
    assert_walkers(found)
    assert len(read_detections(tmp_path / name)[0]) == 48
    if labelled:
        assert class_labels(found)[:3] == ["person", "car, small", "person"]
        np.testing.assert_allclose(found.scores[:3], [0.9, 0.8, 0.7], atol=1e-6)
    else:
        assert found.classes is found.scores is None
