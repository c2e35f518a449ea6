"""Logarithms of the inputs that span decades, such as a concentration or a learning rate.

    x → (arsinh((x - zero)/width) - centre)/scale

The width is well below the usual positive values, so this is their logarithm, but allows 0.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.stats import skew

from errband.core.arrays import Floats, Ints
from errband.inference.default.pooling import pool_values
from errband.inference.default.task import thinned
from errband.inference.training_data import TrainingData

_LEAST_RATIO = 20  # of the positive values' last decile to their first
_LESS_SKEW = 0.3
_BELOW = 10
_SAMPLE, _FEWEST = 5000, 5


@dataclass(frozen=True)
class Stretch:
    """`shapes` holds the zero, width, centre and scale of each of the `columns`."""

    columns: tuple[int, ...] = ()
    shapes: tuple[tuple[float, float, float, float], ...] = ()

    @classmethod
    def of_decades(cls, data: TrainingData, pooled: bool) -> Self:
        """Take the inputs that are never negative, span decades, and are more even as logs."""
        if data.input_zeros is None:
            return cls()
        found, rows = {}, thinned(np.arange(len(data.y)), _SAMPLE)
        for column in np.flatnonzero(data.continuous):
            zero = float(data.input_zeros[column])
            sizes = data.x[rows, column] - zero
            if sizes.min() < 0 or len(positive := sizes[sizes > 0]) < _FEWEST:
                continue
            low, high = np.quantile(pool_values(positive) if pooled else positive, [0.1, 0.9])
            if (
                high > _LEAST_RATIO * low
                and abs(skew(np.log(positive))) < skew(positive) - _LESS_SKEW
            ):
                logs = np.arcsinh(sizes / (width := float(low) / _BELOW))
                found[int(column)] = (zero, width, float(logs.mean()), float(logs.std()))
        return cls(tuple(found), tuple(found.values()))

    def without(self, columns: Container[int]) -> Self:
        """Leave some inputs as they are."""
        kept = {
            c: shape for c, shape in zip(self.columns, self.shapes, strict=True) if c not in columns
        }
        return type(self)(tuple(kept), tuple(kept.values()))

    def apply(self, x: Floats) -> Floats:
        """Stretch standardised rows."""
        if not self.columns:
            return x
        x, (columns, zero, width, centre, scale) = x.copy(), self._arrays
        x[:, columns] = (np.arcsinh((x.take(columns, axis=1) - zero) / width) - centre) / scale
        return x

    def for_gaps(self, x: Floats, stretched: Floats, highest: Floats) -> Floats:
        """Return the `stretched` rows `x`, with their plain distance above the `highest` values.

        The effect may be linear after all, and then ten times the top is far more than a step.
        """
        if not (self.columns and np.count_nonzero(stretched > highest)):
            return stretched
        placed = stretched.copy()
        for column, (zero, width, centre, scale) in zip(self.columns, self.shapes, strict=True):
            above = x[:, column] - zero - width * np.sinh(centre + scale * highest[column])
            plain = np.where(above > 0, highest[column] + above, -np.inf)
            placed[:, column] = np.maximum(placed[:, column], plain)
        return placed

    def applied(self, data: TrainingData) -> TrainingData:
        """Stretch the training rows, and their familiar range."""
        return replace(data, x=self.apply(data.x), familiar=self.apply(data.familiar))

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        zero, width, centre, scale = np.array(self.shapes).T
        return np.array(self.columns), zero, width, centre, scale
