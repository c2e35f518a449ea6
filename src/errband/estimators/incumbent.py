"""The column that `around` names: another model's predictions, which must have been made blind."""

from dataclasses import replace
from typing import Any

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.progress import Muted, notice, reporting
from errband.estimators.inputs import chosen_roles
from errband.estimators.matching import aligned, last_digits
from errband.estimators.rows import Rows
from errband.estimators.setup import Setup
from errband.inference.training_data import Incumbent
from errband.tables.cells import units
from errband.tables.column import NUMBER, Column
from errband.tables.table import Table, read_target

_FEWEST_NEW = 10
_SINGLE = 2e-7  # the rounding of a single-precision number
_FINE_STEP = 0.05  # of the target's sd; a coarser step, as of a rating, is no rounding


def with_incumbent(rows: Rows, around: Any, roles: Any) -> Rows:
    """Mark the column as the incumbent's, and blank the targets that it did not predict."""
    if not isinstance(around, str):
        raise ErrbandError(f"around must be the name of a column, not {around!r}.")
    if around == rows.target.name and around not in rows.table:
        raise ErrbandError(f"{option('around')} must name other predictions, and not the target.")
    with reporting(Muted()):  # these cells are read again, with notices
        column = read_target(rows.table, around)
    if chosen_roles(rows, roles).get(column.name, NUMBER) != NUMBER:
        raise ErrbandError(f"{column.name!r} holds the predictions, so it can have no other role.")
    _check_unit(column, rows.target.unit)
    measured = ~np.isnan(rows.y)
    if not (both := measured & ~column.blank).any():
        raise ErrbandError(f"No row has both a target and a prediction in {column.name!r}.")
    if lost := int(measured.sum() - both.sum()):
        notice(
            f"{column.name!r} is blank in {lost:,} of the rows, so they count as having no target."
        )
    refuse_leak(column.name, column.numbers[both], rows.y[both])
    table = replace(rows.table, roles=rows.table.roles | {column.name: NUMBER})
    return replace(rows, table=table, around=column.name).with_y(np.where(both, rows.y, np.nan))


def refuse_leak(name: str, predictions: Floats, y: Floats) -> None:
    """Stop if most predictions equal their targets, or differ from them by one constant.

    A model of claims may rightly say 0 for most rows, so the commonest target alone is no evidence.
    """
    values, counts = np.unique(y, return_counts=True)
    others = y != values[counts.argmax()]
    offset = float(np.median(y - predictions))
    for shift, how in ((0.0, "up to rounding"), (offset, f"but for a constant {offset:.3g}")):
        equal = _equal(predictions, y, shift)
        if equal.mean() > 0.5 and equal[others].sum() > others.sum() / 2:
            raise ErrbandError(
                f"{name!r} equals the target in {equal.sum():,} of {len(y):,} rows, {how}, so it "
                "was probably made by a model that had seen them. Its errors would say nothing of "
                "new rows. Give out-of-sample predictions, such as those of cross-validation."
            )


def refuse_new_leak(name: str, rows: Rows) -> None:
    """Apply `refuse_leak` to aligned rows that come after the fit, if there are enough to tell."""
    predictions = rows.table.column(name).numbers
    if (known := ~np.isnan(predictions)).sum() >= _FEWEST_NEW:
        refuse_leak(name, predictions[known], rows.y[known])


def locate_incumbent(setup: Setup, name: str) -> Incumbent:
    """Find the predictions among the standardised inputs, and their way to the target's scale."""
    at = int(np.searchsorted(setup.schema.sources, setup.schema.names.index(name)))
    centre, scale, target = setup.inputs.centre[at], setup.inputs.scale[at], setup.target
    return Incumbent(at, float(target.standardise(centre)), float(scale / target.scale))


def incumbent_name(setup: Setup, incumbent: Incumbent) -> str:
    """Return the name of the predictions' column."""
    return setup.schema.names[setup.schema.sources[incumbent.column]]


def kept_predictions(setup: Setup, incumbent: Incumbent, table: Table, means: Floats) -> Floats:
    """Return the incumbent's predictions as they are, and one of the `means` for each blank."""
    given = aligned(setup.schema, table).column(incumbent_name(setup, incumbent)).numbers
    return np.where(np.isnan(given), means, given)


def _equal(predictions: Floats, y: Floats, shift: float) -> Bools:
    """Either side may be the rounded one. Few of a column's values end in a zero by chance."""
    own, measured = (float(np.median(last_digits(values))) for values in (predictions, y))
    step = max(own * (own <= y.std()), measured * (measured <= _FINE_STEP * y.std()))
    return np.abs(y - predictions - shift) <= step / 2 * (1 + 1e-6) + _SINGLE * np.abs(y)


def _check_unit(column: Column, unit: str) -> None:
    if column.unit and unit and units.factor(column.unit, unit) != 1:
        raise ErrbandError(
            f"The predictions in {column.name!r} are in {column.unit!r}, but the target is in "
            f"{unit!r}. Convert them."
        )
