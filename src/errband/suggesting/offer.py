"""The runs that are on offer: allowed by the user, and neither measured, failed nor under way."""

from dataclasses import dataclass, replace

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.progress import Muted, notice, reporting
from errband.estimators.matching import aligned
from errband.suggesting import search
from errband.suggesting.conditions import Conditions, fresh_rows
from errband.suggesting.history import History
from errband.suggesting.space import Space, Sums, Vary, check_at_most, check_source
from errband.suggesting.where.limits import Limits, Where
from errband.tables.cells.interpret import retype
from errband.tables.columns.schema import Schema
from errband.tables.table import Table

MOST_CANDIDATES = 2_000_000


@dataclass(frozen=True)
class Offer:
    """Distinct rows to choose from, and their `positions` among the candidates, if any were given.

    `pending` holds the rows that count as picked.
    """

    table: Table
    positions: Ints | None
    pending: Table | None
    conditions: Conditions


def make_offer(
    history: History,
    candidates: Table | None,
    *,
    vary: Vary | None = None,
    sums: Sums | None = None,
    where: Where = None,
    at_most: int | None = None,
    allow_repeats: bool = False,
    rng: np.random.Generator,
    leaders: search.Leaders | None = None,
) -> Offer:
    """Take the candidates, or search the space, and leave out what may not be chosen."""
    check_source(candidates, vary, sums)
    check_at_most(at_most, sums)
    schema = history.schema
    if candidates is None:
        space = Space.of(schema, vary or {}, sums or {}, where, at_most, history.measured)
        table, limits = search.candidates(space, rng, leaders, history.measured), space.limits
        allowed = np.arange(len(table))
    else:
        table, (allowed, limits) = candidates, allowed_candidates(schema, candidates, where)
    rows = aligned(schema, table).take(allowed)
    free, pending = _free_rows(history, rows, allow_repeats)
    positions = None if candidates is None else allowed[free]
    conditions = Conditions.of(schema, rows, limits)
    if pending and leaders:  # what is to come under other conditions is no mark to beat
        pending = pending.take(conditions.met_by(pending)) or None
    return Offer(table.take(allowed[free]), positions, pending, conditions)


def allowed_candidates(schema: Schema, table: Table, where: Where) -> tuple[Ints, Limits]:
    """Return the positions of the candidates within the limits, which may name any column."""
    check_candidate_count(len(table))
    if where is None or where in ([], ()):
        return np.arange(len(table)), Limits()
    columns = _typed_columns(schema, table)
    levels = {field.name: field.levels for field in schema.fields}
    described = [replace(c, labels=(*c.labels, *levels.get(c.name, ()))) for c in columns.columns]
    limits = Limits.of(where, described)
    if not (allowed := limits.allows(columns)).any():
        raise limits.nothing_left(columns, "candidate")
    return np.flatnonzero(allowed), limits


def check_candidate_count(count: int) -> None:
    """Refuse no candidates, or more than fit in memory."""
    if not 0 < count <= MOST_CANDIDATES:
        raise ErrbandError(f"There must be 1 to {MOST_CANDIDATES:,} candidates, not {count:,}.")


def _typed_columns(schema: Schema, table: Table) -> Table:
    """Return the model's inputs as it reads them, and the table's other columns as they seem."""
    found = schema.locate(table.names, table.named, table.origin.source)
    places = zip(found, schema.fields, aligned(schema, table).columns, strict=True)
    inputs = {at: column for at, field, column in places if at is not None and field.watched}
    others = [column for at, column in enumerate(table.columns) if at not in inputs]
    with reporting(Muted()):
        others = retype(others, [None] * len(others), table.origin, table.missing, table.percent)
    return replace(table, columns=(*inputs.values(), *others))


def _free_rows(history: History, rows: Table, repeats: bool) -> tuple[Ints, Table | None]:
    """Return the rows that may be chosen, and the pending rows that count."""

    def without(*tables: Table | None) -> Ints:
        taken = [history.failed_like(rows), *(() if repeats else (history.measured, *tables))]
        return fresh_rows(history.schema, rows, [table for table in taken if table])

    if len(free := without(history.pending)):
        if blank := history.blank:
            rows_have = f"{len(blank):,} row{'s have' if len(blank) > 1 else ' has'}"
            notice(f"In the model's table, {rows_have} no result yet. Such rows count as pending.")
        return free, history.pending
    if history.blank and len(free := without(history.named_pending)):
        notice(
            "Every candidate that is left is a row without a result in the model's table, so "
            f"those rows are not taken as pending. Name any that are with {option('pending')}."
        )
        return free, history.named_pending
    if repeats:
        raise ErrbandError("Every candidate has already failed. Offer others.")
    raise ErrbandError(
        f"Every candidate is already measured{', failed' * bool(history.failed)} or pending. Offer "
        f"others, or give {option('allow_repeats', True)} to measure some again."
    )
