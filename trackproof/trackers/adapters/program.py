"""``exec:COMMAND``: a tracker in any language. docs/adapters.md defines the protocol."""

import atexit
import os
import weakref
from collections import defaultdict
from typing import Any

from trackproof.core.errors import InputError, TrackerError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Detections, Tracks
from trackproof.trackers.adapters.base import Adapter, returned_tracks
from trackproof.trackers.adapters.process import Process

PROTOCOL = 1
REPLY_TIMEOUT = 20.0
_MAX_TIMEOUT = 86_400
_MAX_IDLE = 4
_ARRAYS = ("boxes", "scores", "classes", "embeddings", "warp")
_OPTIONAL = ("rows", "reported", "velocities", "accelerations", "covariances")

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
        if reply.get("reusable") is True:
            self.close.detach()
            self.close = weakref.finalize(self, _release, self._process, idle)

    def _ask(self, message: dict[str, Any]) -> dict[str, Any]:
        if not self.close.alive:
            raise InputError("this tracker has been closed")
        return self._process.ask(message, self._timeout)

    def _step(self, detections: Detections) -> Tracks:
        message: dict[str, Any] = {
            name: values.tolist()
            for name in _ARRAYS
            if (values := getattr(detections, name)) is not None
        }
        if detections.time is not None:
            message["time"] = detections.time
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
