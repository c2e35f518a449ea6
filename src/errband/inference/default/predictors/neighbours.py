"""Kriging on a row's nearest training rows, in each of a few learnt metrics, averaged.

The covariance is that of `kernels/kriging.py`. Its size is judged again among the k neighbours, as
in a Student-t process: the variance and the noise are multiplied by (ν + yᵀK⁻¹y)/(ν + k).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from errband.core.arrays import Array, Floats, Ints, Singles, check_shapes, for_kernel
from errband.core.errors import ErrbandError
from errband.inference.default.input_range import Ramps
from errband.inference.default.prediction import Member, Prediction
from errband.kernels.kriging import average_metrics, krige, project
from errband.kernels.nearest import SearchTrees, find_nearest, plant

_WAVES = 256  # for each term
_BLOCK = 4096
_NO_WEIGHTS = np.empty((0, 0))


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


class _Known(NamedTuple):
    """The stored rows in each metric, as `krige` takes them."""

    points: Singles
    y: Floats
    noise: Floats
    amplitudes: Floats


@dataclass(frozen=True)
class Neighbours(Member):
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
        fits &= len({metric.search.shape for metric in self.metrics}) == 1
        positive = np.r_[self.counts, self.prior_rows, [m.noise_variance for m in self.metrics]] > 0
        if not (fits and positive.all() and 0 < self.neighbours <= len(self.y)):
            raise ErrbandError("The neighbours' metrics or their number do not fit the rows.")

    def predict_into(self, x: Array, out: Floats) -> None:
        """Predict rows."""
        points, searched = self._placed(x)
        each = self._kriged(points, self._nearest(searched))
        average_metrics(each, self._floors, float(self.prior_rows), self.neighbours, out)

    def predict_left_out(self, x: Array, own: Array) -> Prediction:
        """Predict by the first metric, each row without the stored row `own`, which may be -1."""
        each, out = self._left_out(x, own), np.empty((3, len(x)))
        average_metrics(each, self._floors, float(self.prior_rows), self.neighbours, out)
        return Prediction._make(out)

    def with_closest(self, rows: Ints, share: float) -> Self:
        """Set the only metric's `closest`, from that `share` of these stored rows."""
        unsized = self._left_out(self.x[rows], rows)[0, 1]
        metric = replace(self.metrics[0], closest=float(np.quantile(unsized, share)))
        return replace(self, metrics=(metric,))

    def draw(
        self, x: Array, count: int, rng: np.random.Generator, variance: Floats | None = None
    ) -> Floats:
        """Return (count, rows) joint departures of the function from its location.

        They are the errors of kriging random waves from the covariance's spectrum, in one metric.
        A caller who has the predicted `variance` saves most of the time.
        """
        (asked, searched), metric, known = self._placed(x), self.metrics[0], self._index[1]
        near, weights = self._nearest(searched[:1]), np.empty((len(x), self.neighbours))
        self._kriged(asked[:1], near, weights)
        used, places = np.unique(near.ravel(), return_inverse=True)
        starts = np.arange(len(x) + 1) * self.neighbours
        kriging = csr_array((weights.ravel(), places, starts), shape=(len(x), len(used)))
        points = np.concatenate([asked[0], known.points[0, used]])
        waves = _waves(points, metric.amplitudes, rng)
        misses = waves[: len(x)] - kriging @ waves[len(x) :]
        noise = known.noise[0, used]
        draws = rng.standard_normal((count, misses.shape[1])) @ misses.T
        draws += (kriging @ (np.sqrt(noise)[:, None] * rng.standard_normal((len(used), count)))).T
        drawn = (misses**2).sum(axis=1) + (weights**2 * noise[places.reshape(weights.shape)]).sum(1)
        variance = self.predict(x).variance if variance is None else variance
        return draws * np.sqrt(variance / np.maximum(drawn, 1e-300))

    def updated(self, x: Array, y: Floats, noise_variance: Floats, worth: Floats) -> Self:
        """Keep more rows. A replicate joins its setting, or it would crowd out the neighbours."""
        x, at = np.unique(
            np.concatenate([self.x, x], dtype=np.float32), return_inverse=True, axis=0
        )
        counts = np.bincount(at.ravel(), np.r_[self.counts, worth])
        totals = np.bincount(at.ravel(), np.r_[self.counts * self.y, worth * y])
        return replace(self, x=x, y=totals / counts, counts=counts.astype(np.float64))

    @cached_property
    def _index(self) -> tuple[SearchTrees, _Known]:
        blocks = map(self._placed, np.array_split(self.x, 1 + len(self.x) // _BLOCK))
        points, searched = (np.concatenate(part, axis=1) for part in zip(*blocks, strict=True))
        noise = self._floors[:, 1:] / self.counts
        amplitudes = np.array([metric.amplitudes for metric in self.metrics])
        return plant(searched), _Known(points, for_kernel(self.y), noise, amplitudes)

    @cached_property
    def _projections(self) -> tuple[Floats, Floats]:
        maps = [metric.maps.reshape(len(metric.maps), -1) for metric in self.metrics]
        searches = [metric.search for metric in self.metrics]
        return for_kernel(np.array(maps)), for_kernel(np.array(searches))

    @cached_property
    def _floors(self) -> Floats:
        return np.array([(metric.closest, metric.noise_variance) for metric in self.metrics], float)

    def _placed(self, x: Array) -> tuple[Singles, Singles]:
        """Return the coordinates, (metrics, rows, 2, coordinates), and the places to search from.

        They are rounded, so that no row's neighbours turn on the rows beside it.
        """
        maps, search = self._projections
        points = np.empty((len(maps), len(x), maps.shape[2]), np.float32)
        searched = np.empty((len(maps), len(x), search.shape[2]), np.float32)
        project(self.ramps.apply(x)[None], maps, points)
        project(points, search, searched)
        return points.reshape(len(maps), len(x), 2, maps.shape[2] // 2), searched

    def _nearest(self, searched: Singles, spare: int = 0) -> Ints:
        """Return (metrics, rows, neighbours), for as many of the metrics as are `searched`."""
        near = np.empty((*searched.shape[:2], self.neighbours + spare), np.int64)
        if not find_nearest(searched, float(self.slack), near, *self._index[0]):
            raise ErrbandError("A row's neighbours cannot be found. The model may be damaged.")
        return near

    def _kriged(self, points: Singles, near: Ints, weights: Floats = _NO_WEIGHTS) -> Floats:
        out = np.empty((len(near), 3, near.shape[1]))
        krige(points, near, weights, out, *self._index[1])
        return out

    def _left_out(self, x: Array, own: Array) -> Floats:
        points, searched = self._placed(x)
        near = self._nearest(searched[:1], spare=1)
        others = np.argsort(near == own[:, None], kind="stable")[..., : self.neighbours]
        return self._kriged(points[:1], np.take_along_axis(near, others, axis=2))


def _waves(points: Singles, amplitudes: Floats, rng: np.random.Generator) -> Floats:
    """Return features (rows, waves) whose inner products come near the covariance."""
    features = [np.full((len(points), 1), np.sqrt(amplitudes[2]))]
    for term, df in enumerate((1, 5)):  # a Matérn spectrum is a Student-t
        frequencies = rng.standard_normal((points.shape[2], _WAVES))
        frequencies /= np.sqrt(rng.chisquare(df, _WAVES))
        angles = points[:, term] @ frequencies + rng.uniform(0, 2 * np.pi, _WAVES)
        features.append(np.sqrt(2 * amplitudes[term] / _WAVES) * np.cos(angles))
    return np.hstack(features)
