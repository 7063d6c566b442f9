"""Every contender in the speed benchmark really does its job. No time is looked at."""

import pytest

from trackproof.benchmarks.speed.api import bench_speed
from trackproof.benchmarks.speed.inputs import CLUTTER_PER_OBJECT, MISS_RATE


def qualities(job, name):
    [row] = bench_speed(only=[job, name], repeats=1).rows
    assert [peer.absence for peer in row.peers if peer.absence] == []
    return row.ours.quality, {peer.name: peer.quality for peer in row.peers}


@pytest.mark.parametrize("job", ["bytetrack", "botsort", "deepsort"])
def test_trackers_reach_the_same_hota(job):
    ours, peers = qualities(job, "crowd-10")
    assert ours > 0.75
    assert list(peers.values()) == pytest.approx([ours] * len(peers), abs=0.04)


def test_sort():
    ours, peers = qualities("sort", "crowd-10")
    assert peers["pyxtrackers"] == pytest.approx(ours, abs=0.01)
    assert peers["trackforge"] > 0.45


@pytest.mark.parametrize(
    ("job", "name"),
    [
        ("ab3dmot", "highway"),
        ("eval-compute", "crowd-10"),
        ("eval-files", "crowd-10"),
        ("eval-command", "crowd-10"),
        ("kitti-sweep", "highway"),
        ("gospa", "crowd-50"),
    ],
)
def test_exact_jobs_agree(job, name):
    ours, peers = qualities(job, name)
    assert ours > 0.3
    assert list(peers.values()) == pytest.approx([ours] * len(peers), abs=1e-4)


@pytest.mark.parametrize("job", ["simulate", "faults"])
def test_simulators_miss_and_add_as_asked(job):
    ours, peers = qualities(job, "crowd-10")
    for share in (ours, *peers.values()):
        assert share == pytest.approx(1 - MISS_RATE + CLUTTER_PER_OBJECT, abs=0.025)
