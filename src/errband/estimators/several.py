"""A model of several targets: a model of each, and the correlation of their errors."""

import os
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np
from sklearn.metrics import r2_score

from errband.core.arrays import Array, Floats, check_shapes
from errband.core.errors import ErrbandError
from errband.core.progress import once_each
from errband.core.random import RandomState, resolve_seed, stream
from errband.core.version import __version__
from errband.distributions.joint import JointPredictive
from errband.distributions.predictive import Predictive
from errband.estimators.model_file import SeveralContents
from errband.estimators.qualifiers import Qualifiers, exact_weights
from errband.estimators.several_arguments import Measurements, Notices, for_each
from errband.estimators.several_fitting import fit_members, gather_members
from errband.estimators.several_updating import find_additions, gather_later
from errband.estimators.sheet import Sheet
from errband.storage.archive import write_archive
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table, read_target

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor

Method = TypeVar("Method", bound=Callable[..., Any])


def by_target(model: "BaseRegressor") -> Mapping[str, "BaseRegressor"]:
    """Return a fitted model of one target for each name. A model of one target is its own."""
    return model.several_.members if model.several_ else {model.target_names_[0]: model}


def predict_joint(model: "BaseRegressor", X: Any) -> JointPredictive:
    """Predict all of a model's targets, even if it has only one."""
    if model.several_:
        return model.several_.predict_dist(X)
    return JointPredictive({model.target_names_[0]: model.predict_dist(X)}, np.eye(1))


def or_several(method: Method) -> Method:
    """Hand a call to its namesake in `Several`, if the model has several targets."""

    @wraps(method)
    def call(model: "BaseRegressor", *args: Any, **options: Any) -> Any:
        if model.several_ is None:
            return method(model, *args, **options)
        answer = getattr(model.several_, method.__name__)(*args, **options)
        if isinstance(answer, Several):
            model.several_, answer = answer, model
        return answer

    return cast(Method, call)


