"""A test of the 90% intervals that stays valid however often it is looked at.

With no drift, a row misses its interval with a steady chance between 7% and 13%. A bet that the
chance is q, against the nearer end p of that range, multiplies its stake by

    e = q/p for a miss, and (1 - q)/(1 - p) otherwise

whose mean is then at most 1. A capital of 1 is spread over several bets, and over the rows k at
which a change might start. What those stakes are worth after n rows is

    evidence = Σ_bets share Σ_{k <= n} w_k Π_{i = k..n} e_i

By Ville's inequality, the chance that it ever reaches 1/α is at most α. The bets on more misses
and on fewer are added up apart, which can only lower that chance.

One bet also pays for misses that lie further out than the earlier misses did. In a steady stream
each rank among them is as likely, whatever the errors' shape, so that factor has a mean of 1 too.
"""

from bisect import bisect, insort
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.random import stream

FEWEST_MISSES, MOST_MISSES = 0.07, 0.13
FALSE_ALARMS = 0.05
_AT_FIRST_ROW = 0.1  # of the capital, for a model that was never right
_HALF_SPENT = 4000  # rows, by which half of the rest has been staked
_TILT = 3.5  # on a miss's rank; about what doubling a Normal noise does
_MOST_RANKED = 5000  # misses, after which the ranking starts afresh


class _Bet(NamedTuple):
    misses: float
    share: float
    ranked: bool = False


_BETS = (
    _Bet(0.9, 0.05),
    _Bet(0.4, 0.35, ranked=True),
    _Bet(0.35, 0.25),
    _Bet(0.2, 0.15),
    _Bet(0.15, 0.05),
    _Bet(0.05, 0.07),
    _Bet(0.01, 0.08),
)


@dataclass(frozen=True)
class Evidence:
    """`logs` holds the log of the evidence after each row, and `limit` the log that is an alarm.

    If it was reached, `alarm` is the position of that row and `start` the likeliest one of the
    change. `narrow` says that too many rows missed, and not too few.
    """

    logs: Floats
    limit: float
    alarm: int | None = None
    start: int = 0
    narrow: bool = True


def weigh_evidence(pit: Floats, inside: Bools, clusters: Ints, tests: int = 1) -> Evidence:
    """Test rows in their order. The chance of a false alarm is shared among so many `tests`.

    Rows of one cluster may err together, so they make one bet, on their mean, at their last row.
    """
    ends, missed = _by_cluster(~inside, clusters)
    alone = len(ends) == len(pit)
    bonus = _rank_bonus(pit, inside) if alone else np.zeros(len(ends))
    stakes, limit = _log_stakes(len(ends)), float(np.log(tests / FALSE_ALARMS))
    gains = np.array([np.log(_payoff(bet, missed)) + bonus * bet.ranked for bet in _BETS])
    totals = gains.cumsum(axis=1)
    entries = np.log([[bet.share] for bet in _BETS]) + stakes - (totals - gains)
    worth = totals + np.logaddexp.accumulate(entries, axis=1)
    upward = np.array([bet.misses > MOST_MISSES for bet in _BETS])
    narrow, wide = (np.logaddexp.reduce(worth[side], axis=0) for side in (upward, ~upward))
    logs = np.maximum(narrow, wide)
    by_row = np.r_[logs[0], logs][np.searchsorted(ends, np.arange(len(pit)), side="right")]
    if logs.max() < limit:
        return Evidence(by_row, limit)
    too_narrow = bool(narrow.max() >= limit)  # which an earlier, milder alarm must not hide
    at = int(np.argmax((narrow if too_narrow else wide) >= limit))
    best = np.where(upward == too_narrow, worth[:, at], -np.inf).argmax()
    first = int(entries[best, : at + 1].argmax())
    start = int(ends[first - 1]) + 1 if first else 0
    return Evidence(by_row, limit, int(ends[at]), start, too_narrow)


def _by_cluster(missed: Bools, clusters: Ints) -> tuple[Ints, Floats]:
    """Return each cluster's last row and its share of misses, in the order of those rows."""
    _, from_end, which = np.unique(clusters[::-1], return_index=True, return_inverse=True)
    shares = np.bincount(which, missed[::-1]) / np.bincount(which)
    order = np.argsort(-from_end)
    return len(clusters) - 1 - from_end[order], shares[order]


def _payoff(bet: _Bet, missed: Floats) -> Floats:
    allowed = np.clip(bet.misses, FEWEST_MISSES, MOST_MISSES)
    return missed * bet.misses / allowed + (1 - missed) * (1 - bet.misses) / (1 - allowed)


def _log_stakes(count: int) -> Floats:
    """Return log w. They fall slowly enough to notice a late change, and add up to 1."""
    rows = _HALF_SPENT + np.arange(count, dtype=float)
    stakes = (1 - _AT_FIRST_ROW) * _HALF_SPENT / (rows * (rows + 1))
    stakes[0] += _AT_FIRST_ROW
    return np.log(stakes)


def _rank_bonus(pit: Floats, inside: Bools) -> Floats:
    """Return the log of a density on (0, 1) at each miss's rank among those before it."""
    misses = np.flatnonzero(~inside)
    tails = np.minimum(pit, 1 - pit)[misses].tolist()
    tie_breaks = stream(0, "ties").random(len(misses)).tolist()
    earlier: list[tuple[float, float]] = []
    bonus = np.zeros(len(pit))
    for row, miss in zip(misses.tolist(), zip(tails, tie_breaks, strict=True), strict=True):
        if len(earlier) == _MOST_RANKED:
            earlier.clear()
        # The density is convex, so the middle of a rank's stretch pays no more than its mean.
        rank = 1 - (bisect(earlier, miss) + 0.5) / (len(earlier) + 1)
        bonus[row] = _TILT * rank + np.log(_TILT / np.expm1(_TILT))
        insort(earlier, miss)
    return bonus
