"""Which inputs have moved since training, judged from the summary that every model file holds.

An input's shift is a share of the rows that would have to change for it to look as in training: for
a number, the largest gap between the two cumulative distributions, or between the shares of blanks;
for a category, the total variation. It is measured on all the rows, their latest half, their latest
quarter and so on, so that a long quiet past cannot hide a recent move.
"""

from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.errors import ErrbandError
from errband.estimators.matching import aligned
from errband.estimators.setup import Setup
from errband.report.numbers import rounded
from errband.tables.column import DATE, TEXT, Column, spell
from errband.tables.columns.fields import Field
from errband.tables.columns.roles import DERIVED
from errband.tables.table import Table

_LEAST_SHIFT = 0.1
_BY_CHANCE = 2.2  # times √(1/n + 1/m), which Kolmogorov's gap exceeds one time in 8,000
_FEWEST_RECENT, _MOST_LEVELS = 50, 10
_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Movement:
    """One input over the latest `rows` rows, in which its `shift` is plainest.

    `unfamiliar` is the share of all the rows that are flagged for it. `was` and `now` give its
    median and quartiles, or the share of the level that changed most.
    """

    moved: bool
    shift: float
    rows: int
    unfamiliar: float
    was: str
    now: str


@dataclass(frozen=True)
class Inputs:
    """Each input's movement, from the largest. `flagged` is the share of rows with any flag.

    `recent` holds each input's field, and its cells in the rows of its movement.
    """

    movements: dict[str, Movement]
    flagged: float
    recent: dict[str, tuple[Field, Column]]


def compare_inputs(setup: Setup, table: Table, time: str | None) -> Inputs:
    """Compare rows, in order of time, with training. The time itself is bound to move."""
    flags = _flags(setup, table)
    columns, movements, recent = aligned(setup.schema, table).columns, {}, {}
    if all(c.blank.all() for f, c in zip(setup.schema.fields, columns, strict=True) if f.watched):
        raise ErrbandError(f"The model's inputs are blank in every row of {table.origin.source}.")
    present = setup.schema.locate(table.names, table.named, table.origin.source)
    for at, (field, column) in enumerate(zip(setup.schema.fields, columns, strict=True)):
        given = field.watched and present[at] is not None and field.reason != DERIVED
        if given and not field.clock and field.name != time:
            movements[field.name] = found = _movement(setup, field, column, flags[:, at])
            recent[field.name] = field, column.take(slice(-found.rows, None))
    ranked = sorted(movements.items(), key=lambda pair: (not pair[1].moved, -pair[1].shift))
    return Inputs(dict(ranked), float(flags.any(axis=1).mean()), recent)


def level_shares(field: Field, column: Column) -> tuple[list[str], Floats]:
    """Return the commonest levels, the others and the new ones, and their shares then and now."""
    named, indices = min(len(field.levels), _MOST_LEVELS), field.level_indices(column)
    places = np.where(indices < 0, named + 1, np.minimum(indices, named))
    was = np.r_[field.counts[:named], field.counts[named:].sum(), 0] / field.counts.sum()
    now = np.bincount(places, minlength=named + 2) / len(places)
    names = [level or "(blank)" for level in field.levels[:named]]
    names = [name if name.isprintable() else "(rare)" for name in names]
    return [*names, "(others)", "(new)"], np.array([was, now])


def _flags(setup: Setup, table: Table) -> Bools:
    blocks = setup.schema.encode_blocks(table, _BLOCK_ROWS)
    return np.vstack([block.unknown | block.outside | block.in_gap for block in blocks])


def _movement(setup: Setup, field: Field, column: Column, flagged: Bools) -> Movement:
    counts = [len(column)]
    while counts[-1] >= 2 * _FEWEST_RECENT:
        counts.append(counts[-1] // 2)
    stretches = [column.take(slice(-count, None)) for count in counts]
    shifts = np.array([_shift(setup, field, stretch) for stretch in stretches])
    chance = _BY_CHANCE * np.sqrt(1 / np.array(counts) + 1 / setup.rows)
    clarity = shifts / np.maximum(chance, _LEAST_SHIFT)
    best = int(clarity.argmax()) if (moved := bool(clarity.max() > 1)) else 0
    was, now = _describe(setup, field, stretches[best])
    return Movement(moved, float(shifts[best]), counts[best], float(flagged.mean()), was, now)


def _shift(setup: Setup, field: Field, column: Column) -> float:
    if field.kind == TEXT:
        was, now = level_shares(field, column)[1]
        return float(np.abs(now - was).sum() / 2)
    blanks = abs(column.blank.mean() - field.blanks / setup.rows)
    if not len(values := np.sort(column.numbers[~column.blank])):
        return float(blanks)
    # A model without its rows has rounded quantiles, so they differ by whole steps.
    step = np.diff(np.unique(field.quantiles)).min(initial=field.high - field.low)
    slack = field.tolerance + setup.anonymous * step / 2
    points = np.r_[field.low, field.quantiles, field.high]
    shares = np.r_[0, quantile_shares(field), 1]
    below = np.searchsorted(values, points - slack) / len(values)
    upto = np.searchsorted(values, points + slack, side="right") / len(values)
    return float(max(blanks, (below - shares).max(), (shares - upto).max(), 0))


def quantile_shares(field: Field) -> Floats:
    """Return the share of the training values at which each of a field's quantiles lies."""
    return (np.arange(len(field.quantiles)) + 0.5) / len(field.quantiles)


def _describe(setup: Setup, field: Field, column: Column) -> tuple[str, str]:
    if field.kind == TEXT:
        names, shares = level_shares(field, column)
        at = int((shares[1] - shares[0]).argmax())
        return f"{shares[0, at]:.0%} {names[at][:20]}", f"{shares[1, at]:.0%} {names[at][:20]}"
    was, now = field.blanks / setup.rows, column.blank.mean()
    if now == 1 or abs(now - was) > _LEAST_SHIFT:
        return f"{was:.0%} blank", f"{now:.0%} blank"
    return _middle(field, field.quantiles), _middle(field, column.numbers[~column.blank])


def _middle(field: Field, values: Floats) -> str:
    """Spell the median and the quartiles, since a change may be one of spread."""
    found = np.quantile(values, [0.5, 0.25, 0.75], method="inverted_cdf").tolist()
    if field.kind == DATE:
        return spell(found[0], DATE)[:10]
    size = max(abs(field.low), abs(field.high)) / (field.high - field.low or 1)
    digits = min(2 + len(f"{size:.0f}"), 15)
    return "{} ({} to {})".format(*(rounded(value, digits) for value in found))
