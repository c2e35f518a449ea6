"""Kriging on a row's nearest training rows, in each of a few learnt metrics, averaged.

The covariance is that of `kernels/kriging.py`. Its size is judged again among the k neighbours, as
in a Student-t process: the variance and the noise are multiplied by (ν + yᵀK⁻¹y)/(ν + k).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from errband.core.arrays import Array, Floats, Ints, Singles, check_shapes
from errband.core.errors import ErrbandError
from errband.inference.default.input_range import Ramps
from errband.inference.default.prediction import Prediction
from errband.kernels.kriging import krige

_WAVES = 256  # for each term
_BLOCK = 4096


@dataclass(frozen=True)
class Metric:
    """`maps` (ramps, 2, coordinates) leads from the ramps to the rough and the smooth coordinates.

    `search` (2 × coordinates, few) leads on to the space in which neighbours are sought.
    `closest` is the variance of the best-placed rows that were left out. Nearer than that, nothing
    has told noise from detail, so the log noise falls no further.
    """

    maps: Floats
    search: Floats
    amplitudes: Floats
    noise_variance: float
    closest: float = 0.0

    def __post_init__(self) -> None:
        sizes = check_shapes(maps=(self.maps, ("r", 2, "e")), amplitudes=(self.amplitudes, (3,)))
        check_shapes(search=(self.search, (2 * sizes["e"], "s")))

    def embed(self, ramps: Singles) -> Singles:
        """Return the coordinates, (rows, 2, coordinates)."""
        return np.tensordot(ramps, self.maps, 1).astype(np.float32)

    def searched(self, points: Singles) -> Singles:
        """Project coordinates. Rounded, so that no row's neighbours turn on the rows beside it."""
        return (points.reshape(-1, len(self.search)) @ self.search).astype(np.float32)


class _Kriged(NamedTuple):
    near: Ints
    weights: Floats
    unsized: Floats
    prediction: Prediction


