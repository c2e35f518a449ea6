"""The Gaussian-process expert: one member on all the rows, from which each fold is taken out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from errband.core.numerics import call_lapack
from errband.core.parallel import stop_if_abandoned
from errband.inference.default.experts.process_tuning import JITTER, tune_covariance
from errband.inference.default.pooling import POOL
from errband.inference.default.prediction import Prediction, join
from errband.inference.default.predictors.kernel import KernelFeatures, kernel_features
from errband.inference.default.task import FittedExpert, Task, thinned
from errband.inference.last_layer import RowSummary, conditioned, known_noise_posterior

_TUNING_ROWS = 350
_FEW_ROWS = 250
_MANY_COLUMNS, _DILUTING_ROWS = 20, 4000
_MOST_ROWS = 6000


def fit(task: Task) -> FittedExpert:
    """Tune the process once, or once for each fold.

    With few rows or many columns, the relevances fit the noise of the rows that they are tuned on,
    whose errors then look too small. Each fold then has its own, unless such rows are rare.
    """
    folds, few = list(task.fold_numbers), len(task.y) <= _FEW_ROWS
    wide = len(np.unique(task.sources)) > _MANY_COLUMNS and len(task.y) < _DILUTING_ROWS
    sets = [[fold] for fold in folds] if (few or wide) and not task.quick else [folds]
    members, blind = zip(*task.map(partial(fit_member, task), sets), strict=True)
    task.advance(1)
    # On a larger table, each tuning is too costly to predict with. With pools, five posteriors
    # would be as many equations for the targets as there are rows.
    return FittedExpert(members if few and task.pools is None else members[:1], join(blind))


def fit_member(task: Task, folds: Sequence[int]) -> tuple[KernelFeatures, Prediction]:
    """Fit a member on all rows, and predict each of `folds` as if it were blind to that fold."""
    everything = np.arange(len(task.y))
    tuning = thinned(task.training(folds[0]) if len(folds) == 1 else everything, _TUNING_ROWS)
    covariance = tune_covariance(
        task.x[tuning], task.y[tuning], task.sources, task.pools is not None
    )
    rows = task.sample(everything, task.settings.centres * (1 if task.pools is None else POOL))
    centres = covariance.embed(np.unique(task.summarised(rows, task.x[rows])[0][0], axis=0))
    matrix = covariance.between(centres, centres)
    matrix += JITTER * matrix.diagonal().max() * np.eye(len(matrix))
    factor = call_lapack("dpotrf", matrix, lower=1)
    whitening = np.ascontiguousarray(call_lapack("dtrtri", factor, lower=1))

    rows = thinned(everything, _MOST_ROWS)
    features, missed = kernel_features(covariance, centres, whitening, task.x[rows])
    noise = covariance.noise_variance + missed
    stop_if_abandoned()
    posterior = known_noise_posterior(RowSummary.of(features, task.y[rows], 1 / noise), 1, 1, 1)
    member = KernelFeatures(covariance, centres, whitening, posterior)
    predictions = []
    for fold in folds:
        stop_if_abandoned()
        own = task.folds[rows] == fold
        blind = conditioned(posterior, features[own], task.y[rows[own]], noise[own], sign=-1)
        predictions.append(replace(member, posterior=blind).predict(task.x[task.held_out(fold)]))
    return member, join(predictions)
