"""Where batches run: the interface, and worker processes on this machine."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any, Protocol

from errband.bench.lifeline import start_worker


class Workers(Protocol):
    """Processes that the runner can give work to."""

    def capacity(self) -> int:
        """How many calls can run at once, just now."""

    def submit(self, function: Callable[[bytes], Any], argument: bytes) -> "Future[Any]":
        """Start a call."""

    def died(self, error: BaseException) -> bool:
        """Whether a call's `error` means that its worker was lost."""

    def close(self) -> None:
        """Abandon the calls under way, and let the workers go."""


class LocalWorkers:
    """Spawned processes, started when first needed.

    Each has a pool to itself: a shared pool fails every call when one process dies, and cannot say
    which call was to blame.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._context = multiprocessing.get_context("spawn")
        self._workers_end, self._lifeline = self._context.Pipe(duplex=False)
        self._latest: dict[ProcessPoolExecutor, Future[Any]] = {}
        self._processes: set[BaseProcess] = set()

    def capacity(self) -> int:
        return self._count

    def submit(self, function: Callable[[bytes], Any], argument: bytes) -> "Future[Any]":
        for pool in [pool for pool, call in self._latest.items() if call.done()]:
            try:
                call = self._latest[pool] = pool.submit(function, argument)
                return call
            except BrokenProcessPool:
                del self._latest[pool]
                pool.shutdown()
        pool = ProcessPoolExecutor(1, self._context, start_worker, (self._workers_end,))
        others = set(multiprocessing.active_children())
        with _interrupts_held():
            call = self._latest[pool] = pool.submit(function, argument)
            self._processes |= set(multiprocessing.active_children()) - others
        return call

    def died(self, error: BaseException) -> bool:
        return isinstance(error, BrokenProcessPool)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._lifeline.close()
        for pool in self._latest:
            pool.shutdown(cancel_futures=True)
        self._workers_end.close()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits the mask, so Ctrl-C cannot reach it before it has chosen to ignore it."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
