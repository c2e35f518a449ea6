"""What a worker does with a batch."""

import pickle
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from errband.bench.active import learn_actively
from errband.bench.fits import Fit
from errband.bench.jobs import Batch, Job
from errband.bench.matching import match_driver
from errband.bench.results import Outcome, active_rule
from errband.bench.scoring import moments, predict
from errband.bench.stopwatch import Stopwatch
from errband.bench.toy import GRID
from errband.core.progress import Muted, reporting
from errband.estimators.neural_linear import NeuralLinearRegressor, fit_from, shared_stage
from errband.evaluation.splits import other_rows

# The estimator that did the training which a batch shares, and how long that took.
SharedStage = Callable[[], tuple[Any, Stopwatch]]


def run_batch(pickled: bytes) -> list[Outcome]:
    """One outcome for each job of a pickled `Batch`. A job that raises does not stop the others."""
    batch: Batch = pickle.loads(pickled)
    stage = cache(partial(_fit_shared_stage, batch.jobs[0])) if len(batch.jobs) > 1 else None
    with reporting(Muted()):
        return [
            _attempt(job, recipe, batch.sources, stage)
            for job, recipe in zip(batch.jobs, batch.recipes, strict=True)
        ]


def _attempt(job: Job, recipe: str, sources: dict[str, str], stage: SharedStage | None) -> Outcome:
    try:
        match_driver(job.fitted, recipe, sources)
        if active_rule(job.trial.protocol):
            return learn_actively(job)
        return _hold_out(job, stage)
    except (Exception, SystemExit) as error:
        return Outcome(error=f"{type(error).__name__}: {error}", traceback=traceback.format_exc())


def _start(job: Job) -> Fit:
    return Fit.start(job, other_rows(len(job.trial.dataset.y), job.trial.test_rows))


def _fit_shared_stage(job: Job) -> tuple[Any, Stopwatch]:
    fit, stopwatch = _start(job), Stopwatch()
    stage, data = shared_stage(fit.estimator), fit.training_data()
    with stopwatch.running():
        stage.fit(*data)
    return stage, stopwatch


def _hold_out(job: Job, stage: SharedStage | None) -> Outcome:
    fit = _start(job)
    data = fit.training_data()
    if stage is not None and isinstance(fit.estimator, NeuralLinearRegressor):
        trained, spent = stage()
        # Each model is charged for the shared part, as if it had been fitted alone.
        stopwatch, train = replace(spent), partial(fit_from, fit.estimator, trained)
    else:
        stopwatch, train = Stopwatch(), partial(fit.estimator.fit, **fit.fit_options())
    with stopwatch.running():
        train(*data)
    return fit.evaluate(stopwatch, **(_toy_series(fit) if job.trial.protocol == "toy" else {}))


def _toy_series(fit: Fit) -> dict[str, list[float]]:
    mean, sd = moments(predict(fit.estimator, GRID[:, None].copy()), len(GRID))
    x, y = fit.training_data()
    series = {"grid": GRID, "mean": mean, "sd": sd, "x": x[:, 0], "y": y}
    return {name: values.tolist() for name, values in series.items()}
