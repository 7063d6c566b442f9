"""All that differs between Linux, macOS and Windows."""

import ctypes
import hashlib
import os
import platform
import re
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import psutil

# Not tested directly, so that tests can stand in for another system.
PLATFORM: str = sys.platform
# On it, a supervised process writes out its calls. Windows has no signal to spare.
STACK_SIGNAL: int | None = getattr(signal, "SIGUSR1", None)


def command_line(words: Iterable[str]) -> str:
    """A command as this system's shell takes it: ``sh``, or ``cmd`` on Windows."""
    return " ".join(map(_quoted_for_cmd if PLATFORM == "win32" else shlex.quote, words))


def _quoted_for_cmd(word: str) -> str:
    if re.fullmatch(r"[\w@+=:,./\\-]+", word):
        return word
    # Backslashes are doubled before a quote, and a quote is doubled, which cmd also understands.
    word = re.sub(r'(\\+)(?=["%]|$)', r"\1\1", word).replace('"', '""')
    # cmd expands %NAME% even within quotes.
    return "^%".join(f'"{part}"' for part in word.split("%"))


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """A temporary folder. Making one removes those that killed processes left behind."""
    import psutil

    # Process IDs mean nothing to another machine or container that shares the folder.
    space = Path("/proc/self/ns/pid")
    here = platform.node(), space.stat().st_ino if space.exists() else 0
    prefix = f"trackproof-{hashlib.sha256(repr(here).encode()).hexdigest()[:8]}-"
    for folder in Path(tempfile.gettempdir()).glob(f"{prefix}*-*"):
        owner = folder.name.split("-")[2]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
    return tempfile.TemporaryDirectory(prefix=f"{prefix}{os.getpid()}-", ignore_cleanup_errors=True)


def family_of(process: "psutil.Process") -> list["psutil.Process"]:
    """A process and all that it started."""
    import psutil

    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def is_asleep(process: "psutil.Process") -> bool | None:
    """Whether a process waits of its own accord. None where the system does not say.

    On macOS and Windows, psutil calls every process running that has not been suspended.
    """
    return process.status() in ("sleeping", "zombie") if PLATFORM == "linux" else None


def is_alive(process: "psutil.Process") -> bool:
    """Unlike a look at ``os.getppid()``, which never changes on Windows, this works everywhere."""
    import psutil

    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def apart(lifeline: int) -> dict[str, Any]:
    """Options for ``Popen``: a child that leads its own group, which Ctrl-C does not reach."""
    if PLATFORM == "win32":
        return {"creationflags": 0x200}  # CREATE_NEW_PROCESS_GROUP
    return {"start_new_session": True, "pass_fds": [lifeline]}


def hold_lifeline(lifeline: int) -> None:
    """On Linux, end this group as soon as the pipe closes, even if native code holds the GIL."""
    if PLATFORM == "linux":
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def kill_family(leader: "psutil.Process") -> None:
    """End a process that was started ``apart``, with whatever it started."""
    import psutil

    # The leader may be this very process, so it goes last.
    others = family_of(leader)[1:]
    for process in others:
        with suppress(psutil.Error):
            process.kill()
    with suppress(OSError, psutil.Error):
        if PLATFORM == "win32":
            leader.kill()
        else:
            os.killpg(leader.pid, signal.SIGKILL)


class _MallocFigures(ctypes.Structure):
    _fields_ = (("values", ctypes.c_size_t * 10),)


def allocated_bytes() -> int:
    """What this process has from ``malloc``, where the C library says (glibc does); else 0."""
    if PLATFORM != "linux" or not (ask := getattr(ctypes.pythonapi, "mallinfo2", None)):
        return 0
    ask.restype = _MallocFigures
    values = ask().values
    mapped, in_use = values[4], values[7]
    return int(mapped + in_use)
