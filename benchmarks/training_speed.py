"""The default model's ten networks, trained by errband, PyTorch and JAX on the same cores.

    python benchmarks/training_speed.py [TABLE]

All three get the same inputs, sizes, loss and optimiser. Compilation is left out. PyTorch's own
threads only slow such small steps, so it runs a tenth of the steps on one core, and is credited
with perfect scaling over the cores.
"""

import sys
import time
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import torch

from errband.bench.uci import read_split
from errband.core.parallel import count_workers, thread_map
from errband.core.scaling import Scaling
from errband.inference.default.experts import networks
from errband.inference.default.input_range import Ramps
from errband.inference.default.settings import Settings
from errband.inference.default.task import Task
from errband.inference.observations import Observations
from errband.kernels.member_training import DF
from errband.kernels.network import RELU, SILU

FOLDS, SETTINGS = 5, Settings()
rng = np.random.default_rng(0)
x, y, _, _ = read_split(sys.argv[1] if len(sys.argv) > 1 else "concrete", "standard", 0)
x, y = Scaling.fit(x).apply(x).astype(np.float32), Scaling.fit(y).apply(y)
folds, alone = np.arange(len(y)) % FOLDS, np.ones(len(y), bool)
continuous, sources = np.ones(x.shape[1], bool), np.arange(x.shape[1])
task = Task(x, Observations(y), folds, alone, continuous, sources, 0, SETTINGS)
KINDS = [(Ramps.stepped(x, continuous), RELU), (Ramps.plain(x.shape[1]), SILU)]
batch, rates = networks.schedule(len(y), SETTINGS)
batches = np.array([rng.choice(task.training(f), (len(rates), batch)) for f in range(FOLDS)])


def ours():
    jobs = [(*kind, fold) for kind in KINDS for fold in range(FOLDS)]
    thread_map(lambda job: networks.train(task, *job), jobs, None)


def with_torch(share=10):
    target = torch.tensor(y, dtype=torch.float32)
    for ramps, activation in KINDS:
        inputs = torch.tensor(ramps.apply(x))
        unit = torch.nn.ReLU if activation == RELU else torch.nn.SiLU
        for fold in range(FOLDS):
            sizes = pairwise([inputs.shape[1], *SETTINGS.hidden, 2])
            net = torch.nn.Sequential(
                *[m for s in sizes for m in (torch.nn.Linear(*s), unit())][:-1]
            )
            scales = torch.ones(inputs.shape[1], requires_grad=True)
            settings = {"betas": (0.9, 0.99), "weight_decay": SETTINGS.decay, "fused": True}
            optimiser = torch.optim.AdamW([*net.parameters(), scales], **settings)
            for rows, rate in zip(
                torch.tensor(batches[fold, ::share]), rates[::share], strict=True
            ):
                optimiser.param_groups[0]["lr"] = rate
                location, log_scale = net(inputs[rows] * scales).T
                z = (target[rows] - location) * torch.exp(-log_scale)
                losses = log_scale + (DF + 1) / 2 * torch.log1p(z * z / DF)
                optimiser.zero_grad()
                (log_scale.detach().exp() * losses).mean().backward()
                optimiser.step()


@partial(jax.jit, static_argnums=0)
def train_in_jax(activation, parameters, inputs, batches):
    def loss(parameters, rows):
        scales, layers = parameters
        values = inputs[rows] * scales
        for weights, bias in layers[:-1]:
            values = activation(values @ weights + bias)
        location, log_scale = (values @ layers[-1][0] + layers[-1][1]).T
        z = (jnp.asarray(y, jnp.float32)[rows] - location) * jnp.exp(-log_scale)
        losses = log_scale + (DF + 1) / 2 * jnp.log1p(z * z / DF)
        return (jax.lax.stop_gradient(jnp.exp(log_scale)) * losses).mean()

    def step(state, item):
        (parameters, first, second), (rows, rate, count) = state, item
        gradient = jax.grad(loss)(parameters, rows)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.99 * v + 0.01 * g * g, second, gradient)

        def move(p, m, v):
            direction = m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.99**count)) + 1e-8)
            return p - rate * (direction + SETTINGS.decay * p)

        return (jax.tree.map(move, parameters, first, second), first, second), None

    def train(parameters, rows):
        zeros = jax.tree.map(jnp.zeros_like, parameters)
        items = (rows, jnp.asarray(rates, jnp.float32), jnp.arange(1.0, len(rates) + 1))
        return jax.lax.scan(step, (parameters, zeros, zeros), items)[0][0]

    return jax.vmap(train)(parameters, batches)


def with_jax():
    results = []
    for ramps, activation in KINDS:
        inputs = ramps.apply(x)
        layers = [
            [
                rng.uniform(-1, 1, (FOLDS, *shape)).astype(np.float32) / a**0.5
                for shape in ((a, b), (b,))
            ]
            for a, b in pairwise([inputs.shape[1], *SETTINGS.hidden, 2])
        ]
        parameters = (np.ones((FOLDS, inputs.shape[1]), np.float32), layers)
        unit = jax.nn.relu if activation == RELU else jax.nn.silu
        results.append(train_in_jax(unit, parameters, inputs, batches))
    jax.block_until_ready(results)


def best_time(function, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def share_of_peak():
    """On one core: the training step's arithmetic, against that of a large matrix product."""
    square = rng.normal(size=(1024, 1024)).astype(np.float32)
    peak = 2 * 1024**3 / thread_map(lambda _: best_time(lambda: square @ square, 10), [0], 1)[0]
    for ramps, activation in KINDS:
        first, *rest = (a * b for a, b in pairwise([len(ramps.columns), *SETTINGS.hidden, 2]))
        flops = (4 * first + 6 * sum(rest)) * batch * len(rates)
        train = partial(networks.train, task, ramps, activation, 0)
        seconds = thread_map(lambda job: best_time(job, 2), [train], 1)[0]
        print(
            f"{len(ramps.columns)} inputs, batch {batch}: {1e6 * seconds / len(rates):.0f} µs "
            f"a step, {flops / seconds / peak:.0%} of the core's {peak / 1e9:.0f} GFLOP/s"
        )


seconds = best_time(ours, 3)
print(f"errband: {seconds:.2f} s for {len(rates)} steps of each network")
share_of_peak()
torch.set_num_threads(1)
with_torch(share=500)
torch_seconds = 10 * best_time(with_torch, 1) / count_workers(None)
for name, other in [("PyTorch", torch_seconds), ("JAX", best_time(with_jax, 2))]:
    print(f"{name}: {other:.2f} s, {other / seconds:.1f} times ours")
