"""Where a target can lie: the way from latent values to it, and the values that hold mass."""

from typing import NamedTuple

import numpy as np

from errband.core.arrays import Bools, Floats, clipped
from errband.distributions.warp import Warp

# An atom is a component of this variance, and latent values within the radius of it become it.
ATOM_VARIANCE, ATOM_RADIUS = 1e-20, 1e-7
UNBOUNDED = (-np.inf, np.inf)


class Support(NamedTuple):
    """y = clip(warp(t), bounds). Each bound has mass, and so has the `atom`, if there is one."""

    warp: Warp
    bounds: tuple[float, float]
    atom: float | None

    @property
    def latent_bounds(self) -> tuple[float, float]:
        """The bounds on the latent scale."""
        if self.bounds == UNBOUNDED:
            return UNBOUNDED
        low, high = self.warp.to_latent(np.array(self.bounds))
        return float(low), float(high)

    def clip(self, y: Floats) -> Floats:
        """Bring values of the target within the bounds."""
        return y if self.bounds == UNBOUNDED else clipped(y, *self.bounds)

    def to_target(self, t: Floats) -> Floats:
        """Map latent values to the target's."""
        y = self.clip(self.warp.to_target(t))
        if self.atom is None:
            return y
        return np.where(
            np.abs(t - self.warp.to_latent(np.array(self.atom))) <= ATOM_RADIUS, self.atom, y
        )

    def holds_mass(self, y: Floats) -> Bools:
        """Mark the values that have a chance, and not a density."""
        return np.isin(y, [value for value in (*self.bounds, self.atom) if value is not None])

    def latent_span(self, y: Floats) -> tuple[Floats, Floats]:
        """Return the ends of the stretch of latent values that map to `y`."""
        start = stop = self.warp.to_latent(y)
        if self.atom is not None:
            atom = self.warp.to_latent(np.array(self.atom))
            before = np.minimum(start, atom - ATOM_RADIUS)
            after = np.maximum(stop, atom + ATOM_RADIUS)
            start = np.where(y > self.atom, after, before)
            stop = np.where(y < self.atom, before, after)
        low, high = self.bounds
        return (
            np.where(y <= low, -np.inf, np.where(y > high, np.inf, start)),
            np.where(y < low, -np.inf, np.where(y >= high, np.inf, stop)),
        )
