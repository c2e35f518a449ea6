import numpy as np
import pytest

from errband.inference.default.copies import without_copies


def measured(settings, replicates, noise, decimals, seed):
    rng = np.random.default_rng(seed)
    x = np.repeat(rng.uniform(size=(settings, 2)), replicates, axis=0)
    return x, (3 + 4 * x[:, 0] + noise * rng.normal(size=len(x))).round(decimals), rng


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("settings", "replicates", "noise", "decimals"),
    [(30, 4, 0.3, 0), (8, 20, 0.2, 0), (30, 2, 0.7, 0), (20, 5, 0.1, 1), (200, 3, 0.5, 2)],
)
def test_replicates_that_agree_by_chance_all_count(settings, replicates, noise, decimals, seed):
    x, y, rng = measured(settings, replicates, noise, decimals, seed)
    assert len(without_copies(x, y, rng)) == len(y)


def test_runs_that_fail_every_time_all_count():
    x, y, rng = measured(30, 4, 0.3, 6, 0)
    assert len(without_copies(x, y * (x[:, 1] > 0.4), rng)) == 120


@pytest.mark.parametrize(
    ("replicates", "decimals", "even"),
    [(1, 6, True), (1, 0, True), (1, 0, False), (3, 6, False), (3, 0, True)],
)
def test_copies_count_once(replicates, decimals, even):
    x, y, rng = measured(15, replicates, 0.7, decimals, 0)
    rows = rng.permutation(
        np.repeat(np.arange(len(y)), 20 if even else rng.integers(1, 20, len(y)))
    )
    kept = rows[without_copies(x[rows], y[rows], rng)]
    assert sorted(zip(x[kept, 0], y[kept], strict=True)) == sorted(zip(x[:, 0], y, strict=True))
