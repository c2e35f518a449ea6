"""How every estimator learns and is kept: fit, update, recalibrate and save."""

import os
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.pairing import check_same_order
from errband.core.parallel import single_threaded_blas
from errband.core.progress import Muted, notice, reporting
from errband.core.random import resolve_seed
from errband.core.version import __version__
from errband.estimators.fitted import FittedRegressor
from errband.estimators.history import Event, History
from errband.estimators.inputs import (
    check_room,
    check_size,
    check_within,
    gather_rows,
    has_names,
    measured_rows,
    read_bounds,
    read_columns,
    to_table,
)
from errband.estimators.lenders import Lender, lent_inputs, with_lent
from errband.estimators.model_file import Contents, Output, SeveralContents
from errband.estimators.qualifiers import (
    Qualifiers,
    check_some_exact,
)
from errband.estimators.recalibrating import recalibration
from errband.estimators.retention import retained
from errband.estimators.rows import Rows
from errband.estimators.screening import screened
from errband.estimators.setup import Batch, Setup, prepare
from errband.estimators.several import Several, or_several
from errband.estimators.several_arguments import count_targets, lists_names
from errband.estimators.sheet import Sheet
from errband.estimators.timing import find_drift, following, read_times, report_drift, with_time
from errband.estimators.unfinished import Unfinished, remember
from errband.estimators.updating import Addition, NothingNew, find_addition, gather_new_rows
from errband.inference.observations import Observations
from errband.inference.training_data import Fitted, TrainingData
from errband.storage.archive import write_archive
from errband.storage.codec import decode

_MOST_COPIED = 10**7  # cells


