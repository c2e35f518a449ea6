"""What was measured of one target."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints, check_shapes


@dataclass(frozen=True)
class Observations:
    """The values, and for each a weight, a known sd and a censored side. All are (rows,).

    `censoring` is -1 where the truth may lie below the value, 1 where above, and otherwise 0.
    None stands for equal weights, no known errors, or exact values.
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

    def take(self, rows: Ints) -> Self:
        """Select rows by position."""
        return replace(self, **{name: part[rows] for name, part in self._parts().items()})

    def followed_by(self, other: Self) -> Self:
        """Join the rows of two records that have the same parts."""
        pairs = zip(self._parts().items(), other._parts().values(), strict=True)
        return replace(self, **{name: np.r_[part, more] for (name, part), more in pairs})

    def censored_at(self, bounds: tuple[float, float]) -> Self:
        """Take a value at a bound to mean that the truth may lie beyond it."""
        low, high = bounds
        return replace(self, censoring=1.0 * (self.values >= high) - (self.values <= low))

    def _parts(self) -> dict[str, Floats]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: part for name, part in parts.items() if part is not None}
