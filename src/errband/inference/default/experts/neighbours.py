"""The neighbours expert: kriging on the nearest rows, in a metric that is learnt for each fold."""

from functools import partial

import numpy as np

from errband.core.arrays import Floats, Ints, Singles, SmallInts
from errband.core.random import stream
from errband.core.replicates import number_settings
from errband.inference.default.experts.metric_tuning import Schedule, tune_metric, warp_pieces
from errband.inference.default.input_range import Ramps
from errband.inference.default.prediction import Prediction, join
from errband.inference.default.predictors.neighbours import Metric, Neighbours
from errband.inference.default.task import FittedExpert, Task, thinned
from errband.inference.default.weighting import drawn_by_weight

_FEWEST_SETTINGS = 60
_MOST_ROWS, _MOST_CELLS = 100_000, 4_000_000
_LARGE, _LARGE_PLAN, _SMALL_PLAN = 2000, Schedule(150, 12, 80), Schedule(100, 1, 128)
_MOST_INPUTS = 512
_PROBES, _CLOSEST = 500, 0.05
_SLACK, _PRIOR_ROWS = 1.5, 8.0
_MANY_ROWS = 20_000


def suits(task: Task) -> bool:
    """It is made of rows, so it is no part of a model that must hold none."""
    if task.pools is not None or task.x.shape[1] > _MOST_INPUTS:
        return False
    kept = _kept(task)
    learnt = (_learnt(task, kept, fold) for fold in task.fold_numbers)
    return all(len(_merged(task, rows)[1]) >= _FEWEST_SETTINGS for rows in learnt)


def fit(task: Task) -> FittedExpert:
    """Learn a metric without each fold. The one member holds the metrics, and all the rows."""
    ramps = warp_pieces(task.x if task.margins is None else task.margins, task.continuous)
    kept = _kept(task)
    fitted = task.map(partial(_fit_fold, task, ramps, kept), task.fold_numbers)
    metrics, first, second = zip(*fitted, strict=True)
    metrics = metrics[: task.settings.metrics_of_many_rows] if len(kept) > _MANY_ROWS else metrics
    member = _member(task, ramps, metrics, kept)[0]
    return FittedExpert((member,), join(first), np.concatenate(second))


def _fit_fold(task: Task, ramps: Ramps, kept: Ints, fold: int) -> tuple[Metric, Prediction, Floats]:
    """Return a metric, and its predictions of the fold's rows and of the paired ones.

    A lone row is hidden by itself, so that its neighbours are as near as a new row's will be.
    """
    x, y, counts, _ = _merged(task, _learnt(task, kept, fold))
    plan = _LARGE_PLAN if len(y) > _LARGE else _SMALL_PLAN
    work = task.settings.metric_work  # less is a shorter descent, and more is a steadier one
    plan = Schedule(round(plan.steps * min(work, 1)), round(plan.blocks * max(work, 1)), plan.size)
    metric = tune_metric(x, y, counts, ramps, plan, stream(task.seed, "metric", fold))
    held, paired = task.held_out(fold), task.paired(fold)
    hidden = held[~task.alone[held]]
    member, places = _member(task, ramps, (metric,), np.setdiff1d(kept, hidden))
    member = member.with_closest(thinned(np.arange(len(member.y)), _PROBES), _CLOSEST)
    first, second = (member.predict_left_out(task.x[rows], places[rows]) for rows in (held, paired))
    task.advance(1 / len(task.fold_numbers))
    return member.metrics[0], first, second.location


def _member(
    task: Task, ramps: Ramps, metrics: tuple[Metric, ...], rows: Ints
) -> tuple[Neighbours, SmallInts]:
    """Return a member that holds `rows`, and the place in it of each row of the task, or -1."""
    x, y, counts, setting = _merged(task, rows)
    places = np.full(len(task.y), -1, np.int32)
    places[rows] = setting
    count = min(task.settings.neighbours, len(y) - 1)
    return Neighbours(ramps, metrics, x, y, counts, count, _SLACK, _PRIOR_ROWS), places


def _merged(task: Task, rows: Ints) -> tuple[Singles, Floats, Floats, Ints]:
    """Return the distinct inputs, their mean targets and counts, and which of them each row is."""
    setting = number_settings(task.x[rows], stream(task.seed, "settings"))
    first, worth = np.unique(setting, return_index=True)[1], task.summarised_worth(rows)
    counts = np.bincount(setting, worth).astype(np.float64)
    return task.x[rows[first]], np.bincount(setting, worth * task.y[rows]) / counts, counts, setting


def _learnt(task: Task, kept: Ints, fold: int) -> Ints:
    rows = np.setdiff1d(kept[task.folds[kept] != fold], task.paired(fold))
    return drawn_by_weight(rows, task.worth)


def _kept(task: Task) -> Ints:
    return thinned(np.arange(len(task.y)), min(_MOST_ROWS, _MOST_CELLS // task.x.shape[1]))
