"""A Gaussian process for a few dozen rows, averaged over its kernel instead of tuned.

    g(y) = f(x) + noise     k(x, x′) = 1 + (1 − a) exp(−Σⱼ dⱼ²/2ℓⱼ²) + a Σⱼ sⱼ exp(−dⱼ²/2λ²)

The gap dⱼ is a share of input j's range, or a constant between two levels of a category. The last
term is a sum of one curve for each input, whose shares sⱼ go as 1 / ℓⱼ. The warp g is a shifted
logarithm, which can stretch either end of the results. Where these leave much unexplained, a share
of it is taken to be detail of the function at a short length, and not noise: a lone hit among
zeros is then a narrow peak.

So few rows cannot settle the lengths ℓ, the share a, the noise or the warp. A population of them is
therefore moved from their prior to their posterior, by tempering, resampling and Metropolis steps
that keep the prior (preconditioned Crank–Nicolson). The kernel's amplitude is integrated out.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from errband.core.arrays import Array, Bools, Floats

KERNELS = 8  # that are kept
_POPULATION, _STEPS, _TEMPERED_STEPS = 24, 30, 21
_LEVEL_GAP, _CURVE_LENGTH, _DETAIL_LENGTH = 0.25, 0.3, 0.1  # the first is d² between two levels
_LENGTH = 0.36  # the prior's median ℓ, over the root of the number of inputs
_SHARED = 5  # parameters that belong to no one input
_JITTER = 1e-7
_BLOCK_CELLS = 200_000


class Kernels(NamedTuple):
    """A population of kernels. Each array's first axis runs over them."""

    relevance: Floats  # 1 / ℓ²
    curves: Floats  # a sⱼ
    detail_variance: Floats
    noise_variance: Floats
    bend: Floats  # the log of the ratio of the warp's slopes at the lowest and the highest result

    @classmethod
    def at(cls, normals: Floats) -> Self:
        """Map standard Normal points, (kernels, 5 + inputs), to the prior."""
        shared, rest, detail, additive, bend = normals[:, :_SHARED].T
        own = normals[:, _SHARED:]
        inverse_length = np.exp(-0.8 * shared[:, None] - 0.6 * own) / (
            _LENGTH * own.shape[1] ** 0.5
        )
        share = expit(1.5 * additive - 1) / inverse_length.sum(axis=1)
        unexplained = np.exp(2.5 * rest - 5.5)
        detail_share = expit(1.7 * detail) * unexplained / (unexplained + 0.3)
        return cls(
            relevance=inverse_length**2,
            curves=inverse_length * share[:, None],
            detail_variance=unexplained * detail_share,
            noise_variance=unexplained * (1 - detail_share) + 1e-6,
            bend=1.5 * bend,
        )

    def take(self, which: slice) -> Self:
        """Select some of the kernels."""
        return type(self)(*(part[which] for part in self))

    def covariance(self, gaps: Array) -> Array:
        """Turn squared gaps (inputs, n, m) into (kernels, n, m), in their precision."""
        flat, precision = gaps.reshape(len(gaps), -1), gaps.dtype
        total = np.exp((-0.5 * self.relevance).astype(precision) @ flat)
        total *= (1 - self.curves.sum(axis=1, keepdims=True)).astype(precision)
        total += self.curves.astype(precision) @ np.exp(flat * (-0.5 / _CURVE_LENGTH**2)) + 1
        nearness = np.exp(np.maximum(flat.sum(axis=0) * (-0.5 / _DETAIL_LENGTH**2), -50))
        total += self.detail_variance[:, None].astype(precision) * nearness
        return total.reshape(-1, *gaps.shape[1:])


