"""Fitting several targets: each alone, then with any lenders, then the errors' correlation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from sklearn.base import clone

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.pairing import check_same_order
from errband.core.progress import notice, task
from errband.distributions.copula import consistent, normal_scores, pair_correlation
from errband.estimators.borrowing import Lenders, Member
from errband.estimators.inputs import bounds_by_name, has_names, to_table
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.rows import Rows
from errband.estimators.several_arguments import Measurements, Notices, check_no_target
from errband.inference.scoring import pit_spans

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor

Models: TypeAlias = Mapping[str, "BaseRegressor"]
_MOST_AT_FULL_EFFORT = 8
_LESS_EFFORT = {"thorough": "normal", "normal": "quick"}


def one_model_each(model: "BaseRegressor", given: Measurements) -> Models:
    """Copy an unfitted model for each target, with that target's bounds."""
    if model.get_params().get("around") is not None:
        raise ErrbandError(f"{option('around')} holds predictions of one target, so give only one.")
    bounds, models = bounds_by_name(model.bounds, list(given.targets)), {}
    for name in given.targets:
        roles = given.roles_of(name, model.roles)
        models[name] = clone(model).set_params(bounds=bounds.get(name), roles=roles)
        effort = model.get_params().get("effort")
        if len(given.targets) > _MOST_AT_FULL_EFFORT and effort in list(_LESS_EFFORT):
            models[name].set_params(effort=_LESS_EFFORT[effort])
    return models


def gather_members(
    model: "BaseRegressor",
    seed: int,
    X: Any,
    y: Any,
    groups: Any,
    time: Any,
    qualifiers: Qualifiers,
    notices: Notices,
) -> tuple[Models, dict[str, Rows], bool]:
    """Return each target's unfitted model and rows, and whether columns have names."""
    check_same_order(X, groups, "groups")
    check_same_order(X, time, "time")
    given = Measurements.gather(X, y, qualifiers, to_table(X)).typed(model.roles, groups)
    check_no_target(given.table, time, "time", list(given.targets))
    models, rows = one_model_each(model, given), {}
    empty = np.ones(len(given.table), bool)
    for name, member in models.items():
        member.set_params(random_state=seed)
        with notices.of(name):
            own = member._gather(given.table_of(name), name, groups, time, given.targets[name])
        empty &= np.isnan(own.y) & (own.observed.weight != 0)
        rows[name] = replace(own, runs=np.arange(len(own.y)))
    if empty.any() and not empty.all():
        notice(f"Left out {empty.sum():,} of {len(empty):,} rows, which have no target.")
    return models, rows, has_names(X)


def fit_members(
    models: Models, rows: Mapping[str, Rows], by_name: bool, notices: Notices
) -> tuple[dict[str, "BaseRegressor"], Floats]:
    """Return the fitted models, and the correlation of their blind errors."""
    alone, members = [], []
    with task("Fitting the targets", len(models)) as advance:
        for name, model in models.items():
            with notices.of(name):
                alone.append(Member.fit(model, rows[name], by_name))
            advance(0.9)
        for member in alone:
            members.append(Lenders(member.rows, alone).help(member))
            advance(0.1)
    fitted = dict(zip(models, (member.model for member in members), strict=True))
    return fitted, _correlation(members)


def _correlation(members: Sequence[Member]) -> Floats:
    blind, matrix = list(map(_blind_scores, members)), np.eye(len(members))
    for a, b in combinations(range(len(members)), 2):
        _, first, second = np.intersect1d(blind[a][0], blind[b][0], return_indices=True)
        scores, known = np.stack([blind[a][1][:, first], blind[b][1][:, second]], axis=1)
        matrix[a, b] = matrix[b, a] = pair_correlation(scores, known)
    return consistent(matrix)


def _blind_scores(member: Member) -> tuple[Ints, Floats]:
    """Return the runs that were predicted blind, and their `normal_scores`.

    Those count only for the share of a row's variance that is no known error of measurement.
    """
    (rows, _, dist), runs = member.held_out, member.rows.runs
    assert dist is not None and runs is not None
    observed, target = member.rows.observed.take(rows), member.model.setup_.target
    observed = replace(
        observed.scaled(1 / target.scale), values=target.standardise(observed.values)
    )
    scores, known = normal_scores(*pit_spans(dist, observed))
    if observed.known_sd is not None:
        share = (
            1 - (np.nan_to_num(observed.known_sd) / np.maximum(dist.std(), 1e-9)).clip(0, 1) ** 2
        )
        scores, known = scores * np.sqrt(share), known * share
    return runs[rows], np.array([scores, known])
