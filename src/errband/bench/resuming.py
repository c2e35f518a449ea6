"""Running jobs into a results folder, so that none is done twice."""

from collections.abc import Sequence
from contextlib import closing

from errband.bench.cluster import DaskWorkers
from errband.bench.folder import Entry, ResultsFolder
from errband.bench.hashing import digest
from errband.bench.jobs import ENGINE_REVISION, Job
from errband.bench.models import version_of
from errband.bench.results import Result
from errband.bench.runner import run_jobs
from errband.bench.workers import LocalWorkers, Workers
from errband.core.parallel import count_workers
from errband.core.progress import notice, status, task


def open_workers(jobs: Sequence[Job], count: int | None, scheduler: str | None) -> Workers:
    """The workers of a Dask scheduler, or else `count` processes here (by default one a core)."""
    if scheduler:
        return DaskWorkers(scheduler, {job.fitted for job in jobs})
    return LocalWorkers(count_workers(count))


def unfinished(jobs: Sequence[Job], folder: ResultsFolder) -> list[Job]:
    """The jobs that have no scores in `folder`, which includes those that failed."""
    return [job for job in jobs if not folder.outcome(job.key).scores]


def run_into(folder: ResultsFolder, jobs: Sequence[Job], workers: Workers) -> list[Result]:
    """Finish `jobs` and return the result of each. The workers are closed afterwards."""
    with closing(workers):
        _add_plan(folder, jobs)
        waiting = unfinished(jobs, folder)
        status(f"{len(jobs)} jobs: {len(jobs) - len(waiting)} done before, {len(waiting)} to run")
        with task("Running jobs", len(waiting)) as advance:
            for job, outcome in run_jobs(waiting, workers):
                folder.store(job.key, job.slot, outcome)
                if outcome.error:
                    status(f"failed: {job.slot}: {outcome.error}")
                advance(1)
    return [Result(job.slot, job.trial.splits, folder.outcome(job.key), job.key) for job in jobs]


def _add_plan(folder: ResultsFolder, jobs: Sequence[Job]) -> None:
    models = {
        model: digest(ENGINE_REVISION, version_of(model), seed)
        for model, seed in {(job.model, job.seed) for job in jobs}
    }
    before = folder.entries()
    folder.add_plan(
        Entry(job.slot, job.trial.splits, job.key, models[job.model], job.trial.dataset.digest)
        for job in jobs
    )
    if replaced := {entry.key for entry in before} - {entry.key for entry in folder.entries()}:
        notice(
            f"A model, seed or data file has changed, so {len(replaced)} earlier jobs in "
            f"{folder.path} no longer count. Use another --out to keep both versions."
        )
