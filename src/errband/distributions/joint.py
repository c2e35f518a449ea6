"""The predictive distribution of several targets: a margin for each, and a copula."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self, TypeAlias, overload

import numpy as np

from errband.core.arrays import Array, Floats
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.random import RandomState, resolve_seed, stream
from errband.distributions.copula import box_chance, draw_probabilities
from errband.distributions.predictive import Predictive

Ranges: TypeAlias = Mapping[str, tuple[float | None, float | None]]
_DRAWN_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class JointPredictive:
    """One distribution of several targets a row, as `predict_dist` returns it for such a model.

    `joint[name]` is one target's `Predictive`, and a slice, a mask or positions select rows.

    Parameters
    ----------
    margins : dict
        A `Predictive` for each target's name.
    correlation : array of shape (targets, targets)
        The correlation of the errors, once each is made Normal.
    shares : array of shape (rows, targets), default 1
        The share of each variance that the correlation holds for. The rest is independent.

    Examples
    --------
    >>> from errband import JointPredictive, Predictive
    >>> a, b = Predictive([[10.0]], 1.0, 0.0), Predictive([[20.0]], 4.0, 0.0)
    >>> joint = JointPredictive({"a": a, "b": b}, [[1, 0.8], [0.8, 1]])
    >>> joint["b"].std()
    array([2.])
    """

    margins: Mapping[str, Predictive]
    correlation: Any
    shares: Any = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "correlation", np.asarray(self.correlation, np.float64))
        alike = len({len(margin) for margin in self.margins.values()}) == 1
        if not alike or self.correlation.shape != (len(self.margins),) * 2:
            raise ErrbandError("Each target needs the same rows, and a line of the correlation.")
        shape = (len(self), len(self.margins))
        object.__setattr__(self, "shares", np.broadcast_to(np.clip(self.shares, 0.0, 1.0), shape))

    def __len__(self) -> int:
        return len(self.margins[self.names[0]])

    @overload
    def __getitem__(self, key: str) -> Predictive: ...
    @overload
    def __getitem__(self, key: int | slice | list[int] | Array) -> Self: ...
    def __getitem__(self, key: Any) -> Predictive | Self:
        if not isinstance(key, str):
            margins = {name: margin[key] for name, margin in self.margins.items()}
            return type(self)(margins, self.correlation, self.shares[key])
        if key not in self.margins:
            raise ErrbandError(f"There is no target {key!r}.{nearest_hint(key, self.names)}")
        return self.margins[key]

    def __contains__(self, name: object) -> bool:
        return name in self.margins

    def __repr__(self) -> str:
        return f"JointPredictive(rows={len(self)}, targets={self.names})"

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the targets.

        Returns
        -------
        tuple of str
            The names, in the order of the last axis of every result.

        Examples
        --------
        >>> from errband import JointPredictive, Predictive
        >>> a, b = Predictive([[10.0]], 1.0, 0.0), Predictive([[20.0]], 4.0, 0.0)
        >>> JointPredictive({"a": a, "b": b}, [[1, 0.8], [0.8, 1]]).names
        ('a', 'b')
        """
        return tuple(self.margins)

    def mean(self) -> Floats:
        """Give the means, which are the predictions.

        Returns
        -------
        array of shape (rows, targets)
            The means.

        Examples
        --------
        >>> from errband import JointPredictive, Predictive
        >>> a, b = Predictive([[10.0]], 1.0, 0.0), Predictive([[20.0]], 4.0, 0.0)
        >>> JointPredictive({"a": a, "b": b}, [[1, 0.8], [0.8, 1]]).mean()
        array([[10., 20.]])
        """
        return np.column_stack([margin.mean() for margin in self.margins.values()])

    def std(self) -> Floats:
        """Give the standard deviations.

        Returns
        -------
        array of shape (rows, targets)
            The standard deviations, noise included.

        Examples
        --------
        >>> from errband import JointPredictive, Predictive
        >>> a, b = Predictive([[10.0]], 1.0, 0.0), Predictive([[20.0]], 4.0, 0.0)
        >>> JointPredictive({"a": a, "b": b}, [[1, 0.8], [0.8, 1]]).std()
        array([[1., 2.]])
        """
        return np.column_stack([margin.std() for margin in self.margins.values()])

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """Give the ends of each target's own central interval.

        Parameters
        ----------
        level : float, default 0.9
            The share of the probability that each interval holds. All at once hold less.

        Returns
        -------
        lower, upper : arrays of shape (rows, targets)
            The ends.

        Examples
        --------
        >>> from errband import JointPredictive, Predictive
        >>> a, b = Predictive([[10.0]], 1.0, 0.0), Predictive([[20.0]], 4.0, 0.0)
        >>> JointPredictive({"a": a, "b": b}, [[1, 0.8], [0.8, 1]]).interval()[1].round(1)
        array([[11.6, 23.3]])
        """
        lower, upper = np.stack([margin.interval(level) for margin in self.margins.values()], -1)
        return lower, upper

    def sample(self, size: int = 1, random_state: RandomState = None) -> Floats:
        """Draw measurements of all the targets, independently for each row.

        Parameters
        ----------
        size : int, default 1
            The number of draws.
        random_state : int, optional
            The seed of the draws.

        Returns
        -------
        array of shape (size, rows, targets)
            The draws, with the errors' correlation.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import JointPredictive, Predictive
        >>> a, b = Predictive([[10.0]], 1.0, 0.0), Predictive([[20.0]], 4.0, 0.0)
        >>> draws = JointPredictive({"a": a, "b": b}, [[1, 0.8], [0.8, 1]]).sample(2000, 0)
        >>> print(np.corrcoef(draws[:, 0].T)[0, 1].round(1))
        0.8
        """
        if not isinstance(size, Integral) or size < 0:
            raise ErrbandError(f"The size must be a whole number from 0 up, not {size!r}.")
        rng = stream(resolve_seed(random_state), "sample")
        draws = draw_probabilities(self.correlation, np.tile(self.shares, (size, 1)), rng)
        for first in range(0, len(draws), _DRAWN_AT_ONCE):
            block = draws[first : first + _DRAWN_AT_ONCE]
            rows = (first + np.arange(len(block))) % len(self)
            for at, margin in enumerate(self.margins.values()):
                block[:, at] = margin[rows].ppf(block[:, at])
        return draws.reshape(size, len(self), len(self.names))

    def chance_within(self, ranges: Ranges) -> Floats:
        """Give the chance that a measurement meets several specifications at once.

        Parameters
        ----------
        ranges : dict
            `(low, high)` for each target that matters. The ends count as inside, and None is open.

        Returns
        -------
        array of shape (rows,)
            The chances.

        Examples
        --------
        >>> from errband import JointPredictive, Predictive
        >>> a, b = Predictive([[10.0]], 1.0, 0.0), Predictive([[20.0]], 4.0, 0.0)
        >>> joint = JointPredictive({"a": a, "b": b}, [[1, 0.8], [0.8, 1]])
        >>> joint.chance_within({"a": (10, None), "b": (None, 20)}).round(2)
        array([0.1])
        """
        if not ranges:
            return np.ones(len(self))
        start, stop = np.zeros((len(ranges), len(self))), np.ones((len(ranges), len(self)))
        for at, (name, ends) in enumerate(ranges.items()):
            margin, (low, high) = self[name], _read_range(name, ends)
            if low != -np.inf:
                start[at] = margin.cdf(np.nextafter(low, -np.inf))
            if high != np.inf:
                stop[at] = margin.cdf(high)
        places = [self.names.index(name) for name in ranges]
        correlation = self.correlation[np.ix_(places, places)]
        return box_chance(correlation, self.shares.T[places], start.clip(0, 1), stop.clip(0, 1))


def _read_range(name: str, ends: Any) -> tuple[float, float]:
    try:
        low, high = ends
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError):
        low = high = np.nan
    if not low <= high:
        raise ErrbandError(f"Give {name!r} a range from low to high, as (80, None), not {ends!r}.")
    return low, high
