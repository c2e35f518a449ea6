"""Fitting the default model: which rows each of its parts learns from."""

from dataclasses import replace

import numpy as np

from errband.core.arrays import Bools, Ints
from errband.core.errors import ErrbandError
from errband.core.options import design_round_these, option
from errband.core.progress import Muted, reporting
from errband.core.random import stream
from errband.distributions.operations import concatenate, distances, on_scale
from errband.distributions.warp import Warp
from errband.inference.default.atom import Atom, find_atom
from errband.inference.default.blended_fitting import FEWEST_POOLED, BlendedFit, fit_blended
from errband.inference.default.copies import without_copies
from errband.inference.default.diagnostics import Diagnostics
from errband.inference.default.ensemble import Role
from errband.inference.default.experts import EXPERTS
from errband.inference.default.extremes import Extremes
from errband.inference.default.forward_fitting import fit_forward, with_clock
from errband.inference.default.limits import FEWEST_EXACT, too_few_exact
from errband.inference.default.model import DefaultModel
from errband.inference.default.pilot import find_extremes
from errband.inference.default.settings import Settings
from errband.inference.default.task import thinned
from errband.inference.default.weighting import clear_rows, counted
from errband.inference.input_order import in_own_order
from errband.inference.observations import Observations
from errband.inference.scoring import pits
from errband.inference.training_data import Fitted, HeldOut, TrainingData

_SCORED_ROWS = 12_000
_FEWEST_OFF_ATOM = 6
_SUSPECT, _MOST_SUSPECTS = 10.0, 5  # half-widths of the 68% interval, and rows


def fit_default(data: TrainingData, settings: Settings, n_jobs: int | None) -> Fitted:
    """Fit all the rows, and carry the model forwards if they have a time. `data` is used up."""
    implied = data.times is not None
    data, order = in_own_order(data)
    observed, full_weight = counted(data.observed)
    data = with_clock(replace(data, observed=observed))
    fitted = _fit_parts(data, settings, n_jobs)
    state = replace(fitted.state, order=order, full_weight=full_weight)
    if data.clock is None:
        return fitted._replace(state=state)

    def trial(past: TrainingData) -> DefaultModel:
        few_groups = past.groups is not None and past.groups.max() < 2
        past = replace(past, groups=None) if few_groups else past
        return _fit_parts(past, replace(settings, pooled=False), n_jobs, fitted.skew).state

    forward = fit_forward(fitted.state, data, data.clock, fitted.skew, trial, settings.pooled)
    forward = forward.without_times() if implied else forward
    return fitted._replace(state=replace(state, forward=forward))


def _fit_parts(
    data: TrainingData, settings: Settings, n_jobs: int | None, warp: Warp | None = None
) -> Fitted:
    """Fit the experts to the ordinary rows. An atom and any extremes get their own components."""
    rows = _evidence(data, settings)
    fewest = FEWEST_POOLED if settings.pooled else _FEWEST_OFF_ATOM
    tied = find_atom(data.take(rows), fewest) if settings.atom else None
    rest = rows if tied is None else rows[~tied]
    y, seeks_extremes = data.y[rest], not settings.pooled
    extreme = find_extremes(data, rest, settings) if seeks_extremes else np.zeros(len(y), bool)
    fit = fit_blended(data.take(rest[~extreme]), settings, n_jobs, warp)
    fit = fit._replace(rows=rest[~extreme][fit.rows])
    suspect = _suspects(fit, data) if seeks_extremes else rows[:0]
    # On a large table, the experts notice a record that the pilot could not.
    extreme |= np.isin(rest, suspect) & np.isin(y, [y[~extreme].min(), y[~extreme].max()])
    suspect = np.setdiff1d(suspect, rest[extreme], assume_unique=True)

    atom, atom_row, blind = None, None, fit
    if tied is not None:
        atom, blind = _fit_atom(fit, data, rows, tied, settings, n_jobs)
        atom_row = int(rows[tied][0])
    some = thinned(np.arange(len(blind.rows)), _SCORED_ROWS)
    value, tested = None if atom_row is None else data.y[atom_row], blind.rows[some]
    measured = data.observed.take(tested)
    dist = on_scale(blind.out_of_fold[some], fit.warp, data.bounds, value)
    found = Diagnostics.of(dist, measured, rest[extreme], suspect, len(data.y) - len(rows))
    extremes = (
        _place(fit, data.take(rest), extreme, found.rmse, settings) if extreme.any() else None
    )
    model = DefaultModel(fit.model, found, extremes, atom)
    return Fitted(model, fit.warp, atom_row, HeldOut(tested, pits(dist, measured), dist))


