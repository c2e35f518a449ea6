"""How long jobs will take, from what like jobs took: in this folder, or on our own machine."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files
from statistics import fmean

import numpy as np

from errband.bench.arena import PREFIX, TASKS
from errband.bench.jobs import Job, make_batches
from errband.bench.models import Model
from errband.bench.results import Result, active_rule
from errband.bench.uci import LAYOUTS

# The mean CPU seconds of a job, by protocol, model and data set.
Costs = dict[tuple[str, str, str], float]
# Tuning costs about this many untuned fits, since trials use fewer rows and often fewer steps.
_SEARCH_FITS, _TUNING_FITS = 35, {"bn-ml": 10, "bp": 25, "vi": 25}
_TIMES = ("fit_cpu_seconds", "predict_cpu_seconds", "train_predict_cpu_seconds")


def measured_costs(results: Iterable[Result]) -> Costs:
    """What the finished jobs took."""
    times = defaultdict(list)
    for result in results:
        if result.done:
            protocol, dataset, model, _ = result.slot
            scores = result.outcome.scores
            times[protocol, model, dataset].append(sum(scores.get(name, 0) for name in _TIMES))
    return {key: fmean(values) for key, values in times.items()}


def shipped_costs() -> Costs:
    """What the jobs behind the documentation took."""
    lines = files("errband.bench").joinpath("costs.csv").read_text("utf-8").splitlines()
    return {(row[0], row[1], row[2]): float(row[3]) for row in csv.reader(lines[1:])}


def estimate_seconds(jobs: Sequence[Job], costs: Costs) -> list[float | None]:
    """The CPU seconds of each job, or None where nothing like it has been timed.

    Training that is shared counts once, for the first job that needs it.
    """
    rows = {name: layout.rows for name, layout in LAYOUTS.items()}
    rows |= {PREFIX + name: task.rows for name, task in TASKS.items()}
    rows |= {job.trial.dataset.name: len(job.trial.dataset.y) for job in jobs}
    cells = {(job.trial.protocol, job.model, job.trial.dataset.name) for job in jobs}
    each = {cell: _estimate(*cell, costs, rows) for cell in cells}
    seconds: dict[Job, float | None] = {}
    for batch in make_batches(jobs):
        alone = [each[job.trial.protocol, job.model, job.trial.dataset.name] for job in batch.jobs]
        longest = max((value for value in alone if value is not None), default=None)
        seconds |= dict.fromkeys(batch.jobs, None if longest is None else 0.0)
        seconds[batch.jobs[0]] = longest
    return [seconds[job] for job in jobs]


def _estimate(
    protocol: str, model: Model, dataset: str, costs: Costs, rows: dict[str, int]
) -> float | None:
    if (protocol, model.name, dataset) in costs:
        return costs[protocol, model.name, dataset]
    is_active = bool(active_rule(protocol))
    alike = {key: cost for key, cost in costs.items() if bool(active_rule(key[0])) == is_active}
    names = {name for _, name, _ in alike}
    relatives = {name for name in names if _kind(Model.parse(name)) == _kind(model)}
    chosen = {model.name} & names or relatives
    by_rows = defaultdict(list)
    for (_, name, other), cost in alike.items():
        if name in chosen and other in rows:
            by_rows[rows[other]].append(cost)
    if not by_rows and model.is_ours and model.option("tune"):
        untuned = _estimate(protocol, model.with_options(tune="false"), dataset, costs, rows)
        return None if untuned is None else untuned * _TUNING_FITS.get(model.family, _SEARCH_FITS)
    if not by_rows:
        return None
    sizes = sorted(by_rows)
    between = np.interp(rows[dataset], sizes, [fmean(by_rows[size]) for size in sizes])
    return float(between) * (1 if is_active else max(1, rows[dataset] / sizes[-1]))


def _kind(model: Model) -> tuple[str | None, ...]:
    return model.family, model.option("tune"), model.option("effort")
