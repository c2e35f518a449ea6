"""An input's effect: the prediction as it sweeps its range, averaged over real rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.distributions.predictive import Predictive
from errband.tables.column import TEXT, Column
from errband.tables.columns.fields import Field
from errband.tables.columns.roles import DERIVED
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table

_LEVEL = 0.9
_BACKGROUND_ROWS, _GRID_POINTS, _MOST_LEVELS, _RUG_MARKS = 40, 41, 12, 1000
_STRETCHES, _STRETCH_ROWS, _FEWEST_IN_STRETCH = 12, 160, 10


@dataclass(frozen=True)
class Effect:
    """The average prediction and 90% interval at each of `values`, and where the data lie.

    For a category, `values` and `rug` are positions among `levels`. The inputs `followers`
    are not averaged over, but move with this one.
    """

    field: Field
    values: Floats
    levels: tuple[str, ...]
    mean: Floats
    lower: Floats
    upper: Floats
    rug: Floats
    followers: tuple[str, ...] = ()


def used_columns(schema: Schema) -> list[int]:
    """Return the positions of the columns that are inputs, and that the user gives."""
    return [at for at, f in enumerate(schema.fields) if f.role != IGNORED and f.reason != DERIVED]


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
    swept = swept.take(np.repeat(np.arange(len(values)), len(background)))
    mean, lower, upper = _averages(predict, table, [swept], background)
    return Effect(field, values, levels, mean, lower, upper, rng.permutation(rug)[:_RUG_MARKS])


def trace_joint_effect(
    predict: Callable[[Table], Predictive],
    table: Table,
    field: Field,
    followers: Sequence[str],
    rng: np.random.Generator,
) -> Effect:
    """Sweep one input through real rows, which bring their own values of the `followers`."""
    own, levels = table.column(field.name), field.levels[:_MOST_LEVELS]
    if field.kind == TEXT:
        places = stretches = field.level_indices(own).astype(float)
        known = (places >= 0) & (places < len(levels))
    else:
        places, known = own.numbers, (own.numbers >= field.low) & (own.numbers <= field.high)
        count = min(_STRETCHES, 2 + known.sum() // _FEWEST_IN_STRETCH)
        ordered = np.sort(places[known])
        ranks = np.searchsorted(ordered, places) + np.searchsorted(ordered, places, "right")
        stretches = np.floor(count * ranks / (2 * len(ordered)))  # equal values stay together
    # Many stretches overlap, or the luck of each one's followers would make the curve jagged.
    reach = int(field.kind != TEXT and len(np.unique(stretches[known])) > _STRETCHES / 2)
    near = (np.abs(stretches - each) <= reach for each in np.unique(stretches[known]))
    members = (np.flatnonzero(known & rows) for rows in near)
    donors = np.array([np.resize(rng.permutation(rows), _STRETCH_ROWS) for rows in members])
    swept = [table.column(name).take(donors.ravel()) for name in (field.name, *followers)]
    mean, lower, upper = _averages(predict, table, swept, rng.choice(len(table), _STRETCH_ROWS))
    values, rug = places[donors].mean(axis=1), rng.permutation(places[known])[:_RUG_MARKS]
    levels = tuple(levels[int(value)] for value in values) if levels else ()
    return Effect(field, values, levels, mean, lower, upper, rug, tuple(followers))


def _averages(
    predict: Callable[[Table], Predictive], table: Table, swept: list[Column], background: Ints
) -> list[Floats]:
    """Return the mean and the interval's ends at each point, averaged over the `background` rows.

    The `swept` columns hold a cell for each of those rows, for one point after another.
    """
    given, others = {c.name: c for c in swept}, np.resize(background, len(swept[0]))
    cells = tuple(given[c.name] if c.name in given else c.take(others) for c in table.columns)
    dist = predict(with_columns(table, cells))
    parts = (dist.mean(), *dist.interval(_LEVEL))
    return [part.reshape(-1, len(background)).mean(axis=1) for part in parts]


def with_columns(table: Table, columns: tuple[Column, ...]) -> Table:
    """Return a table of made-up rows, which is read as `table` is."""
    return replace(table, columns=columns, origin=replace(table.origin, rows=None))