def _evidence(data: TrainingData, settings: Settings) -> Ints:
    """Return the rows that count, if there is anything to learn from them."""
    if too_few_exact(data.observed, data.limited):
        raise ErrbandError(
            f"Most of the targets are censored, and fewer than {FEWEST_EXACT} are exact. Limits "
            "alone cannot say how widely a target varies."
        )
    if np.ptp(data.y) < 1e-3:
        raise ErrbandError(
            "The target has the same value in every row, so there is nothing to learn from, and "
            f"no way to size an interval. {design_round_these()}"
        )
    if settings.allow_repeats or _only_limits_agree(data):
        return np.arange(len(data.y))
    rows = without_copies(data.x, data.y, stream(data.seed, "copies"))
    if len(rows) < 3:
        raise ErrbandError(
            f"The rows are copies of only {len(rows)}, too few to fit. If each is a measurement of "
            f"its own, give {option('allow_repeats', True)}."
        )
    return rows


def _only_limits_agree(data: TrainingData) -> bool:
    """Replicates beyond one limit look like copies, so the exact rows must show some too."""
    if not (limited := data.limited).any():
        return False
    kept = without_copies(data.x[~limited], data.y[~limited], stream(data.seed, "copies"))
    return bool(len(kept) == np.sum(~limited))


def _suspects(fit: BlendedFit, data: TrainingData) -> Ints:
    """Return the few rows that lie furthest from their blind predictions, if that is very far."""
    observed = data.observed.take(fit.rows)
    far = distances(fit.out_of_fold, fit.warp.to_latent(observed.values)) * (observed.side == 0)
    far *= np.isin(np.arange(len(far)), clear_rows(observed))
    worst = np.argsort(-far)[:_MOST_SUSPECTS]
    return fit.rows[worst[far[worst] > _SUSPECT]]


def _fit_atom(
    fit: BlendedFit,
    data: TrainingData,
    rows: Ints,
    tied: Bools,
    settings: Settings,
    n_jobs: int | None,
) -> tuple[Atom, BlendedFit]:
    """Learn which `rows` are `tied`. Also return blind predictions by both parts together."""
    indicator = Observations((tied - tied.mean()) / tied.std(), data.observed.take(rows).weights)
    whether = replace(data.take(rows), observed=indicator, bounds=(-np.inf, np.inf))
    # An expert that follows the bulk of the rows would predict the commoner outcome for them all.
    robust = tuple(name for name, entry in EXPERTS.items() if Role.BOUNDS in entry.roles)
    plain = replace(settings, without=robust, noise_modes=False, tilt=False, unbiased=False)
    with reporting(Muted()):
        detector = fit_blended(whether, plain, n_jobs, Warp())
    # The experts learnt no tied row. Of the others, those that they did not hold out are asked as
    # they stand, since leaving them out would make the atom look too common.
    tested = rows[detector.rows]
    _, known, places = np.intersect1d(tested, fit.rows, return_indices=True)
    others = np.delete(np.arange(len(tested)), known)
    both = concatenate([fit.out_of_fold[places], fit.model.predict(data.x[tested[others]])])
    rest = both[np.argsort(np.r_[known, others])]
    place = float(fit.warp.to_latent(data.y[rows[tied][0]]))
    outcomes = tied[detector.rows], indicator.weight[detector.rows]
    atom = Atom.fit(place, detector.model, detector.out_of_fold, rest.mean(), *outcomes)
    return atom, fit._replace(rows=tested, out_of_fold=atom.mixed(rest, detector.out_of_fold))


def _place(
    fit: BlendedFit, data: TrainingData, extreme: Bools, rmse: float, settings: Settings
) -> Extremes:
    y, expected = data.y[extreme], fit.model.predict(data.x[extreme])
    offsets = fit.warp.to_latent(y) - expected.mean()
    leverage = rmse / np.abs(y - fit.warp.to_target(expected.ppf(0.5)))
    return Extremes.fit(data, np.flatnonzero(extreme), offsets, leverage, settings.extreme_radius)
