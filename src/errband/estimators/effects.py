"""An input's effect: the prediction as it sweeps its range, averaged over real rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from errband.core.arrays import Floats
from errband.distributions.predictive import Predictive
from errband.tables.column import TEXT, Column
from errband.tables.columns.fields import Field
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table

_LEVEL = 0.9
_BACKGROUND_ROWS, _GRID_POINTS, _MOST_LEVELS, _RUG_MARKS = 40, 41, 12, 1000


@dataclass(frozen=True)
class Effect:
    """The average prediction and 90% interval at each of `values`, and where the data lie.

    For a category, `values` and `rug` are positions among `levels`.
    """

    field: Field
    values: Floats
    levels: tuple[str, ...]
    mean: Floats
    lower: Floats
    upper: Floats
    rug: Floats


def used_columns(schema: Schema) -> list[int]:
    """Return the positions of the columns that are inputs."""
    return [at for at, field in enumerate(schema.fields) if field.role != IGNORED]


def trace_effect(
    predict: Callable[[Table], Predictive], table: Table, field: Field, rng: np.random.Generator
) -> Effect:
    """Sweep one input of `table`, whose columns are as the schema aligns them."""
    own, background = table.column(field.name), rng.permutation(len(table))[:_BACKGROUND_ROWS]
    levels: tuple[str, ...] = ()
    if field.kind == TEXT:
        levels = field.levels[:_MOST_LEVELS]
        values, rug = np.arange(len(levels), dtype=float), field.level_indices(own).astype(float)
        swept = Column(own.name, TEXT, codes=np.arange(len(levels)), labels=levels)
        swept = swept.relabelled(levels)  # which sorts the labels, and reads "" as a blank
        rug = rug[rug < len(levels)]
    else:
        values, rug = np.linspace(field.low, field.high, _GRID_POINTS), own.numbers[~own.blank]
        if len(distinct := np.unique(rug)) <= _GRID_POINTS:  # the band is narrowest just there
            values = np.union1d(values, distinct)
        swept = Column(own.name, own.kind, values, unit=own.unit)
    which, others = np.divmod(np.arange(len(values) * len(background)), len(background))
    cells = tuple(
        swept.take(which) if c is own else c.take(background[others]) for c in table.columns
    )
    dist = predict(with_columns(table, cells))
    mean, lower, upper = (
        part.reshape(len(values), -1).mean(axis=1) for part in (dist.mean(), *dist.interval(_LEVEL))
    )
    return Effect(field, values, levels, mean, lower, upper, rng.permutation(rug)[:_RUG_MARKS])


def with_columns(table: Table, columns: tuple[Column, ...]) -> Table:
    """Return a table of made-up rows, which is read as `table` is."""
    return replace(table, columns=columns, origin=replace(table.origin, rows=None))
