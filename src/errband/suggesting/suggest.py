"""What to measure next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from errband.core.arrays import Array, Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import check_choice, check_count, check_level, option
from errband.core.progress import Muted, notice, reporting, task
from errband.core.random import RandomState, resolve_seed, stream
from errband.distributions.predictive import Predictive
from errband.estimators.base import BaseRegressor
from errband.estimators.matching import aligned, cell_keys, number_rows
from errband.estimators.names import model_name
from errband.suggesting.choice import choose
from errband.suggesting.objectives import GOALS, Objective
from errband.suggesting.space import Space
from errband.tables.table import Table

MOST_PICKS, MOST_PENDING, MOST_CANDIDATES = 400, 2000, 2_000_000


@dataclass(frozen=True, eq=False)
class Suggestions:
    """The rows that `suggest` chose, best first. Every array has one entry for each.

    Attributes
    ----------
    rows : Table
        The inputs.
    positions : array or None
        Where they stand among the candidates, from 0. None if they came from `vary`.
    prediction, lower, upper : array
        The mean, and the interval for a measurement.
    model_sd : array
        The uncertainty that more data would reduce.
    score : array
        What the row adds to the batch. It is the expected improvement in the target's units or,
        when exploring, the share of the candidates' model variance that it removes.
    p_best : array or None
        The chance that its measurement beats the best so far. None when exploring, or if the model
        does not hold its training rows.
    flags : array of str
        What is unusual in the row, as in `errband predict`.

    Examples
    --------
    >>> import pandas as pd
    >>> from errband import make_model, suggest
    >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
    >>> model = make_model("ridge").fit(runs, "rate")
    >>> chosen = suggest(model, vary={"temp": (20, 80, 5)}, n=1, goal="maximize")
    >>> chosen.prediction.round(), chosen.flags.tolist()
    (array([7.]), ['out_of_range:temp'])
    """

    rows: Table
    positions: Ints | None
    prediction: Floats
    lower: Floats
    upper: Floats
    model_sd: Floats
    score: Floats
    p_best: Floats | None
    flags: Array

    def __len__(self) -> int:
        return len(self.rows)


def suggest(
    model: BaseRegressor,
    candidates: Any = None,
    n: int = 5,
    *,
    goal: str,
    vary: Mapping[str, Any] | None = None,
    sums: Mapping[Sequence[str], float | str] | None = None,
    pending: Any = None,
    allow_repeats: bool = False,
    level: float = 0.9,
    random_state: RandomState = 0,
) -> Suggestions:
    """Choose `n` experiments that are worth running together.

    Parameters
    ----------
    model : estimator
        A fitted errband model that offers joint draws.
    candidates : array, data frame or Table, optional
        The rows to choose from.
    n : int, default 5
        How many to choose.
    goal : str
        "maximize", "minimize", or "explore" to learn the most about the candidates.
    vary : dict, optional
        In place of candidates, each input's values: a tuple `(low, high)` or `(low, high, step)`, a
        list of levels, or one value.
    sums : dict, optional
        Mixtures that must add up, such as `{("A", "B", "C"): 100}`.
    pending : array, data frame or Table, optional
        Rows that are being measured, whose results are not in yet.
    allow_repeats : bool, default False
        Also offer the rows that are measured or pending.
    level : float, default 0.9
        The share of the probability that the interval holds.
    random_state : int, default 0
        The seed of the draws.

    Returns
    -------
    Suggestions
        The chosen rows, best first, with their predictions.

    Examples
    --------
    >>> import pandas as pd
    >>> from errband import make_model, suggest
    >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
    >>> model = make_model("ridge").fit(runs, "rate")
    >>> chosen = suggest(model, vary={"temp": (20, 80, 5)}, n=1, goal="maximize")
    >>> chosen.rows["temp"]
    array([80.])
    """
    check_choice("goal", goal, GOALS)
    check_count(option("n"), n, MOST_PICKS)
    check_level(level)
    if (candidates is None) == (not vary and not sums):
        raise ErrbandError("Give either a table of candidates, or ranges to vary, but not both.")
    if not isinstance(model, BaseRegressor):
        raise ErrbandError(f"Suggesting needs an errband model, not a {type(model).__name__}.")
    check_is_fitted(model)
    objective, rng = GOALS[goal], stream(resolve_seed(random_state), "suggest")
    waiting = None if pending is None or not len(pending) else model.setup_.table(pending)
    if waiting is not None and len(waiting) > MOST_PENDING:
        raise ErrbandError(f"At most {MOST_PENDING:,} rows can be pending, not {len(waiting):,}.")
    if candidates is None:
        table = Space.of(model.schema_, vary or {}, sums or {}).candidates(model, objective, rng)
    else:
        table = model.setup_.table(candidates)
    check_candidate_count(len(table))
    _require_joint_draws(model, table)
    if model.training_rows_ is None:
        notice(
            "The model does not hold its training rows, so measured rows cannot be skipped and the "
            "best so far is not known."
        )
    free = _free_rows(model, table, waiting, allow_repeats)
    if len(free) < n:
        notice(f"Only {len(free):,} of the candidates are different and still to be measured.")
    with task("Choosing"), reporting(Muted()):
        picks, score = choose(model, table.take(free), min(n, len(free)), objective, waiting, rng)
    rows = table.take(free[picks])
    dist = model.predict_dist(rows)
    return Suggestions(
        rows,
        None if candidates is None else free[picks],
        dist.mean(),
        *dist.interval(level),
        model_sd=dist.model_std(),
        score=score,
        p_best=_chance_of_best(model, dist, objective),
        flags=model.flags(rows),
    )


def _require_joint_draws(model: BaseRegressor, table: Table) -> None:
    """Refuse, before any long work, a model that cannot say how its errors at two rows relate."""
    first = aligned(model.schema_, table).take([0])
    model.flags(first)  # which raises any error that is the row's own
    try:
        model.sample_function(first)
    except ErrbandError:
        raise ErrbandError(
            f"The model {model_name(model)} offers no joint draws of its function, which choosing "
            "experiments needs. Fit the default model instead."
        ) from None


def check_candidate_count(count: int) -> None:
    """Refuse no candidates, or more than fit in memory."""
    if not 0 < count <= MOST_CANDIDATES:
        raise ErrbandError(f"There must be 1 to {MOST_CANDIDATES:,} candidates, not {count:,}.")


def _free_rows(model: BaseRegressor, table: Table, pending: Table | None, repeats: bool) -> Ints:
    """Return the first of each distinct candidate, less those that are measured or pending."""
    measured = model.training_rows_.table if model.training_rows_ else None
    taken = [] if repeats else [rows for rows in (measured, pending) if rows]
    own, *others = number_rows(*(cell_keys(model.schema_, rows) for rows in (table, *taken)))
    free = np.sort(np.unique(own, return_index=True)[1])
    for numbers in others:
        free = free[~np.isin(own[free], numbers)]
    if not len(free):
        raise ErrbandError(
            "Every candidate is already measured or pending. Offer others, or give "
            f"{option('allow_repeats', True)} to measure some again."
        )
    return free


def _chance_of_best(
    model: BaseRegressor, dist: Predictive, goal: Objective | None
) -> Floats | None:
    if not goal or model.training_rows_ is None:
        return None
    y = model.training_rows_.y
    best, bounds = y[goal.value(y).argmax()], np.array(model.setup_.target.bounds)
    if best == bounds[goal.value(bounds).argmax()]:
        notice(f"The best so far, {best:g}, is at the target's bound, so nothing can beat it.")
    return goal.chance_of_beating(dist, best)
