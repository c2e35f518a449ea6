"""What `--dry-run` prints: the jobs, and how long those still to run should take."""

from collections.abc import Sequence

from errband.bench.estimates import estimate_seconds, measured_costs, shipped_costs
from errband.bench.folder import ResultsFolder
from errband.bench.jobs import Job
from errband.bench.report.scoreboard import model_order
from errband.report.tabular import Row, Tabular


def describe_jobs(
    jobs: Sequence[Job], folder: ResultsFolder | None, workers: int | None
) -> Tabular:
    """One row a job. `workers` is None where their number is not known."""
    waiting = [job for job in jobs if not (folder and folder.outcome(job.key).scores)]
    costs = shipped_costs() | measured_costs(folder.results() if folder else [])
    seconds = dict(zip(waiting, estimate_seconds(waiting, costs), strict=True))

    def estimate(job: Job) -> str:
        if job not in seconds:
            return "done"
        value = seconds[job]
        return "unknown" if value is None else _duration(value) if value else "shared"

    def row(job: Job) -> Row:
        protocol, dataset, model, split = job.slot
        return Row((protocol, dataset, model, str(split), estimate(job)))

    rows = tuple(map(row, sorted(jobs, key=_place)))
    note = f"{len(jobs)} jobs: {len(jobs) - len(waiting)} done, {len(waiting)} to run."
    known = [value for value in seconds.values() if value is not None]
    if known:
        note += f" Estimated time: {_duration(sum(known))} of CPU"
        if workers and workers > 1:
            note += f", or {_duration(max(sum(known) / workers, *known))} on {workers} workers"
        note += "."
    if untimed := sorted({job.model.name for job, value in seconds.items() if value is None}):
        note += (
            f" No time can be estimated for {', '.join(untimed)} yet: run with --splits 0 first, "
            "then ask again with the same --out."
        )
    header = ("protocol", "data set", "model", "split", "CPU time")
    return Tabular("Jobs", header, rows, note, labels=3)


def _place(job: Job) -> tuple[object, ...]:
    protocol, dataset, model, split = job.slot
    return protocol, dataset, model_order(model), split


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
