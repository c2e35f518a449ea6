"""Where runs fail: a Gaussian process classifier of the runs that gave a result.

    P(success | x) = Φ(f(x))        cov(f(x), f(x')) = b + a·Matérn(Σ_k w_k·(x_k - x'_k)²)

Runs mostly fail for one or two reasons, and a few dozen rows cannot say for sure which inputs
those are. So the chance is an average over guesses at the inputs that matter, each weighted by its
evidence. Each guess is fitted by expectation propagation (Rasmussen and Williams, section 3.6).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import log_ndtr, ndtr, softmax

from errband.core.arrays import Bools, Floats, Ints
from errband.core.parallel import single_threaded_blas
from errband.suggesting.points import Points
from errband.tables.table import Table

_BASE_VARIANCE = 1.0
_AMPLITUDES, _LENGTHS = (1.0, 36.0), (0.5, 1.5)
_MINOR = 0.02  # the weight, shared among them, of the inputs that a guess leaves out
_MOST_ROWS, _MOST_INPUTS, _MOST_CAUSES, _KEPT = 200, 12, 4, 8
_CAUTION = 8  # chosen on other seeds of benchmarks/failed_runs.py
_SWEEPS, _DAMPING, _CHUNK = 30, 0.7, 4096


@dataclass(frozen=True)
class Classifier:
    """One fitted guess. Each run stands in as a Gaussian site, of precision `roots`²."""

    weights: Floats
    amplitude: float
    roots: Floats
    factor: Floats
    coefficients: Floats
    log_evidence: float

    @classmethod
    def fit(cls, runs: Points, signs: Floats, weights: Floats, amplitude: float) -> Self:
        """`signs` are 1 for a result and -1 for a failure. All the sites are updated at once."""
        prior = _covariance(runs, runs, weights, amplitude)
        precision, shift = np.zeros((2, len(runs)))
        for _ in range(_SWEEPS):
            roots = np.sqrt(precision)
            factor = cholesky(np.eye(len(runs)) + roots[:, None] * prior * roots, lower=True)
            explained = solve_triangular(factor, roots[:, None] * prior, lower=True)
            coefficients = shift - roots * cho_solve((factor, True), roots * (prior @ shift))
            mean, variance = prior @ coefficients, prior.diagonal() - (explained**2).sum(axis=0)
            # The cavity is the posterior at a run without that run's own site.
            cavity_variance = 1 / (1 / variance - precision)
            cavity_mean = cavity_variance * (mean / variance - shift)
            log_fit, new_mean, new_variance = _tilted(cavity_mean, cavity_variance, signs)
            log_sites = np.log(cavity_variance / variance) + cavity_mean**2 / cavity_variance
            log_evidence = (log_fit + (log_sites - mean**2 / variance + shift * mean) / 2).sum()
            log_evidence -= np.log(factor.diagonal()).sum()
            if np.max(np.abs(new_mean - mean) / np.sqrt(variance)) < 0.01:
                break
            precision = np.maximum(precision + _DAMPING * (1 / new_variance - 1 / variance), 0)
            shift = shift + _DAMPING * (new_mean / new_variance - mean / variance)
        return cls(weights, amplitude, roots, factor, coefficients, float(log_evidence))

    def chance(self, runs: Points, rows: Points) -> Floats:
        """Return the chance of a result at `rows`."""
        cross = _covariance(runs, rows, self.weights, self.amplitude)
        explained = solve_triangular(self.factor, self.roots[:, None] * cross, lower=True)
        variance = _BASE_VARIANCE + self.amplitude - (explained**2).sum(axis=0)
        return ndtr(self.coefficients @ cross / np.sqrt(1 + variance))


@dataclass(frozen=True)
class Success:
    """The likeliest guesses, with their `shares` of the belief. `table` gives the scales.

    `usual` is the median chance at the runs that gave a result.
    """

    table: Table
    runs: Points
    guesses: tuple[Classifier, ...]
    shares: Floats
    usual: float

    @classmethod
    def fit(cls, table: Table, succeeded: Bools) -> Self:
        """Learn from runs, of which some `succeeded` and some did not."""
        kept = _spread_over(succeeded)
        runs, signs = Points.of(table.take(kept), table), np.where(succeeded[kept], 1.0, -1.0)
        with single_threaded_blas():
            guesses, beliefs = _search(runs, signs)
        best = np.argsort(-beliefs, kind="stable")[:_KEPT]
        likeliest, shares = tuple(guesses[at] for at in best), softmax(beliefs[best])
        chances = shares @ [guess.chance(runs, runs) for guess in likeliest]
        usual = np.median(chances[signs > 0]) if succeeded.any() else 1
        return cls(table, runs, likeliest, shares, float(usual))

    def chance(self, table: Table) -> Floats:
        """Return each row's chance of giving a result."""
        rows = Points.of(table, self.table)
        parts = (rows.take(slice(at, at + _CHUNK)) for at in range(0, len(rows), _CHUNK))
        with single_threaded_blas():
            chances = [[guess.chance(self.runs, part) for guess in self.guesses] for part in parts]
        return self.shares @ np.hstack(chances)

    def weight(self, table: Table) -> Floats:
        """Return the chance, marked down steeply where it is lower than `usual`.

        Where runs fail, no result ever corrects the model's hopes. Its expected gain there stays
        high while it dwindles elsewhere, and would in the end outweigh any mere chance.
        """
        chance = self.chance(table)
        return chance * np.minimum(chance / self.usual, 1) ** _CAUTION


