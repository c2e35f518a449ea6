"""A Gaussian process with the Matérn-5/2 kernel, for the few dozen points of a search.

    k(x, x') = amplitude · (1 + s + s²/3) e⁻ˢ        s² = 5 Σⱼ (xⱼ − x'ⱼ)² / lengthⱼ²

`settings` holds the logs of the d lengths, of the amplitude and of the noise variance. Points are
columns, (d, points), so that inner loops run over points. `gaps` (d, n(n − 1)/2) holds the squared
differences of each pair, in the order of `np.tril_indices(n, -1)`.
"""

import math

import numpy as np

from errband.core.arrays import Floats
from errband.kernels.compile import kernel
from errband.kernels.vector_math import prefer_wide_vectors


@kernel
def _to_covariance(values: Floats, amplitude: float) -> None:
    """Replace each s² by the kernel's value."""
    prefer_wide_vectors()
    for i in range(len(values)):
        s = min(math.sqrt(values[i]), 40.0)
        # e⁻ˢ as the 256th power of a short series, because a call to exp would not vectorise.
        t = s / -256
        decay = 1 + t / 7 * (1 + t / 8 * (1 + t / 9))
        decay = 1 + t * (1 + t / 2 * (1 + t / 3 * (1 + t / 4 * (1 + t / 5 * (1 + t / 6 * decay)))))
        for _ in range(8):
            decay *= decay
        values[i] = amplitude * (1 + s + s * s / 3) * decay


@kernel
def _factorise(gaps: Floats, y: Floats, settings: Floats) -> Floats:
    """Return the Cholesky factor L of the covariance of y, with L⁻¹y as one more row."""
    n, d = len(y), len(gaps)
    pairs = np.zeros(gaps.shape[1])
    for j in range(d):
        scale = 5 * math.exp(-2 * settings[j])
        for pair in range(len(pairs)):
            pairs[pair] += scale * gaps[j, pair]
    amplitude, noise = math.exp(settings[d]), math.exp(settings[d + 1])
    _to_covariance(pairs, amplitude)

    lower = np.empty((n + 1, n))
    for k in range(n):
        pivot = amplitude + noise
        for j in range(k):
            pivot -= lower[k, j] * lower[k, j]
        lower[k, k] = math.sqrt(pivot)
        inverse = 1 / lower[k, k]
        for i in range(k + 1, n + 1):
            rest = y[k] if i == n else pairs[i * (i - 1) // 2 + k]
            for j in range(k):
                rest -= lower[i, j] * lower[k, j]
            lower[i, k] = rest * inverse
    return lower


@kernel
def log_evidence(gaps: Floats, y: Floats, settings: Floats) -> float:
    """The log density of `y`, or NaN if rounding has spoilt the covariance."""
    lower, n = _factorise(gaps, y, settings), len(y)
    value = -0.5 * n * math.log(2 * math.pi)
    for k in range(n):
        value -= math.log(lower[k, k]) + 0.5 * lower[n, k] ** 2
    return value


@kernel
def add_improvement(
    x: Floats, gaps: Floats, y: Floats, settings: Floats, candidates: Floats, total: Floats
) -> None:
    """Add to `total` each candidate's E max(f − max y, 0) = sd · (z cdf(z) + pdf(z))."""
    prefer_wide_vectors()
    (d, n), count = x.shape, len(total)
    lower, amplitude = _factorise(gaps, y, settings), math.exp(settings[d])
    solved = np.zeros((n, count))
    mean, explained = np.zeros(count), np.zeros(count)
    best = y[0]
    for i in range(n):
        row = solved[i]
        for j in range(d):
            scale, centre = 5 * math.exp(-2 * settings[j]), x[j, i]
            for c in range(count):
                row[c] += scale * (candidates[j, c] - centre) ** 2
        _to_covariance(row, amplitude)
        for k in range(i):
            factor = lower[i, k]
            for c in range(count):
                row[c] -= factor * solved[k, c]
        inverse, target = 1 / lower[i, i], lower[n, i]
        for c in range(count):
            row[c] *= inverse
            mean[c] += row[c] * target
            explained[c] += row[c] * row[c]
        best = max(best, y[i])
    for c in range(count):
        sd = math.sqrt(max(amplitude - explained[c], 1e-12))
        z = (mean[c] - best) / sd
        cdf = 0.5 * math.erfc(-z / math.sqrt(2))
        total[c] += sd * (z * cdf + math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi))
