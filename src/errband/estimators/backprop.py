"""The baselines of probabilistic backpropagation: plain (`bp`) and variational (`vi`) training.

Both are scored on a validation fifth of the rows, and then trained again on all of them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import check_choice, check_flag
from errband.core.random import RandomState, stream
from errband.distributions.predictive import Predictive
from errband.estimators.inputs import Bounds
from errband.estimators.layers import checked_sizes
from errband.estimators.published import PublishedRegressor
from errband.inference import bp, vi
from errband.inference.held_out import Training
from errband.inference.network_draws import DRAWS, NetworkDraws
from errband.inference.training_data import TrainingData
from errband.tuning.optimizer import BayesianOptimizer
from errband.tuning.space import Range

_PASSES, _TRIALS = 40, 30
_LEAST_NOISE = 1e-8
_RANGES: dict[str, dict[str, Range]] = {
    "bp": {"rate": (1e-4, 1e-1, "log"), "momentum": (0.0, 0.99), "decay": (1e-4, 1e2, "log")},
    "vi": {
        "rate": (1e-4, 1e-1, "log"),
        "spread_rate": (1e-3, 0.3, "log"),
        "first_spread": (1e-4, 0.3, "log"),
    },
}
_UNTUNED = {
    "bp": {"rate": 0.005, "momentum": 0.9, "decay": 0.1},
    "vi": {"rate": 0.005, "spread_rate": 0.03, "first_spread": 0.01},
}


@dataclass(frozen=True)
class Networks(NetworkDraws):
    """The one network of `bp` or the draws of `vi`, and the settings that trained them."""

    settings: dict[str, float]

    def error(self, x: Floats, y: Floats) -> float:
        """Return the mean squared error of the mean."""
        with np.errstate(invalid="ignore"):
            return max(float(np.mean((self.outputs(x).mean(axis=1) - y) ** 2)), _LEAST_NOISE)


class BackpropRegressor(PublishedRegressor):
    """A ReLU network trained by a gradient step for each row, over 40 passes.

    These are the two baselines of the poster on probabilistic backpropagation.

    Parameters
    ----------
    method : str
        "bp" for one set of weights, whose error bars are the same for every row, or "vi" for a
        Gaussian over each weight.
    depth : int
        The number of hidden layers.
    width : int
        The number of units in each.
    tune : bool
        Choose the settings by 30 trials of Bayesian optimisation.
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
    >>> from errband import BackpropRegressor
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> print(BackpropRegressor(random_state=0).fit(X, y).predict([[0.5]]).round())
    [1.]
    """

    _holds_only_weights = True
    _state_type = Networks
    state_: Networks

    def __init__(
        self,
        *,
        method: str = "bp",
        depth: int = 1,
        width: int = 50,
        tune: bool = False,
        calibrate: bool = True,
        bounds: Bounds = None,
        roles: Mapping[str, str] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.method = method
        self.depth = depth
        self.width = width
        self.tune = tune
        self.calibrate = calibrate
        self.bounds = bounds
        self.roles = roles
        self.random_state = random_state

    def _training(self, data: TrainingData) -> Training:
        check_choice("method", self.method, _RANGES)
        check_flag("tune", self.tune)
        settings = _UNTUNED[self.method]
        if self.tune:
            settings = self._choose(data, settings, _PASSES, tune=True).settings

        def train(rows: TrainingData, passes: int | None) -> Networks:
            return self._validated(rows, settings, passes or _PASSES)

        return Training(train, None if self.tune else _PASSES)

    def _validated(self, data: TrainingData, settings: dict[str, float], passes: int) -> Networks:
        winner, held = self._choose(data, settings, passes, tune=False), _split(data)[0]
        x_held, y_held = data.x[held], data.y[held]
        final = self._train(data.x, data.y, data.seed, winner.settings, passes)
        # The best rate is often just short of unstable, and another order of rows can tip it over.
        if final is None or not final.error(x_held, y_held) < 2 * winner.error(x_held, y_held):
            return winner
        if self.method == "bp":
            return replace(final, noise_variance=winner.noise_variance)
        return final

    def _choose(
        self, data: TrainingData, settings: dict[str, float], passes: int, tune: bool
    ) -> Networks:
        """Return the trial with the best log likelihood on the validation rows."""
        (x_held, y_held), (x, y) = ((data.x[rows], data.y[rows]) for rows in _split(data))
        winner, best = None, -math.inf

        def score(settings: dict[str, float]) -> float:
            nonlocal winner, best
            trial = self._train(x, y, data.seed, settings, passes)
            if trial is None or not math.isfinite(error := trial.error(x_held, y_held)):
                return math.nan
            if self.method == "bp":
                trial = replace(trial, noise_variance=error)
            value = float(trial.predict(x_held).logpdf(y_held).mean())
            if value > best:
                winner, best = trial, value
            return value

        if tune:
            search = BayesianOptimizer(
                _RANGES[self.method], maximize=True, start=settings, random_state=data.seed
            )
            search.run(score, _TRIALS, description="Tuning")
        # Many columns, or one far-out row, need a lower rate than the usual one.
        for cuts in range(8):
            if winner is None:
                score(settings | {"rate": settings["rate"] / 4**cuts})
        if winner is None:
            raise ErrbandError("Training diverged at every rate. Look for inputs of absurd size.")
        return winner

    def _train(
        self, x: Floats, y: Floats, seed: int, settings: dict[str, float], passes: int
    ) -> Networks | None:
        sizes = checked_sizes(x.shape[1], self.width, self.depth)
        if self.method == "bp":
            weights = bp.train(x, y, sizes, passes, seed, **settings)
            return None if weights is None else Networks(sizes, weights[None], 1.0, settings)
        posterior = vi.train(x, y, sizes, passes, seed, **settings)
        if posterior is None:
            return None
        draws = posterior.draw(DRAWS, stream(seed, "draws"))
        return Networks(sizes, draws, posterior.noise_variance, settings)

    def _predict(self, x: Floats) -> Predictive:
        return self.state_.predict(x)

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        if self.method == "bp":
            return super()._draw(x, count, rng)
        return self.state_.draw(x, count, rng)


def _split(data: TrainingData) -> list[Ints]:
    """Return the validation fifth of the rows, and the rest."""
    order = stream(data.seed, "validation").permutation(len(data.y))
    return np.split(order, [max(1, len(order) // 5)])
