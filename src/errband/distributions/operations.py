"""New distributions from old ones. Only this package touches the fields of a `Predictive`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.records import unchecked
from errband.distributions import student
from errband.distributions.mixture import Mixture
from errband.distributions.predictive import ARRAYS, Predictive
from errband.distributions.probability_map import ProbabilityMap
from errband.distributions.support import ATOM_VARIANCE, Support
from errband.distributions.warp import Warp
from errband.kernels.mixtures import are_sound

_FEW_ROWS = 32


def of_modes(parts: Floats, df: float) -> Predictive:
    """Take over `parts` (4, rows, modes), in the order of `ARRAYS`, with less work than usual."""
    tails = np.array([df] * parts.shape[2], np.float64)
    if not (are_sound(parts) and df > 2):
        return Predictive(parts[0], parts[1], parts[2], tails, parts[3])  # which words the refusal
    parts.flags.writeable = False
    arrays = {name: parts[at] for at, name in enumerate(ARRAYS)}
    return unchecked(Predictive, **arrays, df=tails, modes=True)


def concatenate(parts: Sequence[Predictive]) -> Predictive:
    """Join the rows of several predictions of one model."""
    if len(parts) == 1:
        return parts[0]
    arrays: dict[str, Any] = {k: np.concatenate([getattr(p, k) for p in parts]) for k in ARRAYS}
    return replace(parts[0], **arrays)


def predict_each(
    predict: Callable[[Floats], Predictive], blocks: Iterable[Floats]
) -> list[Predictive]:
    """Predict blocks of rows, the first being the largest. Small ones share a call's overhead."""
    first = next(rest := iter(blocks))
    if len(first) > _FEW_ROWS:
        return list(map(predict, chain([first], rest)))
    together = predict(np.concatenate(small := [first, *rest]))
    return [together[start:stop] for start, stop in pairwise([0, *accumulate(map(len, small))])]


def on_scale(
    latent: Predictive,
    warp: Warp,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    atom: float | None = None,
) -> Predictive:
    """Return the distribution of clip(warp(t), bounds). `atom` is where `with_atom` put one."""
    return latent._with(warp=warp, bounds=bounds, atom=atom)


def mapped(dist: Predictive, probability_map: ProbabilityMap | None) -> Predictive:
    """Calibrate a distribution's probabilities, in place of any earlier map."""
    same = probability_map is dist.probability_map
    return dist if same else dist._with(probability_map=probability_map)


def error_scores(dist: Predictive, y: Floats) -> tuple[Floats, float]:
    """Return each value's score before any map, and the degrees of freedom that it is scored by."""
    plain, df = mapped(dist, None), dist.df[[dist.df.argmin()]]
    scale = np.sqrt(dist.noise_variance + dist.model_variance)
    mixture = Mixture(dist.location, scale, dist.weights, dist.df)
    scores = mixture.scores(dist.warp.to_latent(y), df)
    if (tied := Support(dist.warp, dist.bounds, dist.atom).holds_mass(y)).any():
        scores[tied] = student.ppf(plain[tied].pit(y[tied]).clip(1e-15, 1 - 1e-15), df)
    return scores, float(df[0])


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
        return _beside(values, (latent.weights * values).sum(axis=1) + added)

    return replace(
        latent,
        location=with_last(latent.location, offset),
        noise_variance=with_last(latent.noise_variance, 0.0),
        model_variance=with_last(latent.model_variance, variance),
        weights=_beside(latent.weights * (1 - weight[:, None]), weight),
        df=_beside(latent.df, latent.df[0]),
        # Which component holds is a doubt about the function, unless the noise has modes.
        modes=latent.modes and len(latent.df) > 1,
    )


def with_atom(latent: Predictive, chance: Floats, place: float) -> Predictive:
    """Give each row the `chance` of being exactly at `place`."""
    return replace(
        latent,
        location=_beside(latent.location, place),
        noise_variance=_beside(latent.noise_variance, ATOM_VARIANCE),
        model_variance=_beside(latent.model_variance, 0.0),
        weights=_beside(latent.weights * (1 - chance[:, None]), chance),
        df=_beside(latent.df, latent.df[0]),
        modes=True,
    )


def moved(latent: Predictive, origin: Floats, scale: float) -> Predictive:
    """Return the distribution of origin + scale × t, with an origin for each row."""
    return replace(
        latent,
        location=origin[:, None] + scale * latent.location,
        noise_variance=scale**2 * latent.noise_variance,
        model_variance=scale**2 * latent.model_variance,
    )


def _beside(values: Floats, last: Floats | float) -> Floats:
    """Add a component, along the last axis."""
    result = np.empty((*values.shape[:-1], values.shape[-1] + 1))
    result[..., :-1], result[..., -1] = values, last
    return result


def widened(latent: Predictive, shift: Floats, factor: Floats, added: Floats) -> Predictive:
    """Move each row, multiply its squared scales, and add model variance. An atom stays."""
    shift, factor, added = (each[:, None] * movable(latent) for each in (shift, factor - 1, added))
    return replace(
        latent,
        location=latent.location + shift,
        noise_variance=latent.noise_variance * (1 + factor),
        model_variance=latent.model_variance * (1 + factor) + added,
    )


def with_noise(latent: Predictive, shift: Floats, added: Floats) -> Predictive:
    """Move components and add to their noise, by (rows, components) amounts. An atom stays."""
    shift, added = (each * movable(latent) for each in (shift, added))
    location, noise = latent.location + shift, latent.noise_variance + added
    return replace(latent, location=location, noise_variance=noise)


def noisier(latent: Predictive, added: Floats) -> Predictive:
    """Add to each row's squared scale, as noise."""
    return with_noise(latent, np.zeros(()), added[:, None]) if added.any() else latent


def movable(latent: Predictive) -> Bools:
    """Mark the components that are no atom."""
    return (latent.noise_variance > 2 * ATOM_VARIANCE) | (latent.model_variance > 0)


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
    arrays["model_variance"][rows] += (spread * factor[:, None] + floor) * movable(latent)[rows]
    return replace(latent, **arrays)


def carried_draws(draws: Floats, old: Predictive, new: Predictive, normals: Floats) -> Floats:
    """Turn draws of one prediction's function into another's. `normals` carry added variance."""
    added = np.maximum(new.model_std() ** 2 - old.model_std() ** 2, 0)
    return draws - old.mean() + new.mean() + np.sqrt(added) * normals


def rescaled_draws(draws: Floats, old: Predictive, new: Predictive) -> Floats:
    """Move and stretch draws of one prediction's function, to the mean and model sd of another."""
    return new.mean() + (draws - old.mean()) * new.model_std() / np.maximum(old.model_std(), 1e-300)
