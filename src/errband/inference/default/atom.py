"""One value that many rows have exactly, as most claims and most days' rain are zero.

The experts learn the other rows alone. A second blended model learns whether a row has the value,
and a logistic regression on the out-of-fold means of both gives its chance p. Where the second
model's variance is higher by v than on held-out rows, p moves towards ½ by the share v/(1 + v).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from errband.core.arrays import Bools, Floats, check_shapes
from errband.core.numerics import minimise
from errband.distributions.operations import with_atom
from errband.distributions.predictive import Predictive
from errband.distributions.support import ATOM_RADIUS
from errband.inference.default.blended_model import BlendedModel
from errband.inference.observations import Observations
from errband.inference.training_data import TrainingData

_FEWEST_TIED, _FEWEST_GROUPS = 10, 3
_MANY_TIED = 150  # short of most rows, these are too few to pay for a second model
_COMMON, _MOST, _LONE = 0.2, 0.5, 5  # shares of the rows, and times the next commonest value
_EDGE = 0.2  # of the rarer outcome's share: a predicted share is kept this far from 0 and 1
_PRIOR_MEAN, _PRIOR_SD = np.array([0, 0.7, 0]), np.array([2, 0.5, 0.5])


def find_atom(data: TrainingData, fewest_others: int) -> Bools | None:
    """Mark the rows that hold a value which deserves a chance of its own, if there is one.

    The commonest rating or count is no such value. A bound has mass already, which serves until
    most rows are there.
    """
    if (limited := data.limited).any():  # a limit is no value at all
        exact = np.flatnonzero(~limited)
        found = find_atom(data.take(exact), fewest_others) if len(exact) else None
        return None if found is None else np.isin(np.arange(len(limited)), exact[found])
    values, counts = np.unique(data.y, return_counts=True)
    top = int(counts.argmax())
    tied, share = data.y == values[top], counts[top] / len(data.y)
    if counts[top] < _FEWEST_TIED or (~tied).sum() < fewest_others:
        return None
    if np.ptp(data.y[~tied]) < 1e-3:
        return None
    if data.groups is not None and len(np.unique(data.groups[~tied])) < _FEWEST_GROUPS:
        return None
    lone = counts[top] >= _LONE * np.delete(counts, top).max()
    if share >= _MOST:
        return tied if lone or top in (0, len(values) - 1) else None
    common = share >= _COMMON and counts[top] >= _MANY_TIED
    return tied if lone and common and not data.observed.side[tied].any() else None


@dataclass(frozen=True)
class Atom:
    """`place` is the value on the latent scale, and `share` that of the training rows with it.

    `detector` predicts the standardised indicator of those rows, with a model variance up to
    `usual` on 19 held-out rows in 20. `weights` are the logistic regression's.
    """

    place: float
    share: float
    detector: BlendedModel
    usual: float
    edge: float
    weights: Floats

    def __post_init__(self) -> None:
        check_shapes(weights=(self.weights, (3,)))

    @classmethod
    def fit(
        cls,
        place: float,
        detector: BlendedModel,
        detected: Predictive,
        rest: Floats,
        tied: Bools,
        weight: Floats,
    ) -> Self:
        """Fit to both models' blind predictions. `rest` holds the means of the other values."""
        share, usual = float(tied.mean()), float(np.quantile(detected.model_std(), 0.95) ** 2)
        atom = cls(place, share, detector, usual, _EDGE * min(share, 1 - share), _PRIOR_MEAN)
        terms = atom._terms(detected.mean(), rest)

        def loss(z: Floats) -> tuple[float, Floats]:
            odds = logit(share) + terms @ (_PRIOR_MEAN + _PRIOR_SD * z)
            total = z @ z / 2 + (weight * np.logaddexp(0, odds)).sum() - (weight * odds)[tied].sum()
            slopes = (weight * (expit(odds) - tied)) @ terms
            return total / len(tied), (z + _PRIOR_SD * slopes) / len(tied)

        return replace(atom, weights=_PRIOR_MEAN + _PRIOR_SD * minimise(loss, np.zeros(3)))

    def mixed(self, rest: Predictive, detected: Predictive) -> Predictive:
        """Add the atom to a prediction of the other values, given the detector's."""
        return with_atom(rest, self._chance(detected.mean(), detected, rest.mean()), self.place)

    def draw(self, x: Floats, rest: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Turn (count, rows) joint draws for the other values into draws of the latent mean."""
        chance = self._chance(self.detector.draw(x, count, rng), self.detector.predict(x), rest)
        return chance * self.place + (1 - chance) * rest

    def holds(self, observed: Observations) -> Bools:
        """Mark the latent targets that have the value."""
        return np.abs(observed.values - self.place) <= ATOM_RADIUS

    def updated(self, x: Floats, observed: Observations) -> Self:
        """Condition the detector on more rows."""
        indicator = Observations(
            (self.holds(observed) - self.share) / self._spread, observed.weights
        )
        return replace(self, detector=self.detector.updated(x, indicator))

    @property
    def _spread(self) -> float:
        return np.sqrt(self.share * (1 - self.share))

    def _terms(self, indicator: Floats, rest: Floats) -> Floats:
        share = np.clip(self.share + self._spread * indicator, self.edge, 1 - self.edge)
        terms = [np.ones_like(rest), logit(share) - logit(self.share), np.arcsinh(rest)]
        return np.stack(terms, axis=-1)

    def _chance(self, indicator: Floats, detected: Predictive, rest: Floats) -> Floats:
        chance = expit(logit(self.share) + self._terms(indicator, rest) @ self.weights)
        unusual = np.maximum(detected.model_std() ** 2 - self.usual, 0)
        return (chance + unusual / 2) / (1 + unusual)
