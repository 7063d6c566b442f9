"""The process in which the tracker runs. It answers its supervisor's calls to a ``Judge``."""

import faulthandler
import os
import pickle
import sys
import threading
import time
import traceback
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.harness.check.judging import Judge
from trackproof.harness.check.pulse import BEATS, EXCUSES, STEP, SharedPage
from trackproof.harness.invariants.crashes import calls_text
from trackproof.harness.invariants.rig import BUILDING, IDLE, Pulse, Rig

_LOOK_SECONDS = 0.1
_SLOW_BY_RIGHT = (
    *("importlib._bootstrap", "numba.core", "torch._dynamo", "torch._inductor", "torch.jit"),
    *("torch.utils.cpp_extension", "jax._src.compiler", "cupy.cuda.compiler", "pyximport"),
)


class _HeardPulse(Pulse):
    def __init__(self, replies: BinaryIO, page: SharedPage) -> None:
        self.replies, self.numbers = replies, page.numbers

    def begin(self, scene: Sequence) -> None:
        # The supervisor unpickles the scene only if it turns out to be the last.
        fullest = int(np.diff(scene.offsets).max(initial=0))
        _send(self.replies, "running", (fullest, pickle.dumps(scene)))

    def beat(self, step: int) -> None:
        self.numbers[STEP] = step
        self.numbers[BEATS] += 1


def main(page_path: str) -> None:
    # What the tracker reads or prints must not touch the conversation.
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    faulthandler.enable(all_threads=False)
    warnings.simplefilter("ignore")
    page = SharedPage(Path(page_path))
    threading.Thread(target=_look_on, args=(page, os.getppid()), daemon=True).start()
    pulse, judge = _HeardPulse(replies, page), None
    while calls.peek(1):
        method, arguments = pickle.load(calls)
        try:
            judge = judge or _judge_for(pulse, *arguments)
            answer = None if method == "start" else getattr(judge, method)(*arguments)
            _send(replies, "done", (answer, judge.settle()))
        except InputError as error:
            _send(replies, "refused", str(error))
        except Exception:
            _send(replies, "failed", traceback.format_exc())


def _judge_for(pulse: Pulse, invariants: Any, spec: bytes, declared: Any) -> Judge:
    pulse.beat(BUILDING)
    try:
        own, rig = invariants.open(), Rig(pickle.loads(spec), pulse)
        # This builds a tracker, and so does the slow imports while they are expected.
        judge = Judge(rig, declared, own)
        judge.declared_world()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the tracker cannot be built in a new process: {error!r}") from error
    finally:
        pulse.beat(IDLE)
    return judge


def _send(replies: BinaryIO, kind: str, content: object) -> None:
    replies.write(pickle.dumps((kind, content)))
    replies.flush()


def _look_on(page: SharedPage, parent: int) -> None:
    """Say where a slow step is and whether it has an excuse, and never outlive the supervisor."""
    seen = -1
    while os.getppid() == parent:
        time.sleep(_LOOK_SECONDS)
        if seen == (seen := page.numbers[BEATS]) and page.numbers[STEP] != IDLE:
            frame = sys._current_frames()[threading.main_thread().ident or 0]
            modules = (each.f_globals.get("__name__") for each, _ in traceback.walk_stack(frame))
            if any(str(name).startswith(_SLOW_BY_RIGHT) for name in modules):
                page.numbers[EXCUSES] += 1
            else:
                page.note = calls_text(traceback.extract_stack(frame))
    os._exit(1)
