"""Fit PBP to a synthetic table of the size of YearPredictionMSD, and to a tenth of it.

The table is 515,345 × 90, and the network has 100 units and makes 40 passes. Each fit runs in a
fresh process, whose peak memory includes Python, its libraries and the table. The exit status is 1
if that is 3 times the table or more, or if a row costs over 1.2 times what it does in the tenth.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from errband.estimators.pbp import PBPRegressor

ROWS, INPUTS, WIDTH, NOISE = 515_345, 90, 100, 0.5


def synthetic_table(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Make Gaussian inputs, and a noisy target that bends along three directions."""
    directions = np.random.default_rng(0).normal(size=(3, INPUTS)) / np.sqrt(INPUTS)
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, INPUTS))
    a, b, c = (x @ direction for direction in directions)
    return x, np.sin(2 * a) + abs(b) + b * c / 2 + NOISE * rng.standard_normal(rows)


def measure(rows: int) -> tuple[float, int, int, float, float]:
    """Return a fit's CPU seconds, peak and table bytes, and its test RMSE and 90% coverage."""
    x_test, y_test = synthetic_table(10_000, seed=2)
    x, y = synthetic_table(rows, seed=1)
    model = PBPRegressor(width=WIDTH, calibrate=False, random_state=0).fit(
        x[:100], y[:100]
    )  # loads the kernels
    start = time.process_time()
    model.fit(x, y)
    seconds = time.process_time() - start
    dist = model.predict_dist(x_test)
    lower, upper = dist.interval(0.9)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    rmse = np.sqrt(np.mean((dist.mean() - y_test) ** 2))
    return seconds, peak, x.nbytes + y.nbytes, rmse, np.mean((lower < y_test) & (y_test < upper))


def main() -> None:
    costs = []
    # The tenth is fitted on both sides of the whole, since a shared machine's speed drifts.
    for rows in (ROWS // 10, ROWS, ROWS // 10):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, peak, table, rmse, coverage = pool.submit(measure, rows).result()
        costs.append(seconds / rows)
        if rows == ROWS:
            memory = peak / table
        print(
            f"synthetic {rows:,} × {INPUTS}: {seconds:.1f} CPU s, peak {peak / 1e6:.0f} MB for a "
            f"table of {table / 1e6:.0f} MB; RMSE {rmse:.3f} (noise {NOISE}), covers {coverage:.1%}"
        )
    growth = costs[1] / np.mean(costs[::2])
    print(f"memory {memory:.2f} times the table; a row costs {growth:.2f} times the tenth's")
    sys.exit(bool(memory >= 3 or growth > 1.2))


if __name__ == "__main__":
    main()
