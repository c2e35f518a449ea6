"""One full-batch Adam step on the Student-t evidence of a 2 x 50 network, against JAX and PyTorch.

    python benchmarks/evidence_speed.py [--datasets boston kin8nm protein] [--scaling]

All three run on one core, in turns, and the best turn counts. The peers get every advantage: single
precision throughout, a compiled loop for JAX, and the fused Adam for PyTorch.
"""

import argparse
import math
import os
import time
from itertools import pairwise

import numpy as np

from errband.bench.uci import read_split
from errband.core.random import stream
from errband.core.scaling import Scaling
from errband.inference.evidence_network import train_on_evidence
from errband.kernels.network import initial_parameters, layer_matrix

WIDTH, RATE, TURNS, ROWS_A_TURN = 50, 1e-3, 5, 200_000


def first_layers(sizes):
    parameters = initial_parameters(sizes, stream(0, "network"))
    return [layer_matrix(parameters, sizes, layer) for layer, _ in enumerate(pairwise(sizes))]


def ours(x, y, sizes, steps):
    options = {"prior": [1.0] * 4, "prior_rates": [0.0] * 4, "rate": RATE, "steps": steps}
    return lambda: train_on_evidence(x, y, sizes, 0, lambda _: None, **options).scores[-1]


def loss_in(xp, solve_lower, layers, x, y):
    """Minus the log evidence, less its constant, with a0 = b0 = both prior variances = 1."""
    for layer in layers:
        x = (x @ layer[:-1] + layer[-1]).clip(min=0)
    phi = xp.concatenate([x, xp.ones((len(x), 1))], axis=1)
    lower = xp.linalg.cholesky(phi.T @ phi + xp.eye(WIDTH + 1))
    misfit = y @ y - (solve_lower(lower, (y @ phi)[:, None]) ** 2).sum()
    return xp.log(xp.diag(lower)).sum() + (1 + len(y) / 2) * xp.log(1 + misfit / 2)


def with_jax(x, y, sizes, steps):
    import jax
    import jax.numpy as jnp

    def solve(lower, right):
        return jax.scipy.linalg.solve_triangular(lower, right, lower=True)

    @jax.jit
    def train(layers, x, y):
        def step(state, count):
            layers, first, second = state
            loss, slopes = jax.value_and_grad(lambda w: loss_in(jnp, solve, w, x, y))(layers)
            first = [0.9 * m + 0.1 * g for m, g in zip(first, slopes, strict=True)]
            second = [0.999 * v + 0.001 * g * g for v, g in zip(second, slopes, strict=True)]
            layers = [
                w - RATE * m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)
                for w, m, v in zip(layers, first, second, strict=True)
            ]
            return (layers, first, second), loss

        zeros = [jnp.zeros_like(layer) for layer in layers]
        return jax.lax.scan(step, (layers, zeros, zeros), jnp.arange(1.0, steps + 1))[1][-1]

    arguments = jax.device_put((first_layers(sizes), np.float32(x), np.float32(y)))
    return lambda: constant(len(y)) - float(train(*arguments))


def with_torch(x, y, sizes, steps):
    import torch

    torch.set_num_threads(1)
    x, y = torch.tensor(np.float32(x)), torch.tensor(np.float32(y))

    def solve(lower, right):
        return torch.linalg.solve_triangular(lower, right, upper=False)

    def train():
        layers = [torch.tensor(layer, requires_grad=True) for layer in first_layers(sizes)]
        optimiser = torch.optim.Adam(layers, RATE, fused=True)
        for _ in range(steps):
            optimiser.zero_grad()
            loss = loss_in(torch, solve, layers, x, y)
            loss.backward()
            optimiser.step()
        return constant(len(y)) - loss.item()

    return train


def constant(rows):
    return math.lgamma(1 + rows / 2) - rows / 2 * math.log(2 * math.pi)


def microseconds_a_step(makers, x, y):
    sizes, steps = np.array([x.shape[1], WIDTH, WIDTH]), max(12, ROWS_A_TURN // len(y) // 2)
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
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| table | rows | errband, µs | JAX, µs | PyTorch, µs | JAX / ours | PyTorch / ours |")
    for name in arguments.datasets:
        x, y = standardised(name)
        own, *peers = microseconds_a_step([ours, with_jax, with_torch], x, y)
        cells = [f"{value:,.0f}" for value in (len(y), own, *peers)]
        print("|", " | ".join([name, *cells, *(f"{peer / own:.1f}" for peer in peers)]), "|")
    if arguments.scaling:
        x, y = standardised("protein")
        for rows in (640, 2560, 10_240, 40_960):
            own = microseconds_a_step([ours], x[:rows], y[:rows])[0]
            print(f"{rows:,} rows: {own / rows:.2f} µs a row")


if __name__ == "__main__":
    main()
