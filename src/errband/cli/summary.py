"""A fitted model in plain words, for `fit` and `show`."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from errband.cli.console import plain
from errband.distributions.probability_map import count_conformal
from errband.estimators.base import BaseRegressor
from errband.estimators.default import ErrbandRegressor
from errband.estimators.names import model_name

_MANY_COLUMNS = 60


def summarise(model: BaseRegressor) -> str:
    """Say what was fitted, how each column was read, and how well it predicts."""
    setup = model.setup_
    tuned = ", tuned" if model.get_params().get("tune") else ""
    lines = [
        f"Predicts {setup.target.label!r} from {setup.rows:,} rows "
        f"(model {model_name(model)}{tuned}, seed {setup.seed})."
    ]
    if setup.target.unit:
        unit = {"h": "hours", "%": "fractions, so 45% is 0.45"}.get(setup.target.unit)
        lines.append(f"Predictions are in {unit or setup.target.unit}.")
    if any(map(math.isfinite, setup.target.bounds)):
        lines.append("The target is bounded, from {:g} to {:g}.".format(*setup.target.bounds))
    lines += ["", *_columns(model), "", *_accuracy(model)]
    if count := count_conformal(model.probability_map_):
        lines.append(f"Since then it has been recalibrated, on {count:,} fresh rows.")
    return "\n".join(map(plain, lines))


def describe_file(model: BaseRegressor) -> str:
    """Say in one line what the model's file gives away."""
    if model.training_rows_ is not None:
        return "The file holds the training rows, for `errband update`. --no-data leaves them out."
    if model.setup_.anonymous:
        return "The file does not hold the training rows."
    return "The file does not hold the table of training rows, but values from it can be read."


def figure(value: float) -> str:
    """Write three significant digits, without an exponent at everyday sizes."""
    return f"{float(f'{value:.3g}'):,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def _columns(model: BaseRegressor) -> Iterator[str]:
    described = model.schema_.describe()
    rows = [("Column", "Read as", "")]
    for role, run in groupby(described, key=lambda row: row[1]):
        alike = list(run)
        if role == "number" and len(alike) > _MANY_COLUMNS:
            alike[2:-1] = [("...", role, f"{len(alike) - 3:,} more columns")]
        rows += alike
    width = min(max(len(name) for name, _, _ in rows), 44)
    for name, role, detail in rows:
        yield f"  {name:{width}}  {role:8}  {detail}".rstrip()


def _accuracy(model: BaseRegressor) -> Iterator[str]:
    if not isinstance(model, ErrbandRegressor):
        how = "were set on held-out rows" if model.rescaling_ else "are as published, and untested"
        yield f"Its intervals {how}. `errband check` measures its error and coverage."
        return
    found, scale = model.state_.diagnostics, model.setup_.target.scale
    group = model.setup_.group_name
    yield f"Out of fold, on {found.rows:,} rows{f' of held-out {group!r} groups' * bool(group)}:"
    yield (
        f"  The typical error (RMSE) is {figure(found.rmse * scale)}; always guessing the mean "
        f"gives {figure(found.baseline_rmse * scale)}."
    )
    yield (
        f"  The 90% intervals are typically ±{figure(found.half_width * scale)} wide, and their "
        f"coverage is {found.coverage:.0%}."
    )
    if found.rmse > 0.95 * found.baseline_rmse:
        yield "  The inputs tell little about the target."
    if len(found.extreme):
        yield f"  Extreme targets, kept but not counted in these figures: {len(found.extreme)}."
    if found.copies:
        yield f"  Copied rows, which add no evidence: {found.copies:,}."
    if model.setup_.target.skew.bend:
        yield "  The target is skewed, so it is modelled on a logarithmic scale."
    if logged := model.state_.logged_inputs():
        names = [
            repr(model.schema_.fields[at].name) for at in np.unique(model.schema_.sources[logged])
        ]
        yield f"  Inputs that span decades, and are logged: {', '.join(names)}."
    if (atom := model.setup_.target.atom) is not None:
        yield f"  Many targets are exactly {atom:g}, so that value has a chance of its own."
    if model.state_.forward:
        yield "Later rows get intervals of their own, set by predicting forwards in time."
    yield "These rows also set the intervals' width. `errband check` is an independent test."
