"""Calling functions in a child process, so that a hang or a crash costs only that call."""

import faulthandler
import logging
import math
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal, Self

import cloudpickle

from trackproof.core import system
from trackproof.core.errors import InputError
from trackproof.core.heartbeat import GIVEN_UP, OPTIONAL, Heartbeat
from trackproof.core.loading import leave
from trackproof.execution.watchdog import Watchdog, be_watched

_MAIN = (
    "import sys; sys.path[:] = sys.argv[5:]; "
    "from trackproof.execution.supervisor import serve; serve(*sys.argv[1:5])"
)
_GRACE_SECONDS = 5
_LOG_BYTES, _LOG_LINES = 8192, 4
_notices = logging.getLogger("trackproof")
# Set in a child only.
_replies: IO[bytes] | None = None


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a call whose process hung or died.

    Attributes:
        how: How the process ended, as the rest of a sentence about it.
        calls: The file, line and function of each call under way, outermost first, if known.
        log: The end of its standard error, if the supervisor was quiet.
        step: The step that it was in; None outside a watched block.
        announced: The last thing that it announced, pickled.
        slowest: The most seconds that any of its earlier steps took.
        optional_work: Stands for the ``heartbeat.optional_work`` that it was lost in, if any.
    """

    kind: Literal["crash", "hang"]
    how: str = ""
    calls: tuple[tuple[str, int, str], ...] = field(default=(), repr=False)
    log: str = ""
    step: int | None = None
    announced: bytes | None = field(default=None, repr=False)
    slowest: float = 0.0
    optional_work: str = ""

    @property
    def place(self) -> str:
        places = (
            f"{Path(path).name}, line {line} in {name}" for path, line, name in self.calls[-1:]
        )
        return next(places, "")

    def __str__(self) -> str:
        what = "it hung" if self.kind == "hang" else "its process died"
        return f"{what} at {self.place}" if self.place else what


class Supervisor:
    """Keeps one child, and starts another when it has been lost. Use it in a ``with`` block.

    Args:
        quiet: Discard what the child prints. Otherwise it all goes to our standard error.
        environment: Variables for the child, where ours do not set them.

    Attributes:
        ceiling: The most seconds that a later child's steps get, whatever their own limit.
    """

    def __init__(self, quiet: bool = False, environment: Mapping[str, str] | None = None) -> None:
        refuse_endless_nesting()
        self.ceiling = math.inf
        # The hash seed decides the order of a set of strings.
        self._environment = {"PYTHONHASHSEED": "0", **(environment or {})}
        self._quiet, self._closed = quiet, False
        self._child: _Child | None = None
        self._busy = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def has_child(self) -> bool:
        """Whether the next call finds what earlier ones left in the child."""
        return self._child is not None

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """What the function returns, or ``Lost``. What it raises is raised here.

        All is sent as it pickles, so put users' objects in a ``Parcel``. The function says what
        counts as a hang with ``heartbeat.watched``.
        """
        request = pickle.dumps((function, arguments))
        with self._busy:
            while not isinstance(reply := self._exchange(request), tuple):
                if not reply.optional_work:
                    return reply
                given_up = self._environment.get(GIVEN_UP, "").split()
                if reply.optional_work in given_up:
                    return reply
                self._environment[GIVEN_UP] = " ".join([*given_up, reply.optional_work])
        if reply[0] == "raised":
            raise pickle.loads(reply[1])
        return pickle.loads(reply[1])

    def _exchange(self, request: bytes) -> tuple[str, bytes] | Lost:
        if self._closed:
            raise RuntimeError("the supervisor is closed")
        child = self._child = self._child or _Child(self._quiet, self._environment, self.ceiling)
        announced = None
        try:
            # Another thread may have closed it just before the child was there to be killed.
            for kind, content in () if self._closed else child.replies_to(request):
                if kind == "announced":
                    announced = content
                elif kind == "notice":
                    _notices.info("%s", content.decode())
                else:
                    return kind, content
        except BaseException:
            self._dismiss().close(0)
            raise
        return self._dismiss().inquest(announced)

    def close(self) -> None:
        """End the child. A call that another thread has under way is lost."""
        self._closed = True
        if self._busy.locked() and (child := self._child):
            system.kill_family(child.watchdog.process)
        with self._busy:
            if self._child:
                self._dismiss().close(_GRACE_SECONDS)

    def _dismiss(self) -> "_Child":
        child, self._child = self._child, None
        assert child
        return child


class _Child:
    def __init__(self, quiet: bool, environment: dict[str, str], ceiling: float) -> None:
        import psutil

        self._cleanup = ExitStack()
        self._folder = Path(self._cleanup.enter_context(system.scratch_folder()))
        self._heartbeat = Heartbeat(self._folder / "heartbeat")
        self._cleanup.callback(self._heartbeat.close)
        lifeline, held = os.pipe()
        self._cleanup.callback(os.close, held)
        arguments = self._folder, os.getpid(), lifeline, "quiet" if quiet else "loud", *sys.path
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _MAIN, *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log if quiet else None,
                env=environment | os.environ,
                **system.apart(lifeline),
            )
        os.close(lifeline)
        self.watchdog = Watchdog(psutil.Process(self._process.pid), self._heartbeat, ceiling)
        self.watchdog.start()

    def replies_to(self, request: bytes) -> Iterator[tuple[str, bytes]]:
        """They end when the child does."""
        assert self._process.stdin
        assert self._process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            while True:
                yield pickle.load(self._process.stdout)

    def inquest(self, announced: bytes | None) -> Lost:
        """Find out what became of a child that stopped answering, and clear up."""
        try:
            status, hung = self._wait(_GRACE_SECONDS), self.watchdog.bitten
            how = f"exited with status {status}"
            if status < 0:
                how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
            with (self._folder / "log").open("rb") as file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - _LOG_BYTES))
                log = "\n".join(file.read().decode(errors="replace").splitlines()[-_LOG_LINES:])
            if not (self._folder / "stack").exists():
                raise RuntimeError(f"a child process {how} before it was ready\n{log}")
            stack = (self._folder / "stack").read_text(errors="replace")
            threads = [thread for thread in stack.split("\n\n") if " in serve\n" in thread]
            stack = "".join(threads) or (self._heartbeat.note if hung else "")
            places = re.findall(r'File "(.*)", line (\d+) in (.*)', stack)
            return Lost(
                "hang" if hung else "crash",
                "did not finish" if hung else how,
                tuple((path, int(line), name) for path, line, name in reversed(places)),
                log.strip(),
                self._heartbeat.step,
                announced,
                self.watchdog.slowest,
                str(int(self._heartbeat.numbers[OPTIONAL]) or ""),
            )
        finally:
            self.close(0)

    def close(self, grace: float) -> None:
        """``grace`` is for its exit handlers, which may have files to write."""
        assert self._process.stdin
        assert self._process.stdout
        self.watchdog.dismissed.set()
        with suppress(OSError):
            self._process.stdin.close()
        self._wait(grace)
        self.watchdog.join()
        self._process.stdout.close()
        self._cleanup.close()

    def _wait(self, seconds: float) -> int:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        system.kill_family(self.watchdog.process)
        return self._process.wait()


def refuse_endless_nesting() -> None:
    """A child that starts children while it imports a module would do so in each of them."""
    callers = (call.f_globals.get("__name__") for call, _ in traceback.walk_stack(sys._getframe()))
    if _replies is not None and "importlib._bootstrap" in callers:
        raise InputError(
            "importing the tracker starts another run; "
            'put the call under if __name__ == "__main__":'
        )


def announce(value: object) -> None:
    """In a child, tell the supervisor what is about to be run, in case it is the last."""
    if _replies is not None:
        _reply("announced", pickle.dumps(value))


def serve(folder: str, parent: str, lifeline: str, voice: str) -> None:
    """The whole life of a child."""
    import psutil

    global _replies
    del sys.argv[1:]
    system.hold_lifeline(int(lifeline))
    be_watched(Path(folder, "heartbeat"), psutil.Process(int(parent)))
    # What a tracker reads or prints must not touch the conversation.
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY) if voice == "quiet" else 2, 1)
    faulthandler.enable(stack := Path(folder, "stack").open("w"))  # noqa: SIM115
    if system.STACK_SIGNAL is not None:
        faulthandler.register(system.STACK_SIGNAL, stack)
    if voice == "quiet":
        warnings.simplefilter("ignore")
    _notices.handlers, _notices.propagate = [_Relay()], False
    _notices.setLevel(logging.INFO)
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            function, arguments = pickle.loads(request)
            reply = "returned", cloudpickle.dumps(function(*arguments))
        except Exception as error:
            reply = "raised", _packed(error)
        sys.stdout.flush()
        _reply(*reply)
    leave(0)


class _Relay(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _reply("notice", record.getMessage().encode(errors="replace"))


def _reply(kind: str, content: bytes) -> None:
    assert _replies
    pickle.dump((kind, content), _replies)
    _replies.flush()


def _packed(error: Exception) -> bytes:
    calls = traceback.format_exc()
    if not isinstance(error, InputError):
        error.add_note(f"In the child process:\n{calls}")
    with suppress(Exception):
        pickle.loads(packed := cloudpickle.dumps(error))
        return bytes(packed)
    return pickle.dumps(RuntimeError(calls))
