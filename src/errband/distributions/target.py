"""A target: what it is called, where it can lie, and the scale that it is modelled on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.distributions.warp import Warp


@dataclass(frozen=True)
class Target:
    """y = clip(centre + scale × skew(t), bounds), for a method's latent value t.

    `atom` is a value so common that it has a chance of its own.
    """

    name: str | None = None
    unit: str = ""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    centre: float = 0.0
    scale: float = 1.0
    skew: Warp = field(default_factory=Warp)
    atom: float | None = None

    def __post_init__(self) -> None:
        low, high = self.standard_bounds if self.scale > 0 else (1, 1)
        if not (low < 1 and high > -1):
            raise ErrbandError("A target's scale or bounds are not possible.")

    @property
    def label(self) -> str:
        """The name for messages, and for `roles`."""
        return self.name or "y"

    @cached_property
    def transform(self) -> Warp:
        """The map from the latent scale to the target's units."""
        return self.skew.rescaled(self.centre, self.scale)

    @property
    def standard_bounds(self) -> tuple[float, float]:
        """The bounds, standardised."""
        low, high = self.standardise(np.array(self.bounds)).tolist()
        return low, high

    def standardise(self, y: Floats) -> Floats:
        """Take out the centre and the scale."""
        return (y - self.centre) / self.scale
