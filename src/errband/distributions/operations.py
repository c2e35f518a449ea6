"""New distributions from old ones. Only this package touches the fields of a `Predictive`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.distributions.predictive import ARRAYS, Predictive
from errband.distributions.probability_map import ProbabilityMap
from errband.distributions.warp import Warp


def concatenate(parts: Sequence[Predictive]) -> Predictive:
    """Join the rows of several predictions of one model."""
    if len(parts) == 1:
        return parts[0]
    arrays: dict[str, Any] = {k: np.concatenate([getattr(p, k) for p in parts]) for k in ARRAYS}
    return replace(parts[0], **arrays)


def on_scale(
    latent: Predictive,
    warp: Warp,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    probability_map: ProbabilityMap | None = None,
) -> Predictive:
    """Return the distribution of clip(warp(t), bounds), with t's probabilities mapped if asked."""
    return replace(latent, warp=warp, bounds=bounds, probability_map=probability_map)


def count_components(dist: Predictive) -> int:
    """Say how many Student-t components a row has, which is what it costs."""
    return len(dist.df)


def distances(latent: Predictive, t: Floats) -> Floats:
    """Return how many scales each value lies from its row's nearest component."""
    scale = np.sqrt(latent.noise_variance + latent.model_variance)
    return (np.abs(t[:, None] - latent.location) / scale).min(axis=1)


def with_component(
    latent: Predictive, weight: Floats, offset: Floats, variance: Floats
) -> Predictive:
    """Give each row one more component: its mean one, moved by `offset` and made less sure."""

    def with_last(values: Floats, added: Floats | float) -> Floats:
        return np.c_[values, (latent.weights * values).sum(axis=1) + added]

    return replace(
        latent,
        location=with_last(latent.location, offset),
        noise_variance=with_last(latent.noise_variance, 0.0),
        model_variance=with_last(latent.model_variance, variance),
        weights=np.c_[latent.weights * (1 - weight[:, None]), weight],
        df=np.r_[latent.df, latent.df[0]],
        # Which component holds is a doubt about the function, unless the noise has modes.
        modes=latent.modes and len(latent.df) > 1,
    )


def averaged(
    latent: Predictive, rows: Ints, each: Sequence[Predictive], factor: Floats, floor: float
) -> Predictive:
    """Replace some rows by the average of several predictions of them, component by component.

    The model variance is their largest, plus `factor` × the variance of their locations + `floor`.
    """
    arrays: dict[str, Any] = {name: np.array(getattr(latent, name)) for name in ARRAYS}
    for name, array in arrays.items():
        combine = np.max if name == "model_variance" else np.mean
        array[rows] = combine([getattr(one, name) for one in each], axis=0)
    spread = np.var([one.location for one in each], axis=0)
    arrays["model_variance"][rows] += spread * factor[:, None] + floor
    return replace(latent, **arrays)
