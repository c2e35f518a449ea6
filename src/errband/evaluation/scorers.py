"""Scorers for scikit-learn's `scoring=`, for our estimators or a Pipeline that ends in one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from errband.core.errors import ErrbandError
from errband.core.pairing import check_same_order
from errband.distributions.predictive import Predictive


def log_likelihood_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Return the mean log density of `y`. Higher is better."""
    return float(_distribution(estimator, X).logpdf(_targets(X, y)).mean())


def crps_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Return minus the mean CRPS, so that higher is better, as scikit-learn expects."""
    return -float(_distribution(estimator, X).crps(_targets(X, y)).mean())


def coverage_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Return the share of `y` inside the 90% intervals. Report it, but don't maximise it."""
    return float(_distribution(estimator, X).covers(_targets(X, y)).mean())


def _targets(X: Any, y: ArrayLike) -> ArrayLike:
    check_same_order(X, y)
    return np.ravel(y)


def _distribution(estimator: Any, X: Any) -> Predictive:
    if hasattr(estimator, "predict_dist"):
        return estimator.predict_dist(X)
    if hasattr(estimator, "best_estimator_"):
        return _distribution(estimator.best_estimator_, X)
    if hasattr(estimator, "steps"):
        inputs = estimator[:-1].transform(X) if len(estimator) > 1 else X
        return _distribution(estimator[-1], inputs)
    raise ErrbandError(f"{type(estimator).__name__} has no predict_dist, which this scorer needs.")
