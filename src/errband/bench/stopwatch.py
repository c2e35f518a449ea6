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
            self.add_clocks(-1)
            try:
                yield
            finally:
                self.add_clocks(1)

    def add_clocks(self, sign: int) -> None:
        """Start with -1 and stop with 1."""
        self.seconds += sign * time.perf_counter()
        self.cpu_seconds += sign * time.process_time()

    def scores(self, prefix: str) -> dict[str, float]:
        """The totals, named for a result."""
        return {f"{prefix}_seconds": self.seconds, f"{prefix}_cpu_seconds": self.cpu_seconds}


class _PauseWhileCompiling(event.Listener):  # type: ignore[misc]
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.stopwatch, self.depth = stopwatch, 0

    def on_start(self, _event: object) -> None:
        self.depth += 1
        if self.depth == 1:
            self.stopwatch.add_clocks(1)

    def on_end(self, _event: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.stopwatch.add_clocks(-1)
