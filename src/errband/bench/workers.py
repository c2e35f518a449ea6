"""Where batches run: the interface, and worker processes on this machine."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Protocol

import pebble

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
    """Spawned processes. Pebble replaces one that dies, and fails only the call that it had."""

    def __init__(self, count: int) -> None:
        self._count, context = count, multiprocessing.get_context("spawn")
        workers_end, self._lifeline = context.Pipe(duplex=False)
        self._pool = pebble.ProcessPool(count, 0, start_worker, [workers_end], context)

    def capacity(self) -> int:
        return self._count

    def submit(self, function: Callable[[bytes], Any], argument: bytes) -> "Future[Any]":
        with _interrupts_held():
            return self._pool.schedule(function, [argument])

    def died(self, error: BaseException) -> bool:
        return isinstance(error, pebble.ProcessExpired)

    def close(self) -> None:
        self._pool.stop()
        self._lifeline.close()
        self._pool.join()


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
