"""Blending the experts into one Student-t, with everything fitted to out-of-fold predictions.

    location = Σ w_e m_e
    noise    = level × exp(2 exponent (s - centre)) + floor
    model    = Σ w_e trust_e v_e + disagreement × Σ w_e (m_e - location)² + novelty

s is a weighted mean of the log noise of the experts that give the noise's shape. The noise and
model terms add up to the squared scale. The fit maximises the likelihood under priors that leave a
table of twenty rows little to choose but the overall size. A training row's known variance is added
to its squared scale, and its weight multiplies its log likelihood.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from errband.core.arrays import Floats, check_shapes
from errband.core.errors import ErrbandError
from errband.core.numerics import minimise
from errband.inference.default.ensemble import Role
from errband.inference.default.prediction import Prediction, tied_share
from errband.inference.default.settings import Settings
from errband.inference.default.weighting import quantile
from errband.inference.likelihood import likelihood_slopes, log_likelihood, misses
from errband.inference.observations import Observations
from errband.kernels.blending import blend_experts

_MERIT = 3.0  # an expert's prior weight falls as this power of its mean error
_LEAST_SAY = 0.05
_LEAST_DF = 3.0
_LEAST_NOISE = 1e-14
_TIED_NOISE = 0.3  # of the mean squared error, where half the targets are one value
# Mean and sd for the logs of: the overall size, the noise level, most experts' trust, the novelty
# experts' trust, the disagreement's factor and df - 3; then the exponent. The log weights follow.
_PRIOR = [(0, 2), (0, 1), (-1, 1), (0, 1), (-1, 1), (1.5, 1), (0.5, 0.35)]
# Known sds may explain all of the errors, and the model term must not vanish with the noise.
_PRIOR_WITH_SDS = [(0, 0.5), (0, 1.5), *_PRIOR[2:]]


class Blended(NamedTuple):
    """The blend's terms. The model term is Σ shares × the experts' variances + Σ loadings².

    `shares` and `loadings` are (experts, rows), and the others (rows,). `detail` is the share of
    the noise term that is the function's own, and that more rows nearby would resolve.
    """

    location: Floats
    noise: Floats
    model: Floats
    shares: Floats
    loadings: Floats
    detail: Floats | float = 0.0


@dataclass(frozen=True)
class Blend:
    """`weights` and `trust` follow `experts`, as must the rows of a `Prediction`.

    `log_noise` holds the lowest, mean and highest s out of fold; s is kept within them. An expert
    in `usual_variance` had a variance below that on 19 held-out rows in 20. Any excess, which the
    blend has not tested, counts `novelty` times, however small that expert's weight.
    `shape_weights` follows `noise_shape_from`, whose experts are otherwise equal. The `local`
    experts say how much of the noise is detail.
    """

    experts: tuple[str, ...]
    weights: Floats
    trust: Floats
    disagreement: float
    level: float
    exponent: float
    noise_shape_from: tuple[str, ...]
    log_noise: tuple[float, float, float]
    df: float
    least_noise: float
    novelty: float
    usual_variance: dict[str, float]
    shape_weights: tuple[float, ...] = ()
    local: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        count = (len(self.experts),)
        check_shapes(weights=(self.weights, count), trust=(self.trust, count))

    def apply(self, predictions: Prediction | Floats) -> Blended:
        """Blend the experts' predictions of some rows, which may be one array of three parts."""
        experts = np.ascontiguousarray(predictions, np.float64)
        if experts.ndim != 3 or experts.shape[:2] != (3, len(self.experts)):
            raise ErrbandError("The blend is of other experts than have predicted.")
        terms, own = np.empty((4, experts.shape[2])), np.empty((2, *experts.shape[1:]))
        blend_experts(experts, terms, own, *self._constants)
        return Blended(terms[0], terms[1], terms[2], own[0], own[1], terms[3])

    def trusting(self, factor: float, novelty: float) -> Self:
        """Multiply the model term by `factor`, but any novelty by `novelty`."""
        trust, disagreement = self.trust * factor, self.disagreement * factor
        return replace(self, trust=trust, disagreement=disagreement, novelty=self.novelty * novelty)

    def log_scale(self, predictions: Prediction) -> Floats:
        """Return s - centre."""
        lowest, centre, highest = self.log_noise
        return np.clip(self._shaping @ predictions.log_noise, lowest, highest) - centre

    @cached_property
    def _constants(self) -> tuple[Any, ...]:
        """The arguments of `blend_experts`."""
        counted, (usual, novelty, local) = self.weights * self.trust, np.zeros((3, len(self.trust)))
        for name, variance in self.usual_variance.items():
            at = self.experts.index(name)
            usual[at], novelty[at] = variance, max(self.novelty - counted[at], 0)
        for name in self.local:
            local[self.experts.index(name)] = 1
        table = np.array([self.weights, counted, self._shaping, usual, novelty, local])
        sizes = self.disagreement, self.level, self.exponent, self.least_noise, *self.log_noise
        return table, *map(float, sizes)

    @cached_property
    def _shaping(self) -> Floats:
        weights = dict(zip_longest(self.noise_shape_from, self.shape_weights, fillvalue=1.0))
        return _shares(np.array([weights.get(name, 0.0) for name in self.experts]))


