"""How the standardised inputs are shown to the experts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from errband.core.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    Singles,
    as_rows,
    check_shapes,
    for_kernel,
)
from errband.core.errors import ErrbandError
from errband.kernels.gaps import draw_in
from errband.kernels.ramps import fill_ramps

_INDICATOR_STEP = 1.5
_MOST_STEPS = 192
_BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class InputRange:
    """Each input's training range, and the factor that it is shown with. All are (inputs,).

    A value more than `reach` outside the range counts only logarithmically.
    """

    low: Floats
    high: Floats
    gain: Floats
    reach: Floats

    def __post_init__(self) -> None:
        check_shapes(**{name: (array, ("d",)) for name, array in vars(self).items()})

    @classmethod
    def fit(cls, x: Floats, continuous: Bools) -> Self:
        """Give all indicators one step size, since standardising makes a rare level's huge."""
        low, high = x.min(axis=0), x.max(axis=0)
        span = np.where(high - low > 1e-6, high - low, np.inf)
        gain = np.where(continuous, np.isfinite(span), _INDICATOR_STEP / span)
        return cls(low, high, gain, np.maximum(high - low, 1) / 2)

    @cached_property
    def limits(self) -> Floats:
        """All four, as one array for a kernel."""
        return np.array([self.low, self.high, self.gain, self.reach])

    def apply(self, x: Floats) -> Floats:
        """Show rows to the experts. The gap term covers what this takes from a far value."""
        draw_in(as_rows(x, len(self.low)), self.limits, out := np.empty(x.shape))
        return out

    def apply_to_many(self, x: Floats) -> Singles:
        """Return `apply(x)` in single precision, without a copy of `x` in double."""
        shown, step = np.empty(x.shape, np.float32), 1 + _BLOCK_CELLS // x.shape[1]
        for start in range(0, len(x), step):
            shown[start : start + step] = self.apply(x[start : start + step])
        return shown


@dataclass(frozen=True)
class Ramps:
    """A network's inputs: clip(x[column], start, stop) × slope + offset, the rows of `shapes`."""

    columns: Ints
    shapes: Singles
    inputs: int

    def __post_init__(self) -> None:
        check_shapes(columns=(self.columns, ("r",)), shapes=(self.shapes, (4, "r")))
        if not ((self.columns >= 0) & (self.columns < self.inputs)).all():
            raise ErrbandError("A network reads an input that does not exist.")

    @classmethod
    def plain(cls, inputs: int) -> Self:
        """The inputs as they are."""
        shapes = np.repeat(np.array([[-np.inf], [np.inf], [1], [0]], np.float32), inputs, axis=1)
        return cls(np.arange(inputs), shapes, inputs)

    @classmethod
    def stepped(cls, x: Array, continuous: Bools) -> Self:
        """The inputs, then a centred ramp between each pair of neighbouring quantiles of each.

        These let a network follow jumps and sharp bends, as a tree does.
        """
        plain = cls.plain(x.shape[1])
        wanted = int(np.clip(0.85 * len(x) ** (1 / 3), 3, 16))
        steps = min(wanted, _MOST_STEPS // max(continuous.sum(), 1))
        columns, shapes = list(plain.columns), list(plain.shapes.T)
        for column in np.flatnonzero(continuous):
            values = x[:, column]
            knots = np.unique(np.quantile(values, np.linspace(0, 1, steps + 1)))
            knots = knots[np.diff(knots, prepend=-np.inf) > 1e-5]
            for start, stop in pairwise(knots) if len(knots) > 2 else ():
                slope = 2 / (stop - start)
                columns.append(column)
                shapes.append([start, stop, slope, -slope * np.clip(values, start, stop).mean()])
        return cls(np.array(columns), np.array(shapes, np.float32).T.copy(), x.shape[1])

    def apply(self, x: Array) -> Singles:
        """Return the ramps' values, (rows, ramps)."""
        out = np.empty((len(x), len(self.columns)), np.float32)
        fill_ramps(as_rows(x, self.inputs, np.float32), np.arange(len(x)), *self._constants, out)
        return out

    @cached_property
    def _constants(self) -> tuple[Ints, Singles]:
        return for_kernel(self.columns, np.int64), for_kernel(self.shapes, np.float32)