@dataclass(frozen=True)
class SampledProcess:
    """The rows `x` (rows, inputs), of which `levels` marks the columns that only name a level.

    With C a kernel's covariance of the rows, `whitener` is the inverse of its Cholesky factor, and
    `whitened` is that times g(y). `amplitude` is its posterior sd, on the scale of g(y).
    """

    x: Floats
    levels: Bools
    low: float
    span: float
    kernels: Kernels
    centre: Floats
    amplitude: Floats
    whitener: Floats
    whitened: Floats

    @classmethod
    def fit(cls, x: Floats, levels: Bools, y: Floats, rng: np.random.Generator) -> Self:
        """Sample the kernels. The other columns of `x` are scaled to a range of about 1."""
        low, span = float(y.min()), float(np.ptp(y)) or 1.0
        gaps, shares = _squared_gaps(x, x, levels), (y - low) / span
        kernels = _sample_kernels(gaps, shares, rng).take(slice(0, None, _POPULATION // KERNELS))
        warped = _Warped.of(kernels, gaps, shares)
        whitener = np.linalg.inv(np.linalg.cholesky(warped.covariance))
        whitened = np.einsum("kij,kj->ki", whitener, warped.standard)
        amplitude = np.sqrt(((whitened**2).sum(axis=1) + 1) / (len(y) + 1))
        return cls(
            x,
            levels,
            low,
            span,
            kernels,
            warped.centre,
            amplitude * warped.scale,
            whitener,
            whitened * warped.scale[:, None],
        )

    def outline(self, x: Floats, sds: Floats) -> Floats:
        """Return (sds, rows): roughly the function's quantiles, so many sds from its median.

        This is for screening many rows, so it takes two of the kernels, in single precision.
        """
        two, parts = slice(0, None, KERNELS // 2), []
        prior = 2 + self.kernels.detail_variance[two, None]
        for block in self._blocks(x.astype(np.float32)):
            gaps = _squared_gaps(self.x.astype(np.float32), block, self.levels)
            explained = self.whitener[two] @ self.kernels.take(two).covariance(gaps)
            mean = self.centre[two, None] + np.einsum("ki,kij->kj", self.whitened[two], explained)
            variance = prior - np.einsum("kij,kij->kj", explained, explained)
            sd = self.amplitude[two, None] * np.sqrt(variance.clip(0))
            latent = mean[:, None] + sds[:, None] * sd[:, None]
            parts.append(_unwarp(latent, self.kernels.bend[two, None, None]).mean(axis=0))
        return self.low + self.span * np.hstack(parts)

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return (count, rows) joint draws of the function, and the noise's sd in each of them.

        `count` must be a multiple of twice `KERNELS`, since draws come in opposite pairs.
        """
        explained = self.whitener @ self._covariance(self.x, x)
        covariance = self._covariance(x, x) - explained.transpose(0, 2, 1) @ explained
        root = np.linalg.cholesky(covariance + _JITTER * np.eye(len(x)))
        errors = rng.standard_normal((KERNELS, count // KERNELS // 2, len(x)))
        errors = self.amplitude[:, None, None] * errors @ root.transpose(0, 2, 1)
        mean = self.centre[:, None, None] + self.whitened[:, None] @ explained
        bend = self.kernels.bend[:, None, None]
        shares = _unwarp(mean + np.concatenate([errors, -errors], axis=1), bend)
        slope = _warp(shares.clip(0, 1), bend)[1]
        noise_sd = (self.amplitude * np.sqrt(self.kernels.noise_variance))[:, None, None] / slope
        shares, noise_sd = shares.reshape(count, -1), noise_sd.reshape(count, -1)
        return self.low + self.span * shares, self.span * noise_sd

    def _covariance(self, first: Floats, second: Floats) -> Floats:
        gaps = (_squared_gaps(first, block, self.levels) for block in self._blocks(second))
        return np.concatenate([self.kernels.covariance(each) for each in gaps], axis=2)

    def _blocks(self, x: Array) -> list[Array]:
        return np.array_split(x, 1 + len(x) * self.x.size // _BLOCK_CELLS)


class _Warped(NamedTuple):
    """The results under each kernel's warp: g(y) = centre + scale × standard."""

    centre: Floats
    scale: Floats
    standard: Floats
    log_slopes: Floats  # of `standard` by y, summed over the rows
    covariance: Floats  # with the noise

    @classmethod
    def of(cls, kernels: Kernels, gaps: Floats, shares: Floats) -> Self:
        warped = _warp(shares, kernels.bend[:, None])[0]
        slope = _warp(_untied(shares), kernels.bend[:, None])[1]
        centre, scale = warped.mean(axis=1), warped.std(axis=1) + 1e-12
        covariance = kernels.covariance(gaps)
        np.einsum("kii->ki", covariance)[:] += kernels.noise_variance[:, None]
        standard = (warped - centre[:, None]) / scale[:, None]
        return cls(centre, scale, standard, np.log(slope / scale[:, None]).sum(axis=1), covariance)

    def log_evidence(self) -> Floats:
        """Up to a constant, under a scaled inverse χ² prior of one degree on the variance."""
        count, rows = self.standard.shape
        # Bordered by the results, the factor's last row is what a triangular solve would give.
        bordered = np.zeros((count, rows + 1, rows + 1))
        bordered[:, :rows, :rows], bordered[:, rows, :rows] = self.covariance, self.standard
        bordered[:, rows, rows] = 1e12
        factor = np.linalg.cholesky(bordered)
        misfit = np.log1p((factor[:, rows, :rows] ** 2).sum(axis=1)) * (rows + 1) / 2
        return self.log_slopes - np.log(np.einsum("kii->ki", factor)[:, :rows]).sum(axis=1) - misfit


def _sample_kernels(gaps: Floats, shares: Floats, rng: np.random.Generator) -> Kernels:
    def log_evidence(normals: Floats) -> Floats:
        return _Warped.of(Kernels.at(normals), gaps, shares).log_evidence()

    normals = rng.standard_normal((_POPULATION, _SHARED + len(gaps)))
    fits, reach = log_evidence(normals), 0.6
    powers = np.minimum(np.arange(_STEPS + 1) / _TEMPERED_STEPS, 1) ** 2
    for power, rise in zip(powers[1:], np.diff(powers), strict=True):
        weights = np.exp(rise * (fits - fits.max())).cumsum()
        marks = (rng.random() + np.arange(_POPULATION)) / _POPULATION * weights[-1]
        kept = np.searchsorted(weights[:-1], marks)
        normals, fits = normals[kept], fits[kept]

        step = reach * (rng.random(normals.shape) < 0.5)
        tried = np.sqrt(1 - step**2) * normals + step * rng.standard_normal(normals.shape)
        tried_fits = log_evidence(tried)
        taken = rng.exponential(size=_POPULATION) > power * (fits - tried_fits)
        normals[taken], fits[taken] = tried[taken], tried_fits[taken]
        reach = min(0.95, reach * np.exp(taken.mean() - 0.35))
    return Kernels.at(normals)


def _squared_gaps(first: Array, second: Array, levels: Bools) -> Array:
    gaps = np.ascontiguousarray(first.T)[:, :, None] - np.ascontiguousarray(second.T)[:, None]
    gaps[levels] = (gaps[levels] != 0) * gaps.dtype.type(_LEVEL_GAP**0.5)
    return np.square(gaps, out=gaps)


def _untied(shares: Floats) -> Floats:
    """Move results that tie at an end, such as yields of 0, halfway to the next result.

    Their density could otherwise be made as high as one likes, by stretching that end.
    """
    untied = shares.copy()
    for end in (0, 1):
        if 1 < (tied := shares == end).sum() < len(shares):
            untied[tied] = (end + shares[~tied][np.abs(shares[~tied] - end).argmin()]) / 2
    return untied


def _warp(shares: Floats, bend: Floats) -> tuple[Floats, Floats]:
    """Return g and its slope, for results scaled to 0..1. Its slope is 1 at the stretched end."""
    curvature, away = np.expm1(np.abs(bend)) + 1e-6, np.where(bend > 0, shares, 1 - shares)
    warped = np.log1p(curvature * away) / curvature
    return np.where(bend > 0, warped, -warped), 1 / (1 + curvature * away)


def _unwarp(warped: Floats, bend: Floats) -> Floats:
    """Invert `_warp`. Beyond the results it goes on straight, since they say nothing of it."""
    curvature, warped = np.expm1(np.abs(bend)) + 1e-6, np.where(bend > 0, warped, -warped)
    inside = warped.clip(0, np.log1p(curvature) / curvature)
    rise = np.expm1(curvature * inside)
    away = rise / curvature + (warped - inside) * (1 + rise)
    return np.where(bend > 0, away, 1 - away)
