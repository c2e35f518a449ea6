"""The noise that comes with a measurement, on top of the noise that the model finds for itself.

On the latent scale, a row's squared scale gains

    factor × sd²                      if its sd is stated
    unstated                          if it is blank, as some training rows' were
    typical × exp(slope × location)   otherwise

The factor stays put unless the blind errors plainly contradict the sds. The typical precision is
the one whose 90% intervals would have held 90% of the training rows.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import erf, ndtri, stdtrit

from errband.core.arrays import Floats
from errband.core.numerics import minimise
from errband.core.progress import notice
from errband.distributions.blurring import blurred
from errband.distributions.operations import with_noise
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default.weighting import quantile
from errband.inference.likelihood import likelihood_slopes, log_likelihood
from errband.inference.observations import LARGEST_SD, Observations

DF = 8.0
_LEVEL = 0.9
_Z = float(ndtri((1 + _LEVEL) / 2))
_PRIOR_SD = np.array([1.5, 0.25, 1.5])  # of the logs of the model's own size, factor and unstated
_CLEAR_TREND = 3.0  # standard errors
_WIDEST_RELATIVE = 0.35  # an sd over the distance from the pole of the log
_FINEST = 0.25
_CONTRADICTED = 1.6  # times the stated sds


def scale_share(df: float) -> float:
    """Return the squared scale of a Student-t with the 90% interval of a standard Normal."""
    return float(_Z / stdtrit(df, (1 + _LEVEL) / 2)) ** 2


_TRUE_FACTOR = scale_share(DF)


@dataclass(frozen=True)
class KnownNoise:
    """The location is kept within `span`. The defaults suit a model that was given no sd.

    If the rows scattered more than their sds say, the excess may be no part of the measurement. So
    it shrinks no further below the `finest` squared sds that they had.
    """

    factor: float = 1.0
    unstated: float | None = None
    typical: float = 0.0
    slope: float = 0.0
    span: tuple[float, float] = (0.0, 0.0)
    finest: float = 0.0

    def variances(self, sds: Floats | None, location: Floats) -> Floats:
        """Return what latent `sds` add to the squared scale. None is typical, and NaN a blank."""
        typical = self.typical * np.exp(self.slope * np.clip(location, *self.span))
        if sds is None:
            return typical
        blank = typical if self.unstated is None else self.unstated
        squares = np.minimum(sds, LARGEST_SD) ** 2
        excess = max(self.factor - _TRUE_FACTOR, 0) * np.maximum(self.finest - squares, 0)
        return np.where(np.isnan(sds), blank, self.factor * squares + excess)

    def settled(self, observed: Observations, location: Floats) -> Observations:
        """Replace the stated sds by the roots of what each row's measurement adds."""
        return replace(observed, known_sd=np.sqrt(self.variances(observed.known_sd, location)))

    def added_to(self, latent: Predictive, sds: Floats | None, warp: Warp) -> Predictive:
        """Turn a prediction into that of a measurement. `sds` are on the scale `warp` leads to.

        On a bent scale the location gives way, so that the mean stays that of a typical one.
        """
        typical = self.variances(None, location := latent.location)
        if sds is None:
            return with_noise(latent, np.zeros(()), typical)
        slope = np.exp(warp.log_slope(location))
        added = self.variances(sds[:, None] / slope, location)
        if not warp.bend:
            return with_noise(latent, np.zeros(()), added)
        stated, relative = ~np.isnan(sds[:, None]), warp.bend**2 * added
        matched = np.where(stated, np.log1p(relative) / warp.bend**2, added)  # as for a log-normal
        rough = with_noise(latent, warp.bend * (typical - matched) / 2, matched)
        wide = stated & (relative > _WIDEST_RELATIVE**2)
        return blurred(
            rough, latent, np.where(wide, slope * np.sqrt(added / _TRUE_FACTOR), 0), warp
        )

    def report(self) -> None:
        """Say so if the fitted factor is far from that of true sds."""
        ratio = np.sqrt(self.factor / _TRUE_FACTOR)
        if not 1 / _CONTRADICTED < ratio < _CONTRADICTED:
            use = "are widened to match" if ratio > 1 else "still take a given sd at its word"
            notice(
                f"The measurements scatter about {ratio:.2g} times as much as their sds say. "
                f"Predictions {use}. Check that each is one standard deviation, in the target's "
                "unit."
            )

    def calibrated(self, widening: float, df: float) -> Self:
        """Widen as the rest of the scale was. A stated sd never counts for less than it says."""
        learnt = max(widening, scale_share(df) / _TRUE_FACTOR)  # they were sized for other tails
        return replace(
            self,
            factor=max(self.factor * widening, scale_share(df)),
            unstated=None if self.unstated is None else self.unstated * learnt,
            typical=self.typical * learnt,
        )

    def of_errors(self, scale: float) -> Self:
        """Carry over to targets what was learnt of their errors, in units of `scale`."""
        typical = float(self.variances(None, np.zeros(()))) * scale**2
        unstated = None if self.unstated is None else self.unstated * scale**2
        return type(self)(self.factor, unstated, typical, finest=self.finest * scale**2)

    def with_typical(self, stated: Observations, location: Floats, own: Floats) -> Self:
        """Sum up the precision of rows with these blind locations and own squared scales."""
        added, weights = self.variances(stated.known_sd, location), stated.weights
        given = stated.known_variance[stated.known_variance > 0]
        finest = float(np.quantile(given, _FINEST)) if len(given) else 0.0
        low, high = quantile(location, np.array([0.02, 0.98]), weights).tolist()
        place, floor = np.clip(location, low, high), 1e-3 * float(np.median(own))
        covariance = np.cov(place, np.log(added + floor), aweights=weights) + 1e-12 * np.eye(2)
        explained = covariance[0, 1] ** 2 / covariance.diagonal().prod()
        clear = explained * stated.effective_count > _CLEAR_TREND**2
        slope = float(covariance[0, 1] / covariance[0, 0]) * clear
        shape = np.exp(slope * place)

        def surplus(log_level: float) -> float:
            ratio = (own + np.exp(log_level) * shape) / (own + added)
            return float(np.average(erf(_Z * np.sqrt(ratio / 2)), weights=weights)) - _LEVEL

        ends = np.log((added + floor) / shape)
        least, most = ends.min() - 1, ends.max() + 1
        level = least if surplus(least) >= 0 else brentq(surplus, least, most)
        return replace(
            self, typical=float(np.exp(level)), slope=float(slope), span=(low, high), finest=finest
        )


