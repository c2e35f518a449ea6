"""From the rows on offer to a batch that improves on the measured runs."""

from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.suggesting.aims import Outcomes
from errband.suggesting.batches import added_gains, improve, rounded_lead
from errband.suggesting.beliefs import joined
from errband.suggesting.follow_up import follow_up
from errband.suggesting.offer import Offer
from errband.suggesting.screening import Screen
from errband.suggesting.shortlist import SHORTLIST, find_cells, places, shortlist
from errband.suggesting.yardstick import Yardstick
from errband.tables.table import Table

_FEW, _FOR_EACH_PICK = 160, 8  # the shortlist, where a process ranks the rows well
_LINES = 2048  # draws times directions, for a front
_DAMPING = 0.7  # on the draws' spread when picking, since a short campaign can take few long shots
# A process allows for fine detail, so even its small gains beside earlier picks are worth having.
_CRUMB, _PROCESS_CRUMB = 0.02, 1e-5
_LEAST_CHANCE = 0.1  # requirements are eased until some row has this chance of meeting them


@dataclass(frozen=True)
class Choice:
    """The picks, best first, as positions among the rows on offer, and the draws behind them.

    `spread` marks picks made to spread the batch out, and `follows` one that tests an extreme
    result. `expected_gain` is the most that any one row on offer adds to the measured runs.
    """

    picks: Ints
    gains: Floats
    spread: Bools
    follows: Bools
    expected_gain: float
    yardstick: Yardstick
    of_picks: Outcomes
    of_rivals: Outcomes


def leaders(
    screen: Screen, table: Table, count: int, rng: np.random.Generator, rivals: Table | None = None
) -> Ints:
    """Return the positions of `count` promising rows that are not all alike, best first."""
    model = next(iter(screen.beliefs.models.values()))
    return shortlist(screen.promise(table, rivals), find_cells(model, table, rng), count)


def choose(
    screen: Screen, offer: Offer, rivals: Table | None, count: int, rng: np.random.Generator
) -> Choice:
    """Pick `count` rows to beat the `rivals`. Without any, the mark is an average candidate."""
    beliefs = screen.beliefs
    listed, forced = _listed(screen, offer, rivals, count, rng)
    options = joined(beliefs.schema, offer.pending, offer.table.take(listed))
    waiting, draws = len(options) - len(listed), beliefs.draw([options, rivals], rng)
    expected = {name: each.mean(axis=0) for name, each in draws.true.items()}
    yardstick, weights = Yardstick.of(screen.aim, screen.runs, expected), screen.weight(options)

    slack = screen.aim.slack(draws.true | draws.measured)
    hope = np.quantile(slack[:, waiting : len(options)], 1 - _LEAST_CHANCE, 0, method="lower").max()
    damped = {n: mean + _DAMPING * (draws.true[n] - mean) for n, mean in expected.items()}
    guide = _leads(yardstick, damped, slack >= min(hope, 0), len(options))
    where = places(next(iter(beliefs.models.values())), options)
    guide = rounded_lead(guide, yardstick.trade_off.span)
    crumb = _PROCESS_CRUMB if beliefs.all_from_processes else _CRUMB
    picks, spread = improve(guide, weights, waiting, count, where, crumb, forced)

    leads = _leads(yardstick, draws.true, slack >= 0, len(options)).clip(0)
    gains = added_gains(leads[:, np.r_[:waiting, picks]])[waiting:] * weights[picks]
    order, follows = np.argsort(-gains, kind="stable"), forced & (picks == waiting)
    return Choice(
        listed[picks[order] - waiting],
        gains[order],
        spread[order],
        follows[order],
        float((leads.mean(axis=0) * weights)[waiting:].max()),
        yardstick,
        {name: each[:, picks[order]] for name, each in draws.true.items()},
        {name: each[:, len(options) :] for name, each in draws.true.items()},
    )


def _listed(
    screen: Screen, offer: Offer, rivals: Table | None, count: int, rng: np.random.Generator
) -> tuple[Ints, bool]:
    """Return the shortlist, and whether its first row must be picked."""
    beliefs, size = screen.beliefs, SHORTLIST
    if beliefs.all_from_processes:
        size = min(size, _FEW + _FOR_EACH_PICK * count)
    listed = np.arange(len(offer.table))
    if len(listed) > size:
        listed = leaders(screen, offer.table, size, rng, rivals)
    for goal in (goal for goal in screen.aim.goals if not goal.known):
        lead = follow_up(beliefs.models[goal.name], offer.table, goal.objective, offer.pending)
        if lead is not None:
            return np.r_[lead, listed[listed != lead]], True
    return listed, False


def _leads(yardstick: Yardstick, draws: Outcomes, met: Bools, options: int) -> Floats:
    """Return by how much each of the first `options` rows beats the best of the rest."""
    own, theirs = np.hsplit(yardstick.worth(draws, met, _LINES), [options])
    if not yardstick.aim.goals:  # the aim is only to meet the requirements, even if a run has
        return (own > yardstick.nothing).astype(float)
    if theirs.size:
        # A measured best is partly luck, so each draw has its own best among the measured rows.
        return own - theirs.max(axis=1, keepdims=True)
    return own - (yardstick.nothing if yardstick.aim.has_front else own.mean())
