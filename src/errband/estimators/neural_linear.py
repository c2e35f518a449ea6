"""The estimator for the five models of Ober & Rasmussen (2019), tuned or as they come."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import check_choice, check_flag
from errband.core.progress import task
from errband.core.random import RandomState
from errband.distributions.predictive import Predictive
from errband.estimators.inputs import Bounds, gather_rows, has_names
from errband.estimators.layers import checked_sizes
from errband.estimators.published import PublishedRegressor
from errband.estimators.screening import screened
from errband.estimators.validation import Validation
from errband.inference.held_out import Training
from errband.inference.neural_linear import NeuralLinear
from errband.inference.observations import Observations
from errband.inference.point_network import PointNetwork
from errband.inference.recipes import RECIPES, Task
from errband.inference.training_data import TrainingData
from errband.tuning.optimizer import Trial

_TRIALS = 60  # 10 random and 50 guided


@dataclass(frozen=True)
class NeuralLinearState:
    """The model, the settings it was trained with, and the trials that chose them."""

    model: PointNetwork | NeuralLinear
    settings: dict[str, float]
    trials: tuple[Trial, ...]


class NeuralLinearRegressor(PublishedRegressor):
    """A ReLU network whose last layer is an exact Bayesian linear regression.

    These are the models of Ober & Rasmussen (2019), as published. They can overfit a small table
    and be far too sure of themselves. For error bars to act on, use `ErrbandRegressor`.

    Parameters
    ----------
    method : str
        "map", "map-nl", "reg-nl", "bn-ml" or "bn-bo". "map" is the plain network.
    depth : int
        The number of hidden layers.
    width : int
        The number of units in each.
    tune : bool
        Choose the training settings on validation rows, then train again on all the rows.
    slice_sampling : bool
        Average over the last layer's prior. Without it, "map-nl" is "map".
    validation_fraction : float
        The share of the rows that `tune` validates on.
    calibrate : bool, default True
        Set the intervals, and where an untuned training stops, on held-out rows. False gives the
        method exactly as published.
    bounds : (low, high), optional
        Limits that the target cannot pass, such as `(0, None)`.
    roles : dict, optional
        How to use the named columns, in place of the guess: "number", "category", "date" or
        "ignored".
    random_state : int, optional
        The seed. None picks one, which `save` stores.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import NeuralLinearRegressor
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> model = NeuralLinearRegressor(method="bn-ml", depth=1, width=5, random_state=0).fit(X, y)
    >>> print(model.predict([[0.5]]).round())
    [1.]
    """

    _holds_only_weights = True
    _state_type = NeuralLinearState
    state_: NeuralLinearState

    def __init__(
        self,
        *,
        method: str = "bn-bo",
        depth: int = 2,
        width: int = 50,
        tune: bool = False,
        slice_sampling: bool = True,
        validation_fraction: float = 0.2,
        calibrate: bool = True,
        bounds: Bounds = None,
        roles: Mapping[str, str] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.method = method
        self.depth = depth
        self.width = width
        self.tune = tune
        self.slice_sampling = slice_sampling
        self.validation_fraction = validation_fraction
        self.calibrate = calibrate
        self.bounds = bounds
        self.roles = roles
        self.random_state = random_state

    @property
    def settings_(self) -> dict[str, float]:
        """The settings that the network was trained with.

        Returns
        -------
        dict
            Each setting by name.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import NeuralLinearRegressor
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> model = NeuralLinearRegressor(method="bn-ml", depth=1, width=5).fit(X, y)
        >>> model.settings_["learning_rate"]
        0.001
        """
        check_is_fitted(self)
        return dict(self.state_.settings)

    @property
    def trials_(self) -> list[Trial]:
        """What `tune` tried.

        Returns
        -------
        list of Trial
            Each one's `params`, and its `score`: the mean validation log likelihood, standardised.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import NeuralLinearRegressor
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> model = NeuralLinearRegressor(method="bn-ml", depth=1, width=5).fit(X, y)
        >>> model.trials_  # it was not tuned
        []
        """
        check_is_fitted(self)
        return list(self.state_.trials)

    def _training(self, data: TrainingData) -> Training:
        self._check_options()
        sizes = checked_sizes(data.x.shape[1], self.width, self.depth)[:-1]
        recipe = RECIPES[self.method](len(data.y))
        settings, trials = recipe.untuned, list[Trial]()
        if self.tune:
            whole = Task(data.x, data.y, sizes, data.seed, lambda _share: None)
            trials = self._validation(whole).search(recipe, _TRIALS)
            settings = max(
                trials, key=lambda t: -math.inf if math.isnan(t.score) else t.score
            ).params

        def train(rows: TrainingData, length: int | None) -> NeuralLinearState:
            used = settings | ({} if length is None else {recipe.length: length})
            with task("Training", 1) as advance, explaining_divergence():
                model = recipe.train(Task(rows.x, rows.y, sizes, rows.seed, advance), used)
            return NeuralLinearState(model, used, tuple(trials))

        return Training(train, None if self.tune else int(settings[recipe.length]), self._finish)

    def _validation(self, whole: Task) -> Validation:
        return Validation.cut(whole, self.validation_fraction)

    def _finish(self, state: NeuralLinearState, data: TrainingData) -> NeuralLinearState:
        """Do the slice sampling, if this model has any, on a trained network."""
        if self.method == "map" or not self.slice_sampling:
            return state
        model = state.model
        with explaining_divergence():
            if isinstance(model, PointNetwork):
                model = NeuralLinear.from_point(model, data.x, data.y)
            return replace(state, model=model.with_sampled_priors(data.seed))

    def _check_options(self) -> None:
        check_choice("method", self.method, RECIPES)
        check_flag("tune", self.tune)
        check_flag("slice_sampling", self.slice_sampling)
        share: Any = self.validation_fraction
        if not (isinstance(share, Real) and 0 < float(share) < 1):
            raise ErrbandError(f"validation_fraction must be between 0 and 1, not {share!r}.")

    def _anonymous(self) -> Self:
        if isinstance(self.state_.model, NeuralLinear):
            self._check_rows_outnumber(self.state_.model.summary.width + 1)
        return super()._anonymous()

    def _predict(self, x: Floats) -> Predictive:
        return self.state_.model.predict(x)

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        if isinstance(self.state_.model, PointNetwork):
            return super()._draw(x, count, rng)
        return self.state_.model.draw(x, count, rng)

    def _update(self, x: Floats, observed: Observations) -> NeuralLinearState:
        if isinstance(self.state_.model, PointNetwork):
            return super()._update(x, observed)
        model = self.state_.model.add(x, observed.values)
        if len(model.priors) > 1:
            model = model.with_sampled_priors(self.setup_.seed)
        return replace(self.state_, model=model)


def shared_stage(model: NeuralLinearRegressor) -> NeuralLinearRegressor:
    """Return the unfitted model that trains this one's network, and does nothing more.

    A calibrated model shares no work, since its folds are part of its fit.
    """
    if model.calibrate:
        return clone(model)
    method = "map" if model.method == "map-nl" else model.method
    return clone(model).set_params(method=method, slice_sampling=False)


def fit_from(
    model: NeuralLinearRegressor, stage: NeuralLinearRegressor, X: Any, y: Any
) -> NeuralLinearRegressor:
    """Do what `fit` does, given its `shared_stage` already fitted to the same rows."""
    model._check_options()
    rows = screened(gather_rows(X, y), model.roles)
    model._fit_rows(rows, has_names(X), partial(model._finish, stage.state_))
    return model


@contextmanager
def explaining_divergence() -> Iterator[None]:
    """Turn a diverged training into an error that says what to try."""
    try:
        yield
    except FloatingPointError:
        raise ErrbandError(
            "The training diverged. Try another seed, a smaller network, or the default model."
        ) from None
