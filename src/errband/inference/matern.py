"""The Matérn-5/2 correlation (1 + r + r²/3) e⁻ʳ, with r = √5 ‖u − u′‖ between scaled rows u."""

import numpy as np

from errband.core.arrays import Floats


def correlation(first: Floats, second: Floats) -> Floats:
    """Return the correlation of each row of `first` with each of `second`."""
    r = _distances(first, second)
    result = r * (1 + r / 3) + 1
    result *= np.exp(np.negative(r, out=r), out=r)
    return result


def correlation_and_slope(rows: Floats) -> tuple[Floats, Floats]:
    """Return the rows' correlations among themselves, and the slope that `by_log_scale` takes."""
    r = _distances(rows, rows)
    decay = np.exp(-r)
    slope = decay * (1 + r)  # −6/5 of the derivative by ‖u − u′‖²
    return slope + decay * r * r / 3, slope


def by_log_scale(rows: Floats, slope: Floats, pull: Floats) -> Floats:
    """Differentiate ½ Σ pull ∘ correlation by the log of a factor on each column of `rows`."""
    both = slope * pull  # which is symmetric, so the rows' differences need not be formed
    return 5 / 3 * ((rows * (both @ rows)).sum(axis=0) - both.sum(axis=1) @ (rows * rows))


def _distances(first: Floats, second: Floats) -> Floats:
    squares = (-10 * first) @ second.T
    squares += 5 * np.einsum("ij,ij->i", first, first)[:, None]
    squares += 5 * np.einsum("ij,ij->i", second, second)
    return np.sqrt(np.clip(squares, 0, 1e4, out=squares), out=squares)  # e^-100 is zero enough
