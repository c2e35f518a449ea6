"""Blending the experts into one Student-t, with everything fitted to out-of-fold opinions.

    location = Σ w_e m_e
    noise    = level × exp(2 exponent (s - centre))        s is the networks' mean log scale
    model    = Σ w_e trust_e v_e + disagreement × Σ w_e (m_e - location)²

The noise and model terms add up to the squared scale. The fit maximises the likelihood under
priors that leave a table of twenty rows little to choose but the overall size.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from errband.core.arrays import Floats, check_shapes
from errband.inference.default.expert import Opinion, log_likelihood

EXPERTS = 3  # the smooth networks, the stepped networks, the Gaussian process
_LEAST_DF = 3.0
_LEAST_NOISE = 1e-14
# Mean and sd for the logs of: the overall size, the noise level, the networks' trust, the process's
# trust, the disagreement's factor and df - 3; then the exponent, and each expert's log weight.
_PRIOR = np.array(
    [(0, 2), (0, 1), (-1, 1), (0, 1), (-1, 1), (1.5, 1), (0.5, 0.35)] + [(0, 1)] * EXPERTS
).T


@dataclass(frozen=True)
class Blend:
    """`log_noise` holds the lowest, mean and highest s out of fold; s is kept within them."""

    weights: Floats
    trust: Floats
    disagreement: float
    level: float
    exponent: float
    log_noise: tuple[float, float, float]
    df: float

    def __post_init__(self) -> None:
        check_shapes(weights=(self.weights, (EXPERTS,)), trust=(self.trust, (EXPERTS,)))

    @classmethod
    def fit(cls, opinions: Opinion, y: Floats, side: Floats) -> Self:
        """Fit to the experts' out-of-fold opinions, whose arrays are (experts, rows)."""
        s = opinions.log_noise[:-1].mean(axis=0)
        s_range = (float(s.min()), float(s.mean()), float(s.max()))
        error = np.mean((y - opinions.location) ** 2, axis=1).min()
        first_level = min(np.exp(2 * opinions.log_noise[-1].mean()), error) + _LEAST_NOISE

        def build(z: Floats) -> Self:
            values = _PRIOR[0] + _PRIOR[1] * z
            size, level, networks, process, disagreement, df = np.exp(values[:6]).tolist()
            trust = size * np.array([networks, networks, process])
            noise = (size * level * float(first_level), float(values[6]), s_range)
            return cls(softmax(values[7:]), trust, size * disagreement, *noise, _LEAST_DF + df)

        def loss(z: Floats) -> float:
            blend = build(z)
            location, noise, model = blend.apply(opinions)
            scores = log_likelihood(
                y - location, np.sqrt(noise + model), np.array([blend.df]), side
            )
            return float(z @ z / 2 - scores.sum()) / np.sqrt(len(y))

        start = np.zeros(_PRIOR.shape[1])
        options = {"ftol": 1e-6, "maxiter": 60, "eps": 1e-6}
        limits = [(-10, 10)] * len(start)
        return build(minimize(loss, start, method="L-BFGS-B", bounds=limits, options=options).x)

    def apply(self, opinions: Opinion) -> tuple[Floats, Floats, Floats]:
        """Return the location, and the noise and model parts of the squared scale."""
        lowest, centre, highest = self.log_noise
        s = np.clip(opinions.log_noise[:-1].mean(axis=0), lowest, highest)
        location = self.weights @ opinions.location
        noise = self.level * np.exp(2 * self.exponent * (s - centre)) + _LEAST_NOISE
        model = (self.weights * self.trust) @ opinions.variance
        model += self.disagreement * self.weights @ (opinions.location - location) ** 2
        return location, noise, model
