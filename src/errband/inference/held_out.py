"""Calibrating a published model, and choosing how long to train it, on rows that are held out."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, reporting, task
from errband.core.random import stream
from errband.distributions.fitted_maps import shrunk_map
from errband.distributions.operations import error_scores, mapped, on_scale
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.folds import assign_folds
from errband.inference.input_order import own_order
from errband.inference.rescaling import Moments, Rescaling
from errband.inference.training_data import Fitted, HeldOut, TrainingData

_FOLDS, _ENOUGH_ROWS, _MOST_ROWS = 5, 500, 12_000
_SHARES = 0.4 ** np.arange(5, -1, -1)  # of the published length
_CLEARLY_WORSE = 0.02  # nats a row


class Training(NamedTuple):
    """How a model is fitted, once any tuning is done.

    `train` takes rows and a length, such as a number of steps, where None is as published. If
    `longest` is given, held-out rows choose a length up to it. `finish` follows the training.
    """

    train: Callable[[TrainingData, int | None], Any]
    longest: int | None = None
    finish: Callable[[Any, TrainingData], Any] = lambda state, _data: state

    def run(self, data: TrainingData, length: int | None = None) -> Any:
        """Return the finished state."""
        return self.finish(self.train(data, length), data)


def fit_calibrated(
    training: Training, predict: Callable[[Any, Floats], Predictive], data: TrainingData
) -> Fitted:
    """Train without each of a few folds, calibrate on those, and then train on all the rows."""
    tests = _held_out_folds(data)
    rows = np.concatenate([test[:_MOST_ROWS] for test in tests])
    observed = data.observed.take(rows)

    def rest(test: Ints) -> TrainingData:
        return data.take(np.delete(np.arange(len(data.y)), test))

    def calibrated(states: list[Any]) -> tuple[Rescaling, Predictive]:
        pairs = zip(states, tests, strict=True)
        parts = [Moments.of(predict(state, data.x[test[:_MOST_ROWS]])) for state, test in pairs]
        found = Moments._make(np.concatenate(parts, axis=1))
        rescaling = Rescaling.fit(found, observed)
        return rescaling, on_scale(rescaling.apply(found), Warp(), data.bounds)

    lengths = _ladder(training.longest)
    best, length, states = -np.inf, lengths[0], list[Any]()
    with task("Calibrating", len(lengths)) as advance, reporting(Muted()):
        for each in lengths:
            try:
                trained = [training.train(rest(test), each) for test in tests]
                score = calibrated(trained)[1].logpdf(observed.values).mean()
            except ErrbandError:  # it diverged, so a shorter training must do
                if not states:
                    raise
                break
            advance(1)
            if score > best or not states:
                best, length, states = score, each, trained
            elif score < best - _CLEARLY_WORSE:
                break
        pairs = zip(states, tests, strict=True)
        rescaling, dist = calibrated([training.finish(state, rest(test)) for state, test in pairs])
    shape = shrunk_map(*error_scores(dist, observed.values))
    held_out = HeldOut(rows, mapped(dist, shape).pit(observed.values))
    state = training.run(data, length)
    return Fitted(state, held_out=held_out, rescaling=rescaling, probability_map=shape)


def _held_out_folds(data: TrainingData) -> list[Ints]:
    """Return as few folds as hold enough rows, each shuffled."""
    rng = stream(0, "calibration")  # so that a method with nothing random stays so
    folds = assign_folds(data.x[:, own_order(data.x, 0)], None, min(_FOLDS, len(data.y)), rng)[0]
    tests = [rng.permutation(np.flatnonzero(folds == fold)) for fold in range(folds.max() + 1)]
    return tests[: 1 + np.searchsorted(np.cumsum(list(map(len, tests))), _ENOUGH_ROWS)]


def _ladder(longest: int | None) -> list[int | None]:
    return [None] if longest is None else np.unique(np.ceil(longest * _SHARES).astype(int)).tolist()