class BaseRegressor(FittedRegressor):
    """The shell round a method.

    A subclass has the parameters `bounds`, `roles` and `random_state`, sets `_state_type`, and
    gives `_fit` and `_predict`. It may give `_draw` and `_update`. Its family in the table of names
    is its `method` parameter, or else `_name`.
    """

    revision: ClassVar[int] = 1  # raise it when the same rows and seed give other predictions
    _state_type: ClassVar[Any]
    _holds_only_weights: ClassVar[bool] = False  # so that its state can be saved without the rows
    _uses_groups: ClassVar[bool] = False
    _uses_time: ClassVar[bool] = False
    _takes_several: ClassVar[bool] = False
    _scales_robustly: ClassVar[bool] = False
    _fewest_rows: ClassVar[int] = 3

    training_rows_: Rows | None
    unfinished_: Unfinished = Unfinished()

    def _fit(self, data: TrainingData) -> Any:
        """Return the fitted state, an instance of `_state_type`, or a `Fitted` one."""
        raise NotImplementedError

    def _update(self, x: Floats, observed: Observations) -> Any:
        """Return the state after also learning these standardised rows, without a refit."""
        raise ErrbandError(f"{self._called} has no quick update. Refit it instead.")

    def _comment(self, rows: Rows) -> None:
        """Give any notices about the fit that has just been made."""

    def _fit_bytes(self, rows: int, inputs: int) -> float:
        """Estimate the memory of a fit, if it takes more than the matrix and a copy or two."""
        return 0

    def _anonymous(self) -> Self:
        """Return a copy whose state holds no row."""
        if not self._holds_only_weights:
            raise ErrbandError(
                f"{self._called} is nothing but its training rows, so it cannot be saved without "
                "them. Use the default model."
            )
        return copy(self)

    def _check_rows_outnumber(self, weights: int) -> None:
        """A last layer's covariance spans its rows' features, so it shows each of too few rows."""
        if self.setup_.rows <= weights:
            raise ErrbandError(
                f"{self._called} has {weights:,} weights in its last layer, from which its "
                f"{self.setup_.rows:,} rows can be worked out, so it cannot be saved without them. "
                "Use the default model."
            )

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        time: Any = None,
        sample_weight: Any = None,
        y_sd: Any = None,
        censoring: Any = None,
        failed: Any = None,
    ) -> Self:
        """Learn to predict `y` from `X`.

        Parameters
        ----------
        X : array, data frame or Table
            The inputs, a row for each case. A frame may hold text, dates and blanks. Columns are
            matched by name if both sides have names, and otherwise by position.
        y : array, data frame, str or list of str
            The target's values, or the name of its column in `X`. Rows where it is blank are left
            out. The default model takes several targets: a column for each, or their names.
        groups : array or str, optional
            A label for each row, or the name of their column. The default model then calibrates its
            intervals for rows of new groups.
        time : array or str, optional
            A date or a number for each row, or the name of their column. The default model then
            calibrates its intervals for later rows, and favours recent ones if that predicts
            better. If the times are a column of `X`, it is an input.
        sample_weight : array or str, optional
            How much each row matters, or the name of that column. Only the ratios count, and 0
            leaves a row out. A weight never narrows a row's noise.
        y_sd : array or str, optional
            Each measurement's known standard deviation, in the target's unit, or the name of that
            column. A blank is unknown.
        censoring : array or str, optional
            -1 where the truth is below `y`, 0 where it is exact and 1 where it is above, or the
            name of that column. A column named by one of these three is not an input. With several
            targets, `y_sd` and `censoring` are dicts by target, or have a column for each.
        failed : str, list of str or array of bool, optional
            What stands in the target of a run that gave no result, or a mask of such runs. They are
            remembered for `suggest`, and so are rows with no target at all, as pending.

        Returns
        -------
        self
            The fitted model.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> model = make_model("ridge").fit(runs, "rate")
        >>> model.n_features_in_
        1
        """
        qualifiers = Qualifiers(sample_weight, y_sd, censoring)
        sheet = Sheet.read(X, y, failed, paired=(groups, time, *qualifiers))
        sheet.check_some_succeeded()
        self._fit_targets(sheet.X, sheet.y, groups, time, qualifiers)
        remember(self, Unfinished.of(sheet, self), sheet.words)
        return self

    def _fit_targets(self, X: Any, y: Any, groups: Any, time: Any, qualifiers: Qualifiers) -> None:
        if count_targets(X, y) > 1:
            self._check_takes_several()
            several = Several.fit(self, X, y, groups, time, qualifiers)
            self.__dict__ = {key: value for key, value in vars(self).items() if key[-1] != "_"}
            self.several_ = several
            return
        rows = self._gather(X, y[0] if lists_names(X, y) else y, groups, time, qualifiers)
        self._fit_rows(rows, has_names(X))
        self.setup_ = replace(self.setup_, history=History(Event.now(rows)))
        self.__dict__.pop("several_", None)

    def _check_takes_several(self) -> None:
        if not self._takes_several:
            raise ErrbandError(f"{self._called} takes only one target. Use the default model.")

    def _gather(self, X: Any, y: Any, groups: Any, time: Any, qualifiers: Qualifiers) -> Rows:
        rows = self._usable(screened(gather_rows(X, y, groups, qualifiers), self.roles), qualifiers)
        if time is not None:
            check_same_order(X, time, "time")
            grouping = isinstance(time, str) and time == rows.group_name
            rows = with_time(rows, read_times(to_table(X), time) if grouping else time, self.roles)
        if rows.target.unit == "h":
            notice("The target is a duration or a time, so it is predicted as a number of hours.")
        return rows

    def update(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        sample_weight: Any = None,
        y_sd: Any = None,
        censoring: Any = None,
        failed: Any = None,
        quick: bool = False,
        allow_repeats: bool = False,
    ) -> Self:
        """Add results, after saying how many fell inside their predicted intervals.

        Rows that the model already has are left out, and a corrected row replaces the old one. If
        anything fails, the model is left as it was.

        Parameters
        ----------
        X : array, data frame or Table
            The new rows.
        y : array, data frame, str or list of str, optional
            Their targets. By default, the columns named in `fit`.
        groups : array or str, optional
            Their groups, if the model has any. By default, the column named in `fit`.
        sample_weight, y_sd, censoring : array or str, optional
            As in `fit`. By default, the columns named there.
        failed : str, list of str or array of bool, optional
            As in `fit`. The words given there still count.
        quick : bool, default False
            Update only the last layer, in place of a refit on all the rows.
        allow_repeats : bool, default False
            Add every row, even one that equals an old one.

        Returns
        -------
        self
            The updated model.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> model = make_model("ridge").fit(runs, "rate")
        >>> model = model.update(pd.DataFrame({"temp": [80], "rate": [7.0]}))
        >>> model.flags(pd.DataFrame({"temp": [70]})).tolist()
        ['']
        """
        check_is_fitted(self)
        qualifiers = Qualifiers(sample_weight, y_sd, censoring)
        sheet = Sheet.later(X, y, failed, self.schema_, paired=(groups, *qualifiers))
        unfinished = self.unfinished_.followed_by(sheet, self, allow_repeats)
        try:
            if unfinished.added == self.unfinished_.added or not sheet.blank.all():
                self._add(sheet.X, sheet.given_y, groups, qualifiers, quick, allow_repeats)
        except NothingNew:
            if unfinished.added == self.unfinished_.added:
                raise
        remember(self, unfinished, sheet.words)
        return self

    @or_several
    def _add(
        self, X: Any, y: Any, groups: Any, qualifiers: Qualifiers, quick: bool, allow_repeats: bool
    ) -> Self:
        self._check_refittable(quick)
        rows = self._gather_new(X, y, groups, qualifiers)
        new, joined = self._with(self._find_addition(rows, allow_repeats), quick)
        if joined and not quick:
            new.set_params(random_state=self.setup_.seed)._fit_rows(joined, self.setup_.by_name)
        self.__dict__.update(vars(new), random_state=self.random_state)
        return self

    def _check_refittable(self, quick: bool) -> None:
        if self.training_rows_ is None and not quick:
            raise ErrbandError(
                "The model does not hold its training rows, so it cannot be refitted. Give "
                f"{option('quick', True)}, or fit a table of the old and the new rows together."
            )

    def _gather_new(self, X: Any, y: Any, groups: Any, qualifiers: Qualifiers) -> Rows:
        y = y[0] if lists_names(X, y) and len(y) == 1 else y
        old, sheet = self.training_rows_, Sheet.later(X, y, None, self.schema_)
        X, y = sheet.X, sheet.given_y
        rows = gather_new_rows(self.setup_, old, X, y, groups, self.roles, qualifiers)
        self._check_honoured((rows := self._usable(rows, qualifiers)).observed)
        return rows

    def _gather_ungrouped(self, X: Any, y: Any, qualifiers: Qualifiers) -> Rows:
        """Read rows that will only be scored. Nothing is held out, so groups play no part."""
        ungrouped, old = copy(self), self.training_rows_
        ungrouped.training_rows_ = old and replace(old, groups=None)
        return ungrouped._gather_new(X, y, None, qualifiers)

    def _find_addition(self, rows: Rows, allow_repeats: bool) -> Addition:
        predicted = self._predict_table(rows.table, rows.observed.known_sd)
        return find_addition(self.setup_, self.training_rows_, rows, predicted, allow_repeats)

    def _with(self, addition: Addition, quick: bool) -> tuple[Self, Rows | None]:
        """Return a copy, and the old and the new rows together. If `quick`, it has learnt them."""
        addition.report(quick)
        setup, old = self.setup_, self.training_rows_
        new, joined = copy(self), old and addition.joined(old)
        new.setup_ = setup = replace(setup, history=setup.history.with_update(addition.rows))
        new._end_guarantee()
        if addition.repeats and "allow_repeats" in self.get_params():
            new.set_params(allow_repeats=True)
        if quick:
            x, observed = addition.for_quick_update(setup, keeps_rows=old is not None)
            with single_threaded_blas():
                new.state_ = self._update(x, observed)
            batch = Batch.of(addition.rows.y)
            new.setup_ = replace(
                setup, rows=setup.rows + batch.rows, batches=(*setup.batches, batch)
            )
            new.training_rows_ = joined and retained(joined, setup.schema)
        return new, joined

    @or_several
    def recalibrate(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        y_sd: Any = None,
        censoring: Any = None,
        allow_repeats: bool = False,
    ) -> Self:
        """Leave the fit alone, and conformalise the whole distribution on fresh rows.

        If n fresh rows and a new one are exchangeable, an interval holds the new one with a chance
        of at least its level, and without ties at most 2/(n + 1) more. Each call replaces the last.

        Parameters
        ----------
        X : array, data frame or Table
            At least 19 rows. Any that the model has learnt are left out.
        y : array, data frame, str or list of str, optional
            Their targets. By default, the columns named in `fit`.
        sample_weight, y_sd, censoring : array or str, optional
            As in `fit`. By default, the columns named there.
        allow_repeats : bool, default False
            Use every row, even one that equals a training row.

        Returns
        -------
        self
            The recalibrated model.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import make_model
        >>> X, noise = np.random.default_rng(0).normal(size=(2, 400, 1))
        >>> model = make_model("ridge", random_state=0).fit(X[:200], (X + noise)[:200, 0])
        >>> model = model.recalibrate(X[200:], (X + 3 * noise)[200:, 0])
        >>> model.predict_dist([[0.0]]).std().round()
        array([3.])
        """
        check_is_fitted(self)
        rows = self._gather_ungrouped(X, y, Qualifiers(sample_weight, y_sd, censoring))
        fresh = self._find_addition(rows, allow_repeats).without_corrections()
        self.probability_map_ = recalibration(fresh)
        history = self.setup_.history.with_recalibration(fresh.rows)
        self.setup_ = replace(self.setup_, history=history)
        fresh.report(quick=False)
        return self

    def _usable(self, rows: Rows, given: Qualifiers) -> Rows:
        """Drop the errors in cells such as `12.3 ± 0.4`, if the method has no use for them."""
        if self._uses_qualifiers or given.y_sd is not None or rows.observed.known_sd is None:
            return rows
        notice(f"{self._called} cannot use the errors in the target's cells, only the values.")
        return replace(rows, observed=replace(rows.observed, known_sd=None))

    def _end_guarantee(self) -> None:
        """Keep a conformal map as a plain one, since the model under it is changing."""
        if self.probability_map_ and self.probability_map_.ranked is not None:
            notice("The model is changing, so the guarantee of its recalibration ends.")
        if self.probability_map_:
            self.probability_map_ = replace(self.probability_map_, ranked=None, estimated_on=0)

    def _fit_rows(
        self,
        rows: Rows,
        by_name: bool,
        fit: Callable[[TrainingData], Any] | None = None,
        lenders: Sequence[Lender] = (),
    ) -> Fitted:
        rows, setup, fitted = self._learn(given := measured_rows(rows), by_name, fit, lenders)
        held_out = None if rows.timed else fitted.held_out
        if held_out and (drift := find_drift(given, setup.schema, held_out, self._uses_time)):
            report_drift(drift.name, self._uses_time)
            with reporting(Muted()):  # the same rows again, so the same notices
                timed = following(given, drift.name, self.roles)
                rows, setup, fitted = self._learn(timed, by_name, fit, ())
        self.state_, self.rescaling_ = fitted.state, fitted.rescaling
        self.probability_map_ = fitted.probability_map
        # The table may be a view of the caller's array. Only one too large to double is left so.
        small = len(rows.y) * len(setup.schema.sources) <= _MOST_COPIED
        rows = retained(rows, setup.schema)
        history = self.setup_.history if hasattr(self, "setup_") else History(Event.now(rows))
        setup = replace(setup, history=history)
        self.setup_, self.training_rows_ = setup, deepcopy(rows) if small else rows
        self._comment(rows)
        return fitted

    def _learn(
        self,
        rows: Rows,
        by_name: bool,
        fit: Callable[[TrainingData], Any] | None,
        lenders: Sequence[Lender],
    ) -> tuple[Rows, Setup, Fitted]:
        rows, setup, data = self._prepare(rows, by_name)
        if lenders:
            data, inputs = with_lent(data, setup.inputs, lent_inputs(lenders, rows.table))
            lenders = tuple(lender.lending_to(rows.table) for lender in lenders)
            setup = replace(setup, inputs=inputs, lenders=lenders)
        with single_threaded_blas():
            fitted = (fit or self._fit)(data)
        fitted = fitted if isinstance(fitted, Fitted) else Fitted(fitted)
        atom = None if fitted.atom_row is None else float(rows.y[fitted.atom_row])
        target = replace(setup.target, skew=fitted.skew, atom=atom)
        return rows, replace(setup, targets=(target,)), fitted

    def _prepare(self, rows: Rows, by_name: bool) -> tuple[Rows, Setup, TrainingData]:
        """Keep the measured rows, decide how to read their columns, and standardise them."""
        rows = measured_rows(rows)
        if rows.groups is not None and not self._uses_groups:
            raise ErrbandError("Only the default model calibrates for groups.")
        if rows.timed and not self._uses_time:
            raise ErrbandError("Only the default model calibrates forwards in time.")
        self._check_honoured(rows.observed)
        check_some_exact(rows)
        self._check_enough(rows)
        bounds, seed = read_bounds(self.bounds, rows.target.label), resolve_seed(self.random_state)
        check_within(rows, bounds)
        check_size(rows)
        rows, schema = read_columns(rows, self.roles)
        check_room(len(rows.y), schema, self._fit_bytes(len(rows.y), len(schema.sources)))
        return rows, *prepare(rows, schema, by_name, bounds, seed, self._scales_robustly)

    def _check_enough(self, rows: Rows) -> None:
        if len(rows.y) < self._fewest_rows:
            raise ErrbandError(
                f"Too few rows to fit: this model needs {self._fewest_rows} with a target, and "
                f"there are {len(rows.y)} (n_samples={len(rows.y)})."
            )

    @or_several
    def save(self, path: str | os.PathLike[str], include_data: bool = True) -> None:
        """Write the model file, which `errband.load` and the commands read.

        Parameters
        ----------
        path : str or path
            The file to write or replace.
        include_data : bool, default True
            Keep the training rows, which a refit by `update` needs. If False, no part of the file
            is a row, and the default model is fitted afresh from summaries.

        Returns
        -------
        None
            Nothing.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> model = make_model("ridge").fit(runs, "rate")
        >>> from errband import load
        >>> model.save("rate.errband")
        >>> load("rate.errband").n_features_in_
        1
        """
        check_is_fitted(self)
        write_archive(path, (self if include_data else without_rows(self))._contents())

    def _contents(self) -> Contents:
        setup = self.setup_
        parameters = self.get_params(deep=False) | {"random_state": setup.seed}
        if self.bounds is not None:  # they may have come as any kind of pair
            parameters["bounds"] = [b if np.isfinite(b) else None for b in setup.target.bounds]
        outputs = (Output(self.state_, self.probability_map_, self.rescaling_),)
        kept = (self.training_rows_, self.unfinished_)
        return Contents(__version__, self._family, parameters, setup, outputs, *kept)

    @classmethod
    def _restored(cls, contents: Contents) -> Self:
        options = {
            k: tuple(v) if isinstance(v, list) else v for k, v in contents.parameters.items()
        }
        model, (output,) = cls(**options), contents.outputs
        model.setup_, model.probability_map_ = contents.setup, output.probability_map
        model.state_, model.rescaling_ = model._decoded(output.state), output.rescaling
        model.training_rows_ = contents.rows and retained(contents.rows, model.schema_)
        model.unfinished_ = contents.unfinished
        # Parts that are each sound may still not fit together.
        model._predict(np.zeros((1, len(model.setup_.inputs.scale))))
        for lender in model.setup_.lenders:
            lender.state.predict(np.zeros((1, len(lender.inputs.scale))))
        return model

    def _decoded(self, state: Any) -> Any:
        return decode(state, self._state_type)

    @classmethod
    def _restored_several(cls, contents: SeveralContents) -> Self:
        model = cls(**contents.parameters)
        members = {part.setup.target.label: cls._restored(part) for part in contents.members}
        model.several_ = Several(members, contents.correlation, contents.parameters)
        model.unfinished_ = model.several_.first.unfinished_
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = self._takes_several
        return tags


def without_rows(model: BaseRegressor) -> BaseRegressor:
    """Return the model that `save` writes if `include_data` is False."""
    if model.several_:
        bare = copy(model)
        bare.several_, bare.unfinished_ = model.several_.with_each(without_rows), Unfinished()
        return bare
    if model.setup_.anonymous:
        return model
    bare = model._anonymous()
    schema = replace(bare.schema_.anonymous(), failed=model.schema_.failed)
    batches = model.setup_.batches
    bare.setup_ = replace(bare.setup_, schema=schema, batches=batches, anonymous=True)
    bare.training_rows_, bare.unfinished_ = None, Unfinished()
    return bare
