"""Small user projects on disk, and the examples in the manual."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.trackers.adapted import A, frame

MANUAL = Path(__file__).parents[2] / "docs" / "adapters.md"
TRACKER = """
{imports}

class Tracker:
    def __init__(self, offset=0):
        self.offset = offset

    def update(self, detections):
        {inside}
        return [[*row[:4], ID + self.offset] for row in detections]
"""


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def tracker_file(imports="ID = 1", inside="pass"):
    """A tracker that gives every detection the ID ``ID``, wherever that comes from."""
    return TRACKER.format(imports=imports, inside=inside)


def first_id(tracker):
    return tracker.step(frame(A)).ids[0]


@contextmanager
def imports_undone(folder):
    path = sys.path[:]
    yield
    sys.path[:] = path
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]
