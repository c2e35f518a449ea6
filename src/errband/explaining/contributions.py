"""Shapley values: what each group of inputs adds to a row's prediction, and to its width.

A walk starts at a reference row and takes over the explained row's groups one at a time, crediting
each with the change that it makes. The Shapley value is the mean over all starts and all orders.
Each sampled start is walked in one order and in its reverse, which is exact for a quadratic, and
the surrogate corrects for the choice of starts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.progress import Advance
from errband.explaining.mixing import Mixer
from errband.explaining.surrogate import Surrogate
from errband.tables.table import Table, concat_tables

_PREDICTIONS, _BLOCK_PREDICTIONS = 16_000, 20_000
_FEWEST_STARTS, _MOST_STARTS = 3, 256


@dataclass(frozen=True)
class Contributions:
    """`values` is (rows, groups, answers), and adds up to each row's answers less the `baseline`.

    `error` is the root mean square of the values' standard errors, for each answer.
    """

    baseline: Floats
    values: Floats
    error: Floats


def find_contributions(
    mixer: Mixer,
    surrogates: Sequence[Surrogate],
    table: Table,
    rng: np.random.Generator,
    advance: Advance,
) -> Contributions:
    """Explain the rows of `table` against the mixer's, with a surrogate for each answer."""
    groups, basis = len(mixer.groups), surrogates[0].basis
    baseline = mixer.respond(mixer.table).mean(axis=0)
    if not len(table):
        return Contributions(baseline, np.zeros((0, groups, len(baseline))), 0 * baseline)
    count = int(np.clip(_PREDICTIONS / (2 * groups * len(table)), _FEWEST_STARTS, _MOST_STARTS))
    starts = np.resize(rng.permutation(len(mixer.table)), count)
    turns = rng.permuted(np.tile(np.arange(groups), (count, 1)), axis=1)
    h, values, variances = basis(mixer.table), [], []
    size = max(1, _BLOCK_PREDICTIONS // (2 * groups * count))
    for first in range(0, len(table), size):
        block = table.take(slice(first, first + size))
        credits, answers = _walk(mixer, starts, turns, block)
        own = basis(block)
        for at, surrogate in enumerate(surrogates):
            exact = surrogate.mean_shapley(own, h)[:, None]
            credits[..., at] += exact - surrogate.shapley(own[:, None], h[starts])
        variances.append(variance := credits.var(axis=1, ddof=1) / count)
        values.append(_adding_up(credits.mean(axis=1), variance, answers - baseline))
        advance(len(block))
    error = np.sqrt(np.concatenate(variances).mean(axis=(0, 1)))
    return Contributions(baseline, np.concatenate(values), error)


def _walk(mixer: Mixer, starts: Ints, turns: Ints, block: Table) -> tuple[Floats, Floats]:
    """Return the credits, (rows, starts, groups, answers), and the rows' own answers.

    `turns` (starts, groups) says at which step each group is taken over.
    """
    both = replace(mixer, table=concat_tables(mixer.table.take(starts), block))
    turns = np.array([turns, turns.max() - turns])
    taken = turns[:, :, None] < np.arange(turns.shape[-1] + 1)[:, None]
    rows = len(starts) + np.arange(len(block)).reshape(-1, 1, 1, 1, 1)
    # The axes are rows, directions, starts, steps and answers.
    answers = both.answers(np.where(taken, rows, np.arange(len(starts))[:, None, None]))
    credits = np.take_along_axis(np.diff(answers, axis=3), turns[None, ..., None], axis=3)
    return credits.mean(axis=1), answers[:, 0, 0, -1]


def _adding_up(values: Floats, variance: Floats, totals: Floats) -> Floats:
    """Make the values add up to `totals`, by moving most those that are least sure."""
    weights = variance + 1e-9 * values**2 + np.finfo(float).tiny
    return values + weights / weights.sum(1, keepdims=True) * (totals - values.sum(1))[:, None]
