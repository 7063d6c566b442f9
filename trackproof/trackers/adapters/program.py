"""``exec:COMMAND``: a tracker in any language. docs/adapters.md defines the protocol."""

import atexit
import json
import os
import reprlib
import select
import shlex
import signal
import subprocess
import time
import weakref
from collections import defaultdict
from contextlib import suppress
from typing import Any

from trackproof.core.arrays import as_lists
from trackproof.core.columns import INPUT_COLUMNS
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Detections, Tracks
from trackproof.trackers.adapters.base import Adapter, returned_tracks

_MAX_LINE = 2**28
_GRACE_SECONDS = 1.0
# The guard leads the program's process group and waits on a pipe from us. The pipe closes however
# we end, SIGKILL included, and the guard then takes the whole group with it.
_GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")
_excerpt = reprlib.Repr()
_excerpt.maxstring = 200


class ProgramCrash(TrackerError):
    """The program ended, or replied with an error."""


class ProgramTimeout(TrackerError):
    """The program did not reply in time."""


class Process:
    """A running program. Its standard error is ours."""

    def __init__(self, words: tuple[str, ...]) -> None:
        if os.name != "posix":
            raise InputError("exec: needs Linux, macOS or WSL")
        self.name = shlex.join(words)
        self._guard = subprocess.Popen(
            _GUARD, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0
        )
        try:
            self._child = subprocess.Popen(
                words,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                process_group=self._guard.pid,
            )
        except OSError as error:
            self._guard.communicate()
            raise InputError(
                f"cannot run {words[0]}: {error.strerror}. Name an executable on PATH or by its "
                "path, as in exec:./tracker or 'exec:node tracker.js'"
            ) from error
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        self.id = self._child.pid
        self._input, self._output = self._child.stdin, self._child.stdout
        os.set_blocking(self._input.fileno(), False)

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def ask(self, message: dict[str, Any], timeout: float) -> dict[str, Any]:
        """Send a message and return the reply. Any failure ends the program."""
        request = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        if self._input.closed:
            raise ProgramCrash(f"{self.name} has ended")
        try:
            return self._parse(self._exchange(request, timeout))
        except BaseException:
            self.stop(grace=0)
            raise

    def stop(self, grace: float = _GRACE_SECONDS) -> None:
        """Close the program's input, give it a moment to end, and kill whatever is left."""
        if self._input.closed:
            return
        self._input.close()
        # Its output closes when it ends, which is quicker to learn than by polling.
        _ready(self._output, select.POLLIN, grace)
        self._child.kill()
        self._guard.communicate()
        self._child.wait()
        self._output.close()

    def _exchange(self, request: bytes, timeout: float) -> bytearray:
        deadline = time.monotonic() + timeout
        unsent, reply = memoryview(request), bytearray()
        if _ready(self._output, select.POLLIN, 0) and (extra := self._output.read(2**16)):
            raise self._garbage(extra, "which nothing had asked for")
        # A program that has closed its input is judged by what it wrote, or by how it ended.
        with suppress(BrokenPipeError):
            while unsent := unsent[self._input.write(unsent) or 0 :]:
                if not _ready(self._input, select.POLLOUT, deadline - time.monotonic()):
                    raise ProgramTimeout(f"{self.name} read no input for {timeout:g} s")
        while True:
            if not _ready(self._output, select.POLLIN, deadline - time.monotonic()):
                raise ProgramTimeout(
                    f"{self.name} gave no reply in {timeout:g} s. End each reply with a newline "
                    "and flush it; if the program is only slow, use --set reply_timeout=SECONDS"
                )
            if not (chunk := self._output.read(2**16)):
                raise ProgramCrash(f"{self.name} {self._fate()} before it replied")
            reply += chunk
            if b"\n" in chunk:
                return reply
            if len(reply) > _MAX_LINE:
                raise TrackerError(f"{self.name} wrote a line of over {_MAX_LINE >> 20} MiB")

    def _parse(self, line: bytearray) -> dict[str, Any]:
        try:
            reply = json.loads(line)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise self._garbage(line, "which is not one JSON object on one line")
        if reply.get("error"):
            raise ProgramCrash(f"{self.name} reported an error: {reply['error']}")
        return reply

    def _garbage(self, output: bytes | bytearray, fault: str) -> TrackerError:
        return TrackerError(
            f"{self.name} wrote {_excerpt.repr(output.decode(errors='replace'))}, {fault}; "
            "send all but the replies to standard error"
        )

    def _fate(self) -> str:
        try:
            status = self._child.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its output"
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"


