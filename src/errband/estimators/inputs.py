"""Checking what the user passes to `fit` and `predict`: arrays, frames, targets and roles."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, TypeAlias

import narwhals.dependencies as frames
import numpy as np
from sklearn.utils import check_array, column_or_1d

from errband.core.arrays import Array
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.memory import check_memory
from errband.core.options import option, role_option, spelled
from errband.core.pairing import check_same_order, unmasked
from errband.core.progress import Muted, notice, reporting
from errband.distributions.target import Target
from errband.estimators.qualifiers import Qualifiers, qualified
from errband.estimators.rows import Rows
from errband.inference.observations import Observations
from errband.tables.cells.units import PERCENT
from errband.tables.column import NUMBER, Column
from errband.tables.columns.leaks import warn_about
from errband.tables.columns.schema import Schema, infer_schema
from errband.tables.names import listing, match_names
from errband.tables.table import Table, as_table, digest_labels, read_labels, read_target

Pair: TypeAlias = tuple[float | None, float | None]
Bounds: TypeAlias = Pair | Mapping[str, Pair | None] | None

_PLAIN_CELLS = {float, int, bool, str, type(None), np.float64}
_TIMES = (date, timedelta, np.datetime64, np.timedelta64)


def has_names(X: Any) -> bool:
    """Say whether the columns of `X` are matched by name, and not by position."""
    if isinstance(X, Table | np.ndarray | list):
        return isinstance(X, Table)
    # pandas numbers the columns from 0 when it is given no names.
    return frames.is_into_dataframe(X) and list(X.columns) != list(range(len(X.columns)))


def to_table(X: Any, names: Sequence[str] = ()) -> Table:
    """Accept a table, a frame, or anything that scikit-learn takes for a dense matrix.

    A matrix's columns get the `names`, if there are as many.
    """
    X = unmasked(X)
    if has_names(X) or _holds_more_than_numbers(X):
        return as_table(X)
    if type(X) is dict or hasattr(X, "collect"):
        raise ErrbandError(f"X must be an array or a data frame, not a {type(X).__name__}.")
    return as_table(_matrix(X), names)


def _matrix(X: Any) -> Array:
    """Return doubles, or objects if there is text. scikit-learn is slow, but words the refusals."""
    if isinstance(X, np.ndarray) and X.dtype == np.float64 and X.ndim == 2 and X.shape[1]:
        return np.asarray(X)
    cells = np.array(X, dtype=object) if isinstance(X, list) else X
    plain = type(cells) is np.ndarray and cells.ndim == 2 and cells.size and cells.dtype.kind != "c"
    try:
        if plain and (cells.dtype != object or set(map(type, cells.flat)) <= _PLAIN_CELLS):
            return cells.astype(np.float64)
        return check_array(X, dtype=np.float64, ensure_all_finite=False)
    except ValueError as error:
        if "could not convert string" not in str(error):
            raise ErrbandError(str(error)) from None
        return np.asarray(X, dtype=object)


def _holds_more_than_numbers(X: Any) -> bool:
    """Say whether a conversion to floats would lose the types of categories, dates or durations."""
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    if not isinstance(X, np.ndarray):
        return frames.is_pandas_dataframe(X) and any(t.kind not in "biufc" for t in X.dtypes)
    kinds = set(map(type, X.ravel())) if X.dtype == object else {X.dtype.type}
    return any(issubclass(kind, _TIMES) for kind in kinds)


def gather_rows(X: Any, y: Any, groups: Any = None, qualifiers: Qualifiers | None = None) -> Rows:
    """Pair the inputs with their targets. `y` and `groups` may be the names of columns of `X`."""
    table = to_table(X)
    if y is None:
        raise ErrbandError("Fitting requires y to be passed, but the target y is None.")
    check_same_order(X, y)
    check_same_order(X, groups, "groups")
    target_name = y if isinstance(y, str) else getattr(y, "name", None)
    if has_names(y) and len(names := as_table(y).names) == 1:
        (target_name,) = names
    if isinstance(y, str):
        target_name = table.column(y).name
        target, table = read_target(table, y), table.drop([y])
    else:
        target = target_column(y)
    if len(target) != len(table):
        raise ErrbandError(f"X has {len(table)} rows, but y has {len(target)}.")
    group_name, labels = (groups if isinstance(groups, str) else None), None
    if group_name is not None:
        table, labels = table.drop([group_name]), table[[group_name]]
    elif groups is not None:
        if np.ndim(groups) != 1:
            raise ErrbandError("groups must be the name of a column, or one label for each row.")
        labels = as_table(np.asarray(unmasked(groups), dtype=object)[:, None])
    if labels is not None and (blanks := read_labels(labels, labels.names[0]).blank.sum()):
        notice(f"{blanks:,} rows have no group. They count as one group together.")
    digests = None if labels is None else digest_labels(labels, labels.names[0])
    if digests is not None and len(digests) != len(table):
        raise ErrbandError(f"There are {len(table)} rows but {len(digests)} groups.")
    named = Target(str(target_name) if target_name else None, target.unit)
    rows = Rows(
        table,
        Observations(target.numbers, None, target.sd, target.side),
        named,
        digests,
        group_name,
    )
    return qualified(rows, X, qualifiers or Qualifiers())


def one_column(table: Table, given: Any, name: str, plural: str) -> Table:
    """Read an argument that is a column's name, or a value for each row, as a table of it alone."""
    source = table[[given]] if isinstance(given, str) else as_table({name: given})
    if len(source) != len(table):
        raise ErrbandError(f"There are {len(table)} rows but {len(source)} {plural}.")
    return source


