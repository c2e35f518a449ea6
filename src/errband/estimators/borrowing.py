"""Letting a target with few rows borrow from related ones that were measured on others.

A lender learns only from settings and groups that its borrower lacks. So its predictions are as
good on the borrower's rows as on new ones, and the borrower's calibration stays true.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, reporting
from errband.core.random import stream
from errband.estimators.lenders import Lender
from errband.estimators.matching import cell_keys, number_rows
from errband.estimators.rows import Rows
from errband.inference.training_data import HeldOut
from errband.tables.options import IGNORED

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor

_MOST_LENDERS, _MOST_LENT_ROWS, _FEWEST_ROWS = 2, 20_000, 8
_CHANCE = 0.02  # that any of the unrelated targets is tried
_LEAST_GAIN = 0.03  # of the blind CRPS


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

    @property
    def rows(self) -> Rows:
        """The rows that the model keeps."""
        assert self.model.training_rows_ is not None
        return self.model.training_rows_

    @property
    def runs(self) -> Ints:
        """The number of each row's run."""
        return np.asarray(self.rows.runs)

    def as_lender(self) -> Lender:
        """Keep what it takes to predict the target."""
        setup = self.model.setup_
        return Lender(setup.target.label, setup.schema, setup.inputs, self.model.state_)


def borrow(alone: Member, others: Sequence[Member]) -> Member:
    """Return a better model of a target that draws on others, or else the model as it is."""
    if alone.rows.timed:  # a lender would know the future of the forward trials
        return alone
    count = len(alone.runs)
    larger = [m for m in others if len(m.rows.y) >= count and not m.rows.timed]
    larger = [m for m in larger if len(np.setdiff1d(m.runs, alone.runs)) >= count]
    chances = [_chance_unrelated(alone, other.as_lender()) for other in larger]
    best = [at for at in np.argsort(chances)[:_MOST_LENDERS] if chances[at] < _CHANCE / len(larger)]
    with reporting(Muted()):
        lenders = [lender for at in best if (lender := _fit_lender(larger[at], alone))]
    return with_lenders(alone, lenders)


def with_lenders(alone: Member, lenders: Sequence[Lender]) -> Member:
    """Fit again with the lenders' predictions as inputs, if that is clearly better when blind."""
    if not lenders:
        return alone
    with reporting(Muted()):
        helped = Member.fit(alone.model, alone.rows, alone.model.setup_.by_name, lenders)
    return helped if _loss(helped) < (1 - _LEAST_GAIN) * _loss(alone) else alone


def _loss(member: Member) -> float:
    rows, _, dist = member.held_out
    assert dist is not None
    observed = member.rows.observed.take(rows)
    scores = dist.crps(member.model.setup_.target.standardise(observed.values))
    return float(np.average(scores, weights=observed.weight * (observed.side == 0) + 1e-12))


def _chance_unrelated(alone: Member, lender: Lender) -> float:
    """Test whether a lender's predictions explain the blind errors, beyond the blind means."""
    rows, pit, dist = alone.held_out
    assert dist is not None
    try:
        lent = lender.lend(alone.rows.table.take(rows))
    except ErrbandError:  # it reads a column in another way
        return 1.0
    errors, lent = (_beyond(dist.mean(), each) for each in (ndtri(pit.clip(1e-3, 0.999)), lent))
    size, df = np.linalg.norm(errors) * np.linalg.norm(lent), len(rows) - 3
    if len(rows) < _FEWEST_ROWS or size < 1e-9:
        return 1.0
    share = min(float(errors @ lent / size) ** 2, 1 - 1e-12)
    return float(2 * stdtr(df, -np.sqrt(df * share / (1 - share))))


def _beyond(known: Floats, values: Floats) -> Floats:
    basis = np.c_[np.ones(len(known)), known]
    return values - basis @ np.linalg.lstsq(basis, values)[0]


def _fit_lender(other: Member, borrower: Member) -> Lender | None:
    rows, setup = other.rows, other.model.setup_
    apart = stream(setup.seed, "lent").permutation(_apart(other, borrower))
    if len(apart) < len(borrower.rows.y):
        return None
    rows = rows.take(np.sort(apart[:_MOST_LENT_ROWS]))
    # The borrower keeps nothing of the columns that it withholds, so no lender can use them.
    roles = rows.table.roles | dict.fromkeys(borrower.rows.withheld, IGNORED)
    rows = replace(rows, table=replace(rows.table, roles=roles), groups=None)
    try:
        return Member.fit(other.model, rows, setup.by_name).as_lender()
    except ErrbandError:  # these rows alone have no variety
        return None


def _apart(other: Member, borrower: Member) -> Ints:
    """Return the other's rows whose inputs and group the borrower has not met."""
    theirs, ours, schema = other.rows, borrower.rows, other.model.schema_
    settings = number_rows(cell_keys(schema, theirs.table), cell_keys(schema, ours.table))
    met = np.isin(settings[0], settings[1])
    if theirs.groups is not None and ours.groups is not None:
        met |= np.isin(theirs.groups, ours.groups)
    return np.flatnonzero(~met & ~np.isin(other.runs, borrower.runs))
