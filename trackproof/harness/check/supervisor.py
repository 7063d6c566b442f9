"""Keeping the tracker in a child process, so that its hang or death is only a finding."""

import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from traceback import FrameSummary
from typing import Any, Self

from trackproof.core.errors import InputError
from trackproof.core.parcels import Parcel
from trackproof.core.sequence import Sequence
from trackproof.harness.check.cases import Case
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.check.judging import case_of
from trackproof.harness.check.pulse import STEP, SharedPage
from trackproof.harness.check.watchdog import Watchdog
from trackproof.harness.invariants import crashes
from trackproof.harness.invariants.base import Invariant
from trackproof.harness.invariants.rig import IDLE
from trackproof.harness.strategies.world import World
from trackproof.trackers.loading import TrackerSpec

_IN_CHILD = "TRACKPROOF_SUPERVISED"
_MAIN = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from trackproof.harness.check.child import main; main(sys.argv[1])"
)
# Multiples of hang_seconds, for work that is done once: loading models, warming up.
_FIRST_BUILD, _FIRST_RUN = 30, 3
# Once a tracker is known to hang, it gets this long, or thrice its slowest sound step.
_SHORT_LIMIT = 1.0
_CROWD = 40


class Died(Exception):
    """The tracker hung, or its process ended, on ``case.scene``."""

    def __init__(self, case: Case) -> None:
        super().__init__(case.message)
        self.case = case


class Supervisor:
    """Calls a ``Judge`` in a child, and starts another child when one has died.

    Attributes:
        world: Once it is set, a new child is told it and does not probe.
        broken: The scenes of ``Tab.broken`` that no one has yet taken.
    """

    def __init__(self, spec: TrackerSpec, declared: Declarations, own: Iterable[Invariant]) -> None:
        if os.environ.get(_IN_CHILD):
            raise InputError(
                "importing the tracker starts another check; "
                'put the call under if __name__ == "__main__":'
            )
        own = tuple(own)
        self._job = Parcel.of(own, "an invariant"), pickle.dumps(spec), declared
        self._hang_seconds = declared.hang_seconds
        self._child: _Child | None = None
        self._slowest: float | None = None
        self.world: World | None = None
        self.steps = self.work = self.deaths = 0
        self.broken: dict[str, Sequence] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *details: object) -> None:
        if self._child:
            self._child.close(gently=error is None)

    def call(self, method: str, *arguments: object) -> Any:
        """Raises ``Died`` if the child does."""
        if self._child is None:
            self._child = _Child(_FIRST_BUILD * self._hang_seconds)
            self._exchange(self._child, "start", self._job)
            if self.world:
                self._exchange(self._child, "assume", (self.world,))
        return self._exchange(self._child, method, arguments)

    def _exchange(self, child: "_Child", method: str, arguments: tuple[object, ...]) -> Any:
        scene = None
        for kind, content in child.replies_to(method, arguments):
            if kind == "running":
                fullest, scene = content
                child.watchdog.limit = self._limit(child.runs) * (1 + (fullest / _CROWD) ** 2)
                child.runs += 1
            elif kind == "done":
                answer, tab = content
                self.steps += tab.steps
                self.work += tab.work
                self.broken |= tab.broken
                return answer
            else:
                raise InputError(content) if kind == "refused" else RuntimeError(content)
        raise self._inquest(child, scene)

    def _limit(self, runs: int) -> float:
        if self._slowest is not None:
            return min(max(_SHORT_LIMIT, 3 * self._slowest), _FIRST_RUN * self._hang_seconds)
        return self._hang_seconds * (1 if runs else _FIRST_RUN)

    def _inquest(self, child: "_Child", last_scene: bytes | None) -> Exception:
        status, hung = child.process.wait(), child.watchdog.bitten
        step, note, log = child.page.numbers[STEP], child.page.note, child.last_words()
        if hung:
            self._slowest = max(self._slowest or 0.0, child.watchdog.longest)
        child.close(gently=False)
        self._child = None
        self.deaths += 1
        how = f"exited with status {status}"
        if status < 0:
            how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        if last_scene is None:
            what = "did not finish" if hung else how
            return InputError(
                f"the process that loads and builds the tracker {what}\n{log}".strip()
            )
        scene: Sequence = pickle.loads(last_scene)
        frame = scene.first_frame + (scene.length - 1 if step == IDLE else max(step, 0))
        if hung:
            return Died(case_of(crashes.no_hang.name, crashes.hang(frame, note), scene))
        return Died(case_of(crashes.no_crash.name, crashes.death(frame, how, log), scene))


class _Child:
    def __init__(self, limit: float) -> None:
        self._stack = ExitStack()
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="trackproof-")))
        self.page = SharedPage(folder / "pulse", create=True)
        self.page.numbers[STEP] = IDLE
        self._stack.callback(self.page.close)
        self._log = folder / "stderr"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _MAIN, str(folder / "pulse"), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # The hash seed decides the order of a set of strings.
                env={"PYTHONHASHSEED": "0", **os.environ, _IN_CHILD: "1"},
            )
        self.watchdog = Watchdog(self.process.pid, self.page, limit)
        self.watchdog.start()
        self.runs = 0

    def replies_to(self, method: str, arguments: tuple[object, ...]) -> Iterator[tuple[str, Any]]:
        """They end when the child does."""
        assert self.process.stdin
        assert self.process.stdout
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            self.process.stdin.write(pickle.dumps((method, arguments)))
            self.process.stdin.flush()
            while True:
                yield pickle.load(self.process.stdout)

    def last_words(self) -> str:
        """The calls that a fatal signal interrupted, or else the end of standard error."""
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - 8192))
            text = log.read().decode(errors="replace")
        _, fatal, stack = text.rpartition("Fatal Python error")
        places = re.findall(r'File "(.*)", line (\d+) in (.*)', stack if fatal else "")
        calls = [FrameSummary(path, int(line), name) for path, line, name in reversed(places)]
        return crashes.calls_text(calls) or "\n".join(text.strip().splitlines()[-4:])

    def close(self, *, gently: bool) -> None:
        assert self.process.stdin
        assert self.process.stdout
        self.watchdog.dismissed.set()
        self.watchdog.join()
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            # Its exit handlers may have files to write, as a coverage tool's do.
            self.process.wait(5 if gently else 0)
        self.watchdog.kill()
        self.process.wait()
        self.process.stdout.close()
        self._stack.close()
