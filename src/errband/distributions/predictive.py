"""The one predictive type: y = clip(warp(t), bounds), with t a per-row Student-t mixture."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from errband.core.arrays import Bools, Floats, clipped
from errband.core.errors import ErrbandError
from errband.core.options import check_level
from errband.core.pairing import unmasked
from errband.core.random import RandomState, resolve_seed, stream
from errband.core.records import unchecked
from errband.distributions import student
from errband.distributions.mixture import Mixture, sinh_rule
from errband.distributions.probability_map import MappedMixture, ProbabilityMap
from errband.distributions.support import UNBOUNDED, Support
from errband.distributions.warp import Warp
from errband.kernels.mixtures import LARGEST

Latent: TypeAlias = Mixture | MappedMixture
ARRAYS = ("location", "noise_variance", "model_variance", "weights")
_CHUNK = 2**17  # numbers in a temporary array: bounds the memory, and stays in the cache
_STRAIGHT = Warp()


@dataclass(frozen=True, eq=False, repr=False)
class Predictive:
    """One predictive distribution a row, as `predict_dist` returns it. It can be sliced.

    The methods answer in the target's own units. The parameters describe a mixture of Student-t
    components on an internal scale, and broadcast to (rows, components). You need them only to give
    a model of your own this interface.

    Parameters
    ----------
    location : array of shape (rows, components)
        The components' centres.
    noise_variance, model_variance : float or array
        The two parts of a component's squared scale.
    df : float or array, default infinity
        Its degrees of freedom. Infinity makes it a Normal.
    weights : array, optional
        The components' weights. By default they are equal.
    modes : bool, default False
        Whether the components are modes of the noise. Otherwise they are rival models, whose
        disagreement is model variance.
    warp, bounds, probability_map, atom : optional
        The map to the target's units, its limits, a calibration of the probabilities, and one value
        that has a chance of its own, such as the zero of a target that is mostly zeros.

    Examples
    --------
    >>> from errband import Predictive
    >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
    >>> dist[1].mean()
    array([20.])
    """

    location: Floats
    noise_variance: Floats
    model_variance: Floats
    df: Any = np.inf
    weights: Any = None
    modes: bool = False
    warp: Warp = _STRAIGHT
    bounds: tuple[float, float] = UNBOUNDED
    probability_map: ProbabilityMap | None = None
    atom: float | None = None

    def __post_init__(self) -> None:
        shape = np.shape(self.location)
        if len(shape) != 2:
            raise ErrbandError(f"Locations must have shape (rows, components), not {shape}.")
        if self.weights is None:
            object.__setattr__(self, "weights", 1 / shape[1])
        for name in ARRAYS:
            object.__setattr__(self, name, _read_only(getattr(self, name), shape))
        object.__setattr__(self, "df", _read_only(self.df, shape[1:]))
        variance = self.noise_variance + self.model_variance
        sound = (np.abs(self.location) < LARGEST) & (variance < LARGEST**2) & (variance > 0)
        if np.count_nonzero(sound) < sound.size or not all(df > 2 for df in self.df.tolist()):
            raise ErrbandError(
                "The model gives no finite prediction with a positive variance. Look for inputs "
                "of an absurd size; otherwise its training diverged."
            )

    def __len__(self) -> int:
        return len(self.location)

    def __getitem__(self, rows: Any) -> Self:
        """Select rows by a slice, a mask or positions. One position gives one row."""
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        arrays = {name: getattr(self, name)[rows] for name in ARRAYS}
        return self._with(**arrays) if isinstance(rows, slice) else replace(self, **arrays)

    def __repr__(self) -> str:
        return f"Predictive(rows={len(self)}, components={len(self.df)})"

    def mean(self) -> Floats:
        """Give the mean, which is the prediction.

        Returns
        -------
        array of shape (rows,)
            The means.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.mean()
        array([10., 20.])
        """
        mean = self._moments[0] if self._curved else np.vecdot(self.weights, self.location)
        return self._support.clip(self.warp.centre + self.warp.scale * mean)

    def std(self) -> Floats:
        """Give the standard deviation. Its square is `noise_std`² + `model_std`².

        Returns
        -------
        array of shape (rows,)
            The standard deviations, which are always finite.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.std()
        array([5., 5.])
        """
        return self.warp.scale * np.sqrt(self._moments[1])

    def noise_std(self) -> Floats:
        """Give the scatter of repeated measurements, which more data would not remove.

        Returns
        -------
        array of shape (rows,)
            The noise's part of `std`.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.noise_std()
        array([3., 3.])
        """
        return self.std() * np.sqrt(1 - self._model_share)

    def model_std(self) -> Floats:
        """Give the uncertainty about the underlying function, which more data would reduce.

        Returns
        -------
        array of shape (rows,)
            The model's part of `std`.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.model_std()
        array([4., 4.])
        """
        return self.std() * np.sqrt(self._model_share)

    def logpdf(self, y: ArrayLike) -> Floats:
        """Give the log density of `y`, or at a bound or an atom the log of the mass there.

        Parameters
        ----------
        y : float or array
            One value, or one a row, with any leading axes. A column of shape (rows, 1) is one a
            row.

        Returns
        -------
        array of shape (..., rows)
            The log densities.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.logpdf(10).round(2)
        array([-2.53, -4.53])
        """

        def compute(mixture: Latent, y: Floats) -> Floats:
            t = self.warp.to_latent(y)
            result = mixture.logpdf(t) - self.warp.log_slope(t)
            if (massive := self._support.holds_mass(y)).any():
                start, stop = self._support.latent_span(y)
                mass = np.where(
                    np.isinf(stop),
                    mixture.mirrored().cdf(-start),
                    mixture.cdf(stop) - mixture.cdf(start),
                )
                result = np.where(massive, np.log(np.maximum(mass, np.finfo(float).tiny)), result)
            return np.where((y < self.bounds[0]) | (y > self.bounds[1]), -np.inf, result)

        return self._by_chunk(compute, y)

    def cdf(self, y: ArrayLike) -> Floats:
        """Give the chance of a value at or below `y`.

        Parameters
        ----------
        y : float or array
            One value, or one a row, with any leading axes. A column of shape (rows, 1) is one a
            row.

        Returns
        -------
        array of shape (..., rows)
            The chances.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.cdf(10).round(3)
        array([0.5  , 0.023])
        """

        def compute(mixture: Latent, y: Floats) -> Floats:
            stop = self._support.latent_span(y)[1]
            return np.where(np.isinf(stop), stop > 0, mixture.cdf(stop))

        return self._by_chunk(compute, y)

    def ppf(self, probability: ArrayLike) -> Floats:
        """Give the quantile: the smallest value whose `cdf` reaches `probability`.

        Parameters
        ----------
        probability : float or array
            One, or one a row, with any leading axes. A column of them gives a line for each.

        Returns
        -------
        array of shape (..., rows)
            The quantiles.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.ppf(0.5)
        array([10., 20.])
        """
        q = np.asarray(probability, np.float64)
        if q.shape[-1:] == (1,):  # a column of levels is a leading axis, whatever its length
            q = q * np.ones(len(self))
        if not ((q >= 0) & (q <= 1)).all():
            raise ErrbandError("A probability must be between 0 and 1.")

        def compute(mixture: Latent, q: Floats) -> Floats:
            inner = np.where((q > 0) & (q < 1), q, 0.5)
            shared = (inner == inner[:, :1]).all()
            return self._support.to_target(mixture.ppf(inner[:, :1] if shared else inner))

        y = np.where(q == 0, -np.inf, np.where(q == 1, np.inf, self._by_chunk(compute, q)))
        return np.clip(y, *self.bounds)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """Give the ends of the central interval.

        After `recalibrate` they are conformal, and too few rows for the level is an error.

        Parameters
        ----------
        level : float, default 0.9
            The share of the probability that the interval holds.

        Returns
        -------
        lower, upper : arrays of shape (rows,)
            The ends.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> lower, upper = dist.interval(0.9)
        >>> upper.round(1)
        array([18.2, 28.2])
        """
        chances, ends = self._central(level), np.empty((2, len(self)))
        if chances[0] == 0 or chances[1] == 1:  # by rounding
            return self.ppf(chances[0]), self.ppf(chances[1])
        for rows in self._chunks(2):
            ends[:, rows] = self._support.to_target(self._mixture(rows).ppf(chances[:, None]))
        return ends[0], ends[1]

    def covers(self, y: ArrayLike, level: float = 0.9) -> Bools:
        """Say which values lie in their central interval.

        A value at a bound or an atom counts only for its share of the mass there, which would
        otherwise inflate the coverage.

        Parameters
        ----------
        y : float or array
            One value, or one a row, with any leading axes. A column of shape (rows, 1) is one a
            row.
        level : float, default 0.9
            The share of the probability that the interval holds.

        Returns
        -------
        array of shape (..., rows)
            True where the value is inside.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.covers([12, 40])
        array([ True, False])
        """
        (low, high), pit = self._central(level), self.pit(y)
        return (pit >= low) & (pit <= high)

    def sample(self, size: int = 1, random_state: RandomState = None) -> Floats:
        """Draw measurements, independently for each row.

        Parameters
        ----------
        size : int, default 1
            The number of draws.
        random_state : int, optional
            The seed of the draws.

        Returns
        -------
        array of shape (size, rows)
            The draws, noise included.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.sample(1000, random_state=0).mean(axis=0).round()
        array([10., 20.])
        """
        if not isinstance(size, Integral) or size < 0:
            raise ErrbandError(f"The size must be a whole number from 0 up, not {size!r}.")
        t = self._mixture(slice(None)).sample(size, stream(resolve_seed(random_state), "sample"))
        return self._support.to_target(t)

    def pit(self, y: ArrayLike, random_state: RandomState = 0) -> Floats:
        """Give `cdf(y)`, spread at random over the mass at a bound or an atom.

        Parameters
        ----------
        y : float or array
            One value, or one a row, with any leading axes. A column of shape (rows, 1) is one a
            row.
        random_state : int, default 0
            The seed of that spreading.

        Returns
        -------
        array of shape (..., rows)
            Values that are uniform between 0 and 1 if the model is calibrated.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.pit([10, 20])
        array([0.5, 0.5])
        """
        y = self._per_row(y)
        upto = self.cdf(y)
        if not (massive := self._support.holds_mass(y)).any():
            return upto
        uniform = stream(resolve_seed(random_state), "pit").random(upto.shape)
        return upto - uniform * np.exp(np.where(massive, self.logpdf(y), -np.inf))

    def crps(self, y: ArrayLike) -> Floats:
        """Give the continuous ranked probability score, ∫ (cdf(v) - [v >= y])² dv.

        Parameters
        ----------
        y : float or array
            One value, or one a row, with any leading axes. A column of shape (rows, 1) is one a
            row.

        Returns
        -------
        array of shape (..., rows)
            The scores, in the target's units. Lower is better.

        Examples
        --------
        >>> from errband import Predictive
        >>> dist = Predictive([[10.0], [20.0]], noise_variance=9.0, model_variance=16.0)
        >>> dist.crps([10, 30]).round(1)
        array([1.2, 7.3])
        """
        if self.df.tolist() == [np.inf] and not self._curved:
            return self._by_chunk(self._normal_crps, y)
        nodes = 16 if len(self.df) > 16 else 32
        low, high = self._support.latent_bounds
        atom = None if self.atom is None else self.warp.to_latent(np.array(self.atom))

        def compute(mixture: Latent, y: Floats) -> Floats:
            mean, variance = _latent_moments(mixture)
            # The integrals run out from the middle, so the cdf may jump only there.
            middle, sd = np.clip(mean if atom is None else atom, low, high), np.sqrt(variance)
            inside = np.clip(y, *self.bounds)

            def integral(end: Any, integrand: Callable[[Floats], Floats]) -> Floats:
                stop = (end - middle) / sd * np.ones_like(y)
                z, weights = sinh_rule(np.zeros_like(stop), stop, nodes)
                t = middle + sd * z
                slope = np.exp(self.warp.log_slope(t))
                return sd * (weights * slope * integrand(mixture.cdf(t))).sum(axis=0)

            below = -integral(np.maximum(middle - 30 * sd, low), np.square)
            above = integral(np.minimum(middle + 30 * sd, high), lambda p: (1 - p) ** 2)
            across = integral(self.warp.to_latent(inside), lambda p: 2 * p - 1)
            return below + above + across + np.abs(y - inside)

        return self._by_chunk(compute, y, cost=nodes)

    def _normal_crps(self, latent: Latent, y: Floats) -> Floats:
        mixture = _unmapped(latent)
        t, sd = self.warp.to_latent(y), mixture.scale[:, 0]
        spread = 2 * sd**2 * np.exp(mixture.logpdf(t)) - sd / np.sqrt(np.pi)
        return self.warp.scale * ((t - mixture.location[:, 0]) * (2 * mixture.cdf(t) - 1) + spread)

    @property
    def _curved(self) -> bool:
        return bool(self.warp.bend or self.probability_map or any(map(math.isfinite, self.bounds)))

    @property
    def _support(self) -> Support:
        return Support(self.warp, self.bounds, self.atom)

    def _with(self, **changes: Any) -> Self:
        """Return `replace(self, **changes)`, for changes that need no check."""
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return unchecked(type(self), **fields | changes)

    def _central(self, level: float) -> Floats:
        check_level(level)
        ends = self.probability_map.conformal_ends(level) if self.probability_map else None
        return np.array([(1 - level) / 2, (1 + level) / 2], np.float64) if ends is None else ends

    def _mixture(self, rows: slice) -> Latent:
        scale = np.sqrt(self.noise_variance[rows] + self.model_variance[rows])
        mixture = Mixture(self.location[rows], scale, self.weights[rows], self.df)
        return MappedMixture(mixture, self.probability_map) if self.probability_map else mixture

    def _chunks(self, cost: int) -> list[slice]:
        size = max(1, _CHUNK // (max(cost, 1) * len(self.df)))
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def _per_row(self, values: ArrayLike) -> Floats:
        """A column with a value for each row is no axis to broadcast over."""
        array = _numbers(values)
        return array[:, 0] if len(self) > 1 and array.shape == (len(self), 1) else array

    def _by_chunk(
        self, compute: Callable[[Latent, Floats], Floats], values: ArrayLike, cost: int = 1
    ) -> Floats:
        """Broadcast `values` against the rows, along its last axis, and work through them."""
        values = self._per_row(values)
        if values.ndim and len(self) != 1 and values.shape[-1] not in (1, len(self)):
            raise ErrbandError(f"Expected one value or {len(self)}, not {values.shape[-1]}.")
        shape = np.broadcast_shapes(values.shape, (len(self),))
        result = np.empty(shape)
        if result.size:
            flat = np.broadcast_to(values, shape).reshape(-1, len(self))
            for rows in self._chunks(cost * len(flat)):
                result.reshape(flat.shape)[:, rows] = compute(self._mixture(rows), flat[:, rows])
        return result

    @cached_property
    def _moments(self) -> Floats:
        """The mean and variance before the warp's centre and scale."""
        result = np.empty((2, len(self)))
        for rows in self._chunks(64 if self._curved else 1):
            mixture = self._mixture(rows)
            if self._curved:
                result[:, rows] = mixture.clipped_moments(self.warp, *self._support.latent_bounds)
            else:
                result[:, rows] = _latent_moments(mixture)
        return result

    @cached_property
    def _model_share(self) -> Floats:
        """Under a bend or a bound, the variance is shared out as it is on the latent scale."""
        result = np.empty(len(self))
        for rows in self._chunks(1):
            _, within, between = _unmapped(self._mixture(rows)).moments()
            model = (self.weights[rows] * self.model_variance[rows]) @ student.variance(self.df)
            result[rows] = (model + (0 if self.modes else between)) / (within + between)
        return clipped(result, 0, 1)


def _read_only(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, np.float64)
    if array.shape != shape:
        return np.broadcast_to(array, shape)
    view = array.view()  # in a tenth of the time
    view.setflags(write=False)
    return view


def _unmapped(latent: Latent) -> Mixture:
    return latent.base if isinstance(latent, MappedMixture) else latent


def _latent_moments(latent: Latent) -> tuple[Floats, Floats]:
    if isinstance(latent, MappedMixture):
        return latent.clipped_moments(_STRAIGHT, *UNBOUNDED)
    mean, within, between = latent.moments()
    return mean, within + between


def _numbers(values: ArrayLike) -> Floats:
    """Read values as `fit` reads a target: a duration in hours, and a masked entry as NaN."""
    array = np.asarray(unmasked(values))
    if array.dtype.kind == "m":
        array = array / np.timedelta64(1, "h")
    try:
        array = np.asarray(array, np.float64)
    except ValueError as error:
        raise ErrbandError(f"The values must be plain numbers: {error}.") from None
    return array[:, 0] if hasattr(values, "columns") and array.shape[1:] == (1,) else array
