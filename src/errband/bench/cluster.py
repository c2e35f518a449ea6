"""Workers on a Dask cluster. Each call carries all that it needs, so they share no disk."""

import logging
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

from errband.core.errors import ErrbandError
from errband.core.progress import notice, status

CONNECT_SECONDS = 10


class _WorkerDiedError(Exception):
    """The call was begun before, on a worker that has gone."""


def _call_once(function: Callable[[bytes], Any], argument: bytes, name: str) -> Any:
    """Refuse to repeat a call whose worker died, which Dask would hand to three more workers.

    The runner has its own second try. A mark on the scheduler outlives the worker, and spares us
    changing a setting that the cluster's other users rely on. It stays, since Dask would also
    repeat a finished call to replace a result that we already have.
    """
    import distributed

    worker = distributed.get_worker()
    # The worker's own client would stay open, and log errors when the scheduler leaves.
    with distributed.Client(
        worker.scheduler.address, loop=worker.loop, security=worker.security, set_as_default=False
    ) as client:
        begun = distributed.Event(name, client)
        if begun.is_set():
            raise _WorkerDiedError
        begun.set()
    return function(argument)


class DaskWorkers:
    """The workers of the scheduler at `address`, which may also be a scheduler file."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise ErrbandError(
                '--scheduler needs Dask. In errband\'s folder, run: pip install ".[dask]"'
            ) from error
        where = {"scheduler_file" if Path(address).is_file() else "address": address}
        try:
            self._client = distributed.Client(
                **where, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ErrbandError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and "
                "give its address as tcp://HOST:PORT."
            ) from error
        self._address = address
        self._killed_worker = distributed.KilledWorker
        self._executor = self._client.get_executor(pure=False)
        threads = self._client.nthreads().values()
        if not threads:
            status(f"waiting for a worker to join {address}")
        elif max(threads) > 1:
            notice(
                "Some Dask workers have several threads, so jobs share a process and their CPU "
                "times are too high. Start the workers with --nthreads 1."
            )

    def capacity(self) -> int:
        try:
            return max(1, sum(self._client.nthreads().values()))
        except Exception as error:  # Dask has no one class for a lost connection
            raise self._lost() from error

    def submit(self, function: Callable[[bytes], Any], argument: bytes) -> "Future[Any]":
        try:
            return self._executor.submit(_call_once, function, argument, f"errband-{uuid.uuid4()}")
        except Exception as error:
            raise self._lost() from error

    def died(self, error: BaseException) -> bool:
        if isinstance(error, CancelledError) or self._client.status != "running":
            raise self._lost() from error
        return isinstance(error, (_WorkerDiedError, self._killed_worker))

    def close(self) -> None:
        # If the scheduler has gone, Dask logs a traceback of its attempt to reconnect.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._client.close(timeout=CONNECT_SECONDS)

    def _lost(self) -> ErrbandError:
        return ErrbandError(
            f"The Dask scheduler at {self._address} went away. Finished jobs are kept: run the "
            "same command again to go on."
        )
