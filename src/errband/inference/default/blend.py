"""Blending the experts into one Student-t, with everything fitted to out-of-fold opinions.

    location = Σ w_e m_e
    noise    = level × exp(2 exponent (s - centre)) + floor      s is the networks' mean log scale
    model    = Σ w_e trust_e v_e + disagreement × Σ w_e (m_e - location)² + novelty

The noise and model terms add up to the squared scale. The fit maximises the likelihood under
priors that leave a table of twenty rows little to choose but the overall size.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from errband.core.arrays import Floats, check_shapes
from errband.core.numerics import minimise
from errband.inference.default.expert import (
    Opinion,
    likelihood_slopes,
    log_likelihood,
    misses,
    pile,
)

EXPERTS = 4  # the smooth networks, the stepped networks, the forest, the Gaussian process
NOVELTY = 3.0
_NETWORKS, _JUMPING = slice(0, 2), slice(1, 3)
_MERIT = 3.0  # an expert's prior weight falls as this power of its mean error
_LEAST_DF = 3.0
_LEAST_NOISE = 1e-14
_PILED_NOISE = 0.3  # of the mean squared error, where half the targets are one value
# Mean and sd for the logs of: the overall size, the noise level, the first three experts' trust,
# the process's trust, the disagreement's factor and df - 3; then the exponent, and the log weights.
_PRIOR = np.array([(0, 2), (0, 1), (-1, 1), (0, 1), (-1, 1), (1.5, 1), (0.5, 0.35)])
_PRIOR = np.vstack([_PRIOR, [(0, 1), (0, 1), (-0.3, 1), (0.5, 1)]]).T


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
    least_noise: float = _LEAST_NOISE
    usual_variance: float = np.inf  # the process's is below this on 19 held-out rows in 20

    def __post_init__(self) -> None:
        check_shapes(weights=(self.weights, (EXPERTS,)), trust=(self.trust, (EXPERTS,)))

    @property
    def roughness(self) -> float:
        """The weight of the two experts that follow jumps."""
        return float(self.weights[_JUMPING].sum())

    def apply(self, opinions: Opinion) -> tuple[Floats, Floats, Floats]:
        """Return the location, and the noise and model parts of the squared scale."""
        location = self.weights @ opinions.location
        noise = self.level * np.exp(2 * self.exponent * self.log_scale(opinions)) + self.least_noise
        model = (self.weights * self.trust) @ opinions.variance
        model += self.disagreement * self.weights @ (opinions.location - location) ** 2
        return location, noise, model + self.novelty(opinions)

    def novelty(self, opinions: Opinion) -> Floats:
        """Return the process's variance beyond its usual level, which the blend has not tested.

        The blend may have little use for the process, but it alone notices a new combination of
        familiar values.
        """
        excess = np.maximum(opinions.variance[-1] - self.usual_variance, 0)
        return max(NOVELTY - self.weights[-1] * self.trust[-1], 0) * excess

    def log_scale(self, opinions: Opinion) -> Floats:
        """Return s - centre."""
        lowest, centre, highest = self.log_noise
        return np.clip(opinions.log_noise[_NETWORKS].mean(axis=0), lowest, highest) - centre


def fit_blend(opinions: Opinion, y: Floats, side: Floats) -> Blend:
    """Fit to the experts' out-of-fold opinions, whose arrays are (experts, rows)."""
    objective, count = Objective(opinions, y, side), _PRIOR.shape[1]
    best = minimise(objective, np.zeros(count), [(-10, 10)] * count, ftol=1e-6, maxfun=100)
    usual = float(np.quantile(opinions.variance[-1], 0.95))
    return replace(objective.blend(best), usual_variance=usual)


class Objective:
    """Minus the log posterior and its gradient, at z prior sds from the prior's mean."""

    def __init__(self, opinions: Opinion, y: Floats, side: Floats) -> None:
        self.opinions, self.y, self.side = opinions, y, side
        s = opinions.log_noise[_NETWORKS].mean(axis=0)
        self.s_range = (float(s.min()), float(s.mean()), float(s.max()))
        errors = misses(y, opinions.location, side)
        error = np.mean(errors**2, axis=1).min()
        self.first_level = float(min(np.exp(2 * opinions.log_noise[-1].mean()), error))
        self.merits = -_MERIT * np.log(np.abs(errors).mean(axis=1) + 1e-12)
        floor = _PILED_NOISE * min(2 * pile(y, side), 1) ** 2
        self.least_noise = _LEAST_NOISE + floor * float(error)

    def blend(self, z: Floats) -> Blend:
        """Return the blend at `z`."""
        values = _PRIOR[0] + _PRIOR[1] * z
        size, level, others, process, disagreement, df = np.exp(values[:6]).tolist()
        trust = size * np.r_[np.full(EXPERTS - 1, others), process]
        noise = (size * level * self.first_level, float(values[6]), self.s_range)
        tails = (_LEAST_DF + df, self.least_noise)
        return Blend(softmax(self.merits + values[7:]), trust, size * disagreement, *noise, *tails)

    def __call__(self, z: Floats) -> tuple[float, Floats]:
        blend, opinions = self.blend(z), self.opinions
        location, noise, model = blend.apply(opinions)
        fit, df = (self.y - location, np.sqrt(noise + model)), np.array([blend.df])
        scores = log_likelihood(*fit, df, self.side)
        by_location, by_log_scale = likelihood_slopes(*fit, df, self.side, scores)
        by_variance = by_log_scale / (2 * (noise + model))

        apart, weights = opinions.location - location, blend.weights
        own = blend.trust * (opinions.variance @ by_variance)
        disagreeing = blend.disagreement * (apart**2 @ by_variance)
        by_weight = apart @ by_location + own + disagreeing
        by_noise = by_variance * (noise - blend.least_noise)
        parts = [
            by_noise.sum(),
            weights[:-1] @ own[:-1],
            weights[-1] * own[-1],
            weights @ disagreeing,
        ]
        # The Student-t's cdf has no closed derivative in df.
        nudged = log_likelihood(*fit, df + 1e-5 * (df - _LEAST_DF), self.side)
        shape = [(nudged - scores).sum() / 1e-5, 2 * by_noise @ blend.log_scale(opinions)]
        gradient = np.r_[sum(parts), parts, shape, weights * (by_weight - weights @ by_weight)]
        norm = np.sqrt(len(self.y))
        return float(z @ z / 2 - scores.sum()) / norm, (z - _PRIOR[1] * gradient) / norm