@dataclass(frozen=True)
class Neighbours:
    """`y` is the mean of the `counts` targets at each row of `x`. `prior_rows` is ν.

    A neighbour may be 1 + `slack` times as far as the true one, which makes the search quick.
    """

    TAG: ClassVar[str] = "neighbours"

    ramps: Ramps
    metrics: tuple[Metric, ...]
    x: Singles
    y: Floats
    counts: Floats
    neighbours: int
    slack: float
    prior_rows: float

    def __post_init__(self) -> None:
        check_shapes(
            x=(self.x, ("n", self.ramps.inputs)), y=(self.y, ("n",)), counts=(self.counts, ("n",))
        )
        fits = all(len(metric.maps) == len(self.ramps.columns) for metric in self.metrics)
        positive = np.r_[self.counts, self.prior_rows, [m.noise_variance for m in self.metrics]] > 0
        if not (fits and self.metrics and positive.all() and 0 < self.neighbours <= len(self.y)):
            raise ErrbandError("The neighbours' metrics or their number do not fit the rows.")

    def predict(self, x: Array) -> Prediction:
        """Predict rows."""
        ramps = self.ramps.apply(x)
        each = [self._kriged(at, ramps).prediction for at in range(len(self.metrics))]
        location, variance, log_noise = np.swapaxes(each, 0, 1)
        noise = np.exp(2 * log_noise).mean(axis=0)
        return Prediction(location.mean(axis=0), variance.mean(axis=0), np.log(noise) / 2)

    def predict_left_out(self, x: Array, own: Array) -> Prediction:
        """Predict by the first metric, each row without the stored row `own`, which may be -1."""
        return self._kriged(0, self.ramps.apply(x), own).prediction

    def with_closest(self, rows: Ints, share: float) -> Self:
        """Set the only metric's `closest`, from that `share` of these stored rows."""
        unsized = self._kriged(0, self.ramps.apply(self.x[rows]), rows).unsized
        metric = replace(self.metrics[0], closest=float(np.quantile(unsized, share)))
        return replace(self, metrics=(metric,))

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint departures of the function from its location.

        They are the errors of kriging random waves from the covariance's spectrum, in one metric.
        """
        ramps, metric = self.ramps.apply(x), self.metrics[0]
        near, weights, *_ = self._kriged(0, ramps)
        used, places = np.unique(near.ravel(), return_inverse=True)
        starts = np.arange(len(x) + 1) * self.neighbours
        kriging = csr_array((weights.ravel(), places, starts), shape=(len(x), len(used)))
        points = np.concatenate([metric.embed(ramps), self._indexes[0][0][used]])
        waves = _waves(points, metric.amplitudes, rng)
        misses = waves[: len(x)] - kriging @ waves[len(x) :]
        noise = metric.noise_variance / self.counts[used]
        draws = rng.standard_normal((count, misses.shape[1])) @ misses.T
        draws += (kriging @ (np.sqrt(noise)[:, None] * rng.standard_normal((len(used), count)))).T
        variance = (misses**2).sum(axis=1) + (weights**2 * noise[places.reshape(near.shape)]).sum(1)
        return draws * np.sqrt(self.predict(x).variance / np.maximum(variance, 1e-300))

    def updated(self, x: Array, y: Floats, noise_variance: Floats) -> Self:
        """Keep more rows. A replicate joins its setting, or it would crowd out the neighbours."""
        x, at = np.unique(
            np.concatenate([self.x, x], dtype=np.float32), return_inverse=True, axis=0
        )
        counts = np.bincount(at.ravel(), np.r_[self.counts, np.ones(len(y))])
        totals = np.bincount(at.ravel(), np.r_[self.counts * self.y, y])
        return replace(self, x=x, y=totals / counts, counts=counts.astype(np.float64))

    @cached_property
    def _indexes(self) -> list[tuple[Singles, KDTree, Floats]]:
        """Each metric's coordinates of the stored rows, a tree of them, and their noise."""
        blocks = np.array_split(self.x, 1 + len(self.x) // _BLOCK)
        indexes = []
        for metric in self.metrics:
            points = np.concatenate([metric.embed(self.ramps.apply(block)) for block in blocks])
            tree = KDTree(metric.searched(points), leafsize=32, balanced_tree=False)
            indexes.append((points, tree, metric.noise_variance / self.counts))
        return indexes

    def _kriged(self, at: int, ramps: Singles, own: Array | None = None) -> _Kriged:
        metric, (known, tree, noise), k = self.metrics[at], self._indexes[at], self.neighbours
        asked = metric.embed(ramps)
        near = tree.query(metric.searched(asked), k + (own is not None), self.slack)[1]
        if (near == len(known)).any():  # the tree's mark for none, which the kernel would follow
            raise ErrbandError("A row's neighbours cannot be found. The model may be damaged.")
        if own is not None:
            others = np.argsort(near == own[:, None], axis=1, kind="stable")[:, :k]
            near = np.take_along_axis(near, others, axis=1)
        near = np.ascontiguousarray(near.reshape(len(asked), k))
        weights, out = np.empty(near.shape), np.empty((2, len(asked)))
        krige(known, np.array(self.y), noise, metric.amplitudes.copy(), asked, near, weights, out)
        size = (self.prior_rows + out[1]) / (self.prior_rows + k)
        location = np.einsum("ij,ij->i", weights, self.y[near])
        log_noise = np.log(size * (np.maximum(out[0], metric.closest) + metric.noise_variance)) / 2
        return _Kriged(near, weights, out[0], Prediction(location, size * out[0], log_noise))


def _waves(points: Singles, amplitudes: Floats, rng: np.random.Generator) -> Floats:
    """Return features (rows, waves) whose inner products come near the covariance."""
    features = [np.full((len(points), 1), np.sqrt(amplitudes[2]))]
    for term, df in enumerate((1, 5)):  # a Matérn spectrum is a Student-t
        frequencies = rng.standard_normal((points.shape[2], _WAVES))
        frequencies /= np.sqrt(rng.chisquare(df, _WAVES))
        angles = points[:, term] @ frequencies + rng.uniform(0, 2 * np.pi, _WAVES)
        features.append(np.sqrt(2 * amplitudes[term] / _WAVES) * np.cos(angles))
    return np.hstack(features)
