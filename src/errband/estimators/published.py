"""What every model but the default shares: it is calibrated, unless it is wanted as published."""

from copy import copy
from typing import Any, Self

from errband.core.arrays import Floats
from errband.core.options import check_flag
from errband.distributions.predictive import Predictive
from errband.estimators.base import BaseRegressor
from errband.inference.held_out import Training, fit_calibrated
from errband.inference.training_data import TrainingData


class PublishedRegressor(BaseRegressor):
    """A subclass has the parameter `calibrate`, and gives `_training` in place of `_fit`."""

    # scikit-learn reads the signature to learn whether a model takes weights, and these do not.
    def fit(self, X: Any, y: Any, groups: Any = None, **more: Any) -> Self:
        """Learn to predict `y` from `X`, treating all rows alike.

        Parameters
        ----------
        X : array, data frame or Table
            The inputs, a row for each case. A frame may hold text, dates and blanks.
        y : array or str
            The target's values, or the name of its column in `X`. Rows where it is blank are left
            out.
        groups, **more
            As in `ErrbandRegressor.fit`. Groups, a time, unequal weights, known errors and censored
            values are refused, by name. A weight of 0 leaves a row out.

        Returns
        -------
        self
            The fitted model.

        Examples
        --------
        >>> from errband import make_model
        >>> make_model("ridge").fit([[20], [30], [40], [50]], [1.1, 1.9, 3.2, 3.9]).n_features_in_
        1
        """
        return super().fit(X, y, groups, **more)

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
