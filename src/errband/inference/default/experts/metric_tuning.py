"""Learning a metric by Adam, on blocks of neighbouring rows: a step costs the same on any table."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from errband.core.arrays import Array, Bools, Floats, Ints, Singles
from errband.core.parallel import stop_if_abandoned
from errband.inference.default.experts.metric_loss import MetricLoss
from errband.inference.default.input_range import Ramps
from errband.inference.default.predictors.neighbours import Metric
from errband.kernels.adam import adam_step

_PIECES, _MOST_PIECES = 8, 256  # for an input, and in all
_RATE, _BETA2 = 0.09, 0.95
_FIRST_MIXING = 0.4
_STEPS_PER_SEARCH = 20
_SAMPLE = 1000
_SLACK = 0.5


class Schedule(NamedTuple):
    """Each of the `steps` takes `blocks` sets of `size` neighbours."""

    steps: int
    blocks: int
    size: int


def warp_pieces(x: Array, continuous: Bools) -> Ramps:
    """Cut each input at its quantiles, into pieces that start half way from values to ranks."""
    pieces = int(np.clip(_MOST_PIECES // max(continuous.sum(), 1), 1, _PIECES))
    columns, shapes = [], []
    for column, cuts in enumerate(np.where(continuous, pieces, 1)):
        values = np.sort(x[:, column].astype(np.float64))
        knots = np.quantile(values, np.linspace(0, 1, cuts + 1))
        knots, slopes = knots[np.diff(knots, prepend=-np.inf) > 1e-5], np.ones(1)
        if len(knots) > 2:
            ranks = np.searchsorted(values, knots) + np.searchsorted(values, knots, "right")
            heights = np.sqrt(np.diff(knots) * (np.diff(ranks) + 1))
            sd = np.interp(values, knots, np.r_[0, heights.cumsum()]).std()
            slopes = heights / np.diff(knots) / sd
        starts, stops = np.r_[-np.inf, knots[1:-1]], np.r_[knots[1:-1], np.inf]
        means = np.clip(values[:, None], starts, stops).mean(axis=0)
        columns += [column] * len(slopes)
        shapes.append([starts, stops, slopes, -slopes * means])
    return Ramps(np.array(columns), np.hstack(shapes).astype(np.float32), x.shape[1])


def tune_metric(
    x: Singles, y: Floats, counts: Floats, ramps: Ramps, plan: Schedule, rng: np.random.Generator
) -> Metric:
    """Learn from distinct rows `x`, whose targets `y` are means of `counts`."""
    loss = MetricLoss(ramps.apply(x), ramps.columns, y, counts, rng.permutation(len(y))[:_SAMPLE])
    vector, gradient, first, second = np.zeros((4, len(loss.precisions)), np.float32)
    mixing, sizes = loss.unpack(vector).mixing, []
    mixing[:] = rng.normal(0, _FIRST_MIXING / np.sqrt(mixing.shape[1]), mixing.shape)
    for step in range(plan.steps):
        stop_if_abandoned()
        if step % _STEPS_PER_SEARCH == 0:
            blocks = _blocks(loss, vector, plan, rng)
        gradient[:], size = loss(vector, blocks[step % _STEPS_PER_SEARCH])
        sizes.append(size)
        rate = _RATE * min(1, 2 * (1 - step / plan.steps))
        adam_step(vector, gradient, first, second, step + 1, rate, _BETA2, 0.0)
    return loss.metric(vector, float(np.mean(sizes[-_STEPS_PER_SEARCH:])))


def _blocks(loss: MetricLoss, vector: Singles, plan: Schedule, rng: np.random.Generator) -> Ints:
    """Return the neighbours of some random rows, in the metric as it stands: (steps, blocks, m)."""
    rows = len(loss.y)
    if rows <= plan.size:
        return np.tile(np.arange(rows), (_STEPS_PER_SEARCH, 1, 1))
    metric = loss.metric(vector, 1.0)
    projection = metric.maps.reshape(len(metric.maps), -1) @ metric.search
    places = loss.ramps @ projection.astype(np.float32)
    centres = places[rng.integers(rows, size=(_STEPS_PER_SEARCH, plan.blocks))]
    tree = KDTree(places, leafsize=64, compact_nodes=False, balanced_tree=False)
    return tree.query(centres, plan.size, _SLACK)[1]
