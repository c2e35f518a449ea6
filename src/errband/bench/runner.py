"""The one loop that keeps workers busy and hands back each outcome as it arrives."""

import pickle
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from math import inf
from typing import Any, NamedTuple

from errband.bench.execution import run_batch
from errband.bench.jobs import Batch, Job, make_batches
from errband.bench.results import Outcome
from errband.bench.workers import Workers

# How soon workers that join a cluster are noticed.
_POLL_SECONDS = 2.0
_DIED = "The worker process died twice on this job. It crashed, ran out of memory or was killed."


class _Attempt(NamedTuple):
    batch: Batch
    is_last: bool


def run_jobs(
    jobs: Iterable[Job], workers: Workers, seconds: float = inf
) -> Iterator[tuple[Job, Outcome]]:
    """Yield each job with its outcome. No job is started after `seconds`.

    A worker can die through no fault of its job, so each job of a lost batch gets one more try,
    alone, before it counts as failed.
    """
    waiting = deque(_Attempt(batch, False) for batch in make_batches(jobs))
    running: dict[Future[Any], _Attempt] = {}
    finished: list[tuple[Job, Outcome]] = []
    deadline = time.monotonic() + seconds
    while True:
        if time.monotonic() >= deadline:
            waiting.clear()
        # Outcomes are handed over first, so that a kill can only lose jobs that are under way.
        yield from finished
        finished.clear()
        for _ in range(min(len(waiting), workers.capacity() - len(running))):
            attempt = waiting.popleft()
            # As bytes, since Dask would otherwise search the whole batch for its own objects.
            running[workers.submit(run_batch, pickle.dumps(attempt.batch))] = attempt
        if not running:
            return
        wait(running, _POLL_SECONDS, FIRST_COMPLETED)
        for call in [call for call in running if call.done()]:
            batch, is_last = running.pop(call)
            error = CancelledError() if call.cancelled() else call.exception()
            if error is None:
                finished.extend(zip(batch.jobs, call.result(), strict=True))
            elif (died := workers.died(error)) and not is_last:
                waiting.extendleft(_Attempt(Batch.of(job), True) for job in batch.jobs)
            else:
                failure = Outcome(error=_DIED if died else f"{type(error).__name__}: {error}")
                finished.extend((job, failure) for job in batch.jobs)
