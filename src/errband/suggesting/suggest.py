"""What to measure next."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from errband.core.errors import ErrbandError
from errband.core.files import atomic_write, check_writable
from errband.core.options import check_count, check_level, option
from errband.core.parallel import single_threaded_blas
from errband.core.progress import Muted, reporting
from errband.core.random import RandomState, resolve_seed, stream
from errband.estimators.access import input_table
from errband.estimators.around import Around
from errband.estimators.base import BaseRegressor
from errband.estimators.default import ErrbandRegressor
from errband.estimators.names import model_name
from errband.estimators.several import by_target
from errband.suggesting.aims import Aim
from errband.suggesting.candidates import best_first, read_candidates, suspecting_responses
from errband.suggesting.history import History
from errband.suggesting.known import known_columns
from errband.suggesting.offer import make_offer
from errband.suggesting.rounds import Request, explore_round, improve_round
from errband.suggesting.space import check_source
from errband.suggesting.suggestions import Suggestions
from errband.tables.column import TEXT, Column
from errband.tables.table import Table

MOST_PICKS = 400


def suggest(
    model: BaseRegressor,
    candidates: Any = None,
    n: int = 5,
    *,
    goal: str | float | Mapping[str, Any] | None = None,
    require: str | Iterable[str] | None = None,
    vary: Mapping[str, Any] | None = None,
    sums: Mapping[Sequence[str], float | str] | None = None,
    at_most: int | None = None,
    where: str | Sequence[str] | None = None,
    pending: Any = None,
    allow_repeats: bool = False,
    level: float = 0.9,
    report: str | os.PathLike[str] | None = None,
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
    goal : str, float or dict
        "maximize", "minimize" or a value to come near; or "explore", to learn the most about the
        candidates. A dict gives one of the first three to each of several targets or known columns,
        as in `{"yield": "maximize", "price": "minimize", "pH": 7}`. The picks then spread along the
        trade-off front, unless a goal has a weight, as in `("maximize", 2)` or `"maximize:2"`.
    require : list of str, optional
        What the targets must meet, such as `["impurity<=0.5"]`. It can stand without a goal.
    vary : dict, optional
        In place of candidates, each input's values: a tuple `(low, high)`, `(low, high, step)` or
        `(low, high, "log")`, a list of levels, or one value.
    sums : dict, optional
        Mixtures that must add up, such as `{("A", "B", "C"): 100}`.
    at_most : int, optional
        The most components in a mixture. By default, as many as any measured row has.
    where : list of str, optional
        Limits on the inputs, such as `["temp + 20*conc <= 120"]`.
    pending : array, data frame or Table, optional
        Rows that are being measured, whose results are not in yet.
    allow_repeats : bool, default False
        Also offer the rows that are measured or pending.
    level : float, default 0.9
        The share of the probability that the interval holds.
    report : str or path, optional
        Also write an HTML page of the picks, the trade-off front and the progress so far.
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
    check_count(option("n"), n, MOST_PICKS)
    check_level(level)
    check_source(candidates, vary, sums)
    if not isinstance(model, BaseRegressor):
        raise ErrbandError(f"Suggesting needs an errband model, not a {type(model).__name__}.")
    check_is_fitted(model)
    if report is not None:
        check_writable(report)
    if isinstance(model, Around) and candidates is None:
        raise ErrbandError("A model round another estimator needs a table of candidates.")
    if isinstance(model, Around) and pending is not None:
        pending = input_table(model, pending)
    table = None if candidates is None else read_candidates(model, candidates)
    targets = [member.setup_.target for member in by_target(model).values()]
    aim = Aim.of(goal, require, targets, known_columns(model.schema_, table))
    order, table = best_first(aim, model.schema_, table)
    history, rng = History.of(model, pending), stream(resolve_seed(random_state), "suggest")
    _require_joint_draws(model)
    space: dict[str, Any] = {"vary": vary, "sums": sums, "where": where, "at_most": at_most}
    offering = partial(make_offer, history, table, **space, allow_repeats=allow_repeats, rng=rng)
    request = Request(model, aim, history, n, level, rng)
    with single_threaded_blas(), suspecting_responses():
        if aim.exploring:
            chosen, standing = explore_round(request, offering()), None
        else:
            chosen, standing = improve_round(request, table, offering)
    if report is not None:
        from errband.suggesting.report.page import campaign_page  # matplotlib is slow to load

        with atomic_write(report) as file:
            file.write(campaign_page(model, aim, chosen, standing, level).encode())
    return chosen if order is None else replace(chosen, positions=order[chosen.positions])


def _require_joint_draws(model: BaseRegressor) -> None:
    """Refuse, before any long work, a model that cannot say how its errors at two rows relate."""
    member = next(iter(by_target(model).values()))
    if isinstance(member, ErrbandRegressor):
        return
    blank = (Column(name, TEXT, codes=np.array([-1])) for name in member.schema_.names)
    try:
        with reporting(Muted()):
            member.sample_function(Table(tuple(blank)))
    except ErrbandError:
        raise ErrbandError(
            f"The model {model_name(member)} offers no joint draws of its function, which choosing "
            "experiments needs. Fit the default model instead."
        ) from None
