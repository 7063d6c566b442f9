"""Small suites and imperfect trackers for the tests of stress and compare."""

from pathlib import Path

from trackproof.harness.stress.api import stress

SMALL = {"seeds": 4, "frames": 40, "invariants": False, "swap": False, "workers": 0}
MISSES = {"name": "misses", "values": [0.2, 0.6]}

TRACKER_FILE = """
import os, time
from pathlib import Path

import trackproof

MAX_AGE = 30


class Mine:
    '''ByteTrack that logs each run, and meets its `fate` in a frame of over 25 detections.'''

    def __init__(self, fate="", log="", pause=0.0):
        self.inner = trackproof.make_tracker("bytetrack", max_age=MAX_AGE)
        self.fate, self.log, self.pause = fate, log, pause

    def step(self, detections):
        if self.log:
            with Path(self.log).open("a") as file:
                print(os.getppid(), file=file)
            self.log = ""
            time.sleep(self.pause)
        if len(detections) > 25:
            if self.fate == "raise":
                raise MemoryError("too many")
            if self.fate == "exit":
                raise SystemExit(3)
            if self.fate == "crash":
                os._exit(3)
            while self.fate == "hang":
                pass
        return self.inner.step(detections)
"""


def small(*trackers, axes=(MISSES,), **settings):
    return stress(*trackers, **SMALL | {"axes": list(axes)} | settings)


def write_tracker(folder):
    path = Path(folder, "mine.py")
    path.write_text(TRACKER_FILE)
    return f"{path}:Mine"


def runs_in(log):
    """The parent process of each run that `Mine` has logged."""
    return list(map(int, log.read_text().split())) if log.exists() else []
