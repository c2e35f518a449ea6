"""Scoring a `Predictive` on observations, of which some may be known only to lie beyond a limit.

Each function gives one value a row, and leaves the weights to its caller. Known sds belong in the
prediction: ask for it with `y_sd`.
"""

import numpy as np

from errband.core.arrays import Floats
from errband.core.random import RandomState, resolve_seed, stream
from errband.distributions.predictive import Predictive
from errband.inference.observations import Observations

_LEAST_CHANCE = 1e-15  # 1 - cdf has no digits below this


def log_scores(dist: Predictive, observed: Observations) -> Floats:
    """Return an exact row's log density, and the log of a censored row's probability."""
    scores = dist.logpdf(observed.values)
    if (limited := observed.limited(dist.bounds)).any():
        low, high = pit_spans(dist, observed)
        scores = np.where(limited, np.log(np.maximum(high - low, _LEAST_CHANCE)), scores)
    return scores


def pit_spans(
    dist: Predictive, observed: Observations, random_state: RandomState = 0
) -> tuple[Floats, Floats]:
    """Return the ends between which the true value's `pit` lies. They meet for an exact row."""
    pit, limited = dist.pit(observed.values, random_state), observed.limited(dist.bounds)
    if not limited.any():
        return pit, pit
    below, side = dist.cdf(observed.values), observed.side * limited
    return (
        np.select([side < 0, side > 0], [0.0, below], pit),
        np.select([side < 0, side > 0], [below, 1.0], pit),
    )


def pits(dist: Predictive, observed: Observations, random_state: RandomState = 0) -> Floats:
    """Return each row's `pit`, drawn from its span. They are uniform if the model is calibrated."""
    low, high = pit_spans(dist, observed, random_state)
    if np.array_equal(low, high):
        return low
    return low + (high - low) * stream(resolve_seed(random_state), "limits").random(len(low))


def coverage(dist: Predictive, observed: Observations, level: float = 0.9) -> Floats:
    """Return the chance that each true value is in its central interval: 0 or 1, if it is exact."""
    inside = dist.covers(observed.values, level).astype(np.float64)
    if (limited := observed.limited(dist.bounds)).any():
        low, high = pit_spans(dist, observed)
        ends = np.clip([low, high], (1 - level) / 2, (1 + level) / 2)
        chance = (ends[1] - ends[0]) / np.maximum(high - low, _LEAST_CHANCE)
        inside = np.where(limited, chance, inside)
    return inside


def likely_values(dist: Predictive, observed: Observations) -> Floats:
    """Return the values, with each limit replaced by the predicted median beyond it."""
    if not (limited := observed.limited(dist.bounds)).any():
        return observed.values
    middle = np.mean(pit_spans(dist, observed), axis=0).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    beyond = observed.side * (dist.ppf(middle) - observed.values)
    return observed.values + limited * observed.side * np.maximum(beyond, 0)
