"""Run named plans of jobs into scores.csv, and generate docs/results.md from that file.

\b
    python benchmarks/record.py               say what each plan still lacks
    python benchmarks/record.py pbp active    run what those plans lack (`all` is every plan)
    python benchmarks/record.py --tables      only generate the tables and the arena's image again

A job is skipped if scores.csv has it for the model's current revision. Results are merged into the
file as they arrive, under a lock, so a run can be stopped at any time and two can go at once.
"""

import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from math import inf

import click
from record_plans import PLANS
from record_scores import Line, merge, read_lines, slot_of, to_line, write_generated_files

from errband.bench.arena import PREFIX, load_arena
from errband.bench.datasets import Dataset, load_uci
from errband.bench.estimates import estimate_seconds, shipped_costs
from errband.bench.jobs import Job
from errband.bench.models import Model, parse_models
from errband.bench.results import Result
from errband.bench.resuming import open_workers
from errband.bench.runner import run_jobs
from errband.bench.studies import find_study, make_jobs, parse_splits, under_paper_protocol
from errband.bench.workers import Workers
from errband.core.errors import ErrbandError

MERGE_SECONDS = 10


@cache
def dataset(name: str, data_dir: str | None) -> Dataset:
    """A UCI table, or one of the arena's."""
    return (load_arena if name.startswith(PREFIX) else load_uci)(name, data_dir)


@cache
def revision(model: Model) -> int:
    """The revision of the model as it is installed."""
    return int(model.build(0).revision)


def planned_jobs(plan: str, data_dir: str | None) -> Iterator[Job]:
    """The jobs of one plan."""
    for run in PLANS[plan]:
        datasets = [dataset(name, data_dir) for name in run.datasets]
        studies = [find_study(name, run.rules) for name in run.studies.split()]
        jobs = [
            job
            for study in (map(under_paper_protocol, studies) if run.paper else studies)
            for job in make_jobs(study, parse_models(run.models), datasets, run.splits)
        ]
        yield from sorted(jobs, key=lambda job: job.trial.split)


def lacking(jobs: Sequence[Job]) -> list[Job]:
    """The jobs that have no scores in the file for their model's revision."""
    have = {(slot_of(line), int(line["revision"])) for line in read_lines() if not line["error"]}
    return [job for job in jobs if (job.slot, revision(job.model)) not in have]


def record(jobs: Sequence[Job], workers: Workers, seconds: float) -> int:
    """Run jobs into the file, and count those that fail."""
    arrived: list[Line] = []
    merged, failures = -inf, 0
    try:
        with closing(workers):
            for job, outcome in run_jobs(jobs, workers, seconds):
                result = Result(job.slot, job.trial.splits, outcome)
                arrived.append(to_line(result, revision(job.model)))
                failures += result.failed
                summary = "{log_likelihood:.3f}, RMSE {rmse:.4g}, {fit_cpu_seconds:.3g} s"
                said = summary.format(**outcome.scores) if result.done else outcome.error
                click.echo(f"{job.slot}: {outcome.traceback or said}", err=True)
                if time.monotonic() > merged + MERGE_SECONDS:
                    merge(arrived)
                    arrived, merged = [], time.monotonic()
    finally:
        merge(arrived)
        write_generated_files()
    return failures


def describe(plan: str, jobs: Sequence[Job]) -> str:
    """How much of a plan is left."""
    left = lacking(jobs)
    seconds = estimate_seconds(left, shipped_costs())
    minutes = sum(value or 0 for value in seconds) / 60
    cost = f", {'over' if None in seconds else 'about'} {minutes:.0f} CPU minutes left"
    return f"{plan}: {len(jobs) - len(left)} of {len(jobs)} jobs{cost if left else ''}"


@click.command(help=__doc__)
@click.argument("plans", nargs=-1, type=click.Choice(["all", *PLANS]))
@click.option("--models", multiple=True, help="Only these models, such as map-2:tune=true,pbp-1.")
@click.option("--datasets", default="", help="Only these tables, such as boston,arena-fish.")
@click.option("--splits", multiple=True, help="Only these splits, such as 0-4.")
@click.option("--minutes", type=float, default=inf, help="Start no job after this long.")
@click.option("--jobs", "count", type=click.IntRange(1), help="Workers [default: one a core].")
@click.option("--scheduler", help="The address of a Dask scheduler to run the jobs on.")
@click.option("--data-dir", help="The folder of tables [default: ERRBAND_DATA, or download].")
@click.option("--dry-run", is_flag=True, help="Only say what the plans lack.")
@click.option("--tables", is_flag=True, help="Only generate the tables and the image again.")
def main(
    plans: tuple[str, ...],
    models: tuple[str, ...],
    datasets: str,
    splits: tuple[str, ...],
    minutes: float,
    count: int | None,
    scheduler: str | None,
    data_dir: str | None,
    dry_run: bool,
    tables: bool,
) -> None:
    if tables:
        write_generated_files()
        return
    only_models, only_splits = parse_models(models), parse_splits(splits)
    chosen = {
        plan: {
            job.slot: job
            for job in planned_jobs(plan, data_dir)
            if (not models or job.model in only_models)
            and (not datasets or job.slot.dataset in datasets.split(","))
            and (only_splits is None or job.slot.split in only_splits)
        }
        for plan in (PLANS if "all" in plans or not plans else plans)
    }
    failures = 0
    if plans and not dry_run:
        # Leaving by an exception lets the last results be merged.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
        jobs = lacking(
            list({s: job for plan in chosen.values() for s, job in plan.items()}.values())
        )
        failures = record(jobs, open_workers(count, scheduler), 60 * minutes)
    for plan, planned in chosen.items():
        click.echo(describe(plan, list(planned.values())))
    sys.exit(f"{failures} jobs failed" if failures else 0)


if __name__ == "__main__":
    try:
        main()
    except ErrbandError as error:
        sys.exit(f"record.py: {error}")
