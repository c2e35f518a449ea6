"""The gap term: extra model variance where an input takes a value that training had nothing near.

    variance = Σ_j g_j (c max(b_j - usual_j, 0) + 0.05 d_j + 0.4 d_j²)        c = 0.03 + 0.06 r²
               + the mean over j of 0.05 clip(d_j - 2, 0, 8)²
               + (0.4 + 1.2 r)(2 S + 0.4 M) B/(B + 0.05 + 3 Σ_j usual_j)
    B = Σ_j max(b_j - usual_j, 0)

g_j is the fitted function's mean squared slope along input j. Between training values, b_j is the
variance of a Brownian bridge, 1/(1/left + 1/right). Held-out rows have already tested the bridges
up to usual_j. Outside the training range, d_j is the distance to it. r is the blend's roughness:
a function that jumps where it can be seen may well jump where it cannot. The second line needs no
slope, since an input that did not matter in its range may matter far outside it. In the third, S is
the members' spread and M the blend's model term: both understate the error inside a gap. The
numbers are those of the default `Settings`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints, as_rows, check_shapes, for_kernel
from errband.core.errors import ErrbandError
from errband.inference.default.input_range import InputRange
from errband.inference.default.pooling import POOL
from errband.inference.default.settings import GapGrowth, Settings
from errband.inference.default.task import thinned
from errband.kernels.gaps import fill_gap_terms

LEAST_SLOPE, MOST_SLOPE = 0.01, 2.0
_GAPS = 24  # the widest are kept, for each input
_NARROWEST = 0.05
_USUAL_GAPS = 3  # in a small table, every new row lies in some gap
_EVEN = 0.5  # the roughness at which the doubts count as the settings say
_STEP = 0.1
_PROBES = 6000


@dataclass(frozen=True)
class Gaps:
    """`edges` is (inputs, gaps, 2), in order and padded with infinity. `bridge` is c.

    The inputs `long_tailed` had outliers in training, so distances past them count as their arsinh.
    """

    edges: Floats
    usual: Floats
    slopes: Floats
    bridge: float
    growth: GapGrowth
    long_tailed: tuple[int, ...] = ()
    doubt_factors: tuple[float, float] = (0.0, 0.0)
    half_gap: float = 1.0

    def __post_init__(self) -> None:
        check_shapes(
            edges=(self.edges, ("d", "gaps", 2)),
            usual=(self.usual, ("d",)),
            slopes=(self.slopes, ("d",)),
        )
        if not self.edges.shape[1]:
            raise ErrbandError("The gaps have no edges.")

    @classmethod
    def fit(
        cls,
        x: Floats,
        continuous: Bools,
        function: Callable[[Floats], Floats],
        roughness: float,
        rng: np.random.Generator,
        settings: Settings,
    ) -> Self:
        """Find the gaps in the rows `x`, and measure the slopes of the fitted `function`."""
        # A value that up to `lone` rows have stands for one row, or for one pool.
        inputs, lone = x.shape[1], 2 * POOL - 1 if settings.pooled else 1
        edges, (usual, slopes) = np.full((inputs, _GAPS, 2), np.inf), np.zeros((2, inputs))
        columns = np.flatnonzero(continuous)
        for column in columns:
            values, counts = np.unique(x[:, column], return_counts=True)
            widths = np.diff(values)
            # The bridge that each value would sit on, if it were held out.
            own = np.r_[0, 1 / (1 / widths[1:] + 1 / widths[:-1]), 0][: len(values)]
            own *= counts <= lone
            usual[column] = np.quantile(np.repeat(own, counts), 0.9)
            wide = np.sort(np.argsort(-widths)[:_GAPS])
            wide = wide[widths[wide] > max(_NARROWEST, 4 * usual[column])]
            edges[column, : len(wide)] = np.c_[values[wide], values[wide + 1]]
        if len(columns):
            probes = x[thinned(np.arange(len(x)), min(100, 2 + _PROBES // len(columns)))]
            base = function(probes)
            for block in np.array_split(columns, 1 + len(columns) // 64):
                moved = np.tile(probes, (len(block), 1, 1))
                moved[np.arange(len(block)), :, block] += _STEP * rng.choice([-1, 1], len(probes))
                change = function(moved.reshape(-1, inputs)).reshape(len(block), -1) - base
                slopes[block] = np.mean(change**2, axis=1) / _STEP**2
            slopes[columns] = np.clip(slopes[columns], LEAST_SLOPE / len(columns), MOST_SLOPE)
        edges = edges[:, : max(1, np.isfinite(edges[..., 0]).sum(axis=1).max())]
        bridge = settings.smooth_bridge + settings.rough_bridge * roughness**2
        half = settings.half_gap + _USUAL_GAPS * float(usual.sum())
        share = settings.smooth_doubt + (1 - settings.smooth_doubt) * roughness / _EVEN
        factors = (share * settings.gap_spread, share * settings.gap_model)
        return cls(edges, usual, slopes, bridge, settings.gap_growth, (), factors, half)

    def variance(self, x: Floats, doubts: Floats, input_range: InputRange) -> Floats:
        """Return the gap term of each row, given its `doubts`: S and M, (2, rows)."""
        return self._terms(x, doubts, input_range)[0]

    def draw(
        self,
        x: Floats,
        doubts: Floats,
        input_range: InputRange,
        count: int,
        rng: np.random.Generator,
    ) -> Floats:
        """Return (count, rows) joint departures, correlated as Brownian bridges and motions."""
        terms, starts, stops = self._terms(x, doubts, input_range)[1]
        draws = np.zeros((count, len(x)))
        for column, rows in _stretches(terms, starts):
            start, stop = starts[rows[0], column], stops[rows[0], column]
            distance = np.abs(x[rows, column] - (start if np.isfinite(start) else stop))
            # A bridge over a width w is a Brownian motion in the time t/(w - t), up to a factor.
            time = distance / np.maximum(1 - distance / (stop - start), 1e-12)
            times, position = np.unique(time, return_inverse=True)
            steps = rng.standard_normal((count, len(times))) * np.sqrt(np.diff(times, prepend=0))
            sds = np.sqrt(terms[rows, column] / time)
            draws[:, rows] += steps.cumsum(axis=1)[:, position] * sds
        return draws

    def _terms(self, x: Floats, doubts: Floats, input_range: InputRange) -> tuple[Floats, Floats]:
        """Return the rows' terms, and then each cell's with the ends of its empty stretch."""
        x, limits = as_rows(x, len(self.usual)), as_rows(input_range.limits, len(self.usual))
        cells, totals = np.empty((3, *x.shape)), np.empty(len(x))
        fill_gap_terms(x, as_rows(doubts, len(x)), limits, cells, totals, *self._constants)
        return totals, cells

    @cached_property
    def _constants(self) -> tuple[Any, ...]:
        """The arguments of `fill_gap_terms`."""
        growth, smooth, tailed = self.growth, self.slopes > 0, np.zeros(len(self.slopes))
        tailed[list(self.long_tailed)] = 1
        far = growth.far * smooth / max(smooth.sum(), 1)
        return (
            for_kernel(self.edges),
            np.array([self.usual, self.slopes, far, tailed]),
            *map(float, (self.bridge, *self.doubt_factors, self.half_gap)),
            *map(float, (growth.linear, growth.quadratic, growth.far_from, growth.far_span)),
        )


def _stretches(terms: Floats, starts: Floats) -> Iterator[tuple[int, Ints]]:
    for column in np.flatnonzero(terms.any(axis=0)):
        rows = np.flatnonzero(terms[:, column])
        for start in np.unique(starts[rows, column]):
            yield int(column), rows[starts[rows, column] == start]
