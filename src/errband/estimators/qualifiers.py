"""Reading what is known of each measurement besides its value: its weight, its sd and its side."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.pairing import check_same_order, unmasked
from errband.core.progress import notice
from errband.distributions.target import Target
from errband.estimators.rows import Rows
from errband.inference.observations import Observations
from errband.tables.cells import units
from errband.tables.cells.interpret import retype
from errband.tables.cells.percentages import how_to_settle
from errband.tables.column import NUMBER, Column
from errband.tables.options import POINTS, Expected
from errband.tables.table import Table, as_table, read_labels

_IF_LACKING = {
    "sample_weight": "each row gets the average weight",
    "y_sd": "each row is taken to be of typical precision",
    "censoring": "each value is taken as exact, unless its cell says otherwise",
}
_SIDES = "-1 where the truth is below the value, 0 where it is exact, and 1 where it is above"


class Qualifiers(NamedTuple):
    """The arguments of that name. Each is None, a column's name, or a value for each row."""

    sample_weight: Any = None
    y_sd: Any = None
    censoring: Any = None

    @property
    def names(self) -> dict[str, str]:
        """The columns that are named, by argument."""
        return {key: given for key, given in self._asdict().items() if isinstance(given, str)}

    def or_remembered(self, names: Mapping[str, str], table: Table) -> Self:
        """Fill in the columns that `fit` was given, and say which of them new rows lack."""
        wanted = {key: name for key, name in names.items() if getattr(self, key) is None}
        for key, name in wanted.items():
            if name not in table:
                notice(f"The new rows have no column {name!r}, so {_IF_LACKING[key]}.")
        return self._replace(**{key: name for key, name in wanted.items() if name in table})


def qualified(rows: Rows, X: Any, given: Qualifiers) -> Rows:
    """Add the qualifiers to the rows' observations, and take their columns out of the inputs.

    They join any sds and sides that the target's own cells gave. A row of weight 0 loses its
    target, and so is left out wherever a row without one is.
    """
    for key, values in given._asdict().items():
        check_same_order(X, values, key)
        if isinstance(values, str) and values not in rows.table:
            _refuse_double_use(rows, key, values)
    table, observed = rows.table, rows.observed
    if given.sample_weight is not None:
        weights = _read_weights(table, given.sample_weight, ~np.isnan(rows.y))
        observed = replace(observed, values=np.where(weights == 0, np.nan, rows.y), weights=weights)
    if given.y_sd is not None:
        largest = float(np.nanmax(np.abs(rows.y), initial=0))
        sds = read_sds(table, given.y_sd, rows.target.unit, largest)
        observed = replace(observed, known_sd=_merged(rows, "y_sd", observed.known_sd, sds, np.nan))
    if given.censoring is not None:
        sides = _read_sides(table, given.censoring)
        sides = _merged(rows, "censoring", observed.censoring, sides, 0)
        observed = replace(observed, censoring=sides)
    names = {key: table.column(name).name for key, name in given.names.items()}
    table = table.drop(names.values()) if names else table
    return replace(rows, table=table, observed=observed, qualifier_names=names)


def read_sds(table: Table, given: Any, unit: str, largest: float) -> Floats:
    """Read known sds in the `unit` of a target that reaches about `largest`. NaN is unknown."""
    column = _read(table, given, "y_sd")
    sds = column.numbers
    _refuse(table, column, (sds < 0) | np.isinf(sds), "An sd must be finite and not negative.")
    if unit == units.PERCENT and not column.unit:
        return _as_fractions(table, column, largest)
    if not column.unit or column.unit == unit:
        return sds
    if (factor := units.factor(column.unit, unit) if unit else None) is None:
        theirs = f"is in {unit!r}" if unit else "has no unit"
        raise ErrbandError(
            f"The sds in {column.name!r} are in {column.unit!r}, but the target {theirs}. Give "
            "each sd on the target's own scale, and not as a share of its value."
        )
    return sds * factor


def _as_fractions(table: Table, sds: Column, largest: float) -> Floats:
    """Read the bare sds of a target with percent signs, unless they are too large for fractions."""
    known = sds.numbers[~np.isnan(sds.numbers)]
    if table.percent is None and len(known) and (usual := np.median(known)) > largest / 2 > 0:
        raise ErrbandError(
            f"The target has percent signs and the sds in {sds.name!r} have none, so {usual:g} "
            f"would be {100 * usual:g}%. Write them with percent signs too, or {how_to_settle()}"
        )
    return sds.numbers / 100 if table.percent == POINTS else sds.numbers


