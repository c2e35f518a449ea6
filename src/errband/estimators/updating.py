"""Adding new results to a fitted model: by a refit on all the rows, or by a quick update."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import bdtr
from sklearn.base import clone

from errband.core.arrays import Bools, Ints
from errband.core.errors import ErrbandError
from errband.core.parallel import single_threaded_blas
from errband.core.progress import notice
from errband.estimators.base import BaseRegressor
from errband.estimators.inputs import Rows, gather_rows, measured_rows, to_table
from errband.estimators.matching import cell_keys, digest_targets, number_keys, number_rows
from errband.tables.findings import Origin
from errband.tables.names import listing
from errband.tables.options import IGNORED
from errband.tables.table import concat_tables

_LEVEL = 0.9
_SURPRISING = 0.01  # the chance, under honest intervals, of so few rows inside
_WILD = 10  # standard deviations
_COPIED_RUN = 3  # rows in their old order, which chance would not repeat


@dataclass(frozen=True)
class Addition:
    """New rows that are fit to be learnt, and which of them the model saw coming."""

    rows: Rows
    inside: Bools
    quick: bool
    digest: str

    def describe(self) -> str:
        """Say how many rows fell inside the intervals that were predicted for them."""
        count = len(self.inside)
        return (
            f"{self.inside.sum():,} of {count:,} new row{'s' * (count > 1)} fell inside the "
            f"{_LEVEL:.0%} intervals predicted for them."
        )


def prepare_addition(
    model: BaseRegressor, X: Any, y: Any, groups: Any, quick: bool, allow_repeats: bool
) -> Addition:
    """Read and check new rows, and test the model on them. The model is not changed."""
    schema, setup, old = model.schema_, model.setup_, model.training_rows_
    if old is None and not quick:
        raise ErrbandError(
            "The model does not hold its training rows, so it cannot be refitted. Give --quick, or "
            "fit a table of the old and the new rows together."
        )
    if y is None and setup.target_name is None:
        raise ErrbandError("The model does not know its target's name. Give y, or --target.")
    y = setup.target_name if y is None else y
    if groups is None and old is not None and old.groups is not None:
        if setup.group_name is None:
            raise ErrbandError("The model was fitted with groups, so the new rows need them too.")
        groups = setup.group_name
    if groups is not None and old is not None and old.groups is None:
        raise ErrbandError("The model was fitted without groups. To use them, fit it afresh.")
    if not len(to_table(X)):
        raise ErrbandError("There are no rows to add.")
    rows = gather_rows(X, y, groups)
    table = model._table(rows.table if isinstance(y, str) or isinstance(groups, str) else X)
    rows = setup.later_targets(measured_rows(replace(rows, table=schema.align(table))))
    digest = digest_targets(rows.y)
    if not allow_repeats:
        rows = _without_copies(model, rows, digest)
    lower, upper = model.predict_dist(rows.table).interval(_LEVEL)
    return Addition(rows, (rows.y >= lower) & (rows.y <= upper), quick, digest)


def apply_addition(model: BaseRegressor, addition: Addition) -> None:
    """Learn the rows. If anything fails, the model is left as it was."""
    inside, old = addition.inside, model.training_rows_
    if bdtr(inside.sum(), len(inside), _LEVEL) < _SURPRISING:
        warning = " A quick update will not widen the intervals." if addition.quick else ""
        notice(
            f"Only {inside.sum():,} of {len(inside):,} new rows fell inside their intervals, too "
            f"few for chance: see {addition.rows.cite(~inside)}. Check their units, and whether "
            f"the conditions changed.{warning}"
        )
    joined = None if old is None else _joined(model, old, addition.rows)
    if addition.quick or joined is None:
        state = _quick_state(model, addition.rows)
        rows = model.setup_.rows + len(inside)
        setup = replace(model.setup_, rows=rows, batches=(*model.setup_.batches, addition.digest))
    else:
        fresh = clone(model).set_params(random_state=model.setup_.seed)
        fresh._fit_rows(joined, model.setup_.by_name)
        state, setup, joined = fresh.state_, fresh.setup_, fresh.training_rows_
    model.state_, model.setup_, model.training_rows_ = state, setup, joined


def _joined(model: BaseRegressor, old: Rows, new: Rows) -> Rows:
    """Put the new rows under the old, as one file of both would be read."""
    table, origin = concat_tables(old.table, new.table), old.table.origin
    # An ignored column is kept as text. With more rows it may turn out to be a usable number.
    pairs = zip(model.schema_.fields, table.columns, strict=True)
    columns = tuple(c.spelled_out() if f.role == IGNORED and not f.watched else c for f, c in pairs)
    if origin.rows is not None:
        numbers = np.r_[origin.rows, origin.rows.max() + 1 + np.arange(len(new.y))]
        from_file = origin.source != Origin().source
        origin = Origin("the joined table" if from_file else origin.source, numbers)
    groups = None
    if old.groups is not None and new.groups is not None:
        groups = concat_tables(old.groups, new.groups.renamed(old.groups.names))
    table = replace(table, columns=columns, origin=origin)
    return replace(old, table=table, y=np.r_[old.y, new.y], groups=groups)


def _quick_state(model: BaseRegressor, rows: Rows) -> Any:
    matrix, unknown = model.setup_.encode(rows.table)
    known = unknown.sum(axis=1) == 0
    if not known.all():
        names = [model.schema_.names[at] for at in np.flatnonzero(unknown.any(axis=0))]
        problem = (
            f"A quick update cannot learn from {rows.cite(~known)}: training had no such value "
            f"in {listing(names)}."
        )
        if not known.any():
            raise ErrbandError(f"{problem} Refit the model instead.")
        notice(f"{problem} Only a refit can.")
    dist = model.predict_dist(rows.table)
    if (wild := known & (np.abs(rows.y - dist.mean()) > _WILD * dist.std())).any():
        raise ErrbandError(
            f"A quick update would take {rows.cite(wild)} at face value, though more than "
            f"{_WILD} standard deviations from the prediction. Check for a slip, or refit instead."
        )
    x, y = model.setup_.standardise(matrix[known]), model.setup_.target.apply(rows.y[known])
    with single_threaded_blas():
        return model._update(x, y)


def _without_copies(model: BaseRegressor, rows: Rows, digest: str) -> Rows:
    """Refuse rows that are all known. Of a log that has grown, keep only what is new."""
    old, source = model.training_rows_, rows.table.origin.source
    twice = ErrbandError(
        f"The model already has every result in {source}, and counting them twice would make it "
        "too sure. If they are new measurements all the same, give --allow-repeats."
    )
    if old is None:
        if digest in model.setup_.batches:
            raise twice
        return rows
    before, now = number_rows(
        *(np.c_[cell_keys(model.schema_, part.table), number_keys(part.y)] for part in (old, rows))
    )
    known = _occurrence(now) < np.bincount(before, minlength=now.max() + 1)[now]
    if known.all():
        raise twice
    if not known.any():
        return rows
    if known.sum() == len(before) or _starts_with_old_run(before, now):
        notice(
            f"Left out {known.sum():,} of the {len(now):,} rows of {source}, which the model "
            "already has. --allow-repeats would add them again."
        )
        return rows.take(np.flatnonzero(~known))
    notice(
        f"The model already has the same inputs and result as {rows.cite(known)} of {source}. "
        "They are added as repeated measurements."
    )
    return rows


def _occurrence(numbers: Ints) -> Ints:
    """Count, for each entry, the equal ones before it."""
    order = np.argsort(numbers, kind="stable")
    earlier = np.empty_like(numbers)
    earlier[order] = np.arange(len(numbers)) - np.searchsorted(numbers[order], numbers[order])
    return earlier


def _starts_with_old_run(before: Ints, now: Ints) -> bool:
    if min(len(before), len(now)) < _COPIED_RUN:
        return False
    runs = np.lib.stride_tricks.sliding_window_view(before, _COPIED_RUN)
    return len(set(now[:_COPIED_RUN])) > 1 and bool((runs == now[:_COPIED_RUN]).all(axis=1).any())
