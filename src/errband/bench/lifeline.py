"""How a local worker starts. This module is light, so that it is in force before slow imports."""

import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def start_worker(lifeline: Connection) -> None:
    """Make this process end, even inside a job, once the driver's end of `lifeline` is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what a model prints is no part of the results
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)
