"""Calibrating forwards: fit to the earlier rows alone, several times, and predict what followed.

Those errors choose how far to look back, and whether the trend goes on. Then they set the widths.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.numerics import minimise
from errband.core.progress import Muted, reporting, task
from errband.core.scaling import Scaling
from errband.distributions.operations import noisier, on_scale
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default.forward import MOMENTS, Forward
from errband.inference.default.known_noise import KnownNoise
from errband.inference.default.limits import too_few_exact
from errband.inference.default.model import DefaultModel
from errband.inference.default.pooling import pool_columns
from errband.inference.default.task import thinned
from errband.inference.observations import Observations
from errband.inference.scoring import coverage, log_scores
from errband.inference.training_data import TrainingData

_ORIGINS, _HORIZON = (0.4, 0.55, 0.7, 0.85), 0.35  # shares of the rows, in order of time
_WINDOWS, _TRENDS = (0.0, 0.1, 0.33, 1.0), (0.0, 1.0)
FEWEST_EARLIER, _MOST_LEARNT, _MOST_TESTED, _PROBES = 8, 20_000, 1500, 100
_LEAST_GROWTH, _MADE_UP = 0.02, 0.5
_WALK_DOUBT = 2.0  # the walk is estimated from one path, and the best of several ways along it
# For the logs of the factor, and of the jump and the walk over the usual squared error.
_PRIOR_MEAN, _PRIOR_SD = np.array([0, -2, -2]), np.array([0.3, 2, 2])


@dataclass(frozen=True)
class _Trial:
    """A fit to the earlier rows, and the later ones. `ways` follows `_WINDOWS`."""

    ways: list[Forward]
    predictions: list[Predictive]
    times: Floats
    observed: Observations
    has_atom: bool


class _Candidate(NamedTuple):
    """A position in `_WINDOWS`, the share of the trend that goes on, and the three widths."""

    window: int
    trend: float
    widths: Floats

    def applied(self, ways: list[Forward]) -> Forward:
        way, (factor, jump, walk) = ways[self.window], self.widths.tolist()
        return replace(way, slope=self.trend * way.slope, factor=factor, jump=jump, walk=walk)

    def predictions(self, trials: list[_Trial]) -> Iterator[tuple[Predictive, Observations]]:
        for trial in trials:
            dist = self.applied(trial.ways).adjusted(trial.predictions[self.window], trial.times)
            yield noisier(dist, trial.observed.known_variance), trial.observed


def with_clock(data: TrainingData) -> TrainingData:
    """Make times that are no input into one more, the last."""
    if data.times is None:
        return data
    return replace(
        data,
        x=np.c_[data.x, Scaling.fit(data.times).apply(data.times)],
        continuous=np.r_[data.continuous, True],
        sources=np.r_[data.sources, data.sources.max() + 1],
        familiar=np.c_[data.familiar, [-np.inf, np.inf]],
        input_zeros=None if data.input_zeros is None else np.r_[data.input_zeros, np.inf],
        clock=data.x.shape[1],
        times=None,
    )


def fit_forward(
    model: DefaultModel,
    data: TrainingData,
    clock: int,
    warp: Warp,
    fit: Callable[[TrainingData], DefaultModel],
    pooled: bool,
) -> Forward:
    """Carry `model` forwards. `fit` makes such a model of other rows, on the same scale `warp`."""
    times = np.clip(data.x[:, clock], *data.familiar[:, clock])  # a mistyped date is not the end
    splits, trials = list(_splits(times, data)), []
    with task("Testing forwards", len(splits)) as advance, reporting(Muted()):
        for earlier, later in splits:
            trial, x = fit(past := data.take(earlier)), data.x[later]
            ways, x[:, clock] = _ways(trial, past.x, clock, times[earlier]), times[later]
            predictions = [way.looking_back(trial.predict, x) for way in ways]
            observed = data.observed.take(later).on_latent_scale(warp)
            known = trial.known_noise or KnownNoise()
            observed = known.settled(observed, predictions[0].mean())
            trials.append(_Trial(ways, predictions, x[:, clock], observed, bool(trial.atom)))
            advance(1)
    if not trials:
        raise ErrbandError(
            f"Calibrating forwards needs {FEWEST_EARLIER} rows with differing targets, and then "
            "others at a later time. This table has too few rows, or too few different times."
        )
    # A trial with too few rows for the model's atom is a model of another kind.
    trials = [trial for trial in trials if trial.has_atom == bool(model.atom)] or trials
    low, high = warp.to_latent(np.array(data.bounds)).tolist()

    def placed(dist: Predictive) -> Predictive:
        return on_scale(dist, Warp(), (low, high), model.atom.place if model.atom else None)

    choices = product(range(len(_WINDOWS)), _TRENDS)
    best = min((_fitted(trials, *choice, placed) for choice in choices), key=lambda pair: pair[0])
    times = pool_columns(times[:, None], np.ones(1, bool))[:, 0] if pooled else times
    ways = _ways(model, data.x, clock, times)
    chosen = _covering(best[1], trials, placed)
    forward = chosen.applied(ways)
    latest = thinned(np.flatnonzero(times >= np.quantile(times, _ORIGINS[-1])), _MOST_TESTED)
    theirs = [trial.predictions[chosen.window] for trial in trials]
    lacking = _surer_by(model, forward, data.x[latest], theirs)
    return replace(
        forward,
        jump=forward.jump + _MADE_UP * forward.factor * lacking,
        walk=_WALK_DOUBT * forward.walk,
        tested=max(float(trial.times.max()) - trial.ways[0].end for trial in trials),
        growth=ways[0].slope ** 2 + _LEAST_GROWTH,
    )


def _surer_by(model: DefaultModel, way: Forward, x: Floats, trials: list[Predictive]) -> float:
    """Return how far the model's typical variance, just after the end, is below the trials'.

    More rows make a model surer, but partly of their own period alone.
    """
    x[:, way.clock] = way.end + 1e-6
    own = way.looking_back(model.predict, x).std()
    theirs = np.concatenate([each.std() for each in trials])
    return max(float(np.median(theirs) ** 2 - np.median(own) ** 2), 0.0)


def _splits(times: Floats, data: TrainingData) -> Iterator[tuple[Ints, Ints]]:
    """Yield the rows up to each origin, and those that follow it. Equal times stay together."""
    origins = np.quantile(times, _ORIGINS, method="lower")
    before_last = times[times < times.max()].max(initial=-np.inf)
    for origin in np.unique(np.minimum(origins, before_last)):
        earlier, later = np.flatnonzero(times <= origin), np.flatnonzero(times > origin)
        if len(earlier) >= FEWEST_EARLIER and _can_be_learnt(data, earlier):
            reach = np.quantile(times[later], min(_HORIZON * len(times) / len(later), 1))
            yield (
                thinned(earlier, _MOST_LEARNT),
                thinned(later[times[later] <= reach], _MOST_TESTED),
            )


def _can_be_learnt(data: TrainingData, rows: Ints) -> bool:
    observed = data.observed.take(rows)
    return bool(np.ptp(observed.values) > 1e-3) and not too_few_exact(observed, data.limited[rows])


def _ways(model: DefaultModel, x: Floats, clock: int, times: Floats) -> list[Forward]:
    """Return a way forward for each window, with the model's own mean slope along the time."""
    probes = x[thinned(np.arange(len(x)), _PROBES)]
    grid = np.quantile(times, np.linspace(0.05, 0.95, 10))
    moved = np.tile(probes, (len(grid), 1))
    moved[:, clock] = np.repeat(grid, len(probes))
    levels, apart = model.predict(moved).mean().reshape(len(grid), -1), grid - grid.mean()
    slope = float(apart @ levels.mean(axis=1) / (apart @ apart + 1e-12))
    shares = (np.arange(MOMENTS) + 0.5) / MOMENTS
    return [
        Forward(
            clock, float(times.max()), np.unique(np.quantile(times, 1 - window * shares)), slope
        )
        for window in _WINDOWS
    ]


