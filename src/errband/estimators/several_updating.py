"""Working out what an update adds to each of several targets, and which results share a run."""

from dataclasses import replace
from typing import Any

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, notice, reporting
from errband.estimators.inputs import has_names, to_table
from errband.estimators.matching import pair_up, paired_keys
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.rows import Rows
from errband.estimators.several_arguments import Measurements, Notices, lists_names
from errband.estimators.several_fitting import Models
from errband.estimators.updating import Addition, NothingNew
from errband.tables.columns.schema import Schema
from errband.tables.names import listing
from errband.tables.table import read_target


def gather_later(members: Models, X: Any, y: Any, qualifiers: Qualifiers) -> Measurements:
    """Read the arguments of `update`, and keep the targets that have a result."""
    names, first = list(members), next(iter(members.values()))
    y = [y] if isinstance(y, str) else y
    named = y is None or lists_names(X, y)
    table = to_table(X) if named and has_names(X) else first._table(X)
    if y is None:
        y, absent = ([name for name in names if (name in table) == has] for has in (True, False))
        if not y:
            raise ErrbandError(f"There is no column {listing(names)} in {table.origin.source}.")
        if absent:
            notice(f"There is no column {listing(absent)} in {table.origin.source}.")
    given = Measurements.gather(X, y, qualifiers, table, names)
    with reporting(Muted()):  # they are read again
        filled = [name for name in given.targets if not read_target(given.table, name).blank.all()]
    if not filled:
        raise ErrbandError(f"There is no result in {table.origin.source}: every target is blank.")
    return replace(given, targets={name: given.targets[name] for name in filled})


def find_additions(
    members: Models, given: Measurements, groups: Any, allow_repeats: bool, notices: Notices
) -> dict[str, Addition]:
    """Return the new rows of each target that has any.

    A result that is filled in beside one that the model has takes that one's run.
    """
    olds = {name: member.training_rows_ for name, member in members.items()}
    last = max((old.runs.max() for old in olds.values() if old and old.runs is not None), default=0)
    runs, found, refusals = last + 1 + np.arange(len(given.table)), {}, []
    for name, qualifiers in given.targets.items():
        with notices.of(name):
            rows = members[name]._gather_new(given.table_of(name), name, groups, qualifiers)
            try:
                found[name] = members[name]._find_addition(rows, allow_repeats)
            except NothingNew as error:
                refusals.append(error)
        if (old := olds[name]) and not allow_repeats:
            places, earlier = _runs_met(members[name].schema_, old, rows, found.get(name))
            runs[places] = earlier
    if not found:
        raise refusals[0]
    for name, each in found.items():
        if each.rows.runs is not None:
            found[name] = replace(each, rows=replace(each.rows, runs=runs[each.rows.runs]))
    return found


def _runs_met(schema: Schema, old: Rows, new: Rows, added: Addition | None) -> tuple[Ints, Ints]:
    """Return the places in the new table that repeat or correct old rows, and those rows' runs."""
    assert old.runs is not None and new.runs is not None
    partners = pair_up(*paired_keys(schema, old, new))
    if added:
        partners[np.isin(new.runs, np.asarray(added.rows.runs))] = added.corrects
    return new.runs[partners >= 0], old.runs[partners[partners >= 0]]
