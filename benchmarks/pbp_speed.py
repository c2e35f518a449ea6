"""Time one PBP update on kin8nm, beside a jitted JAX scan and the core's arithmetic limit.

JAX runs the plain reference of the tests, in the same precisions as our kernel: single for the
weights and double for the noise. It is given the whole loop as one compiled function, which halves
its time, and the better of two vector widths. Times are CPU seconds on one core, the best of
several passes taken in turn. The exit status is 1 unless we are at least 4 times faster.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numba
import numpy as np

from errband.bench.uci import read_split
from errband.core.scaling import Scaling
from errband.inference import pbp
from errband.kernels.lanes import LANES, spread, total
from errband.kernels.pairs import level_sizes, padded

WIDTH, ROUNDS, TARGET = 50, 5, 4
# Vector instructions, counted in the kernels' source; a fused multiply-add is one.
FOR_FIRST_WEIGHT, FOR_LATER_WEIGHT, FOR_UNIT = 8, 20, 70


@numba.njit
def multiply_add(steps, k):
    """Keep three independent chains of multiply-adds going, in registers alone."""
    a, b, c = spread(k), spread(2 * k), spread(3 * k)
    for _ in range(steps):
        a, b, c = a * k + k, b * k + k, c * k + k
    return total(a + b + c)


def count_operations(inputs: int, depth: int, units: int) -> int:
    """Count an update's operations, if `units` lanes are computed for each hidden layer."""
    later = FOR_LATER_WEIGHT * ((depth - 1) * (WIDTH + 1) + 1)
    return units * (FOR_FIRST_WEIGHT * (inputs + 1) + later + FOR_UNIT * depth)


def jax_passes(belief: pbp.Posterior, x: np.ndarray, y: np.ndarray) -> dict[str, Callable]:
    """Compile a pass for each vector width, and check that it computes what ours does."""
    import jax
    from kernels import pbp_reference as reference

    jax.config.update("jax_enable_x64", True)
    depth = len(belief.sizes) - 2
    layers = reference.split_layers(belief.mean, belief.variance, x.shape[1], WIDTH, depth)
    arguments = jax.device_put((layers, tuple(belief.noise), x.astype("f4"), y.astype("f4")))
    ours = pbp.extend(belief, x, y)[0].noise
    passes = {}
    for bits in (256, 512):
        compiled = jax.jit(
            reference.run_pass.__wrapped__, compiler_options={"xla_cpu_prefer_vector_width": bits}
        )
        np.testing.assert_allclose(compiled(*arguments)[1], ours, rtol=0.02)
        passes[f"jax {bits}"] = lambda run=compiled: jax.block_until_ready(run(*arguments))
    return passes


def best_seconds(work: dict[str, Callable]) -> dict[str, float]:
    """Time each piece of work in turn, several times over."""
    best = dict.fromkeys(work, np.inf)
    for _ in range(ROUNDS):
        for name, run in work.items():
            start = time.process_time()
            run()
            best[name] = min(best[name], time.process_time() - start)
    return best


@click.command(help=__doc__)
@click.option("--data-dir", help="The folder of UCI tables [default: ERRBAND_DATA, or download].")
def main(data_dir: str | None) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    os.environ["XLA_FLAGS"] = (
        "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
    )
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    x, y, _, _ = read_split("kin8nm", "standard", 0, data_dir)
    x, y = Scaling.fit(x).apply(x), Scaling.fit(y).apply(y)
    ratios, steps = [], 10**6
    for depth in (1, 2):
        belief = pbp.fit(pbp.start(level_sizes(x.shape[1], WIDTH, depth), 0), x, y, 5, 0)[0]
        work = {
            "fit": partial(pbp.fit, belief, x, y, 1, 0),
            "forward": partial(pbp.predict, belief, x),
            "limit": partial(multiply_add, steps, np.float32(0.5)),
        }
        seconds = best_seconds(work | jax_passes(belief, x, y))
        rate = 3 * LANES * steps / seconds["limit"]
        ours, forward = seconds["fit"] / len(x), seconds["forward"] / len(x)
        theirs = min(seconds["jax 256"], seconds["jax 512"]) / len(x)
        useful, issued = (
            count_operations(x.shape[1], depth, units) / rate / ours
            for units in (WIDTH, padded(WIDTH))
        )
        ratios.append(theirs / ours)
        click.echo(
            f"{depth} × {WIDTH} units: {ours * 1e6:.2f} µs an update (forward alone "
            f"{forward * 1e6:.2f}), JAX {theirs * 1e6:.1f} µs, ratio {ratios[-1]:.1f}; "
            f"{issued:.0%} of the limit of {2 * rate / 1e9:.0f} GFLOP/s, {useful:.0%} unpadded"
        )
    sys.exit(min(ratios) < TARGET)


if __name__ == "__main__":
    main()
