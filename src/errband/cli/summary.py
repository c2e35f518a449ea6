"""A fitted model in plain words, for `fit` and `show`."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from errband.cli.console import plain
from errband.distributions.probability_map import count_recalibrated
from errband.estimators.base import BaseRegressor
from errband.estimators.default import ErrbandRegressor
from errband.estimators.incumbent import incumbent_name
from errband.estimators.names import model_name
from errband.estimators.several import Several, by_target
from errband.inference.default.around import AroundModel
from errband.tables.names import listing

_MANY_COLUMNS, _MOST_PAIRS, _LEAST_CORRELATION = 60, 5, 0.2
_UNITS = {"h": "hours", "%": "fractions, so 45% is 0.45"}


def summarise(model: BaseRegressor) -> str:
    """Say what was fitted, how each column was read, and how well it predicts."""
    if model.several_:
        return "\n".join(map(plain, _several_targets(model, model.several_)))
    setup = model.setup_
    tuned = ", tuned" if model.get_params().get("tune") else ""
    lines = [
        f"Predicts {setup.target.label!r} from {setup.rows:,} rows "
        f"(model {model_name(model)}{tuned}, seed {setup.seed})."
    ]
    if setup.target.unit:
        lines.append(f"Predictions are in {_UNITS.get(setup.target.unit, setup.target.unit)}.")
    if any(map(math.isfinite, setup.target.bounds)):
        lines.append("The target is bounded, from {:g} to {:g}.".format(*setup.target.bounds))
    lines += [f"{note[0].upper()}{note[1:]}." for note in _qualities(model)]
    lines += ["", *_columns(model), "", *_accuracy(model)]
    if count := count_recalibrated(model.probability_map_):
        lines.append(f"Since then it has been recalibrated, on {count:,} fresh rows.")
    return "\n".join(map(plain, lines))


def describe_file(model: BaseRegressor) -> str:
    """Say in one line what the model's file gives away."""
    model = next(iter(by_target(model).values()))
    if model.training_rows_ is not None:
        held = "The file holds the training rows, for `errband update`. --no-data leaves them out."
        return f"{held} {model.unfinished_.describe()}".rstrip()
    if model.setup_.anonymous:
        return "The file does not hold the training rows."
    return "The file does not hold the table of training rows, but values from it can be read."


def describe_history(model: BaseRegressor) -> Iterator[str]:
    """Say when the model was fitted and last changed, and from which files."""
    histories = [member.setup_.history for member in by_target(model).values()]
    kinds = {
        "Fitted": ("to", [each.fitted for each in histories]),
        "Last updated": ("with", [each.updated for each in histories]),
        "Recalibrated": ("on", [each.recalibrated for each in histories]),
    }
    for done, (word, events) in kinds.items():
        if last := max(filter(None, events), key=lambda event: event.time, default=None):
            yield plain(f"{done} on {last.time} UTC, {word} {last.source or 'a table in memory'}.")
        elif done == "Fitted":
            yield "The file does not say when it was fitted."


def figure(value: float) -> str:
    """Write three significant digits, without an exponent at everyday sizes."""
    return f"{float(f'{value:.3g}'):,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def _qualities(model: BaseRegressor) -> Iterator[str]:
    if model.training_rows_ is None:
        return
    observed = model.training_rows_.observed.simplified()
    if observed.weights is not None:
        yield "the rows are weighted"
    if observed.known_sd is not None:
        count = np.count_nonzero(observed.known_sd >= 0)
        yield "1 value has a known sd" if count == 1 else f"{count:,} values have a known sd"
    if observed.censoring is not None:
        count = np.count_nonzero(observed.censoring)
        yield "1 value is only a limit" if count == 1 else f"{count:,} values are only limits"


def _several_targets(model: BaseRegressor, several: Several) -> Iterator[str]:
    names, setup = model.target_names_, several.first.setup_
    effort = several.first.get_params()["effort"]
    yield f"Predicts {listing(names)} (model default, effort {effort}, seed {setup.seed})."
    yield from ("", *_columns(model), "")
    yield f"Out of fold{f', on held-out {setup.group_name!r} groups' * bool(setup.group_name)}:"
    width = min(max(map(len, (*names, "Target"))), 44)
    yield f"  {'Target':{width}}     rows      RMSE  guessing  90% width  coverage"
    for name, member in several.members.items():
        found, scale = member.state_.diagnostics, member.setup_.target.scale
        rmse, guess, half = (
            figure(each * scale) for each in (found.rmse, found.baseline_rmse, found.half_width)
        )
        figures = (
            f"{member.setup_.rows:8,} {rmse:>9} {guess:>9} {'±' + half:>10} {found.coverage:9.0%}"
        )
        yield f"  {name:{width}} {figures}  {'; '.join(_notes(member))}".rstrip()
    first, second = np.triu_indices(len(names), 1)
    for at in np.argsort(-np.abs(pairs := several.correlation[first, second]))[:_MOST_PAIRS]:
        if abs(pairs[at]) >= _LEAST_CORRELATION:
            both = f"{names[first[at]]!r} and {names[second[at]]!r}"
            yield f"The errors of {both} have a correlation of {pairs[at]:+.2f}."
    yield "These rows also set the intervals' width. `errband check` is an independent test."


def _notes(member: BaseRegressor) -> Iterator[str]:
    target, lenders = member.setup_.target, member.setup_.lenders
    if target.unit:
        yield f"in {_UNITS.get(target.unit, target.unit)}"
    ends = zip(("at least", "at most"), target.bounds, strict=True)
    yield from (f"{word} {end:g}" for word, end in ends if math.isfinite(end))
    yield from _qualities(member)
    if lenders:
        yield f"borrows from {listing([lender.name for lender in lenders])}"
    if count := count_recalibrated(member.probability_map_):
        yield f"since recalibrated on {count:,} rows"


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
    if isinstance(around := model.state_, AroundModel):
        name, own = incumbent_name(model.setup_, around.incumbent), around.incumbent_rmse * scale
        yield f"  That is for the corrected mean. {name!r}, which is kept, has {figure(own)}."
        if not around.follows:
            yield f"  The other inputs alone do clearly better, so the intervals ignore {name!r}."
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
