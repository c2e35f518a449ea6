"""Maps of probabilities that make the scores of held-out rows those of a calibrated model."""

import numpy as np

from errband.core.arrays import Floats
from errband.distributions import student
from errband.distributions.mixture import LEAST_TAIL
from errband.distributions.probability_map import ProbabilityMap, conformal_rank

_TAILS = [0.0005, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25]  # each at least twice the last
_FINER_TAILS, _FINER_FROM = [0.15, 0.2, 0.3, 0.35, 0.4, 0.45], 400
_SHRUNK_TAILS = np.array([0.002, 0.01, 0.05, 0.12, 0.25])
_HALF_SAY, _FEWEST_BEYOND = 10, 4  # rows beyond a quantile
_ESTIMATED_TAILS, _ROUNDS = np.array([0.01, 0.025, 0.05, 0.1, 0.25]), 100
_APART, _LEAST_GAP = 1e-7, 0.05


def conformal_map(scores: Floats, df: float) -> ProbabilityMap:
    """Put each usual tail at its conformal rank, so that `ppf` and `interval` agree there.

    A knot at every row would make the density as ragged as the spaces between them.
    """
    count, ranked = len(scores), _rising(scores)
    usual = sorted(_TAILS + _FINER_TAILS * (count >= _FINER_FROM))
    tails = np.array([tail for tail in usual if conformal_rank(count, tail)])
    ranks = np.array([conformal_rank(count, tail) for tail in tails])
    before = np.r_[ranked[ranks - 1], np.median(ranked), ranked[-ranks][::-1]]
    return ProbabilityMap(before, _scores(tails, df), df, ranked)


def estimated_map(scores: Floats, df: float, side: Floats, weights: Floats) -> ProbabilityMap:
    """Match the weighted distribution of scores, of which some are limits on that `side`.

    A censored row's weight is spread beyond its limit as the last round's map says, until the map
    agrees with itself (Turnbull 1976). Knots lie only among the exact scores, which can place them.
    """
    exact, tails = side == 0, np.array([df])
    count = weights.sum() ** 2 / (weights @ weights)
    levels = _ESTIMATED_TAILS[_ESTIMATED_TAILS * min(count, exact.sum()) >= 0.5]
    levels = np.r_[levels, 0.5, 1 - levels[::-1]]
    before = np.unique(
        np.quantile(scores[exact], levels, weights=weights[exact], method="inverted_cdf")
    )
    below = (1 + np.sign(before[:, None] - scores)) / 2
    knots, sign = ProbabilityMap(before, before, df), side[~exact]
    for _ in range(_ROUNDS if len(sign) else 1):
        past_knot, past_limit = (
            student.cdf(-sign * knots.forward(at), tails)
            for at in (before[:, None], scores[~exact])
        )
        share = np.minimum(past_knot / np.maximum(past_limit, LEAST_TAIL), 1)
        below[:, ~exact] = np.where(sign < 0, share, 1 - share)
        chances = (count * np.average(below, axis=1, weights=weights) + 0.5) / (count + 1)
        knots = ProbabilityMap(before, _rising(student.ppf(chances, tails)), df, None, len(side))
    return knots


def shrunk_map(scores: Floats, df: float) -> ProbabilityMap:
    """Move quantiles towards those of the rows, the further the more rows lie beyond them.

    The mean stays where it was.
    """
    levels = np.r_[_SHRUNK_TAILS, 0.5, 1 - _SHRUNK_TAILS[::-1]]
    plain, beyond = _scores(_SHRUNK_TAILS, df), len(scores) * np.minimum(levels, 1 - levels)
    error = np.sqrt(levels * (1 - levels) / len(scores))
    low, found, high = np.quantile(
        scores, np.clip(levels + error * [[-1], [0], [1]], 0, 1), method="weibull"
    )
    shrunk = plain + (found - plain) * beyond / (beyond + _HALF_SAY)
    # At a sharp edge, even a few rows leave no room for the plain shape.
    shrunk = np.where(beyond >= _FEWEST_BEYOND, np.clip(shrunk, low, high), shrunk)
    # The least sure quantiles give way to the mean, so that a sharp edge stays where it is.
    doubt = high - low + np.abs(shrunk - found) + _APART
    weights = _weights_in_mean(plain, df)
    shrunk = _spaced(shrunk, plain)
    shrunk = _spaced(shrunk - doubt * (weights @ shrunk) / (weights @ doubt), plain)
    return ProbabilityMap(shrunk - weights @ shrunk, plain, df)


def _weights_in_mean(plain: Floats, df: float) -> Floats:
    """Return each knot's weight in the mean. By symmetry, the tails' slope cancels."""
    nodes, mass = ProbabilityMap(plain, plain, df).quadrature()
    return np.array([np.vdot(mass, np.interp(nodes, plain, knot)) for knot in np.eye(len(plain))])


def _spaced(scores: Floats, plain: Floats) -> Floats:
    """Push knots apart from the median outwards, so that tied errors heap up no density."""
    gaps = np.maximum(np.diff(scores), _LEAST_GAP * np.diff(plain))
    places = np.cumsum(np.r_[0, gaps])
    return places + (scores - places)[len(scores) // 2]


def _scores(tails: Floats, df: float) -> Floats:
    lower = student.ppf(tails, np.array([df]))
    return np.r_[lower, 0, -lower[::-1]]


def _rising(scores: Floats) -> Floats:
    """Sort scores and part any ties outwards, so that a value at an interval's end is inside."""
    ordered = np.sort(scores)
    return ordered + np.linspace(-_APART, _APART, len(scores)) * np.maximum(np.abs(ordered), 1)
