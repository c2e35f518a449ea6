"""The plain models that any other should beat."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats
from errband.core.options import check_choice
from errband.core.random import RandomState
from errband.distributions.predictive import Predictive
from errband.estimators.published import PublishedRegressor
from errband.inference.gaussian_process import GaussianProcess, fit_gaussian_process
from errband.inference.held_out import Training
from errband.inference.last_layer import Posterior
from errband.inference.observations import Observations
from errband.inference.ridge import extend_ridge, fit_ridge
from errband.inference.training_data import TrainingData


@dataclass(frozen=True)
class BaselineState:
    """At most one of the two. The constant model needs nothing but the target's own scaling."""

    ridge: Posterior | None = None
    process: GaussianProcess | None = None


class BaselineRegressor(PublishedRegressor):
    """A plain model, chosen by `method`.

    `constant` ignores the inputs, and predicts a Normal with the target's mean and variance.
    `ridge` is Bayesian linear regression. `gp` is an exact Gaussian process with a length scale for
    each input, on at most 2,000 sampled rows. With `calibrate`, held-out rows set the intervals.
    """

    _state_type = BaselineState
    state_: BaselineState

    def __init__(
        self,
        method: str = "ridge",
        *,
        calibrate: bool = True,
        bounds: tuple[float | None, float | None] | None = None,
        roles: Mapping[str, str] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.method = method
        self.calibrate = calibrate
        self.bounds = bounds
        self.roles = roles
        self.random_state = random_state

    def _training(self, data: TrainingData) -> Training:
        check_choice("method", self.method, ("constant", "ridge", "gp"))
        return Training(lambda rows, _length: self._train(rows))

    def _train(self, data: TrainingData) -> BaselineState:
        if self.method == "ridge":
            return BaselineState(ridge=fit_ridge(data.x, data.y))
        if self.method == "gp":
            return BaselineState(process=fit_gaussian_process(data.x, data.y, data.seed))
        return BaselineState()

    def _fit_bytes(self, rows: int, inputs: int) -> float:
        return 20.0 * rows * inputs + 56 * inputs**2 * (self.method == "ridge")

    def _anonymous(self) -> Self:
        if self.state_.ridge:
            self._check_rows_outnumber(len(self.state_.ridge.mean))
        return super()._anonymous() if self.state_.process else copy(self)

    def _predict(self, x: Floats) -> Predictive:
        mean, model_variance, noise_variance, df = np.zeros(len(x)), np.zeros(len(x)), 1.0, np.inf
        if ridge := self.state_.ridge:
            mean, model_variance = ridge.location(x), ridge.model_variance(x)
            noise_variance, df = ridge.noise_variance, ridge.df
        elif process := self.state_.process:
            (mean, model_variance), noise_variance = process.predict(x), process.noise_variance
        return Predictive(mean[:, None], np.array(noise_variance), model_variance[:, None], df)

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        if ridge := self.state_.ridge:
            weights = rng.standard_normal((count, len(ridge.mean)))
            weights *= np.sqrt(ridge.df / rng.chisquare(ridge.df, (count, 1)))
            return ridge.location(x) + weights @ ridge.loadings(x).T
        if process := self.state_.process:
            return process.draw(x, count, rng)
        return super()._draw(x, count, rng)

    def _update(self, x: Floats, observed: Observations) -> BaselineState:
        if ridge := self.state_.ridge:
            return BaselineState(ridge=extend_ridge(ridge, x, observed.values))
        if process := self.state_.process:
            rows, targets = np.vstack([process.x, x]), np.r_[process.y, observed.values]
            return BaselineState(process=replace(process, x=rows, y=targets))
        return super()._update(x, observed)
