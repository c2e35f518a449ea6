"""The Gaussian-process expert: a smooth function plus a line, with a relevance for each column."""

import numpy as np

from errband.core.arrays import Ints
from errband.inference.default.experts.kernel_members import FEW_ROWS, fit_members
from errband.inference.default.experts.process_tuning import tune_covariance
from errband.inference.default.predictors.kernel import Covariance
from errband.inference.default.task import FittedExpert, Task

_MANY_COLUMNS, _DILUTING_ROWS = 20, 4000


def fit(task: Task) -> FittedExpert:
    """Tune the process once, or once for each fold.

    With few rows or many columns, the relevances fit the noise of the rows that they are tuned on,
    whose errors then look too small. Each fold then has its own, unless such rows are rare.
    """

    def tune(rows: Ints) -> Covariance:
        known, pooled = task.observed.known_variance[rows], task.pools is not None
        return tune_covariance(task.x[rows], task.y[rows], task.sources, pooled, known)

    wide = len(np.unique(task.sources)) > _MANY_COLUMNS and len(task.y) < _DILUTING_ROWS
    return fit_members(task, tune, (len(task.y) <= FEW_ROWS or wide) and not task.quick)
