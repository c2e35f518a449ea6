"""One full-batch Adam step on the Student-t evidence of a 2 x 50 network, against JAX and PyTorch.

    python benchmarks/evidence_speed.py [--datasets boston kin8nm protein] [--scaling] [--single]

All three run on one core, in turns, and the best turn counts. JAX gets a compiled loop, and PyTorch
its fused Adam. Like ours, the peers run the network in single precision and the last layer in
double. With --single they stay in single, which is faster but too coarse for a table like naval.
"""

import argparse
import math
import os
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from errband.bench.uci import read_split
from errband.core.random import stream
from errband.core.scaling import Scaling
from errband.inference.evidence_network import train_on_evidence
from errband.kernels.network import initial_parameters, layer_matrix

WIDTH, RATE, TURNS, ROWS_A_TURN = 50, 1e-3, 5, 100_000
# A turn includes setting up, which a real fit spreads over thousands of steps.
FEWEST_STEPS = 40


def first_layers(sizes):
    parameters = initial_parameters(sizes, stream(0, "network"))
    return [layer_matrix(parameters, sizes, layer) for layer in range(len(sizes) - 1)]


def ours(x, y, sizes, steps):
    options = {"prior": [1.0] * 4, "prior_rates": [0.0] * 4, "rate": RATE, "steps": steps}
    return lambda: train_on_evidence(x, y, sizes, 0, lambda _: None, **options).scores[-1]


def loss_in(xp, relu, widen, solve_lower, layers, x, y):
    """Minus the log evidence, less its constant, with a0 = b0 = both prior variances = 1."""
    for layer in layers:
        x = relu(x @ layer[:-1] + layer[-1])
    phi, y = widen(xp.concatenate([x, xp.ones_like(x[:, :1])], axis=1)), widen(y)
    lower = xp.linalg.cholesky(phi.T @ phi + xp.eye(WIDTH + 1, dtype=phi.dtype))
    misfit = y @ y - (solve_lower(lower, (y @ phi)[:, None]) ** 2).sum()
    return xp.log(xp.diag(lower)).sum() + (1 + len(y) / 2) * xp.log(1 + misfit / 2)


def with_jax(precision, x, y, sizes, steps):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", precision == "float64")

    def widen(array):
        return array.astype(precision)

    def solve(lower, right):
        return jax.scipy.linalg.solve_triangular(lower, right, lower=True)

    gradient = jax.value_and_grad(partial(loss_in, jnp, jax.nn.relu, widen, solve))

    @jax.jit
    def train(layers, x, y):
        def step(state, count):
            layers, first, second = state
            loss, slopes = gradient(layers, x, y)
            first = [0.9 * m + 0.1 * g for m, g in zip(first, slopes, strict=True)]
            second = [0.999 * v + 0.001 * g * g for v, g in zip(second, slopes, strict=True)]
            layers = [
                w - RATE * m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)
                for w, m, v in zip(layers, first, second, strict=True)
            ]
            return (layers, first, second), loss

        zeros = [jnp.zeros_like(layer) for layer in layers]
        return jax.lax.scan(
            step, (layers, zeros, zeros), jnp.arange(1, steps + 1, dtype="float32")
        )[1][-1]

    arguments = jax.device_put((first_layers(sizes), np.float32(x), np.float32(y)))
    return lambda: constant(len(y)) - float(train(*arguments))


def with_torch(precision, x, y, sizes, steps):
    import torch

    torch.set_num_threads(1)
    x, y = torch.tensor(np.float32(x)), torch.tensor(np.float32(y))

    def widen(tensor):
        return tensor.to(getattr(torch, precision))

    def solve(lower, right):
        return torch.linalg.solve_triangular(lower, right, upper=False)

    def train():
        layers = [torch.tensor(layer, requires_grad=True) for layer in first_layers(sizes)]
        optimiser = torch.optim.Adam(layers, RATE, fused=True)
        for _ in range(steps):
            optimiser.zero_grad()
            loss = loss_in(torch, torch.relu, widen, solve, layers, x, y)
            loss.backward()
            optimiser.step()
        return constant(len(y)) - loss.item()

    return train


def constant(rows):
    return math.lgamma(1 + rows / 2) - rows / 2 * math.log(2 * math.pi)


def microseconds_a_step(makers, x, y):
    sizes = np.array([x.shape[1], WIDTH, WIDTH])
    steps = max(FEWEST_STEPS, ROWS_A_TURN // len(y))
    runs = [make(x, y, sizes, steps) for make in makers]
    evidences = [run() / len(y) for run in runs]
    if np.ptp(evidences) > 0.02:
        raise SystemExit(f"The programs reach different evidences a row: {evidences}")
    seconds = np.empty((TURNS, len(runs)))
    for turn, index in np.ndindex(seconds.shape):
        started = time.process_time()
        runs[index]()
        seconds[turn, index] = time.process_time() - started
    return 1e6 * seconds.min(axis=0) / steps


def standardised(name):
    x, y, _, _ = read_split(name, "standard", 0)
    return Scaling.fit(x).apply(x), Scaling.fit(y).apply(y)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="*", default=["boston", "kin8nm", "protein"])
    parser.add_argument("--scaling", action="store_true", help="time ours on parts of protein too")
    parser.add_argument("--single", action="store_true", help="keep the peers in single precision")
    arguments = parser.parse_args()
    precision = "float32" if arguments.single else "float64"
    makers = [ours, partial(with_jax, precision), partial(with_torch, precision)]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    threadpool_limits(1)
    print("| table | rows | errband, µs | JAX, µs | PyTorch, µs | JAX / ours | PyTorch / ours |")
    for name in arguments.datasets:
        x, y = standardised(name)
        own, *peers = microseconds_a_step(makers, x, y)
        cells = [f"{value:,.0f}" for value in (len(y), own, *peers)]
        print("|", " | ".join([name, *cells, *(f"{peer / own:.1f}" for peer in peers)]), "|")
    if arguments.scaling:
        x, y = standardised("protein")
        for rows in (640, 2560, 10_240, 40_960):
            own = microseconds_a_step([ours], x[:rows], y[:rows])[0]
            print(f"{rows:,} rows: {own / rows:.2f} µs a row")


if __name__ == "__main__":
    main()