class Sizes(NamedTuple):
    """The known noise, and the factor on the model's own squared scale that goes with it."""

    known: KnownNoise
    own: float


def fit_sizes(observed: Observations, location: Floats, own: Floats) -> Sizes:
    """Fit to blind predictions of rows with their stated sds, if they have any."""
    objective = SizesObjective(observed, location, own)
    return objective.sizes(minimise(objective, np.zeros(3), [(-60, 60)] * 3, ftol=1e-7))


class SizesObjective:
    """Minus the log posterior and its gradient, at z prior scales from the prior's middle.

    The factor's prior is a Student-t, so that sds in the wrong unit can overrule it.
    """

    def __init__(self, observed: Observations, location: Floats, own: Floats) -> None:
        self.observed, self.residual = observed, observed.values - location
        stated = _TRUE_FACTOR * observed.known_variance
        blank = np.zeros(len(own), bool)
        blank = blank if observed.known_sd is None else np.isnan(observed.known_sd)
        self.usual = 0.0 if blank.all() else float(np.median(stated[~blank]))
        # A limit has no sd of its own, and says little about the noise.
        self.learns_blanks = bool((blank & (observed.side == 0)).any())
        self.first_unstated = self.usual + 0.1 * float(np.median(own))
        self.terms = np.array([own, stated, self.first_unstated * blank * self.learns_blanks])
        self.terms[1] += self.usual * blank * (not self.learns_blanks)

    def sizes(self, z: Floats) -> Sizes:
        """Return the sizes at `z`."""
        own, factor, unstated = np.exp(_PRIOR_SD * z).tolist()
        blanks = self.first_unstated * unstated if self.learns_blanks else None
        return Sizes(KnownNoise(_TRUE_FACTOR * factor, blanks, self.usual * factor), own)

    def __call__(self, z: Floats) -> tuple[float, Floats]:
        terms, df = np.exp(_PRIOR_SD * z)[:, None] * self.terms, np.array([DF])
        side, weight, variance = self.observed.side, self.observed.weight, terms.sum(axis=0)
        scores = log_likelihood(self.residual, np.sqrt(variance), df, side)
        by_log_scale = likelihood_slopes(self.residual, np.sqrt(variance), df, side, scores)[1]
        gradient = _PRIOR_SD * (terms @ (weight * by_log_scale / (2 * variance)))
        prior = (z[0] ** 2 + z[2] ** 2) / 2 + 2 * np.log1p(z[1] ** 2 / 3)
        by_prior = z * [1, 4 / (3 + z[1] ** 2), 1]
        norm = np.sqrt(len(weight))
        return float(prior - weight @ scores) / norm, (by_prior - gradient) / norm
