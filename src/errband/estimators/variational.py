"""The estimator for the two approximations over all the weights: mean field, and dropout."""

from collections.abc import Mapping

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import check_choice
from errband.core.progress import task
from errband.core.random import RandomState
from errband.distributions.predictive import Predictive
from errband.estimators.inputs import Bounds
from errband.estimators.layers import checked_sizes
from errband.estimators.neural_linear import explaining_divergence
from errband.estimators.published import PublishedRegressor
from errband.inference.batches import epochs_for
from errband.inference.held_out import Training
from errband.inference.mcd import fit_mcd
from errband.inference.mfvi import fit_mfvi
from errband.inference.network_draws import DRAWS, STEPS, NetworkDraws
from errband.inference.training_data import TrainingData
from errband.kernels.network import count_parameters

_METHODS = {"mfvi": fit_mfvi, "mcd": fit_mcd}
_MOST_WEIGHTS = 2_000_000


class VariationalRegressor(PublishedRegressor):
    """A ReLU network with an approximate posterior over all its weights.

    These are the two baselines of Ober & Rasmussen (2019). Each predicts by 100 drawn networks.

    Parameters
    ----------
    method : str
        "mfvi" for mean-field variational inference, or "mcd" for Monte Carlo dropout.
    depth : int
        The number of hidden layers.
    width : int
        The number of units in each.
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
    >>> from errband import VariationalRegressor
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> model = VariationalRegressor(method="mcd", depth=1, width=10, random_state=0).fit(X, y)
    >>> print(model.predict([[0.5]]).round())
    [1.]
    """

    _holds_only_weights = True
    _state_type = NetworkDraws
    state_: NetworkDraws

    def __init__(
        self,
        *,
        method: str = "mfvi",
        depth: int = 2,
        width: int = 50,
        calibrate: bool = True,
        bounds: Bounds = None,
        roles: Mapping[str, str] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.method = method
        self.depth = depth
        self.width = width
        self.calibrate = calibrate
        self.bounds = bounds
        self.roles = roles
        self.random_state = random_state

    def _training(self, data: TrainingData) -> Training:
        check_choice("method", self.method, _METHODS)
        sizes = checked_sizes(data.x.shape[1], self.width, self.depth)
        if (weights := count_parameters(sizes)) > _MOST_WEIGHTS:
            raise ErrbandError(
                f"{self.method} keeps {DRAWS} copies of its {weights:,} weights, so it allows at "
                f"most {_MOST_WEIGHTS:,}. Lower its width or depth."
            )

        def train(rows: TrainingData, epochs: int | None) -> NetworkDraws:
            with task("Training", 1) as advance, explaining_divergence():
                fit = _METHODS[self.method]
                return fit(rows.x, rows.y, sizes, rows.seed, advance, epochs or longest)

        longest = epochs_for(STEPS, len(data.y))
        return Training(train, longest)

    def _predict(self, x: Floats) -> Predictive:
        return self.state_.predict(x)

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self.state_.draw(x, count, rng)
