"""The monotone map from a model's latent scale t to the target's own units.

    y = centre + scale h(t)        h(t) = (exp(bend t) - 1) / bend    for low <= t <= high

h continues as a straight line on both sides. So it covers the whole real line, and a Student-t
keeps a finite mean and variance under it. With no bend, h(t) = t.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats, clipped
from errband.core.errors import ErrbandError


@dataclass(frozen=True)
class Warp:
    """A positive `bend` stretches the upper tail, and a negative one the lower."""

    centre: float = 0.0
    scale: float = 1.0
    bend: float = 0.0
    low: float = 0.0
    high: float = 0.0

    def __post_init__(self) -> None:
        finite = np.isfinite([self.centre, self.scale, self.bend, self.low, self.high]).all()
        steepness = abs(self.bend) * max(abs(self.low), abs(self.high))
        if not (finite and self.scale > 0 and self.low <= self.high and steepness < 100):
            raise ErrbandError("The target's transform is not finite and increasing.")

    def rescaled(self, centre: float, scale: float) -> Self:
        """Follow this map by y -> centre + scale y."""
        return replace(self, centre=centre + scale * self.centre, scale=scale * self.scale)

    def shape(self, t: Floats) -> Floats:
        """Return h(t)."""
        if self.bend == 0:
            return t
        inside = clipped(t, self.low, self.high)
        growth = np.expm1(self.bend * inside)
        return growth / self.bend + (growth + 1) * (t - inside)

    def log_slope(self, t: Floats) -> Floats:
        """Return log dy/dt."""
        return np.log(self.scale) + self.bend * np.clip(t, self.low, self.high)

    def to_target(self, t: Floats) -> Floats:
        """Map latent values to the target's units."""
        return self.centre + self.scale * self.shape(t)

    def to_latent(self, y: Floats) -> Floats:
        """Map values of the target to the latent scale."""
        h = (y - self.centre) / self.scale
        if self.bend == 0:
            return h
        inside = np.clip(h, *self.shape(np.array([self.low, self.high])))
        return np.log1p(self.bend * inside) / self.bend + (h - inside) / (1 + self.bend * inside)
