"""What release 0.1.0 stored still opens, and the names in its manual still import.

0.1.0.zip holds simulated files as that release wrote them.
"""

import json
import pkgutil
import shutil
from pathlib import Path

import numpy as np
import pytest

import trackproof

HERE = Path(__file__).parent
FAILURE = "cases/survives_later_miss-7fffe5f9.json"


@pytest.fixture(autouse=True)
def released(cli):
    shutil.unpack_archive(HERE / "0.1.0.zip")


def test_every_documented_name_imports():
    for name in (HERE / "0.1.0-names.txt").read_text().split():
        pkgutil.resolve_name(f"trackproof.{name}")


@pytest.mark.parametrize(
    ("stored", "tracker"),
    [
        ("boxes/results.json", "bytetrack"),
        ("cuboids/results.json", "ab3dmot"),
        ("comparison/comparison.json", "bytetrack"),
    ],
)
def test_stored_results_give_their_page(cli, stored, tracker):
    before = Path(stored).read_bytes()
    cli("report", stored)
    [page] = Path(stored).parent.glob("*.html")
    assert tracker in page.read_text()
    assert Path(stored).read_bytes() == before


@pytest.mark.parametrize(("baseline", "tracker"), [("boxes", "bytetrack"), ("cuboids", "ab3dmot")])
def test_a_stored_baseline_passes_its_tracker_and_fails_a_worse_one(cli, baseline, tracker):
    command = "compare", f"{baseline}/results.json", tracker, "--workers", 0
    cli(*command)
    cli(*command, "--set", "max_age=1", status=1)


def test_saved_cases_still_fail_their_tracker_and_no_sound_one(cli):
    cases = list(Path("cases").glob("*.json"))
    assert len(cases) == 3
    for case in cases:
        cli("replay", case, "bytetrack")
    assert "survives_later_miss" in cli("replay", FAILURE, "tracker.py:Tracker", status=1).output


def test_stored_tracks_score_the_same(cli):
    scores = json.loads(cli("eval", "scenes", "tracks", "--json").stdout)["combined"]
    assert scores["HOTA"] == pytest.approx(0.7009375837, abs=1e-10)


def test_sidecars_are_read_whole():
    [truth] = trackproof.read_truth("scenes")
    [tracks] = trackproof.read_results("tracks")
    for sequence, sidecar in (
        (truth, "scenes/camera_pan-0/gt/gt.txt.npz"),
        (tracks, "tracks/camera_pan-0.txt.npz"),
    ):
        with np.load(sidecar) as stored:
            for column in set(stored) - {"header"}:
                np.testing.assert_array_equal(getattr(sequence, column), stored[column])


@pytest.mark.parametrize(
    ("stored", "arguments"),
    [
        ("scenes", ["camera_pan", "--set", "duration=3"]),
        ("scenes3d", ["highway", "--set", "duration=2", "--geometry", "cuboid"]),
    ],
)
def test_a_seed_simulates_the_same_bytes(cli, stored, arguments):
    cli("simulate", *arguments, "-o", "again")
    files = list(Path(stored).rglob("*.txt"))
    assert len(files) == 2
    for file in files:
        assert Path("again", file.relative_to(stored)).read_bytes() == file.read_bytes()


def test_a_tuned_tracker_and_stored_scenes_are_tracked(cli):
    cli("track", "tuned.toml", "scenes", "-o", "tuned")
    cli("track", "bytetrack", "scenes", "-o", "plain")
    assert Path("tuned/camera_pan-0.txt").read_text() == Path("plain/camera_pan-0.txt").read_text()
    cli("track", "ab3dmot", "scenes3d", "-o", "cars")
    assert trackproof.evaluate("scenes3d", "cars").as_dict()["combined"]["HOTA"] > 0.3


def test_a_fitted_detector_simulates(cli):
    cli("simulate", "fitted", "--detector", "detector.toml", "-o", "fitted")
    [detections] = trackproof.read_detections("fitted")
    assert len(detections.frames) > 0
