"""Time stamps and velocities in a table."""

import numpy as np
import pandas as pd
import pytest

from tests.formats.samples import assert_walkers, records, save, walkers
from trackproof import InputError, evaluate, read_detections, read_results, reading, track_dataset

FRAME = pd.DataFrame(records())
SECONDS = FRAME["frame"] * 0.04 + (FRAME["frame"] > 6) * 0.5
DATES = pd.Timestamp("2024-05-01 23:59:59.8") + pd.to_timedelta(SECONDS, "s")
CLOCKS = {
    "seconds": ("timestamp", SECONDS),
    "stated unit": ("Time (ms)", SECONDS * 1000),
    "epoch seconds": ("t", SECONDS + 1.7e9),
    "epoch milliseconds": ("ts", (SECONDS * 1e3).round().astype(int) + 17 * 10**11),
    "epoch nanoseconds": ("stamp", (SECONDS * 1e9).round().astype(int) + 17 * 10**17),
    "dates": ("datetime", DATES),
    "dates with a zone": ("time", DATES.dt.tz_localize("UTC")),
    "durations": ("time", pd.to_timedelta(SECONDS, "s")),
    "a clock": ("time", SECONDS.map("0:01:{:06.3f}".format)),
    "a time for each row": ("time", SECONDS + (FRAME["id"] - 1) / 1000),
}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", CLOCKS)
def test_trackers_are_given_the_times(tmp_path, name, suffix):
    table = FRAME.assign(**dict([CLOCKS[name]])).query("frame != 3")
    path = save(tmp_path / f"det.{suffix}", getattr(table, f"to_{suffix}")(index=False))
    [found] = read_detections(path)
    times = [step.time for step in found.steps()]
    np.testing.assert_allclose(np.diff(times), np.diff(SECONDS[::3]), atol=1e-5)
    assert found.frame_rate == 25


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (SECONDS * 1000, "in no stated unit; name that column time_s, time_ms"),
        (45413.5 + SECONDS / 86400, "write dates as dates"),
        (SECONDS / 86400, "in no stated unit"),
        (SECONDS.round(), "frame 2 is no later than the frame before"),
        (SECONDS.where(FRAME.index != 5), r"row 5: the time \(column time\)"),
    ],
)
def test_bad_times_stop_a_tracker_but_not_a_score(stamps, message):
    table = FRAME.assign(time=stamps)
    with pytest.raises(InputError, match=message):
        read_detections(table)
    with reading(frame_rate=25):
        assert read_detections(table)[0].frame_rate == 25
    assert evaluate(table, table).combined["HOTA"] == 1


def test_tables_with_no_frames_pair_by_time():
    timed = FRAME.assign(time=SECONDS).drop(columns="frame")
    assert_walkers(*read_results(timed))
    late = timed[6:].assign(time=SECONDS + 0.001)
    for truth in (timed, FRAME.assign(time=SECONDS)):
        assert evaluate(truth, late).combined["CLR_TP"] == 30
    assert evaluate(timed[:-3], timed).combined["CLR_FP"] == 3
    [run] = track_dataset("sort", late)
    assert evaluate(timed, run).combined["CLR_FP"] == 0 < len(run.results)
    with pytest.raises(InputError, match=r"time stamps .* are not the truth's"):
        evaluate(timed, timed.assign(time=SECONDS + 100))
    with pytest.raises(InputError, match="which time is which frame is not plain"):
        evaluate(walkers(), late)


def test_velocities_of_points():
    table = pd.DataFrame({"frame": [1, 2], "id": 1, "x": 0, "y": 1, "z": 2, "vx": -1, "vy": 4})
    with pytest.raises(InputError, match="has vx but no vz"):
        read_detections(table)
    assert next(read_detections(table.assign(vz=5))[0].steps()).velocities.tolist() == [[-1, 4, 5]]
    tracks = table.assign(vz=[None, 8])
    found = evaluate(table.assign(vz=5), tracks, metrics="kinematic").combined
    assert found["velocity_rmse"] == 3
