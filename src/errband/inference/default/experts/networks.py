"""The network experts: one small network a fold, each under a Bayesian last layer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from errband.core.arrays import Floats, Ints, Singles, SmallInts
from errband.core.parallel import stop_if_abandoned
from errband.core.random import stream
from errband.inference.default.input_range import Ramps
from errband.inference.default.limits import stand_ins
from errband.inference.default.predictors.network import NetworkFeatures, outputs
from errband.inference.default.settings import Settings
from errband.inference.default.task import FittedExpert, Task, thinned
from errband.inference.default.weighting import quantile
from errband.inference.last_layer import RowSummary, known_noise_posterior
from errband.inference.likelihood import log_likelihood, misses
from errband.inference.observations import Observations
from errband.kernels.member_training import (
    DF,
    HIGHEST_LOG_SCALE,
    LOWEST_LOG_SCALE,
    fold_scales,
    train_steps,
)
from errband.kernels.network import (
    RELU,
    SILU,
    Network,
    count_parameters,
    initial_parameters,
    layer_matrix,
    make_workspace,
)

_LIMITS = (LOWEST_LOG_SCALE, HIGHEST_LOG_SCALE)
_CHECKPOINTS = np.r_[np.geomspace(0.01, 0.1, 5), np.linspace(0.2, 1, 9)]  # shares of the steps
_FIRST_STEP_SCALE = 0.1  # the steps start quiet, so that a network tries a smooth fit first
_WORK_PER_CALL = 1e9  # multiplications between chances to stop
_JUDGING_ROWS = 2000
_LAST_LAYER_ROWS = 20_000


def fit_smooth(task: Task) -> FittedExpert:
    """Fit SiLU networks to the plain inputs."""
    return task.tested(_fit(task, Ramps.plain(task.x.shape[1]), SILU))


def fit_stepped(task: Task) -> FittedExpert:
    """Fit ReLU networks to the inputs and to ramps between their quantiles."""
    ramps = Ramps.stepped(task.x if task.margins is None else task.margins, task.continuous)
    return task.tested(_fit(task, ramps, RELU), ramps)


def _fit(task: Task, ramps: Ramps, activation: int) -> list[NetworkFeatures]:
    histories = task.map(partial(train, task, ramps, activation), task.fold_numbers)
    return task.map(partial(choose_members, task, ramps), [histories])[0]


def schedule(rows: int, settings: Settings) -> tuple[int, Floats]:
    """Return the batch size and each step's learning rate: a short warm-up, then a cosine."""
    batch = min(rows, 32 if rows < 3000 else 128)
    steps = np.clip(settings.epochs * rows / batch, min(3000, 300 + 12 * rows), 9000 + rows / 20)
    steps = int(settings.patience * steps)
    done = (np.arange(steps) + 0.5) / steps
    cosine = 0.5 + 0.5 * np.cos(np.pi * np.maximum(done - 0.05, 0) / 0.95)
    return batch, settings.peak_rate * np.minimum(done / 0.05, cosine)


def train(task: Task, ramps: Ramps, activation: int, fold: int) -> list[Network]:
    """Train one member, and return it as it stood at each checkpoint."""
    rng = stream(task.seed, "network", int(activation), fold)
    batch, rates = schedule(len(task.y), task.settings)
    sizes = np.array([len(ramps.columns), *task.settings.hidden, 2])
    state = initial_state(sizes, ramps.inputs, rng)
    y, side, sharpness = np.array([task.y, task.observed.side, task.precision**0.5], np.float32)
    given = task.x, y, side, sharpness, ramps.columns, ramps.shapes
    step = partial(train_steps, state, sizes, int(activation), *given)
    share = 1 / (len(rates) * len(task.fold_numbers))
    batches = _batches(task.training(fold), task.observed.weights, batch, len(rates), rng)
    work, stride = make_workspace(sizes, batch), int(_WORK_PER_CALL / (batch * state.size)) + 1
    checkpoints = []
    for start, stop in pairwise([0, *np.round(_CHECKPOINTS * len(rates)).astype(int).tolist()]):
        for done in range(start, stop, stride):
            stop_if_abandoned()
            steps = slice(done, min(done + stride, stop))
            step(batches[steps].astype(np.int64), rates[steps], done, task.settings.decay, work)
        parameters = np.empty(count_parameters(sizes), np.float32)
        fold_scales(state[0], sizes, parameters)
        checkpoints.append(Network(sizes, parameters, int(activation)))
        task.advance((stop - start) * share)
    return checkpoints


