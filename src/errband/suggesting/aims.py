"""Reading what a campaign is after: its goals, their weights, and its requirements."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.options import check_choice, option, spelled
from errband.distributions.target import Target
from errband.estimators.requirements import read_amount, read_requirements
from errband.suggesting.objectives import DIRECTIONS, Match, Objective
from errband.tables.cells.number_cells import parse_number
from errband.tables.names import listing, match_names

Outcomes: TypeAlias = Mapping[str, Floats]  # by column; each is (rows,) or (draws, rows)
MOST_GOALS, MOST_REQUIRED = 10, 20
EXPLORE = "explore"


@dataclass(frozen=True)
class Goal:
    """`known` marks a column of the candidates, such as a price, which needs no predicting."""

    name: str
    objective: Objective
    weight: float | None = None
    known: bool = False

    def describe(self) -> str:
        """Say what is sought, such as "the highest yield"."""
        return self.objective.describe(self.name)


@dataclass(frozen=True)
class Aim:
    """`required` holds a closed range for some targets, and `scales` each target's usual spread."""

    goals: tuple[Goal, ...]
    required: dict[str, tuple[float, float]]
    scales: dict[str, float]
    exploring: bool = False

    @classmethod
    def of(
        cls,
        goal: Any,
        require: str | Iterable[str] | None,
        targets: Sequence[Target],
        known: Sequence[Target],
    ) -> Self:
        """Read `suggest`'s arguments. `known` describes the columns that the candidates have."""
        required = read_requirements(require or (), targets)
        if len(required) > MOST_REQUIRED:
            raise ErrbandError(f"At most {MOST_REQUIRED} targets can have requirements.")
        scales = {target.label: target.scale for target in targets}
        if isinstance(goal, str) and goal == EXPLORE:
            return cls((), required, scales, exploring=True)
        given = {} if goal is None else _by_name(goal, targets)
        if not given and not required:
            raise ErrbandError(f"Give a {option('goal')}, or a requirement to meet.")
        if len(given) > MOST_GOALS:
            raise ErrbandError(
                f"There can be at most {MOST_GOALS} goals. Turn some into requirements."
            )
        goals = [_read_goal(str(name), wish, targets, known) for name, wish in given.items()]
        if len({each.name for each in goals}) < len(goals):
            raise ErrbandError("A column has two goals. Give it one.")
        if all(each.known for each in goals) and not required:
            raise ErrbandError(
                "The goals are all known before a run, so no experiment is needed. Add a goal or a "
                f"requirement for {listing([target.label for target in targets])}."
            )
        if any(each.weight for each in goals):
            goals = [replace(each, weight=each.weight or 1.0) for each in goals]
        return cls(tuple(goals), required, scales)

    @property
    def targets(self) -> list[str]:
        """The targets that have a goal or a requirement."""
        return list(dict.fromkeys([*(g.name for g in self.goals if not g.known), *self.required]))

    @property
    def has_front(self) -> bool:
        """Whether the goals are several and unweighted, so that no one run is the best."""
        return len(self.goals) > 1 and self.goals[0].weight is None

    def values(self, outcomes: Outcomes) -> Floats:
        """Return what the outcomes are worth to each goal, along a new last axis."""
        if not self.goals:
            return np.zeros((*outcomes[self.targets[0]].shape, 1))
        values = (goal.objective.value(outcomes[goal.name]) for goal in self.goals)
        return np.stack(np.broadcast_arrays(*values), axis=-1)

    def slack(self, outcomes: Outcomes) -> Floats:
        """Return how far inside the tightest requirement the outcomes lie, in usual spreads."""
        slack = np.full(outcomes[self.targets[0]].shape, np.inf)
        for name, (low, high) in self.required.items():
            inside = np.minimum(outcomes[name] - low, high - outcomes[name])
            slack = np.minimum(slack, inside / self.scales[name])
        return slack

    def met_by(self, results: Outcomes) -> Bools:
        """Mark the rows that have a value for every goal, and meet every requirement."""
        met = ~np.isnan(self.values(results).sum(axis=-1))
        for name, (low, high) in self.required.items():
            met &= (results[name] >= low) & (results[name] <= high)
        return met


def _by_name(goal: Any, targets: Sequence[Target]) -> Mapping[Any, Any]:
    if isinstance(goal, Mapping):
        return goal
    if not isinstance(goal, Real):
        check_choice("goal", goal, [*DIRECTIONS, EXPLORE])
    if len(targets) > 1:
        name = targets[0].label
        how = spelled(option("goal", f"{name}={goal}"), option("goal", {name: goal}))
        raise ErrbandError(
            f"The model predicts {listing([target.label for target in targets])}, so say whose "
            f"goal it is, as in {how}."
        )
    return {targets[0].label: goal}


def _read_goal(name: str, wish: Any, targets: Sequence[Target], known: Sequence[Target]) -> Goal:
    """`wish` is a direction or a value. A weight follows it after a colon, or in a pair."""
    columns = [*targets, *known]
    names = [column.label for column in columns]
    at = match_names([name], names[: len(targets)])[0]
    if at is None and (at := match_names([name], names[len(targets) :])[0]) is not None:
        at += len(targets)
    if at is None:
        raise ErrbandError(
            f"The goal {name!r} is neither a target of the model ({listing(names[: len(targets)])})"
            f" nor a column of the candidates.{nearest_hint(name, names)}"
        )
    parts = wish.split(":") if isinstance(wish, str) else wish
    wanted, *weight = parts if isinstance(parts, tuple | list) and parts else [wish]
    if len(weight) > 1:
        raise ErrbandError(f"The goal for {name!r} takes one direction or value, and one weight.")
    return Goal(
        names[at],
        _read_objective(wanted, columns[at]),
        _read_weight(weight[0], name) if weight else None,
        known=at >= len(targets),
    )


def _read_objective(wanted: Any, column: Target) -> Objective:
    text = str(wanted).strip()
    if text.lower() in DIRECTIONS:
        return DIRECTIONS[text.lower()]
    if isinstance(wanted, bool) or not parse_number(text):
        raise ErrbandError(
            f"The goal for {column.label!r} must be maximize, minimize or a number, not "
            f"{wanted!r}.{nearest_hint(text, DIRECTIONS)}"
        )
    value, (low, high) = read_amount(text, column), column.bounds
    if not low <= value <= high:
        raise ErrbandError(f"{column.label!r} cannot be {text}, which is outside its bounds.")
    return Match(value)


def _read_weight(weight: Any, name: str) -> float:
    try:
        value = float(weight)
    except (TypeError, ValueError):
        value = math.nan
    if not 0 < value < math.inf:
        raise ErrbandError(f"The weight of {name!r} must be a number above 0, not {weight!r}.")
    return value
