"""New widths for a published model, from its errors on rows that it had not learnt.

Its prediction becomes one Student-t about the same mean, with the squared scale

    noise + gain × its model variance

Its own noise variance is dropped: that comes from the training residuals, and differs from one fit
to the next. The gain's prior keeps the two parts in the model's own proportion.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import approx_fprime

from errband.core.arrays import Floats
from errband.core.numerics import minimise
from errband.distributions.predictive import Predictive
from errband.inference.likelihood import for_few_rows, log_likelihood, misses
from errband.inference.observations import Observations

_LEAST_DF, _LEAST_ERROR = 3.0, 1e-14
# Mean and sd for the logs of the overall size, the gain and df - 3.
_PRIOR_MEAN, _PRIOR_SD = np.array([0, 0, 1.5]), np.array([3, 0.7, 1])


class Moments(NamedTuple):
    """The mean and the two variances of each row's prediction."""

    mean: Floats
    noise: Floats
    model: Floats

    @classmethod
    def of(cls, dist: Predictive) -> Self:
        """Summarise a prediction."""
        return cls(dist.mean(), dist.noise_std() ** 2, dist.model_std() ** 2)


@dataclass(frozen=True)
class Rescaling:
    """The terms of the formula above, and the Student-t's degrees of freedom."""

    noise: float
    gain: float
    df: float

    @classmethod
    def fit(cls, found: Moments, observed: Observations) -> Self:
        """Maximise the likelihood of held-out rows, times the prior."""
        residual, side = observed.values - found.mean, observed.side
        error = max(np.mean(misses(observed.values, found.mean, side) ** 2), _LEAST_ERROR)
        typical = np.array([np.median(found.noise), 1]) / np.median(found.noise + found.model)

        def at(z: Floats) -> Rescaling:
            size, gain, df = np.exp(_PRIOR_MEAN + _PRIOR_SD * z).tolist()
            noise, gain = (error * size * typical * [1, gain]).tolist()
            return cls(noise + _LEAST_ERROR, gain, _LEAST_DF + df)

        def loss(z: Floats) -> float:
            trial = at(z)
            scale = np.sqrt(trial.noise + trial.gain * found.model)
            total = log_likelihood(residual, scale, np.array([trial.df]), side).sum()
            return float(z @ z / 2 - total) / np.sqrt(len(side))

        start, limits = np.zeros(3), [(-6.0, 6.0)] * 3
        best = at(minimise(lambda z: (loss(z), approx_fprime(z, loss)), start, limits, ftol=1e-7))
        factor, df = for_few_rows(len(side), best.df)
        return cls(best.noise * factor, best.gain * factor, df)

    def apply(self, found: Moments) -> Predictive:
        """Give predictions their new widths."""
        model = self.gain * found.model[:, None]
        return Predictive(found.mean[:, None], np.array(self.noise), model, self.df)