def initial_state(sizes: Ints, plain_inputs: int, rng: np.random.Generator) -> Singles:
    """Return the array that `train_steps` works in, with fresh parameters in its first row."""
    scales = np.where(np.arange(sizes[0]) < plain_inputs, 1, _FIRST_STEP_SCALE)
    state = np.zeros((5, count_parameters(sizes) + len(scales)), np.float32)
    state[0] = np.concatenate([initial_parameters(sizes, rng), scales])
    return state


def _batches(
    rows: Ints, weights: Floats | None, batch: int, steps: int, rng: np.random.Generator
) -> SmallInts:
    if weights is not None:  # each row comes up in proportion to its weight
        edges = np.cumsum(weights[rows])
        marks = (np.arange(batch * steps) + 0.5) * edges[-1] / (batch * steps)
        drawn = rows[np.searchsorted(edges, marks)].astype(np.int32)
        return rng.permutation(drawn).reshape(steps, batch)
    # Of millions of rows, these positions are a good part of the memory.
    epochs = np.tile(rows.astype(np.int32), (batch * steps // len(rows) + 1, 1))
    return rng.permuted(epochs, axis=1, out=epochs).ravel()[: batch * steps].reshape(steps, batch)


def choose_members(
    task: Task, ramps: Ramps, histories: Sequence[Sequence[Network]]
) -> list[NetworkFeatures]:
    """Give each fold the checkpoint that did best on the other folds, and fit its last layer.

    A choice that saw the fold's own rows would make their errors look smaller than they are.
    """
    held = [thinned(task.held_out(fold), _JUDGING_ROWS) for fold in task.fold_numbers]
    answers = [
        [outputs(network, inputs, _LIMITS)[1:] for network in history]
        for history, inputs in zip(histories, (ramps.apply(task.x[h]) for h in held), strict=True)
    ]
    rows = np.concatenate(held)
    location, log_scale = np.concatenate(answers, axis=2).transpose(1, 0, 2)
    observed = task.observed.take(rows)
    residual = misses(observed.values, location, observed.side) * np.sqrt(task.precision[rows])
    scores = _rescaled_scores(residual, log_scale, observed)
    members = []
    for fold, history in enumerate(histories):
        best = int(scores[..., task.folds[rows] != fold].sum(axis=-1).max(axis=0).argmax())
        # A network's own noise comes from its training residuals, which are too small.
        ratios = np.abs(residual[best]) / np.exp(log_scale[best])
        factor = float(quantile(ratios, 0.5, observed.weights)) / 0.7
        members.append(_with_last_layer(task, ramps, history[best], fold, max(factor, 1.0)))
    return members


def _rescaled_scores(residual: Floats, log_scale: Floats, observed: Observations) -> Floats:
    """Score (checkpoints, rows) as calibration will: with the best factor, and two exponents."""
    mean = partial(np.average, axis=-1, weights=observed.weights, keepdims=True)
    centred = log_scale - mean(log_scale)
    shape = np.exp(np.array([0.5, 1.0])[:, None, None] * centred)
    squares, df = (residual / shape) ** 2 + 1e-12, 6.0
    level = mean(squares)
    for _ in range(8):
        level = mean(squares * (df + 1) / (df + squares / level))
    scores = log_likelihood(residual, shape * np.sqrt(level), np.array([df]), observed.side)
    return scores * observed.weight


def _with_last_layer(
    task: Task, ramps: Ramps, network: Network, fold: int, noise_factor: float
) -> NetworkFeatures:
    rows = task.sample(task.training(fold), _LAST_LAYER_ROWS)
    features, location, log_scale = outputs(network, ramps.apply(task.x[rows]), _LIMITS)
    observed = replace(task.observed.take(rows), known_sd=None)
    noise = (noise_factor * np.exp(log_scale)) ** 2 / task.precision[rows]
    observed = stand_ins(observed, location, noise) if task.limits else observed
    residual = misses(observed.values, location, observed.side)
    noise += observed.known_variance
    weights = (DF + 1) / (DF * noise + residual**2)  # Student-t: a far row counts for little
    prior = float(np.mean(layer_matrix(network.parameters, network.sizes, 1)[:-1] ** 2)) + 1e-6
    weights *= np.minimum(observed.weight, 1)
    # A pool's plain mean is only as precise as its worst rows allow.
    uneven = np.ones(len(rows)) if task.worth is None and not task.limits else weights
    parts, sizes = task.summarised(rows, features, residual, weights / uneven, 1 / uneven)
    summary = RowSummary.of(parts[0], parts[1], parts[2] * sizes / parts[3])
    posterior = known_noise_posterior(summary, prior, 1.0, 1.0)
    if not task.settings.last_layers:
        posterior = replace(posterior, mean=0 * posterior.mean, root=0 * posterior.root)
    return NetworkFeatures(network, posterior, _LIMITS)
