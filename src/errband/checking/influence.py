"""Which inputs matter, and how.

An input's importance is how much the held-out RMSE grows when its values are shuffled. Its effect
is the prediction as it sweeps its range, averaged over real rows for the other inputs.
"""

from dataclasses import dataclass, replace

import numpy as np

from errband.checking.refits import LEVEL, Predictor
from errband.core.arrays import Floats, Ints
from errband.estimators.rows import Rows
from errband.tables.column import TEXT, Column
from errband.tables.columns.fields import Field
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table

_SHUFFLED_ROWS, _SHUFFLED_CELLS = 400, 2_000_000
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


def shuffled_errors(
    predict: Predictor, rows: Rows, test: Ints, columns: list[int], rng: np.random.Generator
) -> Floats:
    """Return the mean squared error at `test` as it is, and then with each column shuffled."""
    width = len(rows.table.columns)
    count = int(np.clip(_SHUFFLED_CELLS // (width * len(columns)), 5, _SHUFFLED_ROWS))
    sample, donors = np.resize(rng.permutation(test), count), rng.integers(len(rows.y), size=count)
    turns, errors = np.array([-1, *columns]), []  # no column is number -1, so none is shuffled
    for block in np.array_split(turns, 1 + len(turns) * count * width // _SHUFFLED_CELLS):
        if len(block):
            cells = tuple(
                column.take(np.where(block[:, None] == at, donors, sample).ravel())
                for at, column in enumerate(rows.table.columns)
            )
            mean = predict(_with_columns(rows.table, cells)).mean().reshape(len(block), count)
            errors.append(((mean - rows.y[sample]) ** 2).mean(axis=1))
    return np.concatenate(errors)


def trace_effect(
    predict: Predictor, table: Table, field: Field, rng: np.random.Generator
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
    dist = predict(_with_columns(table, cells))
    mean, lower, upper = (
        part.reshape(len(values), -1).mean(axis=1) for part in (dist.mean(), *dist.interval(LEVEL))
    )
    return Effect(field, values, levels, mean, lower, upper, rng.permutation(rug)[:_RUG_MARKS])


def _with_columns(table: Table, columns: tuple[Column, ...]) -> Table:
    return replace(table, columns=columns, origin=replace(table.origin, rows=None))
