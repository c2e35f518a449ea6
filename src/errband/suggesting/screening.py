"""Ranking very many rows, each alone, by a rough expected gain over the measured runs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from errband.core.arrays import Floats
from errband.suggesting.aims import Aim
from errband.suggesting.batches import rounded_lead
from errband.suggesting.beliefs import Beliefs, Outline
from errband.suggesting.runs import Runs
from errband.suggesting.yardstick import Yardstick
from errband.tables.table import Table

_GUESSES, _LINES, _CHUNK = 16, 48, 4096
_OPTIMISM = 1.25  # on the sds, since so few guesses lack tails


@dataclass(frozen=True)
class Screen:
    """`weight` gives each row a factor on its gain."""

    aim: Aim
    beliefs: Beliefs
    runs: Runs | None
    weight: Callable[[Table], Floats]

    def promise(self, table: Table, rivals: Table | None = None) -> Floats:
        """Score the rows. Those that no guess lets meet the requirements score below 0.

        The mark to beat is the best of the `rivals` or, without any, nearly the best of the rows.
        """
        outlines = self.beliefs.outline(table)
        own = {name: each.middle for name, each in outlines.items()}
        theirs = {n: o.middle for n, o in self.beliefs.outline(rivals).items()} if rivals else {}
        both = {name: np.r_[middle, theirs.get(name, [])] for name, middle in own.items()}
        yardstick = Yardstick.of(self.aim, self.runs, both)
        sure = {
            n: np.tile(y[:: 1 + len(y) // _CHUNK], (_GUESSES, 1))
            for n, y in (theirs or own).items()
        }
        worth = yardstick.worth(sure, self.aim.slack(sure) >= 0, _LINES)
        mark = np.quantile(worth, 1 if rivals else 0.95, axis=1, keepdims=True)
        chunks = (slice(start, start + _CHUNK) for start in range(0, len(table), _CHUNK))
        scores = np.concatenate([_score(yardstick, outlines, rows, mark) for rows in chunks])
        return np.where(scores > 0, scores * self.weight(table), scores)


def _score(yardstick: Yardstick, outlines: dict[str, Outline], rows: slice, mark: Floats) -> Floats:
    points = qmc.Sobol(len(outlines), scramble=False).random(_GUESSES) + 0.5 / _GUESSES
    sds = dict(zip(outlines, _OPTIMISM * ndtri(points.T), strict=True))
    guesses = {name: outline.at(sds[name], rows) for name, outline in outlines.items()}
    slack = yardstick.aim.slack(guesses)
    lead = yardstick.worth(guesses, slack >= 0, _LINES) - mark
    gain = rounded_lead(lead, yardstick.trade_off.span).mean(axis=0)
    return np.where(slack.max(axis=0) < 0, slack.max(axis=0), gain)