def _search(runs: Points, signs: Floats) -> tuple[list[Classifier], Floats]:
    """Try each input as the cause, and add others while that helps. Return the log beliefs too."""
    count = runs.numbers.shape[1] + runs.levels.shape[1]
    guesses: list[Classifier] = []
    beliefs: list[float] = []

    def believe(causes: list[int], amplitudes: tuple[float, ...], log_prior: float) -> float:
        weights = np.full(count, _MINOR / count)
        weights[causes] = 1
        tried = [
            Classifier.fit(runs, signs, weights / length**2, amplitude)
            for amplitude in amplitudes
            for length in _LENGTHS
        ]
        guesses.extend(tried)
        beliefs.extend(guess.log_evidence + log_prior for guess in tried)
        return max(beliefs[-len(tried) :])

    believe([], (0.0,), 0)  # failures that come at random
    believe(list(range(count)), _AMPLITUDES, 0)
    causes: list[int] = []
    others, best = _suspects(runs, signs), -np.inf
    while others and len(causes) < _MOST_CAUSES:
        size = len(causes) + 1
        scores = [believe([*causes, at], _AMPLITUDES, -size * np.log(count) / 2) for at in others]
        if max(scores) < best - 1:
            break
        best = max(best, *scores)
        causes.append(others.pop(int(np.argmax(scores))))
    return guesses, np.array(beliefs)


def _suspects(runs: Points, signs: Floats) -> list[int]:
    """Of many inputs, keep those along which the failures stand most apart from the results."""
    count, centred = runs.numbers.shape[1] + runs.levels.shape[1], signs - signs.mean()
    alike = [np.exp(-10 * (x[:, None] - x) ** 2) for x in runs.numbers.T]
    alike += [x[:, None] == x for x in runs.levels.T]
    scores = np.array([centred @ each @ centred for each in alike])
    return np.argsort(-scores, kind="stable")[: min(count, _MOST_INPUTS)].tolist()


def _spread_over(succeeded: Bools) -> Ints:
    """Thin a long record evenly, to the rows that a cubic cost allows."""
    order = np.argsort(succeeded, kind="stable")
    return order[np.linspace(0, len(order) - 1, min(len(order), _MOST_ROWS)).round().astype(int)]


def _covariance(first: Points, second: Points, weights: Floats, amplitude: float) -> Floats:
    distance = np.sqrt(3 * first.squared_distances(second, weights))
    return _BASE_VARIANCE + amplitude * (1 + distance) * np.exp(-distance)


def _tilted(mean: Floats, variance: Floats, signs: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the log mass, mean and variance of a Normal times Φ(sign·f)."""
    scale = np.sqrt(1 + variance)
    z = signs * mean / scale
    log_mass = log_ndtr(z)
    hazard = np.exp(-(z**2) / 2 - log_mass) / np.sqrt(2 * np.pi)
    shrunk = variance - (variance / scale) ** 2 * hazard * (z + hazard)
    return log_mass, mean + signs * variance * hazard / scale, shrunk
