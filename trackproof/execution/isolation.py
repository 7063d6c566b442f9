"""Child processes for tasks that may crash or hang, and the watchdog that ends a hang."""

import faulthandler
import logging
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor
from tqdm import tqdm

# Cores are shared out by process, and sums then do not depend on how many there are.
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# loky would take a child that grows by 300 MB for a leak, and replace it. Compiling, or importing
# PyTorch, takes more than that.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize)}
_STDOUT, _STDERR = 1, 2

_notices = logging.getLogger("trackproof")
_children: dict[tuple[str, int], "_Child"] = {}
_ended: set[str] = set()
_lock = threading.Lock()
# Set in a child only: where it leaves its stack as it dies.
_last_words: IO[str] | None = None


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task whose process died. ``place`` is where it was, if known."""

    kind: Literal["crash", "hang"]
    place: str

    def __str__(self) -> str:
        what = "it hung" if self.kind == "hang" else "its process died"
        return f"{what} at {self.place}" if self.place else what


@contextmanager
def watchdog(seconds: float) -> Iterator[Callable[[], None]]:
    """End this child if ``seconds`` pass without a call of the function given to the block.

    It also catches a loop in native code that holds the GIL. Outside a child it does nothing.
    """
    # Arming starts a thread, so it is done at most once in each interval.
    interval, armed_at = seconds / 10, -float("inf")

    def alive() -> None:
        nonlocal armed_at
        if _last_words is not None and (now := time.monotonic()) - armed_at > interval:
            armed_at = now
            faulthandler.dump_traceback_later(seconds + interval, exit=True, file=_last_words)

    alive()
    try:
        yield alive
    finally:
        if _last_words is not None:
            faulthandler.cancel_dump_traceback_later()


def run_in_child(session: str, call: Any) -> Any:
    """Run a pickled ``(function, argument)`` in the child of this session and thread."""
    key = session, threading.get_ident()
    with _lock:
        if session in _ended:
            raise RuntimeError("the pool is closed")
        if key not in _children:
            _children[key] = _Child()
        child = _children[key]
    # Waiting here tells a child that cannot start from a task that kills it.
    child.started.result()
    try:
        return child.executor.submit(_call, call).result()
    except BrokenProcessPool:
        with _lock:
            if _children.pop(key, None) is None:
                raise
        lost = child.cause_of_death()
        child.end()
        return lost


def end_children(session: str) -> None:
    with _lock:
        _ended.add(session)
        children = [_children.pop(key) for key in list(_children) if key[0] == session]
    for child in children:
        child.end()


class _Child:
    def __init__(self) -> None:
        # Dask's workers are daemons, which may not have children for fear of orphans. Ours watch
        # their parent.
        multiprocessing.current_process().daemon = False
        self._folder = tempfile.TemporaryDirectory(prefix="trackproof-")
        self._stack = Path(self._folder.name, "stack")
        self.executor = ProcessPoolExecutor(
            max_workers=1,
            initializer=_prepare,
            initargs=(self._stack, os.getpid(), _notices.isEnabledFor(logging.INFO)),
            env={name: os.environ.get(name, "1") for name in _ONE_THREAD} | _NO_RESTARTS,
        )
        self.started = self.executor.submit(os.getpid)

    def cause_of_death(self) -> Lost:
        stack = self._stack.read_text(errors="replace")
        threads = [thread for thread in stack.split("\n\n") if " in _call\n" in thread]
        frames = [line for line in "".join(threads).splitlines() if line.startswith("  File ")]
        place = ""
        if frames:
            _, path, position = frames[0].split('"', 2)
            place = Path(path).name + position
        return Lost("hang" if stack.startswith("Timeout") else "crash", place)

    def end(self) -> None:
        self.executor.shutdown(kill_workers=True)
        if self.started.exception() is None:
            _end_group(self.started.result())
        self._folder.cleanup()


def _end_group(leader: int) -> None:
    """End a child with whatever it started, such as the program of an ``exec:`` tracker."""
    with suppress(OSError):
        if os.name == "posix":
            os.killpg(leader, signal.SIGKILL)
        else:
            os.kill(leader, signal.SIGTERM)


def _prepare(stack: Path, parent: int, notices: bool) -> None:
    global _last_words
    # Ctrl-C is the parent's to handle, and standard output its alone to write.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        os.setsid()
    os.dup2(_STDERR, _STDOUT)
    # tqdm's own lock is a named semaphore, which a killed child would leak.
    tqdm.set_lock(threading.RLock())
    if notices:
        _notices.setLevel(logging.INFO)
        _notices.addHandler(logging.StreamHandler())
    _last_words = stack.open("w")
    faulthandler.enable(_last_words)
    threading.Thread(target=_follow, args=(psutil.Process(parent),), daemon=True).start()


def _follow(parent: psutil.Process) -> None:
    """Do not outlive a parent that was killed."""
    with suppress(psutil.NoSuchProcess):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    _end_group(os.getpid())


def _call(call: Any) -> Any:
    function, argument = call.open()
    return function(argument)
