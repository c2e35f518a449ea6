"""The chance that one measurement beats the best result so far, and meets the requirements."""

import numpy as np

from errband.core.arrays import Floats
from errband.core.progress import notice
from errband.distributions.joint import JointPredictive
from errband.suggesting.aims import Aim
from errband.suggesting.standing import Standing
from errband.suggesting.trade_offs import dominated, find_front

_SAMPLES = 1000


def chance_of_best(standing: Standing, joint: JointPredictive, rng: np.random.Generator) -> Floats:
    """Compare the picks, which `joint` predicts, with the results under the same conditions.

    To beat a front is to join it. A result that missed a requirement sets no mark. Where there is
    no result, what is expected of the rivals stands in.
    """
    aim, choice, runs = standing.aim, standing.choice, standing.rivals.runs
    results = runs.results if runs else {n: d.mean(axis=0) for n, d in choice.of_rivals.items()}
    if not (met := aim.met_by(results)).any():
        return joint.chance_within(aim.required)
    marks = aim.values(results)[met]
    if len(aim.goals) == 1 and not aim.goals[0].known:
        return _of_one_target(aim, joint, results[aim.goals[0].name][met][marks.argmax()])
    at = [joint.names.index(name) for name in aim.targets]
    margins = {name: joint[name] for name in aim.targets}
    needed = JointPredictive(margins, joint.correlation[np.ix_(at, at)], joint.shares[:, at])
    sampled = dict(zip(aim.targets, np.moveaxis(needed.sample(_SAMPLES, rng), -1, 0), strict=True))
    for goal in (goal for goal in aim.goals if goal.known):
        sampled[goal.name] = np.tile(choice.of_picks[goal.name][0], (_SAMPLES, 1))
    values = aim.values(sampled)
    if aim.has_front:
        beats = ~dominated(values, marks[find_front(marks)])
    else:
        worth = choice.yardstick.trade_off.worth
        beats = worth(values, 1) > worth(marks[None], 1).max()
    # The requirements' own chance is exact, so sampling must not carry this one past it.
    return np.minimum((beats & aim.met_by(sampled)).mean(axis=0), joint.chance_within(aim.required))


def _of_one_target(aim: Aim, joint: JointPredictive, best: float) -> Floats:
    (goal,) = aim.goals
    bounds = joint[goal.name].bounds
    ranges = [goal.objective.better_than(best), aim.required.get(goal.name, bounds), bounds]
    low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
    if low <= high:
        return joint.chance_within(aim.required | {goal.name: (low, high)})
    where = "the target's bound" if best in bounds else "the very value that is wanted"
    notice(f"The best so far, {best:g}, is at {where}, so nothing can beat it.")
    return np.zeros(len(joint))
