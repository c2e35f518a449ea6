"""The experts' protocol: a `Task` goes in, and a `FittedExpert` comes out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from errband.core.arrays import Array, Bools, Floats, Ints, Singles
from errband.core.progress import Advance
from errband.inference.default.input_range import Ramps
from errband.inference.default.pooling import POOL, pool_means
from errband.inference.default.prediction import Prediction, join
from errband.inference.default.predictors import Predictor
from errband.inference.default.settings import Settings
from errband.inference.default.weighting import full_weight
from errband.inference.observations import Observations

_PAIRED_FROM, _PAIRED = 250, 6  # beyond 250 lone rows, one row in six


class FittedExpert(NamedTuple):
    """An expert's members, and what they said of rows that they had not learnt.

    `out_of_fold` covers `Task.held_out`, fold after fold. `second_locations` covers `Task.paired`
    likewise, or is None if the expert has no blind member for each fold. The members see the
    inputs through `ramps`, if there are any.
    """

    members: tuple[Predictor, ...]
    out_of_fold: Prediction
    second_locations: Floats | None = None
    ramps: Ramps | None = None


def _in_turn(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return list(map(function, items))


@dataclass(frozen=True)
class Task:
    """Inputs `x` (rows, d), their targets on the latent scale, and each row's fold.

    `continuous` and `sources` are as in `TrainingData`. `alone` marks the rows that have no
    replicate and no other row in their group. `margins` are some rows of `x` to take quantiles
    from. If the model must hold no row, `pools` numbers the sets of rows whose means stand for
    them, or is -1. A `quick` fit is only a trial. `map` runs jobs on the fit's threads, and
    `advance` takes shares of one expert's work.

    If some targets are censored by `limits`, and not only by bounds, the experts that need exact
    values get `stand_ins`. `own_variance` is the noise that all rows have, besides any known one.
    """

    x: Singles
    observed: Observations
    folds: Ints
    alone: Bools
    continuous: Bools
    sources: Ints
    seed: int
    settings: Settings
    margins: Singles | None = None
    pools: Ints | None = None
    limits: bool = False
    stand_ins: Observations | None = None
    own_variance: float = 1.0
    quick: bool = False
    map: Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]] = _in_turn
    advance: Advance = lambda _share: None

    @property
    def y(self) -> Floats:
        """The targets' values."""
        return self.observed.values

    @cached_property
    def precision(self) -> Floats:
        """Each row's precision by its known sd, with about 1 for the rows that teach most."""
        precision = 1 / (1 + self.observed.known_variance / self.own_variance)
        return precision / full_weight(precision)

    @cached_property
    def worth(self) -> Floats | None:
        """How much of a measurement each row counts for, or None if all count alike."""
        if self.observed.weights is None and self.observed.known_sd is None:
            return None
        return np.minimum(self.observed.weight, 1) * self.precision

    @property
    def fold_numbers(self) -> range:
        """The folds. Rows of fold -1 are learnt by every member."""
        return range(int(self.folds.max()) + 1)

    def held_out(self, fold: int) -> Ints:
        """Return the rows that one member is blind to."""
        return np.flatnonzero(self.folds == fold)

    def training(self, fold: int) -> Ints:
        """Return the rows that one member learns from."""
        learnt = self.folds != fold
        learnt[self.paired(fold)] = False
        return np.flatnonzero(learnt)

    def paired(self, fold: int) -> Ints:
        """Return the few rows of the next fold that this member is blind to as well.

        Two blind predictions of a row show how much is gained by averaging members. A member
        that has learnt the row's replicate is not blind to it, so only lone rows are paired.
        """
        rows = self.held_out((fold + 1) % len(self.fold_numbers))
        rows = rows[self.alone[rows]]
        return thinned(rows, len(rows) // _PAIRED if self.alone.sum() > _PAIRED_FROM else 0)

    def sample(self, rows: Ints, most: int) -> Ints:
        """Thin `rows` to at most `most`, or to about that many in whole pools."""
        if self.pools is None:
            return thinned(rows, most)
        pools = np.unique(self.pools[rows])
        return rows[np.isin(self.pools[rows], thinned(pools[pools >= 0], most // POOL))]

    def summarised(self, rows: Ints, *arrays: Array) -> tuple[list[Array], Ints]:
        """Return `arrays`, which describe `rows`, as their pools' means, and the pools' sizes.

        Without pools, each row stands for itself.
        """
        if self.pools is None:
            return list(arrays), np.ones(len(rows), np.int64)
        means, sizes = zip(*(pool_means(array, self.pools[rows]) for array in arrays), strict=True)
        return list(means), sizes[0]

    def summarised_worth(self, rows: Ints) -> Floats:
        """Return the `worth` of what `summarised` makes of `rows`: a plain mean's precision."""
        variances = np.ones(len(rows)) if self.worth is None else 1 / self.worth[rows]
        (variances,), sizes = self.summarised(rows, variances)
        return sizes / variances

    def tested(self, members: Sequence[Predictor], ramps: Ramps | None = None) -> FittedExpert:
        """Finish an expert that has a member for each fold, by asking each about its blind rows."""

        def ask(fold: int) -> list[Prediction]:
            parts = (self.x[rows] for rows in (self.held_out(fold), self.paired(fold)))
            return [members[fold].predict(ramps.apply(x) if ramps else x) for x in parts]

        first, second = map(join, zip(*self.map(ask, self.fold_numbers), strict=True))
        return FittedExpert(tuple(members), first, second.location, ramps)


def thinned(rows: Ints, most: int) -> Ints:
    """Keep at most `most` of the rows, in order. Not every nth: tables have regular patterns."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(len(rows)).choice(len(rows), most, replace=False))]