def fit_blend(
    predictions: Prediction,
    observed: Observations,
    roles: Mapping[str, tuple[Role, ...]],
    priors: Floats,
    settings: Settings,
) -> Blend:
    """Fit to the out-of-fold predictions of the experts in `roles`, with prior log weights."""
    shaping = np.array([Role.NOISE_SHAPE in own for own in roles.values()], float)
    shaping *= settings.varying_noise
    best = np.zeros(len(_PRIOR) + len(roles))
    for _ in range(2):  # an expert's view of the noise counts by its weight, once that is known
        objective = BlendObjective(predictions, observed, roles, priors, shaping)
        best = minimise(objective, best, [(-10, 10)] * len(best), ftol=1e-6, maxfun=100)
        shaping = np.sign(shaping) * (objective.blend(best).weights + _LEAST_SAY) ** 2
    usual = {
        name: float(quantile(variance, 0.95, observed.weights))
        for name, variance in zip(roles, predictions.variance, strict=True)
        if Role.NOVELTY in roles[name]
    }
    return replace(objective.blend(best), novelty=settings.novelty, usual_variance=usual)


class BlendObjective:
    """Minus the log posterior and its gradient, at z prior sds from the prior's mean."""

    def __init__(
        self,
        predictions: Prediction,
        observed: Observations,
        roles: Mapping[str, tuple[Role, ...]],
        priors: Floats,
        shaping: Floats,
    ) -> None:
        self.predictions, self.y, self.side = predictions, observed.values, observed.side
        self.known, self.weight = observed.known_variance, observed.weight
        playing = {role: np.array([role in own for own in roles.values()]) for role in Role}
        self.names, self.novel = tuple(roles), playing[Role.NOVELTY]
        self.local = tuple(name for name, own in roles.items() if Role.LOCAL in own)
        self.shaping = {name: float(say) for name, say in zip(roles, shaping, strict=True) if say}
        s = _shares(shaping) @ predictions.log_noise
        centre = np.average(s, weights=observed.weights)
        self.s_range = (float(s.min()), float(centre), float(s.max()))
        guesses = np.exp(2 * predictions.log_noise[playing[Role.NOISE_LEVEL]].mean(axis=1))
        errors = misses(self.y, predictions.location, self.side)
        emphasis = observed.emphasis(float(np.median(errors**2)) + _LEAST_NOISE)
        error = np.average(errors**2, axis=1, weights=emphasis).min()
        self.first_level = float(guesses.min(initial=error))
        self.merits = -_MERIT * np.log(np.average(np.abs(errors), axis=1, weights=emphasis) + 1e-12)
        floor = _TIED_NOISE * min(2 * tied_share(self.y, self.side), 1) ** 2
        self.least_noise = _LEAST_NOISE + floor * float(error)
        sizes = _PRIOR if observed.known_sd is None else _PRIOR_WITH_SDS
        self.prior_mean, self.prior_sd = np.transpose([*sizes, *((prior, 1) for prior in priors)])

    def blend(self, z: Floats) -> Blend:
        """Return the blend at `z`, as yet without novelty."""
        values = self.prior_mean + self.prior_sd * z
        size, level, trust, novel_trust, disagreement, df = np.exp(values[:6]).tolist()
        return Blend(
            experts=self.names,
            weights=softmax(self.merits + values[len(_PRIOR) :]),
            trust=size * np.where(self.novel, novel_trust, trust),
            disagreement=size * disagreement,
            level=size * level * self.first_level,
            exponent=float(values[6]),
            noise_shape_from=tuple(self.shaping),
            log_noise=self.s_range,
            df=_LEAST_DF + df,
            least_noise=self.least_noise,
            novelty=0.0,
            usual_variance={},
            local=self.local,
            shape_weights=tuple(self.shaping.values()),
        )

    def __call__(self, z: Floats) -> tuple[float, Floats]:
        blend, predictions = self.blend(z), self.predictions
        blended, df = blend.apply(predictions), np.array([blend.df])
        residual, variance = self.y - blended.location, blended.noise + blended.model + self.known
        scale = np.sqrt(variance)
        scores = log_likelihood(residual, scale, df, self.side)
        slopes = likelihood_slopes(residual, scale, df, self.side, scores)
        by_location, by_log_scale = self.weight * np.array(slopes)
        by_variance = by_log_scale / (2 * variance)

        apart, weights = predictions.location - blended.location, blend.weights
        own = blend.trust * (predictions.variance @ by_variance)
        disagreeing = blend.disagreement * (apart**2 @ by_variance)
        by_weight = apart @ by_location + own + disagreeing
        by_noise = by_variance * (blended.noise - blend.least_noise)
        by_trust = [weights[kind] @ own[kind] for kind in (~self.novel, self.novel)]
        parts = [by_noise.sum(), *by_trust, weights @ disagreeing]
        # The Student-t's cdf has no closed derivative in df.
        nudged = log_likelihood(residual, scale, df + 1e-5 * (df - _LEAST_DF), self.side)
        scores, nudged = self.weight * scores, self.weight * nudged
        shape = [(nudged - scores).sum() / 1e-5, 2 * by_noise @ blend.log_scale(predictions)]
        gradient = np.r_[sum(parts), parts, shape, weights * (by_weight - weights @ by_weight)]
        norm = np.sqrt(len(self.y))
        return float(z @ z / 2 - scores.sum()) / norm, (z - self.prior_sd * gradient) / norm


def _shares(weights: Floats) -> Floats:
    return weights / (weights.sum() or 1)
