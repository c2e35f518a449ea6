"""What every model but the default shares: it is calibrated, unless it is wanted as published."""

from copy import copy
from typing import Any

from errband.core.arrays import Floats
from errband.core.options import check_flag
from errband.distributions.predictive import Predictive
from errband.estimators.base import BaseRegressor
from errband.inference.held_out import Training, fit_calibrated
from errband.inference.training_data import TrainingData


class PublishedRegressor(BaseRegressor):
    """A subclass has the parameter `calibrate`, and gives `_training` in place of `_fit`."""

    def _training(self, data: TrainingData) -> Training:
        """Check the options, do any tuning, and say how to train on these rows or some of them."""
        raise NotImplementedError

    def _fit(self, data: TrainingData) -> Any:
        check_flag("calibrate", self.calibrate)
        training = self._training(data)
        return fit_calibrated(training, self._asked, data) if self.calibrate else training.run(data)

    def _asked(self, state: Any, x: Floats) -> Predictive:
        trial = copy(self)
        trial.state_ = state
        return trial._predict(x)
