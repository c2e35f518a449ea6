"""Tuning and scoring as Ober & Rasmussen (2019) seem to have done, for the benchmark alone."""

import math

from errband.core.arrays import Floats
from errband.estimators.neural_linear import NeuralLinearRegressor
from errband.estimators.validation import Validation
from errband.estimators.variational import VariationalRegressor
from errband.inference.joint_density import joint_score
from errband.inference.recipes import Task


class PaperTunedRegressor(NeuralLinearRegressor):
    """A neural linear model that is tuned on the joint density of its last rows."""

    def _validation(self, whole: Task) -> Validation:
        return Validation.cut_as_in_paper(whole, self.validation_fraction)


def joint_log_likelihood(
    model: NeuralLinearRegressor | VariationalRegressor, X: Floats, y: Floats
) -> float:
    """The log density of all of `y`, over its rows, for a model with no calibration or bounds."""
    setup = model.setup_
    x = setup.standardise(setup.encode(model._table(X))[0])
    trained = model.state_.model if isinstance(model, NeuralLinearRegressor) else model.state_
    return joint_score(trained, x, setup.target.standardise(y)) - math.log(setup.target.scale)
