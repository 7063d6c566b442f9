"""Telling a step that hangs from one that is starved of a processor, importing or compiling."""

import threading
import time
from contextlib import suppress

import psutil

from trackproof.harness.check.pulse import BEATS, EXCUSES, STEP, SharedPage
from trackproof.harness.invariants.rig import IDLE

_POLL_SECONDS = 0.1
_MOST_EXCUSED_SECONDS = 900
# A process that waits for a processor or a disk still runs out of time, this much more slowly.
_STARVED_RATE = 0.02


class Watchdog(threading.Thread):
    """Kills a child whose step has had ``limit`` seconds: computing, or waiting of its own accord.

    Attributes:
        longest: The most seconds that a step has had, and then returned.
        bitten: Whether it killed the child.
    """

    def __init__(self, pid: int, page: SharedPage, limit: float) -> None:
        super().__init__(daemon=True)
        self.process, self.page, self.limit = psutil.Process(pid), page, limit
        self.longest, self.bitten = 0.0, False
        self.dismissed = threading.Event()

    def run(self) -> None:
        numbers = self.page.numbers
        beats = excuses = -1
        stalled = excused = 0.0
        before: tuple[float, float] | None = None
        while not self.dismissed.wait(_POLL_SECONDS):
            if beats != (beats := numbers[BEATS]) or numbers[STEP] == IDLE:
                self.longest = max(self.longest, stalled)
                stalled, excused, before = 0.0, 0.0, None
                continue
            computed, asleep = self._family_state()
            now = time.monotonic()
            if before:
                # Time for which this thread itself did not run, as on a suspend, does not count.
                passed = min(now - before[0], 3 * _POLL_SECONDS)
                used = min(max(computed - before[1], passed * _STARVED_RATE), passed)
                if excuses != (excuses := numbers[EXCUSES]) and excused < _MOST_EXCUSED_SECONDS:
                    excused += passed
                else:
                    stalled += passed if asleep and used < passed / 4 else used
            before = now, computed
            if stalled > self.limit:
                self.bitten = True
                self.kill()
                return

    def kill(self) -> None:
        for process in self._family():
            with suppress(psutil.Error):
                process.kill()

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def _family_state(self) -> tuple[float, bool]:
        """The processor time of the child and its own children, and whether all are asleep."""
        computed, asleep = 0.0, True
        for process in self._family():
            with suppress(psutil.Error):
                computed += sum(process.cpu_times()[:2])
                asleep &= process.status() in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)
        return computed, asleep