def _ready(pipe: Any, event: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(pipe, event)
    return bool(poller.poll(max(seconds, 0) * 1000))


PROTOCOL = 1
REPLY_TIMEOUT = 20.0
_MAX_TIMEOUT = 86_400
_MAX_IDLE = 4
# New keys go last, for programs that read a line from left to right.
_SENT = dict.fromkeys(
    ("boxes", "scores", "classes", "embeddings", "warp", "time", *INPUT_COLUMNS.values())
)
_OPTIONAL = tuple(name for name in Tracks.__slots__ if name not in ("ids", "boxes"))

# Programs that can begin again wait here, since a check makes thousands of trackers. The key has
# our process ID, so that a fork never speaks to its parent's programs.
_idle: defaultdict[tuple[object, ...], list[Process]] = defaultdict(list)


class ProgramAdapter(Adapter):
    """One tracker in a process of its own, which is released by ``close`` or when it is dropped.

    Args:
        words: The command.
        edition: Stands for the program's files: one that has changed is started anew.
        reply_timeout: The seconds to wait for each reply.
        settings: Sent to the program.
    """

    def __init__(
        self,
        words: tuple[str, ...],
        edition: object,
        /,
        reply_timeout: float = REPLY_TIMEOUT,
        **settings: Any,
    ) -> None:
        super().__init__(None)
        if not (isinstance(reply_timeout, int | float) and 0 < reply_timeout <= _MAX_TIMEOUT):
            raise InputError(f"reply_timeout must be above 0 and at most {_MAX_TIMEOUT} seconds")
        idle = _idle[os.getpid(), words, edition]
        self._process, self._timeout = _take(idle) or Process(words), reply_timeout
        self.close: weakref.finalize[..., Any] = weakref.finalize(self, self._process.stop)
        reply = self._ask({"type": "start", "protocol": PROTOCOL, "settings": settings})
        if (geometry := reply.get("geometry", "box")) not in list(Geometry):
            raise TrackerError(
                f"{self._process.name} gave the geometry {geometry!r}, not box, cuboid or point"
            )
        self.geometry = Geometry(geometry)
        self.velocity_frame = reply.get("velocity_frame")
        if reply.get("reusable") is True:
            self.close.detach()
            self.close = weakref.finalize(self, _release, self._process, idle)

    @property
    def process_id(self) -> int:
        return self._process.id

    def _ask(self, message: dict[str, Any]) -> dict[str, Any]:
        if not self.close.alive:
            raise InputError("this tracker has been closed")
        return self._process.ask(message, self._timeout)

    def _step(self, detections: Detections) -> Tracks:
        message = {
            name: as_lists(values)
            for name in _SENT
            if (values := getattr(detections, name)) is not None
        }
        reply = self._ask({"type": "step", **message})
        if reply.get("ids") is None or reply.get("boxes") is None:
            raise TrackerError(
                f'{self._process.name} must reply to a step with the lists "ids" and "boxes", '
                f"but gave {', '.join(k for k, v in reply.items() if v is not None) or 'nothing'}"
            )
        boxes = detections.boxes[:0] if reply["boxes"] == [] else reply["boxes"]
        return returned_tracks(reply["ids"], boxes, **{key: reply.get(key) for key in _OPTIONAL})


def _take(idle: list[Process]) -> Process | None:
    while True:
        try:
            process = idle.pop()
        except IndexError:
            return None
        if process.running:
            return process
        process.stop()


def _release(process: Process, idle: list[Process]) -> None:
    if len(idle) < _MAX_IDLE:
        idle.append(process)
    else:
        process.stop()


@atexit.register
def stop_idle_programs() -> None:
    """End the programs that are waiting to be used again."""
    for (owner, *_), idle in list(_idle.items()):
        while owner == os.getpid() and (process := _take(idle)):
            process.stop()
