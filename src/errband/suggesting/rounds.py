"""One round of a campaign: the picks, and all that is said of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.progress import Muted, notice, reporting, task
from errband.distributions.joint import JointPredictive
from errband.estimators.base import BaseRegressor
from errband.estimators.several import predict_joint
from errband.suggesting.aims import Aim
from errband.suggesting.beliefs import Beliefs
from errband.suggesting.best_so_far import chance_of_best
from errband.suggesting.choice import choose, leaders
from errband.suggesting.exploring import choose_to_learn
from errband.suggesting.history import History
from errband.suggesting.known import Known
from errband.suggesting.offer import Offer
from errband.suggesting.reasons import TEACHES, give_reasons
from errband.suggesting.rivals import Rivals
from errband.suggesting.runs import Runs
from errband.suggesting.screening import Screen
from errband.suggesting.standing import BestRuns, Standing, summarise
from errband.suggesting.suggestions import Suggestions
from errband.tables.table import Table


class Request(NamedTuple):
    """What `suggest` was asked, once read and checked."""

    model: BaseRegressor
    aim: Aim
    history: History
    n: int
    level: float
    rng: np.random.Generator


def explore_round(request: Request, offer: Offer) -> Suggestions:
    """Pick the rows that teach the most."""
    model, aim, history, n, _, rng = request

    def weight(table: Table) -> Floats:
        chance = predict_joint(model, table).chance_within(aim.required) if aim.required else 1
        return history.success_weight(table) * chance

    if history.measured is None:
        notice("The model does not hold its training rows, so measured rows cannot be skipped.")
    count = _count(n, offer)
    with task("Choosing"), reporting(Muted()):
        picks, gains = choose_to_learn(model, offer, count, weight, rng)
    return _predicted(request, offer, picks, gains)[0]


def improve_round(
    request: Request, candidates: Table | None, offering: Callable[..., Offer]
) -> tuple[Suggestions, Standing]:
    """Pick the rows that gain the most. `offering` takes the `leaders` that guide its search."""
    model, aim, history, n, level, rng = request
    known = [Known.of(goal.name, model.schema_, candidates) for goal in aim.goals if goal.known]
    beliefs = Beliefs.of(model, aim.targets, known, rng)
    screen = Screen(aim, beliefs, Runs.of(beliefs), history.success_weight)
    offer = offering(leaders=lambda table, count: leaders(screen, table, count, rng))
    rivals, count = Rivals.of(screen, offer.conditions), _count(n, offer)
    with task("Choosing"), reporting(Muted()):
        choice = choose(screen, offer, rivals.table, count, rng)
    chosen, joint = _predicted(request, offer, choice.picks, choice.gains)
    best = BestRuns.of(model.schema_, rivals, choice, level)
    standing = Standing(choice, rivals, best)
    p_best = chance_of_best(standing, joint, rng) if aim.goals and rivals.table else None
    return replace(
        chosen,
        p_best=p_best,
        why=np.array(give_reasons(choice, best, p_best, chosen.p_required), dtype=object),
        expected_gain=standing.expected_gain,
        best=best.as_table(len(joint.names) > 1) if best and best.met else None,
        summary=summarise(standing),
    ), standing


def _predicted(
    request: Request, offer: Offer, picks: Ints, gains: Floats
) -> tuple[Suggestions, JointPredictive]:
    """Describe the picks as far as the model alone can, which is all there is when exploring."""
    rows, required = offer.table.take(picks), request.aim.required
    joint = predict_joint(request.model, rows)
    model_sd = np.column_stack([margin.model_std() for margin in joint.margins.values()])
    figures = np.array([joint.mean(), *joint.interval(request.level), model_sd])
    prediction, lower, upper, model_sd = figures if len(joint.names) > 1 else figures[..., 0]
    return Suggestions(
        rows=rows,
        positions=None if offer.positions is None else offer.positions[picks],
        prediction=prediction,
        lower=lower,
        upper=upper,
        model_sd=model_sd,
        score=gains,
        p_best=None,
        flags=request.model.flags(rows),
        p_required=joint.chance_within(required) if required else None,
        p_success=request.history.success_chance(rows),
        why=np.full(len(rows), TEACHES, dtype=object),
        expected_gain=None,
        best=None,
        summary="",
    ), joint


def _count(n: int, offer: Offer) -> int:
    if len(offer.table) < n:
        left = len(offer.table)
        notice(f"Only {left:,} of the candidates are different and still to be measured.")
    return min(n, len(offer.table))
