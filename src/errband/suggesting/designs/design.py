"""Choosing the first runs, from a space or from candidates."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.options import check_count, option
from errband.core.progress import notice
from errband.core.random import RandomState, resolve_seed, stream
from errband.estimators.inputs import to_table
from errband.suggesting.designs.given import schema_of
from errband.suggesting.designs.planning import Plan, steps_for
from errband.suggesting.offer import check_candidate_count
from errband.suggesting.space import Space, Sums, Vary, check_at_most, check_source
from errband.suggesting.where.limits import Where
from errband.tables.column import NUMBER, Column
from errband.tables.columns.schema import infer_schema
from errband.tables.findings import Origin
from errband.tables.names import fold, listing, tidy
from errband.tables.options import as_entries
from errband.tables.table import Table

MOST_RUNS = 1000


def design(
    n: int,
    candidates: Any = None,
    *,
    vary: Vary | None = None,
    sums: Sums | None = None,
    where: Where = None,
    at_most: int | None = None,
    replicates: int = 0,
    pending: Any = None,
    target: str | Sequence[str] | None = None,
    random_state: RandomState = 0,
) -> Table:
    """Choose `n` runs that fill the space and use each level equally often, in random order.

    Parameters
    ----------
    n : int
        How many runs to make, replicates included.
    candidates : array, data frame or Table, optional
        The rows to choose from.
    vary : dict, optional
        In place of candidates, each input's values: a tuple `(low, high)`, `(low, high, step)` or
        `(low, high, "log")`, a list of levels, or one value.
    sums : dict, optional
        Mixtures that must add up, such as `{("A", "B", "C"): 100}`.
    where : str or list of str, optional
        Limits on the inputs, such as `"temp + 20*conc <= 120"`.
    at_most : int, optional
        The most components that a mixture may have.
    replicates : int, default 0
        How many of the runs repeat another, to show the noise.
    pending : data frame or Table, optional
        Runs that are made or under way. The new ones fill the space round them.
    target : str or list of str, optional
        The names of empty columns to add, for the results.
    random_state : int, default 0
        The seed of the choice, and of its order.

    Returns
    -------
    Table
        The runs, in the order in which to make them.

    Examples
    --------
    >>> from errband import design
    >>> runs = design(6, vary={"temp": (20, 80), "solvent": ["oil", "water"]}, target="rate")
    >>> runs.names, list(runs["solvent"]).count("oil")
    (('temp', 'solvent', 'rate'), 3)
    """
    check_source(candidates, vary, sums)
    check_at_most(at_most, sums)
    targets = read_targets(target)
    made = None if pending is None or not len(pending) else to_table(pending)
    if candidates is not None:
        table = without_results(to_table(candidates), targets)
        runs = table.take(choose_rows(table, n, where, replicates, made, random_state))
    else:
        count, rng = _count_distinct(n, replicates), _stream(random_state)
        schema, steps = (
            schema_of(vary or {}, sums or {}),
            steps_for(n + len(made or ()), vary or {}),
        )
        if clashes := [name for name in targets if fold(name) in map(fold, schema.names)]:
            raise ErrbandError(f"{listing(clashes)} cannot be both an input and a target.")
        space = Space.of(schema, vary or {}, sums or {}, where, at_most, trained=False, steps=steps)
        plan = Plan.of_space(space, schema, count, made, rng)
        runs = plan.rows.take(plan.in_running_order(replicates, rng))
    blanks = (Column(name, NUMBER, np.full(len(runs), np.nan)) for name in targets)
    return replace(runs, columns=(*runs.columns, *blanks), origin=Origin())


def choose_rows(
    candidates: Table,
    n: int,
    where: Where,
    replicates: int,
    pending: Table | None,
    random_state: RandomState,
) -> Ints:
    """Return the positions of a design's runs among candidates, in the order of running."""
    count, rng = _count_distinct(n, replicates), _stream(random_state)
    check_candidate_count(len(candidates))
    plan = Plan.of_candidates(candidates, infer_schema(candidates), where, count, pending, rng)
    return plan.in_running_order(replicates, rng)


def read_targets(target: str | Sequence[str] | None) -> list[str]:
    """Return the names of the columns for results."""
    names = [tidy(name) for name in as_entries(target)]
    if len(set(map(fold, names)) - {""}) < len(names):
        raise ErrbandError(f"Each target needs a name of its own, unlike {listing(names)}.")
    return names


def without_results(candidates: Table, targets: Sequence[str]) -> Table:
    """Leave out the candidates' own columns for the targets, which are no inputs."""
    present = [name for name in targets if name in candidates]
    if filled := [name for name in present if not candidates.column(name).blank.all()]:
        notice(
            f"The candidates' entries in {listing(filled)} play no part, and are left blank. To "
            f"choose round runs that are made, give those as {option('pending')}."
        )
    return candidates.drop(present)


def _count_distinct(n: int, replicates: int) -> int:
    check_count(option("n"), n, MOST_RUNS)
    whole = isinstance(replicates, Integral) and not isinstance(replicates, bool)
    if not whole or not 0 <= replicates < n:
        raise ErrbandError(
            f"{option('replicates')} says how many of the {n:,} runs repeat another, so it must be "
            f"a whole number from 0 to {n - 1:,}, not {replicates!r}."
        )
    return n - replicates


def _stream(random_state: RandomState) -> np.random.Generator:
    return stream(resolve_seed(random_state), "design")
