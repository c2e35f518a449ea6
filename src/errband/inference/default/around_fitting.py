"""Fitting the default model round an incumbent. `around.py` has the three ways to do so."""

from dataclasses import replace

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.progress import Muted, reporting
from errband.core.scaling import Scaling
from errband.inference.default.around import AroundModel, Errors, Scout
from errband.inference.default.atom import find_atom
from errband.inference.default.blended_fitting import FEWEST_POOLED, fit_blended
from errband.inference.default.diagnostics import Diagnostics
from errband.inference.default.fitting import fit_default
from errband.inference.default.settings import EFFORTS, Settings
from errband.inference.default.task import thinned
from errband.inference.default.weighting import counted
from errband.inference.training_data import Fitted, Incumbent, TrainingData

_MOST_AT_BOUNDS = 0.1
_CLEARLY_BETTER = 1.0  # over √rows, the share by which the interval score must be lower
_SCOUT = replace(EFFORTS["quick"], without=("neighbours",), noise_modes=False)
_USUAL_SHARE, _USUAL_FACTOR = 0.99, 1.5
_PROBES = 200


def fit_around(
    data: TrainingData, incumbent: Incumbent, settings: Settings, n_jobs: int | None
) -> Fitted:
    """Follow the incumbent, unless the other inputs alone do clearly better."""
    every = np.arange(data.x.shape[1])
    others = every[(every != incumbent.column) & (every != data.clock)]
    tied = np.isin(data.y, data.bounds).mean() > _MOST_AT_BOUNDS
    if tied or find_atom(data, FEWEST_POOLED) is not None:
        fitted = _fit_target(data, every, incumbent, settings, n_jobs)
    else:
        fitted = _fit_errors(data, incumbent, settings, n_jobs)
    if not len(others):
        return fitted
    with reporting(Muted()):  # the same rows again, so the same notices
        # Shuffled folds flatter a model that has not seen the future, as the incumbent had not.
        if data.clock is None and data.times is None:
            alone = _fit_target(data, others, incumbent, settings, n_jobs)
            if _clearly_better(alone.state.diagnostics, fitted.state.diagnostics):
                return alone
        scout = _fit_scout(data, others, fitted, settings, n_jobs)
    return fitted._replace(state=replace(fitted.state, scout=scout))


def _clearly_better(found: Diagnostics, other: Diagnostics) -> bool:
    margin = _CLEARLY_BETTER / np.sqrt(min(found.rows, other.rows))
    return bool(found.interval_score < (1 - margin) * other.interval_score)


def _fit_target(
    data: TrainingData, columns: Ints, incumbent: Incumbent, settings: Settings, n_jobs: int | None
) -> Fitted:
    fitted = fit_default(data.with_inputs(columns), settings, n_jobs)
    error, found = _rmse(data, incumbent.predictions(data.x)), fitted.state.diagnostics
    return fitted._replace(state=AroundModel(fitted.state, columns, incumbent, error, found))


def _fit_errors(
    data: TrainingData, incumbent: Incumbent, settings: Settings, n_jobs: int | None
) -> Fitted:
    predicted = incumbent.predictions(data.x)
    scaling = Scaling.fit(data.y - predicted)
    errors = Errors(incumbent, scaling.centre.item(), scaling.scale.item())
    every = np.arange(data.x.shape[1])
    # A row at a bound keeps its censored side, though the bound is at another error in each row.
    task = replace(
        data.with_inputs(every),
        observed=errors.of(data.x, data.observed),
        bounds=(-np.inf, np.inf),
        zero=-np.inf,
    )
    fitted = fit_default(task, replace(settings, atom=False, skew_transform=False), n_jobs)
    found = fitted.state.diagnostics
    model = AroundModel(fitted.state, every, incumbent, _rmse(data, predicted), found, errors)
    lower = model.predict(data.x[thinned(np.arange(len(data.y)), _PROBES)]).interval(0.9)[0]
    found = replace(
        found,
        rmse=found.rmse * errors.scale,
        baseline_rmse=_rmse(data, np.average(data.y, weights=data.observed.weights)),
        half_width=found.half_width * errors.scale,
        interval_score=found.interval_score * errors.scale,
        low_end=float(np.quantile(lower, 0.05)),
        extreme=found.extreme[:0],  # an extreme error need not be an extreme target
        suspect=np.r_[found.extreme, found.suspect],
    )
    return fitted._replace(state=replace(model, diagnostics=found))


def _fit_scout(
    data: TrainingData, columns: Ints, fitted: Fitted, settings: Settings, n_jobs: int | None
) -> Scout:
    """Fit on the scale of the model that it will widen, and without the rows that misled that."""
    found = fitted.state.diagnostics
    rows = np.delete(np.arange(len(data.y)), np.r_[found.extreme, found.suspect])
    observed = counted(data.observed)[0]
    ordinary = replace(data.with_inputs(columns), observed=observed, times=None).take(rows)
    fit = fit_blended(ordinary, replace(_SCOUT, pooled=settings.pooled), n_jobs, fitted.skew)
    usual = _USUAL_FACTOR * np.quantile(fit.out_of_fold.model_std(), _USUAL_SHARE) ** 2
    return Scout(fit.model, columns, float(usual), float(np.mean(fit.out_of_fold.std() ** 2)))


def _rmse(data: TrainingData, predicted: Floats | float) -> float:
    weights = data.observed.weight * ~data.limited
    return float(np.sqrt(np.average((data.y - predicted) ** 2, weights=weights)))
