"""The measured runs that a new one has to beat: the best of those under the same conditions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Ints
from errband.core.progress import notice
from errband.estimators.matching import cell_keys, number_rows
from errband.suggesting.conditions import Conditions
from errband.suggesting.runs import Runs
from errband.suggesting.screening import Screen
from errband.suggesting.yardstick import Yardstick
from errband.tables.table import Table

_MOST_RIVALS, _LINES = 200, 32


@dataclass(frozen=True)
class Rivals:
    """`runs` are all those made under the conditions, and `table` the settings that may be best.

    Where no run was, `table` holds other runs' settings, moved to the conditions. Those are
    put in words in `conditions`, if they leave some run out.
    """

    runs: Runs | None = None
    table: Table | None = None
    conditions: str = ""

    @classmethod
    def of(cls, screen: Screen, conditions: Conditions) -> Self:
        """Find them, and give a notice of anything that cannot be known."""
        if (runs := screen.runs) is None:
            notice(
                "The model does not hold its training rows, so measured rows cannot be skipped and "
                "the best so far is not known."
            )
            return cls()
        runs = _with_known_values(screen, runs)
        here = runs.take(np.flatnonzero(conditions.met_by(runs.table)))
        if len(here):
            words = conditions.describe() if len(here) < len(runs) else ""
            return cls(here, here.table.take(_contenders(screen, here)), words)
        moved = conditions.imposed_on(runs.table)
        moved = moved.take(conditions.met_by(moved))
        if len(runs):
            mark = "what the runs so far are predicted to give there" if moved else "an average row"
            notice(f"No run has been made where {conditions.describe()}. The mark is {mark}.")
        return cls(None, moved.take(_contenders(screen, Runs(moved, {}))) if moved else None)


def _with_known_values(screen: Screen, runs: Runs) -> Runs:
    for name in screen.beliefs.known:
        if (lacking := np.isnan(runs.results[name])).any():
            notice(
                f"{name!r} is not known for {lacking.sum():,} of the {len(runs):,} measured runs, "
                "so they set no mark to beat. List them among the candidates, with it filled in."
            )
            runs = runs.take(np.flatnonzero(~lacking))
    return runs


def _contenders(screen: Screen, runs: Runs) -> Ints:
    """Return the distinct runs or, of too many, the best by their results and their predictions."""
    (settings,) = number_rows(cell_keys(screen.beliefs.schema, runs.table))
    order = np.arange(len(runs))
    if settings.max() >= _MOST_RIVALS:
        guesses = {
            name: np.nanmean([each.middle, runs.results.get(name, each.middle)], axis=0)
            for name, each in screen.beliefs.outline(runs.table).items()
        }
        yardstick, slack = Yardstick.of(screen.aim, screen.runs, guesses), screen.aim.slack(guesses)
        worth = yardstick.worth({n: y[None] for n, y in guesses.items()}, slack[None] >= 0, _LINES)
        order = np.lexsort([-slack, -(worth - worth.max(axis=1, keepdims=True)).max(axis=0)])
    return order[np.sort(np.unique(settings[order], return_index=True)[1])][:_MOST_RIVALS]
