"""Tuning as Ober & Rasmussen (2019) seem to have done it, for the benchmark alone."""

from errband.estimators.neural_linear import NeuralLinearRegressor
from errband.estimators.validation import Validation
from errband.inference.recipes import Task


class PaperTunedRegressor(NeuralLinearRegressor):
    """A neural linear model that is tuned on the joint density of its last rows."""

    def _validation(self, whole: Task) -> Validation:
        return Validation.cut_as_in_paper(whole, self.validation_fraction)
