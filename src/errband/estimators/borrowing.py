"""Letting a target with few rows borrow from related ones that were measured on others.

A lender learns only from settings and groups that its borrower lacks. So its predictions are as
good on the borrower's rows as on new ones, and the borrower's calibration stays true.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import stdtr
from scipy.stats import rankdata

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, reporting
from errband.core.random import stream
from errband.estimators.lenders import Lender
from errband.estimators.matching import cell_keys, number_rows
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.rows import Rows
from errband.inference.training_data import HeldOut
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor

_MOST_LENDERS, _MOST_LENT_ROWS, _FEWEST_ROWS = 2, 20_000, 8
_CHANCE = 0.02  # in each of two tests, that any unrelated target lends


class Member(NamedTuple):
    """One target's model, and how it predicted the rows that it was blind to."""

    model: "BaseRegressor"
    held_out: HeldOut

    @classmethod
    def fit(
        cls, model: "BaseRegressor", rows: Rows, by_name: bool, lenders: Sequence[Lender] = ()
    ) -> "Member":
        """Fit a copy of `model`."""
        model = copy(model)
        held_out = model._fit_rows(rows, by_name, lenders=lenders).held_out
        assert held_out is not None
        return cls(model, held_out)

    @classmethod
    def fit_table(
        cls, model: "BaseRegressor", table: Table, y: Floats, groups: Any, given: Qualifiers
    ) -> "Member":
        """Fit a copy of `model`, from the arguments of its own `fit`."""
        return cls.fit(model, model._gather(table, y, groups, None, given), by_name=True)

    @property
    def rows(self) -> Rows:
        """The rows that the model keeps."""
        assert self.model.training_rows_ is not None
        return self.model.training_rows_

    def as_lender(self) -> Lender:
        """Keep what it takes to predict the target."""
        setup = self.model.setup_
        return Lender(setup.target.label, setup.schema, setup.inputs, self.model.state_)


def could_lend(other: Rows, borrower: Rows) -> bool:
    """Say whether a target was measured on enough runs that the borrower lacks.

    Rows in time neither lend nor borrow, since a lender would know the future of a forward trial.
    """
    if len(other.y) < len(borrower.y) or other.timed or borrower.timed:
        return False
    return len(other.y) - int(_shares_run(other, borrower).sum()) >= len(borrower.y)


class Lenders:
    """The `others` that could lend to the target of `rows`, or to a model of any part of them."""

    def __init__(self, rows: Rows, others: Sequence[Member]) -> None:
        self._rows, self._others = rows, [m for m in others if could_lend(m.rows, rows)]
        self._fitted: dict[tuple[int, frozenset[str]], Lender | None] = {}

    def help(self, alone: Member) -> Member:
        """Fit again with the most related of the others, if any is related."""
        others = [] if alone.rows.timed else self._others
        chances = [_chance_unrelated(alone, other.as_lender()) * len(others) for other in others]
        best = [at for at in np.argsort(chances)[:_MOST_LENDERS].tolist() if chances[at] < _CHANCE]
        # The borrower keeps nothing of the columns that it withholds, so no lender can use them.
        withheld = frozenset(alone.rows.withheld)
        with reporting(Muted()):
            for at in best:
                if (at, withheld) not in self._fitted:
                    self._fitted[at, withheld] = _fit_lender(others[at], self._rows, withheld)
            if not (lenders := [each for at in best if (each := self._fitted[at, withheld])]):
                return alone
            return Member.fit(alone.model, alone.rows, alone.model.setup_.by_name, lenders)


def _chance_unrelated(alone: Member, lender: Lender) -> float:
    """Test whether a lender's predictions follow the target, or what its own model leaves over.

    Comparing the two fits' blind errors would be more direct, but on 30 rows it is mostly luck.
    """
    rows, pit, dist = alone.held_out
    assert dist is not None
    try:
        lent = rankdata(lender.predict(alone.rows.table.take(rows)).mean())
    except ErrbandError:  # it reads a column in another way
        return 1.0
    ones = np.ones((len(rows), 1))
    whole = _chance_uncorrelated(lent, rankdata(alone.rows.y[rows]), ones)
    return min(whole, _chance_uncorrelated(lent, pit, np.c_[ones, rankdata(dist.mean())]))


def _chance_uncorrelated(first: Floats, second: Floats, known: Floats) -> float:
    """Return the p-value of a correlation, after taking out what the columns `known` explain."""
    both = np.c_[first, second]
    first, second = (both - known @ np.linalg.lstsq(known, both)[0]).T
    size, df = np.linalg.norm(first) * np.linalg.norm(second), len(known) - known.shape[1] - 1
    if len(known) < _FEWEST_ROWS or size < 1e-9:
        return 1.0
    share = min(float(first @ second / size) ** 2, 1 - 1e-12)
    return float(2 * stdtr(df, -np.sqrt(df * share / (1 - share))))


def _fit_lender(other: Member, borrower: Rows, unused: frozenset[str]) -> Lender | None:
    rows, setup = other.rows, other.model.setup_
    apart = stream(setup.seed, "lent").permutation(_apart(rows, borrower, setup.schema))
    if len(apart) < len(borrower.y):
        return None
    rows = rows.take(np.sort(apart[:_MOST_LENT_ROWS]))
    roles = rows.table.roles | dict.fromkeys(unused, IGNORED)
    rows = replace(rows, table=replace(rows.table, roles=roles), groups=None)
    try:
        return Member.fit(other.model, rows, setup.by_name).as_lender()
    except ErrbandError:  # these rows alone have no variety
        return None


def _apart(other: Rows, borrower: Rows, schema: Schema) -> Ints:
    """Return the other's rows whose run, inputs and group the borrower has not met."""
    theirs, ours = number_rows(cell_keys(schema, other.table), cell_keys(schema, borrower.table))
    met = np.isin(theirs, ours) | _shares_run(other, borrower)
    if other.groups is not None and borrower.groups is not None:
        met |= np.isin(other.groups, borrower.groups)
    return np.flatnonzero(~met)


def _shares_run(other: Rows, borrower: Rows) -> Bools:
    assert other.runs is not None and borrower.runs is not None
    return np.isin(other.runs, borrower.runs)
