"""Running jobs into a results folder, so that none is done twice."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from errband.bench.cluster import DaskWorkers
from errband.bench.folder import Entry, ResultsFolder
from errband.bench.hashing import digest
from errband.bench.identity import version_of
from errband.bench.jobs import ENGINE_REVISION, Job
from errband.bench.results import Result
from errband.bench.runner import run_jobs
from errband.bench.workers import LocalWorkers, Workers
from errband.core.parallel import count_workers
from errband.core.progress import notice, status, task


def open_workers(count: int | None, scheduler: str | None) -> Workers:
    """The workers of a Dask scheduler, or else `count` processes here (by default one a core)."""
    if scheduler:
        return DaskWorkers(scheduler)
    return LocalWorkers(count_workers(count))


def run_into(folder: ResultsFolder, jobs: Sequence[Job], workers: Workers) -> list[Result]:
    """Run the jobs that have no scores yet, close the workers, and return every job's result."""
    with closing(workers):
        _add_plan(folder, jobs)
        outcomes = {job: folder.outcome(job.key) for job in jobs}
        waiting = [job for job in jobs if not outcomes[job].scores]
        status(f"{len(jobs)} jobs: {len(jobs) - len(waiting)} done before, {len(waiting)} to run")
        with task("Running jobs", len(waiting)) as advance:
            for job, outcome in run_jobs(waiting, workers):
                folder.store(job.key, job.slot, outcome)
                outcomes[job] = replace(outcome, rows={})
                if outcome.error:
                    status(f"failed: {job.slot}: {outcome.error}")
                advance(1)
    return [Result(job.slot, job.trial.splits, outcomes[job], job.key) for job in jobs]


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
