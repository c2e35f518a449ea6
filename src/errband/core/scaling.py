"""Standardising: z = (x - centre) / scale, column by column."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, check_shapes
from errband.core.errors import ErrbandError


@dataclass(frozen=True)
class Scaling:
    """The centre and scale of each column, both of shape (columns,)."""

    centre: Floats
    scale: Floats

    def __post_init__(self) -> None:
        check_shapes(centre=(self.centre, ("d",)), scale=(self.scale, ("d",)))
        if not (np.isfinite([self.centre, self.scale]).all() and (self.scale > 0).all()):
            raise ErrbandError("A column's values are too large to be standardised.")

    @classmethod
    def fit(cls, x: Floats, ends: Floats | None = None) -> Self:
        """Measure the means and standard deviations of `x`, (rows, columns) or (rows,).

        A constant column keeps scale 1. Values past `ends`, (2, columns), count as lying there.
        """
        columns: Iterable[Floats] = x.reshape(len(x), -1).T
        if ends is not None:
            columns = map(np.clip, columns, *ends)
        centre, scale = np.array([_moments(column) for column in columns]).reshape(-1, 2).T
        return cls(centre.copy(), scale.copy())

    def apply(self, x: Floats) -> Floats:
        """Standardise `x`."""
        z = x - self.centre
        z /= self.scale
        return z


def _moments(column: Floats) -> tuple[float, float]:
    column = np.ascontiguousarray(column, dtype=np.float64)
    low, high = float(column.min()), float(column.max())
    size = max(abs(low), abs(high))
    # A spread of a few last digits is rounding, and would be blown up into a signal.
    if high - low <= 4 * np.finfo(float).eps * size:
        return low, 1.0
    unit = np.ldexp(1.0, int(np.frexp(size)[1]) - 1)  # exact, and keeps the squares in range
    column = column / unit
    return float(column.mean() * unit), float(column.std() * unit)
