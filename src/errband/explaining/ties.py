"""Which inputs move together, so that one cannot be changed without the others.

Each rule links some inputs, and a group is whatever the links join. A link must
be both strong and beyond chance, given how many pairs are tried.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import beta, norm, rankdata
from sklearn.neighbors import NearestNeighbors

from errband.core.arrays import Bools, Floats, Ints
from errband.tables.column import DATE, TEXT
from errband.tables.columns.fields import Field
from errband.tables.table import Table

_STRONG = 0.7  # the share of an input's variance that another input accounts for
_JOINTLY = 0.85  # the same for a group, which would otherwise gather in all that is loosely related
_NEARLY_EXACT, _PARTIAL = 0.95, 0.2  # the same for a weighted sum, and for one term of it
_IMPOSSIBLE = 0.05  # the share of made-up rows that may pair levels which never meet
_FALSE_LINKS = 0.01  # the chance that a rule links any independent inputs
_MOST_ROWS, _MOST_FOR_SLOW_RULES = 2000, 300
_FEW_VALUES, _FEWEST_RANKED, _NEIGHBOURS = 12, 8, 4


@dataclass(frozen=True)
class _Inputs:
    """`values` (rows, inputs) holds numbers, with the median for a blank, or levels' positions.

    `scores` holds a number's ranks or a category's indicators, and `owners` the input behind each.
    `ordered` lists the inputs whose values have an order: all but categories of three or more.
    """

    fields: Sequence[Field]
    values: Floats
    blank: Bools
    ordered: Ints
    scores: Floats
    owners: Ints

    @classmethod
    def of(cls, table: Table, fields: Sequence[Field]) -> Self:
        cells = np.column_stack([_cells(table, field) for field in fields])[:_MOST_ROWS]
        medians = [np.median(field.quantiles) for field in fields]
        # Replicates of a setting are no evidence that its values belong together.
        filled = np.where(np.isnan(cells), medians, cells)
        distinct = np.sort(np.unique(filled, return_index=True, axis=0)[1])
        values, blank = filled[distinct], np.isnan(cells[distinct])
        nominal = np.array([len(field.levels) > 2 for field in fields])
        scores = [
            column[:, None] == np.arange(_FEW_VALUES) if levels else rankdata(column)[:, None]
            for column, levels in zip(values.T, nominal, strict=True)
        ]
        owners = np.repeat(np.arange(len(fields)), [part.shape[1] for part in scores])
        scaled = np.hstack([part / (np.sqrt(part.var(axis=0).sum()) or 1) for part in scores])
        return cls(fields, values, blank, np.flatnonzero(~nominal), scaled - scaled.mean(0), owners)

    @property
    def risk(self) -> float:
        """The chance of a false link that each pair is allowed."""
        return _FALSE_LINKS / len(self.fields) ** 2

    def by_chance(self, rows: int, terms: int = 1) -> float:
        """Return the R² that so many unrelated terms could reach."""
        spare = rows - 1 - terms
        return beta.isf(self.risk, terms / 2, spare / 2) if spare > 0 and terms else np.inf


def find_groups(table: Table, fields: Sequence[Field]) -> list[list[int]]:
    """Divide `fields` into groups, as positions among them. The rows are in a random order."""
    inputs = _Inputs.of(table, fields)
    links, ordered = np.eye(len(fields), dtype=bool), np.ix_(inputs.ordered, inputs.ordered)
    links[ordered] |= _rise_together(inputs) | _add_up(inputs)
    if len(fields) > _MOST_FOR_SLOW_RULES:
        return _joined(links)
    links |= _exclude_each_other(inputs)
    links[ordered] |= _share_a_whole(inputs)
    tried, untried = [], [[at] for at in range(len(fields))]
    while untried:
        for group in untried:
            links[group[0]] |= _follow_from(inputs, group)
        tried += untried
        untried = [group for group in _joined(links) if group not in tried]
    return _joined(links)


def _cells(table: Table, field: Field) -> Floats:
    column = table.column(field.name)
    return field.level_indices(column).astype(float) if field.kind == TEXT else column.numbers


def _joined(links: Bools) -> list[list[int]]:
    count, labels = connected_components(links, directed=False)
    return sorted(np.flatnonzero(labels == label).tolist() for label in range(count))


def _rise_together(inputs: _Inputs) -> Bools:
    """Link by rank correlation, as a diamond's weight and its length."""
    ranks = inputs.scores[:, np.isin(inputs.owners, inputs.ordered)].astype(np.float32)
    # A handful of rows often fall in the very same order.
    by_chance = inputs.by_chance(len(ranks)) if len(ranks) >= _FEWEST_RANKED else np.inf
    return (ranks.T @ ranks / len(ranks)) ** 2 > max(_STRONG, by_chance)


