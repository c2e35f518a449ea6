"""The line expert: Bayesian ridge regression, as a process with only a linear term.

The process's own line has a relevance for each column, and a prior that expects modest slopes. A
spectrum needs neither: its columns are alike, and its signal can lie in their small differences.
"""

from functools import partial

import numpy as np
from scipy.linalg import helmert, null_space

from errband.core.arrays import Ints
from errband.inference.default.experts.kernel_members import FEW_ROWS, fit_member, fit_members
from errband.inference.default.predictors.kernel import Covariance
from errband.inference.default.task import FittedExpert, Task
from errband.inference.default.weighting import drawn_by_weight

_RATIOS = np.geomspace(1e-2, 1e8, 81)  # of the line's variance over the rows to the noise's
_ROWS_PER_INPUT = 10
_LEAST_NOISE = 1e-7


def suits(task: Task) -> bool:
    """With more rows, the other experts find a line for themselves."""
    return len(task.y) <= max(FEW_ROWS, _ROWS_PER_INPUT * task.x.shape[1])


def fit(task: Task) -> FittedExpert:
    """Test a line that is tuned without each fold, and keep the one that is tuned on all rows."""
    tested = fit_members(task, partial(tune, task), by_fold=True)
    return tested._replace(members=(fit_member(task, partial(tune, task), task.fold_numbers)[0],))


def tune(task: Task, rows: Ints) -> Covariance:
    """Choose the slopes' variance and the noise's by the evidence of the rows' contrasts."""
    if task.observed.known_sd is None:
        contrasts = helmert(len(rows))
    else:  # rows that teach nothing would make the noise look small
        rows = drawn_by_weight(rows, task.precision)
        roots = (1 + task.observed.known_variance[rows] / task.own_variance) ** -0.5
        contrasts = null_space(roots[None]).T * roots
    x, y = contrasts @ task.x[rows], contrasts @ task.y[rows]
    spectrum, axes = np.linalg.eigh(x @ x.T)
    ratios = _RATIOS / max(spectrum.mean(), 1e-6)
    variances = 1 + ratios[:, None] * np.maximum(spectrum, 0)
    noises = np.mean((y @ axes) ** 2 / variances, axis=1) + _LEAST_NOISE
    best = np.argmin(np.log(noises) + np.log(variances).mean(axis=1))
    noise, relevance = float(noises[best]), np.ones(x.shape[1])
    squash = np.outer([0.0, 1.0, 1.0], relevance)
    return Covariance(squash, relevance, 0.0, float(ratios[best]) * noise, noise)
