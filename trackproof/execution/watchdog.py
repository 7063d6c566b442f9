"""What a hang is: a step that has computed, or slept, for its whole limit.

Time spent waiting for a processor, importing or compiling hardly counts.
"""

import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from trackproof.core import system
from trackproof.core.heartbeat import EXCUSES, LIMIT, SCALE, Heartbeat, share

if TYPE_CHECKING:
    import psutil

_POLL_SECONDS = 0.1
_MOST_EXCUSED_SECONDS = 900
# A process that waits for a processor or a disk still runs out of time, this much more slowly.
_STARVED_RATE = 0.02
# Where the system does not say who sleeps, it is whoever used less of a core in the last polls.
_IDLE_SHARE, _IDLE_POLLS = 0.03, 10
_SLOW_BY_RIGHT = (
    *("importlib._bootstrap", "numba.core", "torch._dynamo", "torch._inductor", "torch.jit"),
    *("torch.utils.cpp_extension", "jax._src.compiler", "cupy.cuda.compiler", "pyximport"),
)


def be_watched(path: Path, parent: "psutil.Process") -> None:
    """In a child: share the heartbeat, and never outlive the parent."""
    threading.Thread(target=_look_on, args=(share(path), parent), daemon=True).start()


def _look_on(heartbeat: Heartbeat, parent: "psutil.Process") -> None:
    """Say where a slow step is, and whether it has an excuse."""
    place = None
    while system.is_alive(parent):
        time.sleep(_POLL_SECONDS)
        if place == (place := heartbeat.place) and place:
            frame = sys._current_frames()[threading.main_thread().ident or 0]
            calls = list(traceback.walk_stack(frame))
            if any(str(f.f_globals.get("__name__")).startswith(_SLOW_BY_RIGHT) for f, _ in calls):
                heartbeat.numbers[EXCUSES] += 1
            else:
                # As faulthandler writes it.
                heartbeat.note = "".join(
                    f'  File "{call.f_code.co_filename}", line {line} in {call.f_code.co_name}\n'
                    for call, line in calls
                )
    system.kill_family(type(parent)())


class Watchdog(threading.Thread):
    """Kills a child whose step hangs.

    Attributes:
        ceiling: No limit counts for more seconds than this.
        slowest: The most seconds that a step of ordinary size has had, and then returned.
        bitten: Whether it killed the child.
    """

    def __init__(self, process: "psutil.Process", heartbeat: Heartbeat, ceiling: float) -> None:
        super().__init__(daemon=True)
        self.process, self.heartbeat, self.ceiling = process, heartbeat, ceiling
        self.slowest, self.bitten = 0.0, False
        self.dismissed = threading.Event()

    def run(self) -> None:
        numbers, place, excuses = self.heartbeat.numbers, None, 0.0
        stalled = excused = 0.0
        polls: deque[tuple[float, float]] = deque(maxlen=_IDLE_POLLS)
        while not self.dismissed.wait(_POLL_SECONDS):
            if place != (place := self.heartbeat.place) or not place:
                self.slowest, stalled, excused = max(self.slowest, stalled), 0.0, 0.0
                polls.clear()
                continue
            limit, scale = min(numbers[LIMIT], self.ceiling), numbers[SCALE] or 1.0
            passed, spent = self._poll(polls)
            if excuses != (excuses := numbers[EXCUSES]) and excused < _MOST_EXCUSED_SECONDS:
                excused += passed
            else:
                stalled += spent / scale
            if stalled > limit and place == self.heartbeat.place:
                self._bite()
                return

    def _poll(self, polls: deque[tuple[float, float]]) -> tuple[float, float]:
        """The seconds since the last poll, and how many of them count."""
        import psutil

        computed, states = 0.0, []
        for process in system.family_of(self.process):
            with suppress(psutil.Error):
                computed += sum(process.cpu_times()[:2])
                states.append(system.is_asleep(process))
        polls.append((now := time.monotonic(), computed))
        if len(polls) < 2:
            return 0.0, 0.0
        # Time for which this thread itself did not run, as on a suspend, does not count.
        passed = min(now - polls[-2][0], 3 * _POLL_SECONDS)
        used = min(max(computed - polls[-2][1], passed * _STARVED_RATE), passed)
        asleep = all(states) and used < passed / 4
        if None in states:
            asleep = computed - polls[0][1] < _IDLE_SHARE * (now - polls[0][0])
        return passed, passed if asleep else used

    def _bite(self) -> None:
        import psutil

        self.bitten = True
        # Native code that holds the GIL leaves no note, but it does answer a signal.
        if system.STACK_SIGNAL is not None:
            with suppress(psutil.Error):
                self.process.send_signal(system.STACK_SIGNAL)
            time.sleep(2 * _POLL_SECONDS)
        system.kill_family(self.process)
