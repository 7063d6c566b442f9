"""Run tasks on this machine's cores or on a Dask cluster, surviving crashes and hangs."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from importlib import metadata
from itertools import islice
from typing import Any, Self, TypeVar

from loky import cpu_count

from trackproof import __version__
from trackproof.core.errors import InputError
from trackproof.core.parcels import Parcel
from trackproof.execution.supervisor import Lost, Supervisor, refuse_endless_nesting

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_WORKERS = 1024
_QUEUED_PER_WORKER = 4
_EXPECTED_THREADS = 16
# Cores are shared out by process, and sums then do not depend on how many there are.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# Those of this process, which may be a Dask worker, by session and thread.
_supervisors: dict[tuple[str, int], Supervisor] = {}
_ended: set[str] = set()
_lock = threading.Lock()


class Workers:
    """A pool, for use in a ``with`` block. Leaving the block ends whatever still runs.

    Each thread of the pool, here or in the cluster, hands its tasks to a child process of its
    own. A task that takes its process down therefore costs no other task and no Dask worker.

    Args:
        count: How many local processes; one for each core by default. With 0, tasks run in this
            process, where a debugger works but nothing guards against a crash or hang.
        scheduler: The address of a Dask scheduler to use instead. Its workers need trackproof
            installed; Dask itself repeats the tasks of a worker that dies.
    """

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        if count is not None and scheduler is not None:
            raise InputError("a cluster has its own workers; give --workers or --scheduler")
        if count is not None and not 0 <= count <= MAX_WORKERS:
            raise InputError(f"the number of workers must be 0 to {MAX_WORKERS}, not {count}")
        self.count: int = cpu_count() if count is None else count
        self._scheduler = scheduler
        self._session = uuid.uuid4().hex
        self._executor: Executor | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._executor = self._connect(self._scheduler)
        elif self.count > 0:
            refuse_endless_nesting()
            self._executor = ThreadPoolExecutor(self.count)
            self._cleanup.callback(self._executor.shutdown, cancel_futures=True)
            self._cleanup.callback(_end_children, self._session)
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | Lost]]:
        """Each task with its result, or with ``Lost`` if its process died, as they finish.

        ``tasks`` is read a few at a time, and what ``function`` raises is raised here. Both may
        hold lambdas. A task declares what counts as a hang with ``heartbeat.watched``.
        """
        if self._executor is None:
            yield from ((task, function(task)) for task in tasks)
            return
        waiting = iter(tasks)
        running: dict[Future[Result | Lost], Task] = {}
        while True:
            for task in islice(waiting, _QUEUED_PER_WORKER * self.count - len(running)):
                running[self.submit(function, task)] = task
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    def submit(self, function: Callable[[Task], Result], task: Task) -> Future[Result | Lost]:
        """Start one task as ``map`` would. With no workers, it has ended when this returns."""
        if self._executor is None:
            (done := Future[Result | Lost]()).set_result(function(task))
            return done
        # In a parcel, so that only the child ever imports the user's code.
        call = Parcel.of((function, task), "a task")
        return self._executor.submit(_run_in_child, self._session, call)

    def _connect(self, address: str) -> Executor:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "--scheduler needs Dask; in a clone of trackproof, run: pip install '.[cluster]'"
            ) from error
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        self._cleanup.enter_context(client)
        for worker, found in client.run(metadata.version, "trackproof", on_error="return").items():
            if found != __version__:
                self._cleanup.close()
                raise InputError(
                    f"the Dask worker {worker} needs trackproof {__version__} installed"
                )
        self._cleanup.callback(client.run, _end_children, self._session, on_error="ignore")
        # An adaptive cluster has no workers until there are tasks.
        if not (threads := sum(client.nthreads().values())):
            logging.getLogger("trackproof").info("Waiting for %s to have a worker.", address)
        self.count = threads or _EXPECTED_THREADS
        executor: Executor = client.get_executor(pure=False)
        return executor


def _run_in_child(session: str, call: Parcel) -> Any:
    key = session, threading.get_ident()
    with _lock:
        if session in _ended:
            raise RuntimeError("the pool is closed")
        if key not in _supervisors:
            _supervisors[key] = Supervisor(environment=_ONE_THREAD)
        supervisor = _supervisors[key]
    return supervisor.call(_run, call)


def _end_children(session: str) -> None:
    with _lock:
        _ended.add(session)
        ended = [_supervisors.pop(key) for key in list(_supervisors) if key[0] == session]
    for supervisor in ended:
        supervisor.close()


def _run(call: Parcel) -> Any:
    function, task = call.open()
    return function(task)
