"""Adding new results to a fitted model: by a refit on all the rows, or by a quick update."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import bdtr
from sklearn.base import clone

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import (
    option,
)
from errband.core.parallel import single_threaded_blas
from errband.core.progress import notice
from errband.estimators.base import BaseRegressor
from errband.estimators.inputs import Rows, gather_rows, measured_rows, to_table
from errband.estimators.matching import digest_targets, pair_up, paired_keys
from errband.estimators.overlap import count_lacking, find_overlap
from errband.estimators.retention import retained, withhold
from errband.estimators.setup import Setup
from errband.tables.column import NUMBER
from errband.tables.findings import Origin
from errband.tables.names import listing
from errband.tables.table import concat_tables

JOINED = "the joined table"
_LEVEL = 0.9
_SURPRISING = 0.01  # the chance, under honest intervals, of so few rows inside
WILD = 10  # standard deviations


@dataclass(frozen=True)
class Addition:
    """New rows that are fit to be learnt, and which of them the model saw coming.

    `corrects` gives the old row that each replaces, or -1. `repeats` says that some equal old ones.
    """

    rows: Rows
    inside: Bools
    quick: bool
    corrects: Ints
    repeats: bool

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
            "The model does not hold its training rows, so it cannot be refitted. Give "
            f"{option('quick', True)}, or fit a table of the old and the new rows together."
        )
    if y is None and setup.target_name is None:
        raise ErrbandError(f"The model does not know its target's name. Give {option('y')}.")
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
    rows = measured_rows(setup.later_rows(replace(rows, table=table), old, model.roles))
    rows = withhold(rows, old.withheld if old else {})
    dist = model.predict_dist(rows.table)
    corrects, repeats = np.full(len(rows.y), -1), False
    if allow_repeats:
        known = np.zeros(len(rows.y), bool)
        repeats = old is not None and pair_up(*paired_keys(schema, old, rows)).max() >= 0
    elif old is None:
        known = np.arange(len(rows.y)) < count_known(setup, rows.y)
    else:
        overlap = find_overlap(old, rows, schema, float(np.median(dist.std())))
        known, corrects = overlap.known, overlap.corrects
    _report_overlap(old, rows, known, corrects, quick)
    new = np.flatnonzero(~known)
    lower, upper = dist.interval(_LEVEL)
    inside = (rows.y >= lower) & (rows.y <= upper)
    return Addition(rows.take(new), inside[new], quick, corrects[new], bool(repeats))


def count_known(setup: Setup, y: Floats) -> int:
    """Count the first rows of a log that make up batches which the model has learnt."""
    count = 0
    for digest, size in zip(setup.batches, setup.batch_sizes, strict=False):
        count += size * (digest_targets(y[count : count + size]) == digest)
    return len(y) if digest_targets(y) in setup.batches else count


def count_unrecorded(model: BaseRegressor, rows: Rows | None) -> int:
    """Count the rows that updates have added to a model, and that other `rows` do not hold."""
    setup, old = model.setup_, model.training_rows_
    if old is None:
        first = setup.batch_sizes[0] if setup.batch_sizes else 0
        held = 0 if rows is None else count_known(setup, rows.y[~np.isnan(rows.y)])
        return max(setup.rows - max(first, held), 0) if len(setup.batches) > 1 else 0
    added = old.added
    if added is None:  # a file of format 1 says only that it was updated
        added = np.full(len(old.y), old.table.origin.source == JOINED or len(setup.batches) > 1)
    if rows is None or not added.any():
        return int(added.sum())
    try:
        rows = setup.later_rows(rows, old, model.roles)
    except ErrbandError:  # it has other columns
        return int(added.sum())
    return count_lacking(old, withhold(rows, old.withheld), setup.schema, added)


def _report_overlap(
    old: Rows | None, rows: Rows, known: Bools, corrects: Ints, quick: bool
) -> None:
    source, changed = rows.table.origin.source, corrects >= 0
    if known.all():
        raise ErrbandError(
            f"The model already has every result in {source}, and counting them twice would make "
            "it too sure. If they are new measurements all the same, give "
            f"{option('allow_repeats', True)}."
        )
    if quick and changed.any():
        raise ErrbandError(
            f"In {source}, {rows.cite(changed)} corrects a row that the model has, and a quick "
            "update cannot unlearn one. Refit instead."
        )
    if known.any():
        notice(
            f"Left out {known.sum():,} of the {len(known):,} rows of {source}, which the model "
            f"already has. {option('allow_repeats', True)} would add them again."
        )
    if old is not None and changed.any():
        notice(
            f"In {source}, {rows.cite(changed)} is taken as a correction, and replaces the model's "
            f"{old.cite(corrects[changed])}."
        )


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
    joined = None if old is None else _joined(old, addition)
    setup, vouched = model.setup_, addition.repeats and "allow_repeats" in model.get_params()
    options = {"allow_repeats": True} if vouched else {}
    if addition.quick or joined is None:
        state = _quick_state(model, addition.rows)
        setup = replace(
            setup,
            rows=setup.rows + len(inside),
            batches=(*setup.batches, digest_targets(addition.rows.y)),
            batch_sizes=(*(setup.batch_sizes or [0] * len(setup.batches)), len(inside)),
        )
        joined = joined and retained(joined, setup.schema)
    else:
        fresh = clone(model).set_params(random_state=setup.seed, **options)
        fresh._fit_rows(joined, setup.by_name)
        state, setup, joined = fresh.state_, fresh.setup_, fresh.training_rows_
    model.state_, model.setup_, model.training_rows_ = state, setup, joined
    model.set_params(**options)


def _joined(old: Rows, addition: Addition) -> Rows:
    """Put the new rows under the old, and corrections in their places, as in one file of both."""
    new, count, origin = addition.rows, len(old.y), old.table.origin
    names = old.digests.keys() | new.digests.keys()
    vouched = {name: role for name, role in new.table.roles.items() if role == NUMBER}

    def digests(rows: Rows, name: str) -> Ints:
        return rows.digests.get(name, np.zeros(len(rows.y), np.int64))

    both = replace(
        old,
        table=replace(concat_tables(old.table, new.table), roles=old.table.roles | vouched),
        y=np.r_[old.y, new.y],
        groups=None if old.groups is None else np.r_[old.groups, new.groups],
        digests={name: np.r_[digests(old, name), digests(new, name)] for name in sorted(names)},
        added=np.r_[
            np.zeros(count, bool) if old.added is None else old.added, np.ones(len(new.y), bool)
        ],
    )
    changed = addition.corrects >= 0
    order = np.r_[np.arange(count), count + np.flatnonzero(~changed)]
    order[addition.corrects[changed]] = count + np.flatnonzero(changed)
    both = both.take(order) if changed.any() else both
    if origin.rows is not None:
        numbers = np.r_[origin.rows, origin.rows.max() + 1 + np.arange(len(order) - count)]
        from_file = origin.source != Origin().source
        origin = Origin(JOINED if from_file else origin.source, numbers)
    return replace(both, table=replace(both.table, origin=origin))


def _quick_state(model: BaseRegressor, rows: Rows) -> Any:
    matrix, unknown = model.setup_.encode(rows.table)
    known = unknown.sum(axis=1) == 0
    if not known.all():
        names = [model.schema_.names[at] for at in np.flatnonzero(unknown.any(axis=0))]
        problem = (
            f"A quick update cannot learn from {rows.cite(~known)}: training had no such value "
            f"in {listing(names)}."
        )
        if model.training_rows_ is None:
            raise ErrbandError(
                f"{problem} The model holds no rows, so it cannot keep them for a refit. Leave "
                "them out, or fit a table of the old and the new rows together."
            )
        if not known.any():
            raise ErrbandError(f"{problem} Refit the model instead.")
        notice(f"{problem} Only a refit can.")
    dist = model.predict_dist(rows.table)
    if (wild := known & (np.abs(rows.y - dist.mean()) > WILD * dist.std())).any():
        raise ErrbandError(
            f"A quick update would take {rows.cite(wild)} at face value, though more than "
            f"{WILD} standard deviations from the prediction. Check for a slip, or refit instead."
        )
    x, y = model.setup_.standardise(matrix[known]), model.setup_.target.apply(rows.y[known])
    with single_threaded_blas():
        return model._update(x, y)