def _fitted(
    trials: list[_Trial], window: int, trend: float, placed: Callable[[Predictive], Predictive]
) -> tuple[float, _Candidate]:
    """Return the loss at the likeliest widths, and those."""
    usual = np.mean([np.median(trial.predictions[0].std() ** 2) for trial in trials])
    count = sum(len(trial.times) for trial in trials)

    def at(z: Floats) -> _Candidate:
        return _Candidate(window, trend, np.exp(_PRIOR_MEAN + _PRIOR_SD * z) * [1, usual, usual])

    def loss(z: Floats) -> float:
        pairs = at(z).predictions(trials)
        scores = (rows.weight * log_scores(placed(dist), rows) for dist, rows in pairs)
        return float(z @ z / 2 - sum(each.sum() for each in scores)) / count

    limits = [(-3.0, 6.0)] * 3
    best = minimise(
        lambda z: (loss(z), approx_fprime(z, loss, 1e-6)), np.zeros(3), limits, ftol=1e-5
    )
    return loss(best), at(best)


def _covering(
    candidate: _Candidate, trials: list[_Trial], placed: Callable[[Predictive], Predictive]
) -> _Candidate:
    """Scale all the widths, so that 90% intervals would have held 90% of the later rows."""
    low, high = np.log(0.5), np.log(4.0)
    weights = np.concatenate([trial.observed.weight for trial in trials])
    for _ in range(10):
        scaled = candidate._replace(widths=candidate.widths * np.exp(middle := (low + high) / 2))
        inside = [coverage(placed(dist), rows) for dist, rows in scaled.predictions(trials)]
        short = np.average(np.concatenate(inside), weights=weights) < 0.9
        low, high = (middle, high) if short else (low, middle)
    return scaled
