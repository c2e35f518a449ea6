"""Wall and CPU seconds of a piece of work, less what Numba spends compiling or loading kernels.

That one-off cost would otherwise be charged to whichever job a worker happens to run first.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from numba.core import event


@dataclass
class Stopwatch:
    """A running total."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Add the time that the block takes."""
        with event.install_listener("numba:compiler_lock", _PauseWhileCompiling(self)):
            self.start()
            try:
                yield
            finally:
                self.stop()

    def start(self) -> None:
        """Start counting. The totals mean nothing until `stop`."""
        self.seconds -= time.perf_counter()
        self.cpu_seconds -= time.process_time()

    def stop(self) -> None:
        """Add the time since `start`."""
        self.seconds += time.perf_counter()
        self.cpu_seconds += time.process_time()

    def scores(self, prefix: str) -> dict[str, float]:
        """The totals, named for a result."""
        return {f"{prefix}_seconds": self.seconds, f"{prefix}_cpu_seconds": self.cpu_seconds}


class _PauseWhileCompiling(event.Listener):  # type: ignore[misc]
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.stopwatch, self.depth = stopwatch, 0

    def on_start(self, _event: object) -> None:
        self.depth += 1
        if self.depth == 1:
            self.stopwatch.stop()

    def on_end(self, _event: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.stopwatch.start()
