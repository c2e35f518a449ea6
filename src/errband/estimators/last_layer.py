"""Exact Bayesian regression on the user's own features, such as another network's embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from errband.core.arrays import Array, Floats
from errband.core.errors import ErrbandError
from errband.core.options import check_count
from errband.core.pairing import check_same_order, unmasked
from errband.core.random import RandomState, resolve_seed, stream
from errband.distributions.operations import concatenate
from errband.distributions.predictive import Predictive
from errband.inference.adaptive_layer import AdaptiveLayer
from errband.inference.last_layer import RowSummary

_MOST_FEATURES, _FEWEST_ROWS, _CHUNK_ROWS = 10_000, 3, 4096
_LARGEST = 1e100


@dataclass(frozen=True)
class _State:
    summary: RowSummary
    prior_variance: float | None
    noise_variance: float | None

    @cached_property
    def layer(self) -> AdaptiveLayer:
        """Solved when first needed, so that a long run of chunks pays for it only once."""
        if self.summary.rows < _FEWEST_ROWS:
            raise ErrbandError(
                f"Predicting needs {_FEWEST_ROWS} rows to learn from, and there have been "
                f"{self.summary.rows}. Add more with partial_fit."
            )
        return AdaptiveLayer(self.summary, self.prior_variance, self.noise_variance)


class BayesianLastLayer(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Bayesian linear regression whose memory depends on the features and not on the rows.

    All the weights have one prior variance, so the features should be on a common scale. If they
    come from a network, fit this on rows that the network was not trained on: its residuals on its
    own training rows are too small, and the error bars would be too.

    Parameters
    ----------
    prior_variance : float, optional
        The variance of each weight's Normal prior. By default it is inferred.
    noise_variance : float, optional
        The variance of the noise, in the target's units. By default it is inferred.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import BayesianLastLayer
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> layer = BayesianLastLayer().fit(X, y)
    >>> print(layer.predict([[0.5]]).round())
    [1.]
    """

    def __init__(
        self, *, prior_variance: float | None = None, noise_variance: float | None = None
    ) -> None:
        self.prior_variance = prior_variance
        self.noise_variance = noise_variance

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `y` from the features `X`, forgetting any earlier rows.

        Parameters
        ----------
        X : array of shape (rows, features)
            Numbers, with no blanks.
        y : array of shape (rows,)
            The targets.

        Returns
        -------
        self
            The fitted model.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import BayesianLastLayer
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> layer = BayesianLastLayer().fit(X, y)
        >>> layer.n_features_in_
        1
        """
        self.__dict__.pop("state_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Learn more rows. Any chunks in any order give the model of one `fit` on them all.

        Parameters
        ----------
        X : array of shape (rows, features)
            Numbers, with no blanks.
        y : array of shape (rows,)
            The targets.

        Returns
        -------
        self
            The fitted model.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import BayesianLastLayer
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> layer = BayesianLastLayer().fit(X, y)
        >>> chunked = BayesianLastLayer().partial_fit(X[:9], y[:9]).partial_fit(X[9:], y[9:])
        >>> np.allclose(chunked.coef_, layer.coef_)
        True
        """
        variances = [self._variance(name) for name in ("prior_variance", "noise_variance")]
        check_same_order(X, y)
        first = not hasattr(self, "state_")
        features, target = self._validate(X, y=unmasked(y), reset=first, y_numeric=True)
        if features.shape[1] > _MOST_FEATURES:
            raise ErrbandError(
                f"There are {features.shape[1]:,} features, and the limit is {_MOST_FEATURES:,}. "
                "Project them onto fewer."
            )
        try:
            target = target.astype(np.float64)
        except ValueError:
            raise ErrbandError("y must hold numbers.") from None
        _check_values("X", features)
        _check_values("y", target)
        summary = RowSummary.empty(features.shape[1]) if first else self.state_.summary
        self.state_: _State = _State(summary.add(features, target), *variances)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict each row's mean.

        Parameters
        ----------
        X : array of shape (rows, features)
            Numbers, with no blanks.
        return_std : bool, default False
            Also return the standard deviations, noise included.

        Returns
        -------
        mean : array of shape (rows,)
            The predictions.
        std : array of shape (rows,)
            Only with `return_std`.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import BayesianLastLayer
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> layer = BayesianLastLayer().fit(X, y)
        >>> print(layer.predict([[0.5]], return_std=True)[1].round(1))
        [0.1]
        """
        mean, std = np.hstack([(part.mean(), part.std()) for part in self._predict_chunks(X)])
        return (mean, std) if return_std else mean

    def predict_dist(self, X: Any) -> Predictive:
        """Predict each row's whole distribution.

        Parameters
        ----------
        X : array of shape (rows, features)
            Numbers, with no blanks.

        Returns
        -------
        Predictive
            One distribution a row.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import BayesianLastLayer
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> layer = BayesianLastLayer().fit(X, y)
        >>> len(layer.predict_dist(X))
        40
        """
        return concatenate(list(self._predict_chunks(X)))

    def sample_function(self, X: Any, size: int = 1, random_state: RandomState = None) -> Floats:
        """Draw the underlying function, without noise, jointly over the rows.

        Parameters
        ----------
        X : array of shape (rows, features)
            Numbers, with no blanks.
        size : int, default 1
            The number of draws.
        random_state : int, optional
            The seed of the draws.

        Returns
        -------
        array of shape (size, rows)
            A function's values in each line.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import BayesianLastLayer
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> layer = BayesianLastLayer().fit(X, y)
        >>> layer.sample_function(X, 3, random_state=0).shape
        (3, 40)
        """
        check_count("size", size, 10**9)
        weights = self._layer.draw_weights(size, stream(resolve_seed(random_state), "function"))
        return weights[:, :-1] @ self._features(X).T + weights[:, -1:]

    @property
    def coef_(self) -> Floats:
        """The posterior mean of the weights.

        Returns
        -------
        array of shape (features,)
            One weight for each feature.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import BayesianLastLayer
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> layer = BayesianLastLayer().fit(X, y)
        >>> print(layer.coef_.round())
        [2.]
        """
        return self._layer.mean_weights()[:-1]

    @property
    def intercept_(self) -> float:
        """The posterior mean of the intercept.

        Returns
        -------
        float
            The prediction where every feature is 0.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import BayesianLastLayer
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> layer = BayesianLastLayer().fit(X, y)
        >>> abs(layer.intercept_) < 0.1
        True
        """
        return float(self._layer.mean_weights()[-1])

    @property
    def _layer(self) -> AdaptiveLayer:
        check_is_fitted(self)
        return self.state_.layer

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "state_")

    def _predict_chunks(self, X: Any) -> Iterator[Predictive]:
        layer, features = self._layer, self._features(X)
        for start in range(0, len(features), _CHUNK_ROWS):
            yield layer.predict(features[start : start + _CHUNK_ROWS])

    def _features(self, X: Any) -> Array:
        features = self._validate(X, reset=False)
        _check_values("X", features)
        return features

    def _validate(self, X: Any, **options: Any) -> Any:
        try:
            dtypes = [np.float64, np.float32]
            return validate_data(
                self, unmasked(X), dtype=dtypes, ensure_all_finite=False, **options
            )
        except ValueError as error:
            raise ErrbandError(str(error)) from None

    def _variance(self, name: str) -> float | None:
        value = getattr(self, name)
        if value is not None and not (
            isinstance(value, Real) and 1 / _LARGEST <= float(value) <= _LARGEST
        ):
            raise ErrbandError(f"{name} must be a positive number or None, not {value!r}.")
        return None if value is None else float(value)


def _check_values(name: str, values: Array) -> None:
    if not -_LARGEST < float(values.min()) <= float(values.max()) < _LARGEST:
        place = np.argwhere(~(np.abs(values, dtype=np.float64) < _LARGEST))[0].tolist()
        raise ErrbandError(
            f"{name}{place} is {values[tuple(place)]}, and NaN, inf and numbers beyond "
            f"{_LARGEST:g} cannot be used. Fill it in, or leave out its row."
        )
