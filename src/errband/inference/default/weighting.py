"""What a row's weight means to the default model.

Weights are scaled to add up to their effective number of rows, (Σw)²/Σw². A weighted likelihood
then has as much say against a prior as its evidence deserves. Where an expert takes a weight for a
precision it is capped at 1, so that no row counts as more than the one measurement that it is.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from errband.core.arrays import Floats, Ints
from errband.core.progress import notice
from errband.inference.observations import Observations

_MOST_SHARE, _MOST_AVERAGES = 0.1, 3  # one row may have the larger of these two
_FEWEST_DRAWN = 8
_FAINT = 0.02


def counted(observed: Observations) -> tuple[Observations, float]:
    """Scale the weights, and also return the one that has become 1."""
    if observed.weights is None:
        return observed, 1.0
    weights = _trimmed(observed.weights)
    full = full_weight(weights)
    return replace(observed, weights=weights / full), full


def full_weight(weights: Floats) -> float:
    """Return the unit in which weights add up to their effective number."""
    return float(weights @ weights / weights.sum())


def clear_rows(observed: Observations) -> Ints:
    """Return the rows with weight enough for the model to learn what lies at them."""
    return np.flatnonzero(observed.weight >= _FAINT * min(observed.weight.max(), 1))


def drawn_by_weight(rows: Ints, weights: Floats | None) -> Ints:
    """Keep as many of `rows` as their weights are worth, for a method that takes no weights.

    `weights` covers all the rows. The draw is that of Efraimidis and Spirakis (2006).
    """
    if weights is None:
        return rows
    weights = weights[rows]
    count = max(round(weights.sum() / full_weight(weights)), _FEWEST_DRAWN)
    keys = np.random.default_rng(len(rows)).exponential(size=len(rows)) / weights
    return rows[np.sort(np.argsort(keys)[:count])]


def quantile(values: Floats, levels: Floats | float, weights: Floats | None) -> Floats:
    """Return quantiles along the first axis."""
    if weights is None:
        return np.quantile(values, levels, axis=0)
    return np.quantile(values, levels, axis=0, weights=weights, method="inverted_cdf")


def _trimmed(weights: Floats) -> Floats:
    """Cut down the largest weights, since the errors of one or two rows cannot size an interval."""
    share = max(_MOST_SHARE, _MOST_AVERAGES / len(weights))
    if weights.max() <= share * weights.sum() * (1 + 1e-9):
        return weights

    def excess(log_cap: float) -> float:
        return share * np.minimum(weights / np.exp(log_cap), 1).sum() - 1

    cap = np.exp(brentq(excess, np.log(weights.min()), np.log(weights.max())))
    notice(
        f"The weights are cut down in {np.sum(weights > cap):,} of the {len(weights):,} rows, so "
        f"that none has over {share:.0%} of the total. So few rows could not size an interval."
    )
    return np.minimum(weights, cap)
