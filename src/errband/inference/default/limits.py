"""Targets that are known only to lie beyond a limit: their scale, stand-ins, and the doubt there.

An expert that takes only exact values gets, for a censored row, the Normal measurement that would
teach it as much (the site of expectation propagation; Minka 2001). Let the other rows predict a
mean m and a variance S, with m lying z sds beyond the limit. With λ = φ(z)/Φ(z),

    value = m ± √S/(λ + z)        added variance = S (1/(λ (λ + z)) - 1)

So a row that was expected to be far beyond its limit teaches almost nothing, and one that was
expected well inside counts as a measurement at the limit.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import erfcx, log_ndtr

from errband.core.arrays import Bools, Floats
from errband.core.numerics import minimise
from errband.distributions.warp import Warp
from errband.inference.default.weighting import clear_rows, quantile
from errband.inference.observations import Observations

FEWEST_EXACT = 5
_DEEPEST, _SHALLOWEST = 4.0, -30.0  # values of z
_LOWEST_RATIO, _HIGHEST_SDS = 1e-9, 3.0  # where the log turns straight
_FEW_EXACT, _MOSTLY_HIDDEN = 3.0, 0.5


@dataclass(frozen=True)
class Depth:
    """Doubt about the function far beyond a limit, where no row can show that it is wrong.

    Past the quartiles `ends` of the exact rows' locations, it has an sd of `doubts` × the distance.
    With a share q of the rows censored on that side and n exact, a doubt is hypot(3q/√n, q⁴/2).
    """

    ends: tuple[float, float]
    doubts: tuple[float, float]

    @classmethod
    def fit(cls, observed: Observations, limited: Bools, location: Floats) -> Self:
        """Measure from the rows' blind locations."""
        exact, sides = observed.weight * ~limited + 1e-12, observed.side * limited
        shares = np.average([sides < 0, sides > 0], axis=1, weights=observed.weights)
        few = _FEW_EXACT * shares / np.sqrt(max(exact.sum(), 1))
        below, above = np.hypot(few, _MOSTLY_HIDDEN * shares**4).tolist()
        low, high = quantile(location, np.array([0.25, 0.75]), exact).tolist()
        return cls((low, high), (below, above))

    def sd(self, location: Floats) -> Floats:
        """Return the sd to add at each location."""
        distance = location - np.clip(location, *self.ends)
        return np.abs(distance) * np.where(distance < 0, *self.doubts)


def too_few_exact(observed: Observations, limited: Bools) -> bool:
    """Say whether limits leave too few exact values, of any weight to speak of, to give a scale."""
    limited = limited[clear_rows(observed)]
    return bool(np.sum(~limited) < min(FEWEST_EXACT, len(limited) / 2))


def stand_ins(observed: Observations, location: Floats, variance: Floats) -> Observations:
    """Replace the censored rows by exact ones, given blind predictions of their measurements."""
    side, sd = observed.side, np.sqrt(variance)
    if not side.any():
        return observed
    z = side * (location - observed.values) / sd
    held = np.clip(z, _SHALLOWEST, _DEEPEST)
    ratio = _hazard(held)
    beyond = sd * (1 / (ratio + held) + np.maximum(z, held))
    added = variance * np.maximum(1 / (ratio * (ratio + held)) - 1, 0) * (side != 0)
    return replace(
        observed,
        values=observed.values + side * beyond,
        known_sd=np.sqrt(observed.known_variance + added),
        censoring=None,
    )


def censored_moments(values: Floats, side: Floats) -> tuple[float, float]:
    """Return the mean and sd of the Normal that makes censored values likeliest (Tobin 1958).

    A weak prior holds them near the values' own, for when hardly any is exact.
    """
    centre, spread = np.median(values), values[side == 0].std() if (side == 0).sum() > 2 else 0.0
    spread = spread or values.std() or 1.0
    t = (values - centre) / spread

    def loss(point: Floats) -> tuple[float, Floats]:
        z = (t - point[0]) * np.exp(-point[1])
        scores = np.where(side == 0, -z * z / 2 - point[1], log_ndtr(-side * z))
        pull = np.where(side == 0, z, side * _hazard(-side * z))
        slopes = np.array([pull.sum() * np.exp(-point[1]), (pull * z - (side == 0)).sum()])
        prior = point / [25, 1]
        return float(point @ prior / 2 - scores.sum()) / len(t), (prior - slopes) / len(t)

    mean, log_sd = minimise(loss, np.zeros(2))
    return float(centre + spread * mean), float(spread * np.exp(log_sd))


def log_warp(y: Floats, side: Floats, zero: float) -> Warp:
    """Return the logarithm of y - zero, standardised. It carries on past the limits."""
    logs = np.log(y - zero)
    mean, sd = censored_moments(logs, side)
    t, middle = (logs - mean) / sd, np.exp(mean)
    low = min(t.min(), np.log(_LOWEST_RATIO) / sd)
    high = max(t.max(), _HIGHEST_SDS if (side > 0).any() else low)
    return Warp(*map(float, (zero + middle, sd * middle, sd, low, high)))


def _hazard(z: Floats) -> Floats:
    """Return φ(z)/Φ(z)."""
    return np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
