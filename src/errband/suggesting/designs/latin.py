"""A maximin Latin hypercube, for inputs whose values combine freely.

Each input's values are cut into as many strata as there are runs, or as it has values, and every
stratum gets its share of the runs. Two moves keep that so: two runs swap one input's values, and a
value slides within its stratum. A move is made if it lowers Σ 1/distance^p over the pairs of runs,
which for a large p raises the smallest distance (Morris and Mitchell, 1995).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Floats, Ints

_HALF_POWER = 8
_OTHER_LEVEL = 0.25  # as a squared distance. At 1, each level's runs would all go to the edges
_PARTNERS, _SLIDES = 24, 7
_MOVES, _MOVES_A_VALUE, _MOST_MOVES = 1500, 6, 8000


@dataclass(frozen=True)
class Factor:
    """An input with `size` values, which are `ordered` unless they are levels."""

    size: int
    ordered: bool

    def squares(self, first: Floats, second: Floats) -> Floats:
        """Return the squared distances of positions, on a scale of 0 to 1."""
        gaps = np.subtract.outer(first, second)
        return (gaps / (self.size - 1)) ** 2 if self.ordered else _OTHER_LEVEL * (gaps != 0)


def latin_design(
    factors: Sequence[Factor], count: int, earlier: Floats, rng: np.random.Generator
) -> Ints:
    """Return (count, factors) positions that keep apart, and away from the `earlier` ones."""
    moves = min(_MOVES_A_VALUE * count * len(factors), _MOST_MOVES)
    # A small design soon reaches a dead end, so it gets several starts.
    trials = [_Hypercube(factors, count, earlier, rng) for _ in range(1 + _MOVES // (moves + 30))]
    for trial in trials:
        for _ in range(moves):
            trial.improve(rng)
    best = min(trials, key=lambda trial: trial.energies.sum())
    return best.positions[:count].astype(np.int64)


class _Hypercube:
    """The new runs and then the earlier ones, with each new run's distances from them all."""

    def __init__(
        self, factors: Sequence[Factor], count: int, earlier: Floats, rng: np.random.Generator
    ) -> None:
        self.factors, self.count = factors, count
        strata = [_strata(f, count, old, rng) for f, old in zip(factors, earlier.T, strict=True)]
        self.ends = np.stack(strata, axis=1)  # (count, factors, first and last position)
        # The outer strata start at their outer ends, so that the whole range is evenly spanned.
        first, last = np.moveaxis(self.ends, 2, 0)
        shares = (first + 1e-9) / (first + [factor.size - 1 for factor in factors] - last + 2e-9)
        self.positions = np.vstack([np.round(first + shares * (last - first)), earlier])
        pairs = zip(factors, self.positions.T, strict=True)
        self.squares = sum((f.squares(x[:count], x) for f, x in pairs), np.zeros(1))
        np.fill_diagonal(self.squares, np.inf)
        self.energies = _energy(self.squares)
        self.loads = self.energies.sum(axis=1)

    def improve(self, rng: np.random.Generator) -> None:
        """Try both moves on one input of one run, which is most often a crowded one."""
        some = rng.integers(self.count, size=3)
        run, factor = int(some[self.loads[some].argmax()]), int(rng.integers(len(self.factors)))
        self._swap(run, factor, rng.permutation(self.count)[:_PARTNERS])
        first, last = self.ends[run, factor]
        if first < last:
            self._slide(run, factor, np.linspace(first, last, _SLIDES).round())

    def _swap(self, run: int, factor: int, partners: Ints) -> None:
        column, squares = self.positions[:, factor], self.factors[factor].squares
        change = squares(column[partners], column) - squares(column[[run]], column)
        change[:, run] = change[np.arange(len(partners)), partners] = 0
        own, theirs = self.squares[run] + change, self.squares[partners] - change
        before = self.energies[run].sum() + self.energies[partners].sum(axis=1)
        gains = before - _energy(own).sum(axis=1) - _energy(theirs).sum(axis=1)
        if gains[best := int(gains.argmax())] > 0:
            pair = [run, int(partners[best])]
            column[pair], self.ends[pair, factor] = (
                column[pair[::-1]],
                self.ends[pair[::-1], factor],
            )
            self._record(run, own[best])
            self._record(pair[1], theirs[best])

    def _slide(self, run: int, factor: int, options: Floats) -> None:
        column, squares = self.positions[:, factor], self.factors[factor].squares
        own = self.squares[run] + squares(options, column) - squares(column[[run]], column)
        energies = _energy(own).sum(axis=1)
        if energies[best := int(energies.argmin())] < self.energies[run].sum():
            column[run] = options[best]
            self._record(run, own[best])

    def _record(self, run: int, squares: Floats) -> None:
        new, energies = slice(self.count), _energy(squares)
        self.loads += energies[new] - self.energies[new, run]
        self.squares[run], self.squares[:, run] = squares, squares[new]
        self.energies[run], self.energies[:, run] = energies, energies[new]
        self.loads[run] = energies.sum()


def _energy(squares: Floats) -> Floats:
    return (squares + 1e-9) ** -_HALF_POWER


def _strata(factor: Factor, count: int, earlier: Floats, rng: np.random.Generator) -> Ints:
    """Give each run the first and last position of a stratum, filling the emptiest ones first."""
    total = min(factor.size, count + len(earlier)) if factor.ordered else factor.size
    starts = np.ceil(np.arange(total) * (factor.size - 1) / total).astype(np.int64)
    ends = np.c_[starts, np.r_[starts[1:], factor.size] - 1]
    held = np.bincount(np.searchsorted(starts, earlier.round(), "right") - 1, minlength=total)
    places, chosen = np.arange(total), []
    crowding = rng.random(total) * 1e-9
    if factor.ordered:
        crowding += 1 / (1 + np.subtract.outer(places, places) ** 2.0) @ held
    for _ in range(count):
        chosen.append(at := int(np.argmin(np.where(held == held.min(), crowding, np.inf))))
        held[at] += 1
        crowding += factor.ordered / (1 + (places - at) ** 2.0)
    return ends[rng.permutation(chosen)]