@dataclass(frozen=True)
class Several:
    """The methods are those of `BaseRegressor`. One that changes the model returns a new record.

    `parameters` are the whole model's, since its members have bounds and an effort of their own.
    """

    members: Mapping[str, "BaseRegressor"]
    correlation: Floats
    parameters: dict[str, Any]

    def __post_init__(self) -> None:
        check_shapes(correlation=(self.correlation, (len(self.members),) * 2))
        np.linalg.cholesky(self.correlation)

    @classmethod
    def fit(
        cls, model: "BaseRegressor", X: Any, y: Any, groups: Any, time: Any, given: Qualifiers
    ) -> Self:
        """Fit a copy of `model` to each target."""
        notices, seed = Notices(), resolve_seed(model.random_state)
        unfitted, rows, named = gather_members(model, seed, X, y, groups, time, given, notices)
        members, correlation = fit_members(unfitted, rows, named, notices)
        notices.give()
        return cls(members, correlation, model.get_params(deep=False) | {"random_state": seed})

    @property
    def first(self) -> "BaseRegressor":
        """A member, for what they all share."""
        return next(iter(self.members.values()))

    @cached_property
    def schema(self) -> Schema:
        """Each column as the member with the most rows reads it, among those that use it."""
        ranked = sorted(self.members.values(), key=lambda member: -member.setup_.rows)
        alike = zip(*(member.schema_.fields for member in ranked), strict=True)
        fields = (next((f for f in each if f.role != IGNORED), each[0]) for each in alike)
        targets = (target for each in self.members.values() for target in each.schema_.targets)
        missing = dict.fromkeys(word for each in ranked for word in each.schema_.missing)
        return replace(
            ranked[0].schema_, fields=tuple(fields), targets=tuple(targets), missing=tuple(missing)
        )

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Return (rows, targets)."""
        mean, std = np.stack(self._each(X, lambda member, t: member.predict(t, True)), axis=-1)
        return (mean, std) if return_std else mean

    def predict_dist(self, X: Any, y_sd: Any = None) -> JointPredictive:
        """Tie the members' distributions together."""
        sds = for_each(y_sd, list(self.members), "y_sd")

        def predict(member: "BaseRegressor", table: Table) -> tuple[Predictive, Floats]:
            sd = sds.get(member.setup_.target.label)
            dist = member.predict_dist(table, y_sd=sd)
            if sd is None and member.state_.known_noise is None:
                return dist, np.ones(len(dist))
            perfect = member.predict_dist(table, y_sd=0).std()
            return dist, (perfect / np.maximum(dist.std(), 1e-300)) ** 2

        margins, shares = zip(*self._each(X, predict), strict=True)
        named = dict(zip(self.members, margins, strict=True))
        return JointPredictive(named, self.correlation, np.column_stack(shares))

    def flags(self, X: Any) -> Array:
        """Name what is unusual in a row for any of the targets."""
        rows = zip(*self._each(X, lambda member, table: member.flags(table)), strict=True)
        entries = (dict.fromkeys("; ".join(filter(None, row)).split("; ")) for row in rows)
        return np.array(["; ".join(each) for each in entries], dtype=object)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Average the targets' R², each over the rows that have it."""
        table = self.first._table(X)
        given = Measurements.gather(X, y, Qualifiers(), table, list(self.members))
        scores = []
        for name in given.targets:
            column = read_target(given.table, name)
            if len(rows := np.flatnonzero(~np.isnan(measured := column.numbers))):
                weights = exact_weights(column, sample_weight)
                weights = None if weights is None else np.asarray(weights)[rows]
                predicted = self.members[name].predict(table.take(rows))
                scores.append(r2_score(measured[rows], predicted, sample_weight=weights))
        if not scores:
            raise ErrbandError("Every target is blank in every row, so there is nothing to score.")
        return float(np.mean(scores))

    def sample_function(self, X: Any, size: int = 1, random_state: RandomState = None) -> Floats:
        """Return (size, rows, targets). The targets' functions are drawn independently."""
        rng = stream(resolve_seed(random_state), "targets")
        draws = self._each(X, lambda m, t: m.sample_function(t, size, int(rng.integers(2**63))))
        return np.stack(draws, axis=-1)

    def _add(
        self, X: Any, y: Any, groups: Any, qualifiers: Qualifiers, quick: bool, allow_repeats: bool
    ) -> Self:
        """Add each target's new results. Unless `quick`, all the targets are fitted again."""
        self.first._check_refittable(quick)
        members, notices = dict(self.members), Notices()
        later = gather_later(members, X, y, qualifiers)
        additions = find_additions(members, later, groups, allow_repeats, notices)
        rows: dict[str, Any] = {}
        for name, member in self.members.items():
            with notices.of(name):
                if name in additions:
                    members[name], rows[name] = member._with(additions[name], quick)
                elif not quick:
                    rows[name] = member.training_rows_
                    copy(member)._end_guarantee()
        correlation = self.correlation
        if not quick:
            members, correlation = fit_members(members, rows, self.first.setup_.by_name, notices)
        notices.give()
        return replace(self, members=members, correlation=correlation)

    def recalibrate(
        self, X: Any, y: Any = None, *, allow_repeats: bool = False, **qualifiers: Any
    ) -> Self:
        """Recalibrate each target that the rows have. The correlation stays."""
        members, notices = {name: copy(each) for name, each in self.members.items()}, Notices()
        sheet = Sheet.later(X, y, None, self.schema, paired=list(qualifiers.values()))
        later = gather_later(members, sheet.X, sheet.given_y, Qualifiers(**qualifiers))
        for name, given in later.targets.items():
            with notices.of(name):
                table = later.table_of(name)
                members[name].recalibrate(
                    table, name, allow_repeats=allow_repeats, **given._asdict()
                )
        notices.give()
        return replace(self, members=members)

    def save(self, path: str | os.PathLike[str], include_data: bool = True) -> None:
        """Write the members into one file."""
        from errband.estimators.base import without_rows

        members = (self if include_data else self.with_each(without_rows)).members
        parts = tuple(member._contents() for member in members.values())
        parameters = dict(self.parameters)
        if parameters["bounds"] is not None:  # they may have come as any kind of pair
            parameters["bounds"] = {
                name: part.parameters["bounds"] for name, part in zip(members, parts, strict=True)
            }
        write_archive(path, SeveralContents(__version__, parameters, parts, self.correlation))

    def with_each(self, change: Callable[["BaseRegressor"], "BaseRegressor"]) -> Self:
        """Put a changed copy in the place of each member."""
        members, notices = {}, Notices()
        for name, member in self.members.items():
            with notices.of(name):
                members[name] = change(member)
        notices.give()
        return replace(self, members=members)

    def _each(self, X: Any, function: Callable[["BaseRegressor", Table], Any]) -> list[Any]:
        table = self.first._table(X)
        with once_each():
            return [function(member, table) for member in self.members.values()]
