"""One worth for each draw of each row, from the goals and the requirements together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.suggesting.aims import Aim, Outcomes
from errband.suggesting.runs import Runs
from errband.suggesting.trade_offs import TradeOff, choose_trade_off

_PENALTY = 0.1  # of the span: how far below a worthless row lies one that misses a requirement
_NEAREST = 0.02  # the share of the rows that set the scale, if none is expected to meet them


@dataclass(frozen=True)
class Yardstick:
    """The aim, with the scale on which its goals are traded against each other."""

    aim: Aim
    trade_off: TradeOff

    @classmethod
    def of(cls, aim: Aim, runs: Runs | None, expected: Outcomes) -> Self:
        """Scale the goals by the results so far, and by what is `expected` of some rows."""
        values, slack = aim.values(expected), aim.slack(expected)
        told = ~np.isnan(values).any(axis=1)
        values, slack = values[told], slack[told]
        enough = min(0, np.quantile(slack, 1 - _NEAREST, method="lower"))
        seen = aim.values(runs.results) if runs else np.full_like(values, np.nan)
        # Every value of a known column has been seen, whether or not it has been run.
        if any(known := [goal.known for goal in aim.goals]):
            seen = np.r_[seen, np.where(known, values, np.nan)]
        return cls(aim, choose_trade_off(aim, seen, values[slack >= enough]))

    @property
    def nothing(self) -> float:
        """The worth of a row that misses a requirement."""
        return self.trade_off.floor - _PENALTY * self.trade_off.span * bool(self.aim.required)

    def worth(self, outcomes: Outcomes, met: Bools, lines: int = 1) -> Floats:
        """Turn draws (draws, rows) into (draws × k, rows), as `TradeOff.worth` does.

        `met` marks where the requirements are met. A row with a NaN counts for nothing.
        """
        values = self.aim.values(outcomes)
        met = met & ~np.isnan(values).any(axis=-1)
        worth = self.trade_off.worth(values, lines)
        if self.aim.required:
            worth = np.maximum(worth, self.trade_off.floor)
        if met.all():
            return worth
        return np.where(met.repeat(len(worth) // len(met), axis=0), worth, self.nothing)