def _add_up(inputs: _Inputs) -> Bools:
    """Link the terms of a linear relation, as the parts of a mixture or a set of indicators."""
    blank, count = inputs.blank[:, inputs.ordered], len(inputs.ordered)
    filled = blank.mean(axis=0) < 0.2
    x = inputs.values[:, inputs.ordered][~blank[:, filled].any(axis=1)]
    if len(x) < count + 2:  # among so few rows, any input is a sum of the others
        return np.zeros((count, count), bool)
    x = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    precision = np.linalg.inv(x.T @ x / len(x) + 1e-10 * np.eye(count))
    own = np.diag(precision)
    determined = 1 - 1 / own > max(_NEARLY_EXACT, inputs.by_chance(len(x), count - 1))
    partial = precision**2 / np.outer(own, own)
    return determined[:, None] & (partial > max(_PARTIAL, inputs.by_chance(len(x) - count + 2)))


def _share_a_whole(inputs: _Inputs) -> Bools:
    """Link pairs that never exceed 1, or 100, together, though independent ones often would.

    Such are a mixture's parts without the balance, and indicators without the first level.
    """
    x = inputs.values[:, inputs.ordered]
    links = np.zeros((x.shape[1],) * 2, bool)
    for whole in (1.001, 100.1):  # with room for rounding
        parts = np.flatnonzero(((x >= 0) & (x <= whole)).all(axis=0))
        for part in parts:
            never = parts[(x[:, parts] + x[:, [part]]).max(axis=0) <= whole]
            fitting = np.searchsorted(np.sort(x[:, part]), whole - x[:, never], side="right")
            expected = (1 - fitting / len(x)).sum(axis=0)
            links[part, never] |= expected > -np.log(inputs.risk)
    return links


def _exclude_each_other(inputs: _Inputs) -> Bools:
    """Link categories whose common levels never meet, as a species and an island that lacks it."""
    levels = [range(len(field.levels))[:_FEW_VALUES] for field in inputs.fields]
    owners = np.repeat(np.arange(len(levels)), [len(each) for each in levels])
    holds = (inputs.values[:, owners] == [at for each in levels for at in each]).astype(np.float32)
    expected = np.outer(holds.sum(axis=0), holds.sum(axis=0)) / len(holds)
    never = (holds.T @ holds == 0) & (expected > -np.log(inputs.risk / _FEW_VALUES**2))
    by_input = owners[:, None] == np.arange(len(levels))
    return by_input.T @ (never * expected) @ by_input > _IMPOSSIBLE * len(holds)


def _follow_from(inputs: _Inputs, group: list[int]) -> Bools:
    """Mark the inputs that are nearly a function of a group, as a region is of two coordinates."""
    explained = np.zeros(len(inputs.fields))
    # Whatever changes slowly is a function of the date, so only its place in the calendar counts.
    dates = [at for at in group if inputs.fields[at].kind == DATE]
    for part in (part for at in dates for part in _calendar(inputs.values[:, at])):
        settings = np.unique(part, return_inverse=True)[1]
        explained = np.maximum(explained, _alike_within(inputs, settings))
    if others := [at for at in group if at not in dates]:
        _, first, settings = np.unique(
            inputs.values[:, others], return_index=True, return_inverse=True, axis=0
        )
        if all(_is_discrete(inputs, at) for at in others):
            explained = np.maximum(explained, _alike_within(inputs, settings.ravel()))
        else:
            explained = np.maximum(explained, _alike_nearby(inputs, others, first))
    return explained > (_STRONG if len(group) == 1 else _JOINTLY)


def _is_discrete(inputs: _Inputs, at: int) -> bool:
    return inputs.fields[at].kind == TEXT or len(np.unique(inputs.values[:, at])) <= _FEW_VALUES


def _calendar(days: Floats) -> Iterator[Ints]:
    """Yield the year, the month, the day of the month, the weekday and the hour."""
    day = np.floor(days).astype(np.int64).astype("datetime64[D]")
    month = day.astype("datetime64[M]")
    yield from divmod(month.astype(np.int64), 12)
    yield (day - month).astype(np.int64)
    yield day.astype(np.int64) % 7
    yield (days % 1 * 24 + 1e-6).astype(np.int64)


def _alike_within(inputs: _Inputs, settings: Ints) -> Floats:
    """Return each input's R² on the rows' settings, or 0 if chance could account for it."""
    counts, rows = np.bincount(settings), len(settings)
    sums = np.zeros((len(counts), inputs.scores.shape[1]))
    np.add.at(sums, settings, inputs.scores)
    explained = np.bincount(inputs.owners, (1 / counts) @ sums**2 / rows)
    adjusted = 1 - (1 - explained) * (rows - 1) / max(rows - len(counts), 1)
    return adjusted * (explained > inputs.by_chance(rows, len(counts) - 1))


def _alike_nearby(inputs: _Inputs, group: list[int], rows: Ints) -> Floats:
    """Return each input's R² on any function of a group, or 0 if chance could account for it.

    That is the input's correlation with its value in the rows that are nearest within the group.
    """
    scores = inputs.scores[rows] - inputs.scores[rows].mean(axis=0)
    places = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(scores[:, np.isin(inputs.owners, group)])
    nearby = scores[places.kneighbors(return_distance=False)].mean(axis=1)
    shared, own = (np.bincount(inputs.owners, (scores * s).sum(axis=0)) for s in (nearby, scores))
    by_chance = norm.isf(inputs.risk) * np.sqrt(2 / (_NEIGHBOURS * len(rows)))
    explained = shared / (own + 1e-9)
    return explained * (explained > by_chance)