def sds_to_predict(
    table: Table, given: Any, names: Mapping[str, str], target: Target
) -> Floats | None:
    """Read `y_sd` for rows to be predicted. By default it is the column that `fit` was given."""
    if given is None and (name := names.get("y_sd")) and name in table:
        given = name
    largest = abs(target.centre) + 2 * target.scale
    return None if given is None else read_sds(table, given, target.unit, largest)


def refuse_qualified(observed: Observations, called: str) -> None:
    """Stop a model that treats all rows alike from being given rows that are not."""
    found = observed.simplified()
    parts = {
        f"unequal weights ({option('sample_weight')})": found.weights,
        f"known errors ({option('y_sd')})": found.known_sd,
        f"censored values ({option('censoring')}, or a < or > in the target)": found.censoring,
    }
    if names := [name for name, part in parts.items() if part is not None]:
        raise ErrbandError(f"{called} cannot honour {' or '.join(names)}. Use the default model.")


def exact_weights(measured: Column, weights: Any) -> Any:
    """Return the weights for a score of errors, in which a limit cannot stand for its value."""
    if measured.side is None:
        return weights
    if measured.side[~measured.blank].all():
        raise ErrbandError("Every target is a limit, so there is no error to score.")
    return np.where(measured.side, 0, 1 if weights is None else weights)


def check_some_exact(rows: Rows) -> None:
    """Refuse a target that is known only by its limits."""
    if rows.observed.side.all():
        raise ErrbandError(
            f"The target {rows.target.label!r} has no exact value: all {len(rows.y):,} are "
            "censored, and limits alone cannot say how large it is."
        )


def _read_weights(table: Table, given: Any, measured: Bools) -> Floats:
    column = _read(table, given, "sample_weight")
    weights = column.numbers
    wrong = (weights < 0) | (measured & ~np.isfinite(weights))
    _refuse(table, column, wrong, "A weight must be a finite number, and not negative.")
    if measured.any() and not weights[measured].any():
        raise ErrbandError("Every weight is zero, so there is no row to learn from.")
    return weights


def _read_sides(table: Table, given: Any) -> Floats:
    if not isinstance(given, str) and (marks := np.asarray(given)).dtype == bool and marks.any():
        raise ErrbandError(f"censoring cannot be True or False, which name no side. Give {_SIDES}.")
    column = _read(table, given, "censoring")
    sides = np.where(column.blank, 0, column.numbers)
    _refuse(table, column, ~np.isin(sides, (-1, 0, 1)), f"Give {_SIDES}.")
    return sides


def _read(table: Table, given: Any, key: str) -> Column:
    """Read a column's name, one number for all the rows, or a value for each, as numbers."""
    if isinstance(given, str):
        source = table[[given]]
    else:
        values = np.asarray(unmasked(given))
        values = np.full(len(table), values) if values.ndim == 0 else values
        if values.shape != (len(table),):
            raise ErrbandError(
                f"{key} must be the name of a column, or have one value for each of the "
                f"{len(table)} rows, but its shape is {values.shape}."
            )
        if values.dtype.kind in "biuf":
            return Column(key, NUMBER, values.astype(np.float64))
        source = as_table({key: values})
    (column,) = retype(source.columns, [Expected(NUMBER)], table.origin, table.missing)
    if source.columns[0].kind != NUMBER:
        texts = read_labels(source, column.name)
        if (unread := column.blank & ~texts.blank).any():
            raise table.origin.error(texts, unread, f"is not a number, as {option(key)} needs.")
    return column


def _refuse(table: Table, column: Column, wrong: Bools, rule: str) -> None:
    if wrong.any():
        at = int(wrong.argmax())
        value = "blank" if np.isnan(column.numbers[at]) else f"{column.numbers[at]:g}"
        raise ErrbandError(
            f"In {table.origin.source}, {column.name!r} is {value} in row {table.origin.row(at)}. "
            f"{rule}"
        )


def _refuse_double_use(rows: Rows, key: str, name: str) -> None:
    if name in (rows.target.name, rows.group_name):
        use = "target" if name == rows.target.name else "group"
        raise ErrbandError(f"{name!r} is the {use}, so it cannot also be {option(key)}.")


def _merged(rows: Rows, key: str, own: Floats | None, given: Floats, nothing: float) -> Floats:
    """Join an argument with what the target's cells said. Both may hold `nothing`."""
    if own is None:
        return given
    in_cell, in_argument = (~np.isclose(part, nothing, equal_nan=True) for part in (own, given))
    if (differ := in_cell & in_argument & ~np.isclose(own, given, atol=0)).any():
        raise ErrbandError(
            f"In {rows.table.origin.source}, the target's cell and {option(key)} disagree about "
            f"{rows.cite(differ)}. Keep one of the two."
        )
    return np.where(in_cell, own, given)
