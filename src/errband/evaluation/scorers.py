"""Scorers for scikit-learn's `scoring=`, for our estimators or a Pipeline that ends in one.

With several targets, each is scored on the rows that have it, and the scores are averaged.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from errband.core.arrays import Array
from errband.core.errors import ErrbandError
from errband.core.pairing import check_same_order
from errband.distributions.joint import JointPredictive
from errband.distributions.predictive import Predictive


def log_likelihood_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Score by the mean log density of `y`, for scikit-learn's `scoring=`.

    Parameters
    ----------
    estimator : estimator
        A fitted errband model, or a pipeline or a search that ends in one.
    X : array, data frame or Table
        The rows to predict, with the columns given to `fit`.
    y : array
        Their measured targets.

    Returns
    -------
    float
        Higher is better.

    Examples
    --------
    >>> import pandas as pd
    >>> from errband import log_likelihood_scorer, make_model
    >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
    >>> model = make_model("ridge").fit(runs, "rate")
    >>> log_likelihood_scorer(model, runs, runs["rate"]) > 0
    True
    """
    return _mean(Predictive.logpdf, estimator, X, y)


def crps_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Score by the mean CRPS, for scikit-learn's `scoring=`.

    Parameters
    ----------
    estimator : estimator
        A fitted errband model, or a pipeline or a search that ends in one.
    X : array, data frame or Table
        The rows to predict, with the columns given to `fit`.
    y : array
        Their measured targets.

    Returns
    -------
    float
        Minus the mean CRPS, so that higher is better.

    Examples
    --------
    >>> import pandas as pd
    >>> from errband import crps_scorer, make_model
    >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
    >>> model = make_model("ridge").fit(runs, "rate")
    >>> crps_scorer(model, runs, runs["rate"]) > -0.2
    True
    """
    return -_mean(Predictive.crps, estimator, X, y)


def coverage_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Measure the share of `y` inside the 90% intervals, for scikit-learn's `scoring=`.

    Parameters
    ----------
    estimator : estimator
        A fitted errband model, or a pipeline or a search that ends in one.
    X : array, data frame or Table
        The rows to predict, with the columns given to `fit`.
    y : array
        Their measured targets.

    Returns
    -------
    float
        The share. Report it, but don't maximise it.

    Examples
    --------
    >>> import pandas as pd
    >>> from errband import coverage_scorer, make_model
    >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
    >>> model = make_model("ridge").fit(runs, "rate")
    >>> coverage_scorer(model, runs, runs["rate"])
    1.0
    """
    return _mean(Predictive.covers, estimator, X, y)


def _mean(score: Callable[..., Array], estimator: Any, X: Any, y: Any) -> float:
    check_same_order(X, y)
    dist = _distribution(estimator, X)
    if isinstance(dist, Predictive):
        return float(score(dist, np.ravel(y)).mean())
    named = set(dist.names) <= set(getattr(y, "columns", ()))
    values = np.asarray(y[list(dist.names)] if named else y, np.float64)
    if values.shape != (len(dist), len(dist.names)):
        raise ErrbandError(f"y must have a column for each of the {len(dist.names)} targets.")
    pairs = zip(dist.margins.values(), values.T, ~np.isnan(values.T), strict=True)
    return float(np.mean([score(each[at], y[at]).mean() for each, y, at in pairs if at.any()]))


def _distribution(estimator: Any, X: Any) -> Predictive | JointPredictive:
    if hasattr(estimator, "predict_dist"):
        return estimator.predict_dist(X)
    if hasattr(estimator, "best_estimator_"):
        return _distribution(estimator.best_estimator_, X)
    if hasattr(estimator, "steps"):
        inputs = estimator[:-1].transform(X) if len(estimator) > 1 else X
        return _distribution(estimator[-1], inputs)
    raise ErrbandError(f"{type(estimator).__name__} has no predict_dist, which this scorer needs.")
