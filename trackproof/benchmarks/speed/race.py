"""Timing contenders in turn."""

import gc
import math
import resource
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from trackproof.benchmarks.speed.results import Timing

OURS = "trackproof"
# No round starts after this long, except the second, and the third if the row is not very slow.
_SECONDS_A_ROW = 2.0
_PATIENCE = {1: math.inf, 2: 6.0}


class Prepared(NamedTuple):
    """A contender whose input is built.

    Attributes:
        run: Does the job afresh, and gives its outputs one by one. Only this is timed.
        quality: Judges those outputs.
        work: Counts the units of work behind them.
    """

    run: Callable[[], Iterable[Any]]
    quality: Callable[[list[Any]], float | None] = lambda outputs: None
    work: Callable[[list[Any]], int] = len


def single(call: Callable[[], float]) -> Prepared:
    """A job that is one call, which returns its quality figure."""
    return Prepared(lambda: [call()], lambda outputs: float(outputs[0]))


def race(builders: Mapping[str, Callable[[], Prepared]], repeats: int) -> tuple[list[Timing], int]:
    """Each contender's best time, and the number of rounds, in each of which all ran once.

    The first round warms up and is judged. A peer that raises there is listed with its error.
    Slow jobs stop short of ``repeats``.
    """
    entries, work, best, timings = {}, {}, {}, {}
    for name, build in builders.items():
        try:
            entry = build()
            outputs: list[Any] = []
            seconds = _timed(entry, outputs.extend)
            timings[name] = Timing(name=name, quality=entry.quality(outputs))
            entries[name], work[name], best[name] = entry, entry.work(outputs), seconds
        except Exception as error:
            if name == OURS:
                raise
            timings[name] = Timing(name=name, absence=f"raised {error!r}")
    rounds = 1
    while rounds < repeats and rounds * sum(best.values()) < _PATIENCE.get(rounds, _SECONDS_A_ROW):
        rounds += 1
        for name, entry in entries.items():
            # Outputs are dropped as they come, as in a video loop.
            best[name] = min(best[name], _timed(entry, deque[Any](maxlen=0).extend))
    for name, seconds in best.items():
        timings[name] = timings[name].but(seconds=seconds / work[name])
    return list(timings.values()), rounds


def wait_for(builders: Mapping[str, Callable[[], Prepared]]) -> list[Timing]:
    """Each contender's wall time in one run. What must be warm is for its builder to warm."""
    timings = []
    for name, build in builders.items():
        entry, outputs = build(), list[Any]()
        start = time.perf_counter()
        used = _timed(entry, outputs.extend)
        seconds = time.perf_counter() - start
        timings.append(
            Timing(name=name, seconds=seconds, cpu_seconds=used, quality=entry.quality(outputs))
        )
    return timings


def _timed(entry: Prepared, consume: Callable[[Iterable[Any]], None]) -> float:
    # The collector would charge one contender for walking another's prepared input.
    collecting = gc.isenabled()
    gc.disable()
    try:
        start = _cpu_seconds()
        consume(entry.run())
        return _cpu_seconds() - start
    finally:
        if collecting:
            gc.enable()


def _cpu_seconds() -> float:
    """Of every thread of this process, and of the children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
