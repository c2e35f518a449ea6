"""Taking in a table of candidates."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.options import role_option, spelled
from errband.estimators.access import input_table
from errband.estimators.base import BaseRegressor
from errband.estimators.several import by_target
from errband.suggesting.aims import Aim
from errband.suggesting.known import Known
from errband.suggesting.offer import check_candidate_count
from errband.tables.columns.schema import LackingColumnError, Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table


def read_candidates(model: BaseRegressor, candidates: Any) -> Table:
    """Return the candidates under the model's names, once it is sure that they have its inputs."""
    with suspecting_responses():
        table = input_table(next(iter(by_target(model).values())), candidates)
        check_candidate_count(len(table))
        model.schema_.locate(table.names, table.named, table.origin.source)
    return table


@contextmanager
def suspecting_responses() -> Iterator[None]:
    """Add to an error about a lacking input that it may be no input at all."""
    try:
        yield
    except LackingColumnError as error:
        target = spelled("another --target", "another target")
        raise ErrbandError(
            f"{error} If it is known only after a run, fit again with it as {target}, or with "
            f"{role_option(IGNORED)}."
        ) from None


def best_first(aim: Aim, schema: Schema, table: Table | None) -> tuple[Ints | None, Table | None]:
    """Sort the candidates by their known goals, and return the order too if there are any.

    Of rows that the model cannot tell apart, such as one run from two suppliers, the first is kept.
    """
    if table is None:
        return None, None
    columns = (
        (goal, Known.of(goal.name, schema, table).values) for goal in aim.goals if goal.known
    )
    keys = [-goal.objective.value(values) for goal, values in columns if values is not None]
    if not keys:
        return None, table
    order = np.lexsort(keys[::-1])
    return order, table.take(order)
