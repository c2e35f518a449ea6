"""Why each row was picked, in a few words."""

import numpy as np

from errband.core.arrays import Floats
from errband.suggesting.aims import Aim
from errband.suggesting.choice import Choice
from errband.suggesting.standing import BestRuns
from errband.suggesting.trade_offs import Desirability, dominated

TEACHES = "teaches much about the other candidates"
_LIKELY, _SLIM, _MOST_NAMED = 0.5, 0.1, 2


def give_reasons(
    choice: Choice, best: BestRuns | None, p_best: Floats | None, p_required: Floats | None
) -> list[str]:
    """Say what each pick does in the draws where it gains, and how likely that is."""
    aim, reasons = choice.yardstick.aim, []
    marks = aim.values({n: e.estimate for n, e in best.estimates.items()}) if best else None
    chances = p_required if p_best is None else p_best
    for pick, values in enumerate(np.moveaxis(aim.values(choice.of_picks), 1, 0)):
        if not aim.goals:
            deed = "meet the requirements"
        elif best and not best.met:
            deed = "be the first to meet the requirements"
        elif len(aim.goals) == 1:
            deed = f"give {aim.goals[0].describe()}"
        elif marks is None:
            deed = "join the front" if aim.has_front else "give the highest desirability"
        elif isinstance(trade_off := choice.yardstick.trade_off, Desirability):
            deed = _in_desirability(aim, trade_off, values, marks)
        else:
            deed = _on_the_front(aim, values, marks)
        reason = f"{_odds(None if chances is None else chances[pick])} {deed}"
        if choice.follows[pick]:
            reason = "tests an extreme result beside it"
        elif choice.spread[pick]:
            reason = f"lies away from the other picks, and {reason}"
        reasons.append(reason)
    return reasons


def _odds(chance: float | None) -> str:
    if chance is None or _SLIM <= chance < _LIKELY:
        return "may"
    return "is likely to" if chance >= _LIKELY else "has a slim chance to"


def _in_desirability(aim: Aim, scale: Desirability, values: Floats, best: Floats) -> str:
    """Name the goal in which the draws (draws, goals) that do best lead the best run most."""
    worth = scale.worth(values[None], 1)[0]
    winning = worth >= min(scale.worth(best[None], 1).item(), np.quantile(worth, 1 - _SLIM))
    lead = scale.weights * (values[winning].mean(axis=0) - best[0]) / (scale.best - scale.zero)
    return f"raise the desirability, mostly through {aim.goals[lead.argmax()].name}"


def _on_the_front(aim: Aim, values: Floats, front: Floats) -> str:
    """Name the commonest way in which the draws (draws, goals) join the front."""
    values = values[~dominated(values, front)]
    if not len(values):
        return "join the front"
    records = (values > front.max(axis=0)).mean(axis=0) >= _LIKELY
    if records.sum() > _MOST_NAMED:
        return f"extend the front in {records.sum()} goals"
    if records.any():
        ends = (goal.describe() for goal, record in zip(aim.goals, records, strict=True) if record)
        return "extend the front, with " + " and ".join(ends)
    if dominated(-values, -front).mean() >= _LIKELY:
        return "beat a run on the front in every goal"
    return "fill a gap in the front"