def target_column(y: Any) -> Column:
    """Read the values of a target as numbers, with NaN for a blank."""
    try:
        values = column_or_1d(unmasked(y), warn=True)
    except ValueError as error:
        raise ErrbandError(f"y must be a column's name as text, or its values: {error}") from None
    if values.dtype.kind not in "biuf":
        return read_target(as_table({"y": values}), "y")
    values = values.astype(np.float64)
    if np.isinf(values).any():
        raise ErrbandError(f"y is infinite at position {np.argmax(np.isinf(values))}.")
    return Column("y", NUMBER, values)


def measured_rows(rows: Rows) -> Rows:
    """Leave out the rows with no target, and say how many there were, unless they weigh 0."""
    blank = np.isnan(rows.y)
    if not blank.any():
        return rows
    if blank.all():
        raise ErrbandError(f"The target {rows.target.label!r} is blank (NaN) in every row.")
    # Among several targets, blanks are normal.
    if rows.runs is None and (count := np.sum(blank & (rows.observed.weight != 0))):
        notice(f"Left out {count:,} of {len(blank):,} rows, which have no target.")
    return rows.take(np.flatnonzero(~blank))


def check_within(rows: Rows, bounds: tuple[float, float]) -> None:
    """Refuse targets that lie outside the declared bounds, or bounds in another unit."""
    if rows.target.unit == PERCENT and bounds[1] == 100:
        raise ErrbandError(
            f"{rows.target.label!r} is written with percent signs, so 45% is read as 0.45. "
            f"Give its bounds in the same way: {spelled('--bounds 0:1', 'bounds=(0, 1)')}."
        )
    outside = (rows.y < bounds[0]) | (rows.y > bounds[1])
    if outside.any():
        raise ErrbandError(
            f"{outside.sum():,} of the targets, such as {rows.y[outside][0]:g}, lie outside the "
            f"bounds {bounds[0]:g} to {bounds[1]:g}. Correct them, or widen the bounds."
        )


def check_size(rows: Rows) -> None:
    """Refuse a target so large, such as an overflow code, that it would round the others away."""
    distance = np.abs(rows.y - np.median(rows.y))
    if 0 < np.median(distance) < 1e-12 * distance.max():
        at = int(distance.argmax())
        raise ErrbandError(
            f"The target in row {rows.table.origin.row(at)} is {rows.y[at]:g}, over 1e12 times as "
            "far out as the others. Correct it, or leave it blank."
        )


def read_roles(roles: Any) -> Mapping[str, str]:
    """Return the parameter `roles` as a mapping, or refuse it."""
    if not isinstance(roles, Mapping | None):
        raise ErrbandError(f"roles must be a dict such as {{'batch': 'category'}}, not {roles!r}.")
    return roles or {}


def chosen_roles(rows: Rows, roles: Mapping[str, str] | None) -> dict[str, str]:
    """Return the overrides of the reader and of the model, under the table's own names."""
    chosen = dict(rows.table.roles)
    for name, role in read_roles(roles).items():
        if name == rows.target.label and name not in rows.table.names and role == NUMBER:
            chosen[name] = role
        elif name != rows.group_name and name not in rows.qualifier_names.values():
            chosen[rows.table.column(str(name)).name] = role
    return chosen


def read_columns(rows: Rows, roles: Mapping[str, str] | None) -> tuple[Rows, Schema]:
    """Decide how to use the columns of measured rows, and return the rows read in that way."""
    names = set(rows.table.names)
    chosen = {name: role for name, role in chosen_roles(rows, roles).items() if name in names}
    schema = infer_schema(rows.table, chosen, rows.withheld).with_clock(rows.time_name)
    check_room(len(rows.y), schema, 20.0 * len(rows.y) * len(schema.sources))
    with reporting(Muted()):  # the same cells again, so the same notices
        table = schema.align(rows.table)
    suspects = tuple(field for field in schema.fields if field.name != rows.around)
    warn_about(table.drop(rows.around or ()), replace(schema, fields=suspects), rows.y)
    return replace(rows, table=table), schema


def check_room(rows: int, schema: Schema, needed: float) -> None:
    """Refuse a fit of `needed` bytes, if the memory cannot hold it."""
    advice = f"Use fewer rows, or leave columns out with {role_option('ignored')}."
    job = f"Fitting {rows:,} rows of {len(schema.sources):,} inputs"
    check_memory(needed, job, f"A category takes up to 48 inputs. {advice}")


def by_name(given: Mapping[Any, Any], names: Sequence[str], key: str) -> dict[str, Any]:
    """Spell the keys of an argument, which has an entry for some targets, as those `names` are."""
    found = {}
    for name, value in given.items():
        (at,) = match_names([str(name)], names)
        if at is None:
            raise ErrbandError(
                f"{option(key)} names {name!r}, which is not a target: the targets are "
                f"{listing(names)}.{nearest_hint(str(name), names)}"
            )
        found[names[at]] = value
    return found


def bounds_by_name(bounds: Bounds, names: Sequence[str]) -> dict[str, Pair | None]:
    """Give each target its bounds. One pair is for them all."""
    if isinstance(bounds, Mapping):
        return dict.fromkeys(names) | by_name(bounds, names, "bounds")
    return dict.fromkeys(names, bounds)


def read_bounds(given: Bounds, name: str) -> tuple[float, float]:
    """Return the bounds of a lone target as two numbers, infinite where open."""
    bounds = bounds_by_name(given, [name])[name]
    try:
        low, high = (None, None) if bounds is None else bounds
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError):
        raise ErrbandError(f"bounds must be a pair such as (0, None), not {bounds!r}.") from None
    if not low < high:
        raise ErrbandError(
            f"{option('bounds')} must go from low to high, not from {low:g} to {high:g}."
        )
    return low, high
