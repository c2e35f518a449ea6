"""Conformalising a model's whole distribution on rows that it has not learnt."""

import numpy as np

from errband.core.arrays import Bools
from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.distributions import student
from errband.distributions.fitted_maps import conformal_map, estimated_map
from errband.distributions.mixture import LEAST_TAIL
from errband.distributions.operations import count_components, error_scores
from errband.distributions.probability_map import ProbabilityMap
from errband.estimators.conversions import refuse_other_unit
from errband.estimators.updating import Addition
from errband.inference.observations import Observations

_FEWEST_ROWS = 19
_NO_DRIFT = 50  # a smaller factor may be the very change that is to be repaired


def recalibration(fresh: Addition) -> ProbabilityMap:
    """Return the map that makes the predictions of these rows true."""
    rows, predicted = fresh.rows, fresh.predicted
    observed = rows.observed.simplified()
    limited = observed.limited(predicted.bounds)
    count = _count_exact(observed, limited)
    if count < _FEWEST_ROWS:
        why = "" if count == len(rows.y) else ", without any censored, and allowing for any weights"
        raise ErrbandError(
            f"Recalibrating needs at least {_FEWEST_ROWS} fresh rows, the fewest that can vouch "
            f"for a 90% interval, and there are {count}{why}."
        )
    refuse_other_unit(predicted[~limited], rows.y[~limited], rows.target.label, _NO_DRIFT)
    scores, df = error_scores(predicted, rows.y)
    # A mixture's scores come from its cdf, which at some point has no digits left.
    lost = np.abs(scores) >= -student.ppf(np.array([LEAST_TAIL]), np.array([df]))
    lost &= ~(limited & (observed.side * scores < 0))  # a limit that any value would meet
    if count_components(predicted) > 1 and lost.any():
        raise ErrbandError(
            f"In {rows.table.origin.source}, {rows.cite(lost)} is too far from its prediction to "
            "recalibrate on. Check its units, or refit."
        )
    if observed.weights is None and not limited.any():
        return conformal_map(scores, df)
    notice("With censored or weighted rows, the recalibration is an estimate and has no guarantee.")
    return estimated_map(
        scores, df, observed.side * limited, observed.weight / observed.weight.max()
    )


def _count_exact(observed: Observations, limited: Bools) -> int:
    return 0 if limited.all() else round(observed.take(np.flatnonzero(~limited)).effective_count)
