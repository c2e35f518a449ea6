"""How often `monitor` gives an alarm, and what rolling recalibration covers, on synthetic streams.

    python benchmarks/in_service.py alarms
    python benchmarks/in_service.py rolling

The default model is fitted to 1,000 rows of Friedman's function, whose noise varies with an input.
For the alarms it predicts a pool of rows once. The noise is scaled until it holds the wanted share
of them, and streams are drawn from the pool. Each is tested after every row.
"""

import sys
import warnings
from copy import copy

import numpy as np
from scipy.optimize import brentq

import errband
from errband.core.progress import Muted, reporting
from errband.monitoring.sequential import weigh_evidence

NOISES = {
    "Normal": lambda rng, rows: rng.normal(size=rows),
    "Student's t, 5 df": lambda rng, rows: rng.standard_t(5, rows),
}
POOL, QUIET_STREAMS, CHANGED_STREAMS, ROLLING_STREAMS = 40_000, 1000, 400, 8


def draw(rows, noise, rng):
    x = rng.uniform(size=(rows, 5))
    mean = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3]
    return x, mean, (1 + x[:, 4]) * NOISES[noise](rng, rows)


def fitted(noise, rng):
    x, mean, errors = draw(1000, noise, rng)
    return errband.ErrbandRegressor(n_jobs=1, random_state=0).fit(x, mean + errors)


def alarm(pit):
    return weigh_evidence(pit, np.abs(pit - 0.5) <= 0.45, np.arange(len(pit))).alarm


def alarms(noise, rng):
    """Print the share of false alarms, then of alarms within 100 rows and their median delay."""
    x, mean, errors = draw(POOL, noise, rng)
    dist = fitted(noise, rng).predict_dist(x)

    def excess(scale, share):
        return dist.covers(mean + scale * errors).mean() - share

    for share in (0.87, 0.90, 0.93):
        scale = brentq(excess, 0.5, 2, (share,), xtol=1e-4)
        quiet, doubled = (dist.pit(mean + times * scale * errors) for times in (1, 2))
        false = np.mean(
            [alarm(rng.choice(quiet, 10_000)) is not None for _ in range(QUIET_STREAMS)]
        )
        cells = []
        for before in (0, 500, 5000):
            streams = (
                np.r_[rng.choice(quiet, before), rng.choice(doubled, 1000)]
                for _ in range(CHANGED_STREAMS)
            )
            delays = np.array(
                [np.inf if at is None else at + 1 - before for at in map(alarm, streams)]
            )
            delays = delays[delays > 0]
            cells.append(f"{np.mean(delays <= 100):.1%} ({np.median(delays):.0f})")
        print(f"| {noise} | {share:.0%} | {false:.1%} | {' | '.join(cells)} |", flush=True)


def rolling(rng):
    """Print the coverage over 5,000 rows, in which the noise and the mean each change once."""
    model = fitted("Normal", rng)
    for factor, shift in ((2, 1), (2, 3), (3, 10), (0.5, 3)):
        shares = []
        for _ in range(ROLLING_STREAMS):
            x, mean, errors = draw(5000, "Normal", rng)
            noisier, moved = np.arange(5000) >= rng.integers([[1000], [3000]], [[2000], [4000]])
            y = mean + errors * np.where(noisier, factor, 1) + 1.5 * shift * moved
            current, inside = copy(model), []
            for start in range(0, 5000, 100):
                if start:
                    latest = slice(max(start - 200, 0), start)
                    current.recalibrate(x[latest], y[latest])
                rows = slice(start, start + 100)
                inside.append(current.predict_dist(x[rows]).covers(y[rows]))
            shares.append(np.mean(inside))
        left = model.predict_dist(x).covers(y).mean()
        found = f"{np.mean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"
        print(f"| × {factor} | {shift} sd | {found} | {left:.0%} |", flush=True)


class Silent(Muted):
    def result(self, text):
        pass


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(2026)
    with reporting(Silent()):
        if sys.argv[1:] == ["rolling"]:
            rolling(rng)
        else:
            for noise in NOISES:
                alarms(noise, rng)
