"""Fuzzing: a few seeded cases in CI, and with --fuzz-minutes fresh ones for that long."""

import random
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings

from errband import ErrbandError
from errband.core.progress import Muted, reporting

MOST_SECONDS, MOST_NEW_BYTES = 60, 2 << 30  # for one case, which may have to compile


class OverTime(BaseException):
    """Not an Exception, which the product might turn into one of its own errors."""


@contextmanager
def caps():
    import resource

    def stop(*_):
        raise OverTime

    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limit, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, stop)
    resource.setrlimit(resource.RLIMIT_AS, (used + MOST_NEW_BYTES, limit[1]))
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limit)


def check_error(error):
    """Our error must be one line, and must not hide a fault that it was raised from."""
    assert len(str(error).splitlines()) == 1
    while error := error.__cause__:
        # A Parquet file that lies about its sizes is caught only when Arrow runs out of room.
        assert not isinstance(error, MemoryError) or type(error).__name__ == "ArrowMemoryError"
        assert str(error) != "index is out of bounds"  # Numba's, under NUMBA_BOUNDSCHECK=1


@pytest.fixture
def fuzz(request):
    """Call `use` on cases of `strategy`. It must return, or raise our own error."""
    if sys.platform != "linux":
        pytest.skip("the caps on memory and time need Linux")

    def run(strategy, use, quick_cases):
        minutes, outcomes = request.config.getoption("--fuzz-minutes"), {"used": 0, "refused": 0}

        def attempt(case):
            try:
                with caps(), reporting(Muted()):
                    use(case)
                outcomes["used"] += 1
            except ErrbandError as error:
                check_error(error)
                outcomes["refused"] += 1
            except OverTime as error:
                raise AssertionError("The case took too long.") from error

        options = settings(
            max_examples=quick_cases,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        end = time.process_time() + 60 * minutes
        try:
            while not sum(outcomes.values()) or time.process_time() < end:
                seed(random.getrandbits(64) if minutes else 0)(options(given(strategy)(attempt)))()
        finally:
            print(f"\n{request.node.name}: {outcomes}")
        assert all(outcomes.values()), "The cases must reach both outcomes."

    return run
