"""Ratios, verdicts and tables, from made-up times."""

import pytest

from trackproof.benchmarks.speed.report import speed_report
from trackproof.benchmarks.speed.results import Goal, Row, Speed, Timing

TRACKING = Goal(unit="frame", quality="HOTA", ratio=2, worse=0.02, better=None)
AGREEING = Goal(quality="HOTA", ratio=2, worse=1e-4, better=1e-4)
ABSENT = Timing(name="absent", absence="not installed")


def timing(seconds, quality=0.5, name="peer"):
    return Timing(name=name, seconds=seconds, quality=quality)


def row(goal, ours, *peers):
    return Row(job="job", input="input", goal=goal, rounds=3, ours=ours, peers=peers)


def speed(*rows):
    versions = {"peer": "1.0", "absent": None}
    return Speed(hardware="a processor", load_average=0, versions=versions, rows=rows)


@pytest.mark.parametrize(
    ("measured", "ratio", "verdict"),
    [
        (row(TRACKING, timing(1), timing(9), timing(2)), 2, "met"),
        (row(TRACKING, timing(1), timing(9), timing(1.9)), 1.9, "missed"),
        (row(TRACKING, timing(1), timing(9), ABSENT), 9, "open"),
        (row(TRACKING, timing(1), timing(1.5), ABSENT), 1.5, "missed"),
        (row(TRACKING, timing(1), ABSENT), None, "open"),
        (row(TRACKING, timing(1, 0.4), timing(9)), 9, "unequal quality"),
        (row(TRACKING, timing(1, 0.6), timing(9)), 9, "met"),
        (row(AGREEING, timing(1, 0.501), timing(9)), 9, "unequal quality"),
        (row(Goal(seconds=0.3), timing(0.2)), None, "met"),
        (row(Goal(seconds=0.3), timing(0.4)), None, "missed"),
        (row(Goal(), timing(1)), None, None),
    ],
)
def test_ratio_and_verdict(measured, ratio, verdict):
    assert (measured.ratio, measured.verdict) == (ratio, verdict)


def test_qualities_are_in_the_order_of_the_peers():
    peers = timing(2e-3, 0.3, "slow"), ABSENT, timing(9e-6, 0.4, "fast")
    text = speed_report(speed(row(TRACKING, timing(3e-6), *peers))).terminal()
    for part in ("3 µs/frame", "HOTA 0.500 / 0.400 / 0.300", "3x", "fast 9 µs, slow 2 ms"):
        assert part in text
    assert text.endswith("absent: not installed.\n\nTargets: 1 open.")


def test_overhead_is_a_percentage():
    text = speed_report(speed(row(Goal(ratio=1 / 1.1), timing(1.25), timing(1)))).terminal()
    assert text.splitlines()[4].split()[-6:-3] == ["+25.0%", "+10.0%", "missed"]


def test_a_peers_error_stays_text_in_markdown():
    failed = Timing(name="peer", absence="raised <b>|")
    assert r"raised \<b\>\|" in speed_report(speed(row(TRACKING, timing(1), failed))).markdown()
