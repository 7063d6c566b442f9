import gc
import os
from types import SimpleNamespace

import pytest

from trackproof.benchmarks.speed import race as racing
from trackproof.benchmarks.speed.machine import on_cores
from trackproof.benchmarks.speed.race import OURS, Prepared, race, wait_for


@pytest.fixture
def clock(monkeypatch):
    """A clock that only the contenders move."""
    state = SimpleNamespace(now=0.0, order=[])
    monkeypatch.setattr(racing, "_cpu_seconds", lambda: state.now)

    def contender(name, *costs):
        def run():
            state.now += costs[min(state.order.count(name), len(costs) - 1)]
            state.order.append(name)
            yield from "ab"

        def quality(outputs):
            state.now += 100
            return outputs.count("a")

        def build():
            state.now += 100
            return Prepared(run, quality)

        return build

    state.contender = contender
    return state


def test_contenders_take_turns_and_only_their_best_run_counts(clock):
    builders = {OURS: clock.contender("us", 30, 0.5, 0.25, 1), "peer": clock.contender("it", 0.375)}
    timings, rounds = race(builders, 4)
    assert (rounds, clock.order) == (4, ["us", "it"] * 4)
    assert [(each.seconds, each.quality) for each in timings] == [(0.125, 1), (0.1875, 1)]
    assert gc.isenabled()


@pytest.mark.parametrize(("cost", "expected"), [(0.1, 9), (2, 3), (60, 2)])
def test_a_slow_peer_gets_as_many_runs_as_we_do(clock, cost, expected):
    _, rounds = race({OURS: clock.contender("us", 0.001), "peer": clock.contender("it", cost)}, 9)
    assert (rounds, clock.order) == (expected, ["us", "it"] * expected)


def test_a_peer_that_raises_is_listed_and_our_own_error_is_not_hidden(clock):
    def broken():
        return Prepared(lambda: [1 / 0])

    (_, peer), _ = race({OURS: clock.contender("us", 1), "peer": broken}, 2)
    assert peer.seconds is None
    assert "ZeroDivisionError" in peer.absence
    with pytest.raises(ZeroDivisionError):
        race({OURS: broken}, 2)


def test_a_wait_is_one_run_in_wall_time_beside_its_cpu_time(clock, monkeypatch):
    monkeypatch.setattr(racing, "time", SimpleNamespace(perf_counter=lambda: clock.now / 2))
    [ours] = wait_for({OURS: clock.contender("us", 8)})
    assert (ours.seconds, ours.cpu_seconds, ours.quality, clock.order) == (4, 8, 1, ["us"])


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux pins a process")
def test_the_cores_are_given_back():
    before = os.sched_getaffinity(0)
    with on_cores(1):
        assert len(os.sched_getaffinity(0)) == 1
    assert os.sched_getaffinity(0) == before
