"""One level of parallelism: our threads, each running single-threaded BLAS."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import OpenBLASController, ThreadpoolController

from errband.core.errors import ErrbandError

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_shared_before: dict[Any, int] = {}
_holders = 0
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@cache
def _blas_libraries(per_thread: bool) -> list[Any]:
    """List the libraries whose limit each thread has for itself, or those where all share one."""
    import scipy.linalg  # noqa: F401  (SciPy brings its own BLAS, which must be loaded to be found)

    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in libraries if _is_per_thread(library) == per_thread]


def _is_per_thread(library: Any) -> bool:
    if library.internal_api == "openblas":
        return library.threading_layer == "openmp" and sys.platform != "win32"
    return library.internal_api == "mkl"


def _set_limits(limits: dict[Any, int]) -> dict[Any, int]:
    """Give each library its number of threads, and return the numbers that they had."""
    before = {library: library.num_threads for library in limits}
    for library, count in limits.items():
        library.set_num_threads(count)
        # Until then threadpoolctl ignores every other thread, and one of those may have to restore.
        OpenBLASController.clear_controlling_thread()
    return before


def _limit_to_one(per_thread: bool) -> dict[Any, int]:
    return _set_limits(dict.fromkeys(_blas_libraries(per_thread), 1))


def _open_pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, "errband", initializer=_limit_to_one, initargs=(True,))


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, which also makes its sums the same on any number of cores.

    Each block restores its own thread's limit. One that the whole process shares is restored by
    the last block to leave, on whichever thread that is.
    """
    global _holders, _shared_before
    with _lock:
        own_before = _limit_to_one(per_thread=True)
        if _holders == 0:
            _shared_before = _limit_to_one(per_thread=False)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            _set_limits(own_before | (_shared_before if _holders == 0 else {}))


def count_workers(n_jobs: int | None) -> int:
    """Read `n_jobs`: None or -1 is every core, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ErrbandError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, int(cpu_count()) + 1 + (n_jobs or -1))


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """Return `[function(item) for item in items]`, computed on `n_jobs` threads.

    After Ctrl-C the calls under way run on, so a long one should call `stop_if_abandoned` often.
    """
    items = list(items)
    with single_threaded_blas():
        if len(items) <= 1 or (workers := count_workers(n_jobs)) == 1:
            return [function(item) for item in items]
        pool, abandoned = _open_pool(workers), threading.Event()
        token = _abandoned.set(abandoned)
        try:
            futures = [pool.submit(copy_context().run, function, item) for item in items]
            return [future.result() for future in futures]
        finally:
            abandoned.set()
            _abandoned.reset(token)
            pool.shutdown(not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)


def share_threads(jobs: Sequence[Callable[[Any], Result]], n_jobs: int | None) -> list[Result]:
    """Run jobs at once that each hand their heavy work to a `map`, which they are given.

    All that work shares `n_jobs` threads, so no core idles while one job finishes.
    """
    if (workers := count_workers(n_jobs)) == 1:
        return [job(lambda function, items: list(map(function, items))) for job in jobs]
    pool = _open_pool(workers)

    def on_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        futures = [pool.submit(copy_context().run, function, item) for item in items]
        return [future.result() for future in futures]

    try:
        return thread_map(lambda job: job(on_threads), jobs, len(jobs))
    finally:
        pool.shutdown(not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)


def stop_if_abandoned() -> None:
    """End a call of `thread_map` whose result is no longer awaited."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError
