"""What a check tests: for each target, a model and its rows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from errband.core.errors import ErrbandError
from errband.core.progress import Muted, reporting
from errband.estimators.base import BaseRegressor
from errband.estimators.borrowing import Lenders, Member, could_lend
from errband.estimators.default import ErrbandRegressor
from errband.estimators.incumbent import with_incumbent
from errband.estimators.inputs import gather_rows
from errband.estimators.names import model_name
from errband.estimators.qualifiers import Qualifiers, refuse_qualified
from errband.estimators.rows import Rows
from errband.estimators.screening import screened
from errband.estimators.several_arguments import Notices, count_targets, lists_names
from errband.estimators.several_fitting import gather_members


@dataclass(frozen=True)
class Subject:
    """`rows` has a row for each of the table's, measured or not."""

    model: Any
    rows: Rows
    lenders: Lenders | None = None


def read_subjects(
    model: Any, X: Any, y: Any, groups: Any, timed: bool, qualifiers: Qualifiers, seed: int
) -> list[Subject]:
    """Read the table as a fit of `model` would."""
    ours = isinstance(model, BaseRegressor)
    called = f"The model {model_name(model)!r}" if ours else type(model).__name__
    if count_targets(X, y) > 1:
        if not isinstance(model, ErrbandRegressor):
            raise ErrbandError(f"{called} takes only one target. Use the default model.")
        return _several(model, X, y, groups, timed, qualifiers, seed)
    rows = gather_rows(X, y[0] if lists_names(X, y) else y, groups, qualifiers)
    rows = screened(rows, model.roles if ours else None)
    if not isinstance(model, ErrbandRegressor):
        if qualifiers.y_sd is None:  # as in its fit, `12.3 ± 0.4` is the number alone
            rows = replace(rows, observed=replace(rows.observed, known_sd=None))
        refuse_qualified(rows.observed.take(np.flatnonzero(~np.isnan(rows.y))), called)
    elif (around := model.get_params().get("around")) is not None:
        rows = with_incumbent(rows, around, model.roles)
    return [Subject(model, rows)]


def _several(
    model: Any, X: Any, y: Any, groups: Any, timed: bool, qualifiers: Qualifiers, seed: int
) -> list[Subject]:
    notices, seed = Notices(), seed if model.random_state is None else model.random_state
    models, every, _ = gather_members(model, seed, X, y, groups, None, qualifiers, notices)
    notices.give()
    rows = {name: each.take(np.flatnonzero(~np.isnan(each.y))) for name, each in every.items()}
    others = []
    for name, own in rows.items():
        if not timed and any(could_lend(own, borrower) for borrower in rows.values()):
            with reporting(Muted()), suppress(ErrbandError):  # its own check will say why not
                others.append(Member.fit(models[name], own, by_name=True))
    return [Subject(models[name], every[name], Lenders(rows[name], others)) for name in rows]
