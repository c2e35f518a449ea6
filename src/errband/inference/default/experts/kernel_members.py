"""Fitting kernel features to all the rows, from which each fold is then taken out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from errband.core.arrays import Ints
from errband.core.numerics import call_lapack
from errband.core.parallel import stop_if_abandoned
from errband.inference.default.pooling import POOL
from errband.inference.default.prediction import Prediction, join
from errband.inference.default.predictors.kernel import Covariance, KernelFeatures, kernel_features
from errband.inference.default.task import FittedExpert, Task, thinned
from errband.inference.default.weighting import drawn_by_weight
from errband.inference.last_layer import RowSummary, conditioned, known_noise_posterior

JITTER = 1e-11  # of the largest variance
FEW_ROWS = 250
_MOST_ROWS = 6000

Tuner = Callable[[Ints], Covariance]


def fit_members(task: Task, tune: Tuner, by_fold: bool) -> FittedExpert:
    """`tune` a covariance on some of the rows: once, or once without each fold."""
    folds = list(task.fold_numbers)
    sets = [[fold] for fold in folds] if by_fold else [folds]
    members, blind = zip(*task.map(partial(fit_member, task, tune), sets), strict=True)
    task.advance(1)
    # On a larger table, each tuning is too costly to predict with. With pools, five posteriors
    # would be as many equations for the targets as there are rows.
    keeps_all = len(task.y) <= FEW_ROWS and task.pools is None
    return FittedExpert(members if keeps_all else members[:1], join(blind))


def fit_member(task: Task, tune: Tuner, folds: Sequence[int]) -> tuple[KernelFeatures, Prediction]:
    """Fit a member on all rows, and predict each of `folds` as if it were blind to that fold."""
    everything = np.arange(len(task.y))
    tuning = task.training(folds[0]) if len(folds) == 1 else everything
    tuning = drawn_by_weight(tuning, task.observed.weights)
    covariance = tune(thinned(tuning, task.settings.tuning_rows))
    rows = task.sample(everything, task.settings.centres * (1 if task.pools is None else POOL))
    centres = covariance.embed(np.unique(task.summarised(rows, task.x[rows])[0][0], axis=0))
    matrix = covariance.between(centres, centres)
    matrix += JITTER * matrix.diagonal().max() * np.eye(len(matrix))
    factor = call_lapack("dpotrf", matrix, lower=1)
    whitening = np.ascontiguousarray(call_lapack("dtrtri", factor, lower=1))

    rows = thinned(everything, _MOST_ROWS)
    features, missed = kernel_features(covariance, centres, whitening, task.x[rows])
    observed = task.observed.take(rows)
    noise = covariance.noise_variance + missed + observed.known_variance
    noise /= np.minimum(observed.weight, 1)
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
