"""Conformalising a model's whole distribution on rows that it has not learnt."""

import numpy as np

from errband.core.errors import ErrbandError
from errband.distributions import student
from errband.distributions.fitted_maps import conformal_map
from errband.distributions.mixture import LEAST_TAIL
from errband.distributions.operations import count_components, error_scores
from errband.distributions.probability_map import ProbabilityMap
from errband.estimators.updating import Addition

_FEWEST_ROWS = 19


def recalibration(fresh: Addition) -> ProbabilityMap:
    """Return the map that makes the predictions of these rows true."""
    rows, predicted = fresh.rows, fresh.predicted
    if len(rows.y) < _FEWEST_ROWS:
        raise ErrbandError(
            f"Recalibrating needs at least {_FEWEST_ROWS} fresh rows, the fewest that can vouch "
            f"for a 90% interval, and there are {len(rows.y)}."
        )
    scores, df = error_scores(predicted, rows.y)
    # A mixture's scores come from its cdf, which at some point has no digits left.
    lost = np.abs(scores) >= -student.ppf(np.array([LEAST_TAIL]), np.array([df]))
    if count_components(predicted) > 1 and lost.any():
        raise ErrbandError(
            f"In {rows.table.origin.source}, {rows.cite(lost)} is too far from its prediction to "
            "recalibrate on. Check its units, or refit."
        )
    return conformal_map(scores, df)
