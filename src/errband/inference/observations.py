"""What was measured of one target."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints, check_shapes
from errband.distributions.warp import Warp

LARGEST_SD = 1e4  # on the latent scale: a rougher row teaches nothing, and its square may overflow
_PLAIN = {"weights": 1.0, "known_sd": np.nan, "censoring": 0.0}


@dataclass(frozen=True)
class Observations:
    """The values, and for each a weight, a known sd and a censored side. All are (rows,).

    `censoring` is -1 where the truth may lie below the value, 1 where above, and otherwise 0.
    `known_sd` is NaN where it is unknown. None stands for equal weights, no known errors, or exact
    values.
    """

    values: Floats
    weights: Floats | None = None
    known_sd: Floats | None = None
    censoring: Floats | None = None

    def __post_init__(self) -> None:
        check_shapes(**{name: (part, ("rows",)) for name, part in self._parts().items()})

    def __len__(self) -> int:
        return len(self.values)

    @property
    def side(self) -> Floats:
        """`censoring`, with zeros for exact values."""
        return np.zeros(len(self)) if self.censoring is None else self.censoring

    @property
    def weight(self) -> Floats:
        """`weights`, with ones if they are equal."""
        return self._filled("weights")

    @property
    def known_variance(self) -> Floats:
        """The square of `known_sd`, with 0 where it is unknown."""
        return np.nan_to_num(self._filled("known_sd")) ** 2

    @property
    def effective_count(self) -> float:
        """How many rows of equal weight would give as precise an average (Kish 1965)."""
        relative = self.weight / self.weight.max()
        return float(relative.sum() ** 2 / (relative @ relative))

    def limited(self, bounds: tuple[float, float]) -> Bools:
        """Mark the rows that a limit censors. One beyond a bound is simply at that bound."""
        low, high = bounds
        return ((self.side < 0) & (self.values > low)) | ((self.side > 0) & (self.values < high))

    def take(self, rows: Ints) -> Self:
        """Select rows by position."""
        return replace(self, **{name: part[rows] for name, part in self._parts().items()})

    def followed_by(self, other: Self) -> Self:
        """Join the rows of two records. A part that only one has is plain in the other."""
        names = self._parts() | other._parts()
        return replace(self, **{n: np.r_[self._filled(n), other._filled(n)] for n in names})

    def scaled(self, factor: float) -> Self:
        """Change the unit of the values and of their sds."""
        sds = None if self.known_sd is None else self.known_sd * factor
        return replace(self, values=self.values * factor, known_sd=sds)

    def on_latent_scale(self, warp: Warp) -> Self:
        """Take the values back through `warp`, and their sds through its slope at each."""
        t, sds = warp.to_latent(self.values), self.known_sd
        sds = None if sds is None else np.minimum(sds * np.exp(-warp.log_slope(t)), LARGEST_SD)
        return replace(self, values=t, known_sd=sds)

    def emphasis(self, own_variance: float) -> Floats | None:
        """Return weight × precision, for rows that share `own_variance` besides their known one."""
        if self.known_sd is None:
            return self.weights
        return self.weight / (1 + self.known_variance / own_variance)

    def simplified(self) -> Self:
        """Drop each part that says nothing: equal weights, unknown sds, or no censored row."""
        return replace(
            self,
            weights=self.weights if len(np.unique(self.weight)) > 1 else None,
            known_sd=None if np.isnan(self._filled("known_sd")).all() else self.known_sd,
            censoring=self.censoring if self.side.any() else None,
        )

    def censored_at(self, bounds: tuple[float, float]) -> Self:
        """Take a value at a bound to mean that the truth may lie beyond it."""
        low, high = bounds
        at_bound = 1.0 * (self.values >= high) - (self.values <= low)
        return replace(self, censoring=np.where(self.side == 0, at_bound, self.side))

    def _filled(self, name: str) -> Floats:
        part: Floats | None = getattr(self, name)
        return np.full(len(self), _PLAIN[name]) if part is None else part

    def _parts(self) -> dict[str, Floats]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: part for name, part in parts.items() if part is not None}
