"""A last correction to the size of the noise, along whatever it plainly varies with.

    noise × exp(offset + Σ slope_j clip(u_j))

u holds the inputs, the blend's location and the log of its scale. A network needs many rows to
learn its noise, but a few hundred show a trend along one input. A u_j gets a slope only if the
out-of-fold errors vary with it by more than the best of so many would by chance.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from errband.core.arrays import Array, Floats, Ints, check_shapes, for_kernel
from errband.core.errors import ErrbandError
from errband.core.numerics import minimise
from errband.inference.default.blend import Blended
from errband.inference.default.weighting import quantile
from errband.inference.likelihood import likelihood_slopes, log_likelihood
from errband.inference.observations import Observations
from errband.kernels.blending import tilt_noise

_CHANCE, _MOST_SLOPES = 0.1, 4
_FEWEST_ROWS = 60
_ENDS = (0.05, 0.95)


@dataclass(frozen=True)
class Tilt:
    """`columns` picks from u. `ends` (2, columns) is where each is clipped, and scaled to ±1."""

    columns: Ints
    ends: Floats
    slopes: Floats
    offset: float

    def __post_init__(self) -> None:
        check_shapes(
            columns=(self.columns, ("k",)), ends=(self.ends, (2, "k")), slopes=(self.slopes, ("k",))
        )
        if (self.columns < 0).any():
            raise ErrbandError("The noise varies with an input that does not exist.")

    @classmethod
    def fit(cls, blended: Blended, x: Array, observed: Observations, df: float) -> Self | None:
        """Add one slope at a time, to the out-of-fold predictions of the rows `x`."""
        if observed.effective_count < _FEWEST_ROWS:
            return None
        u = _candidates(blended, x)
        ends = quantile(u, np.array(_ENDS), observed.weights)
        varied = np.flatnonzero(ends[1] - ends[0] > 1e-6)
        u = _scaled(u[:, varied], ends[:, varied])
        residual, side = observed.values - blended.location, observed.side
        tails, weight, known = np.array([df]), observed.weight, observed.known_variance

        def scored(logs: Floats) -> tuple[float, Floats]:
            noise = blended.noise * np.exp(logs)
            scale = np.sqrt(noise + blended.model + known)
            scores = log_likelihood(residual, scale, tails, side)
            by_log_scale = likelihood_slopes(residual, scale, tails, side, scores)[1]
            return (weight * scores).sum(), weight * by_log_scale * noise / (2 * scale**2)

        def loss(values: Floats) -> tuple[float, Floats]:
            total, pull = scored(design @ values)
            return float(values @ values / 2 - total) / len(u), (values - pull @ design) / len(u)

        chosen: list[int] = []
        design, values = np.ones((len(u), 1)), np.zeros(1)
        for _ in range(min(_MOST_SLOPES, len(varied))):
            pull = scored(design @ values)[1]
            pull -= weight * (pull.sum() / weight.sum())
            evidence = np.abs(pull @ u) / (np.linalg.norm(pull) * u.std(axis=0) + 1e-300)
            if evidence.max() < -ndtri(_CHANCE / 2 / len(varied)):
                break
            chosen.append(int(evidence.argmax()))
            design = np.c_[design, u[:, chosen[-1]]]
            values = minimise(loss, np.r_[values, 0], ftol=1e-7)
        if not chosen:
            return None
        return cls(varied[chosen], ends[:, varied[chosen]], values[1:], float(values[0]))

    def apply(self, blended: Blended, x: Array) -> Blended:
        """Correct the blend's terms for the rows `x`."""
        terms = np.array(blended[:3])
        tilt_noise(np.ascontiguousarray(x, np.float64), terms, *self._constants)
        return Blended(blended.location, terms[1], *blended[2:])

    @cached_property
    def _constants(self) -> tuple[Any, ...]:
        """The arguments of `tilt_noise`."""
        columns = for_kernel(self.columns, np.int64)
        return columns, for_kernel(self.ends), for_kernel(self.slopes), float(self.offset)


def _candidates(blended: Blended, x: Array) -> Floats:
    return np.column_stack([x, blended.location, np.log(blended.noise + blended.model)])


def _scaled(u: Floats, ends: Floats) -> Floats:
    return 2 * np.clip((u - ends[0]) / (ends[1] - ends[0]), 0, 1) - 1
