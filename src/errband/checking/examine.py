"""Testing a model on a table, by refits that never see the rows they are scored on."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from errband.checking import holdouts
from errband.checking.batches import find_batches
from errband.checking.holdouts import Plan, Replicates
from errband.checking.influence import growth_by_input, leaned_on, shuffled_errors
from errband.checking.refits import FEWEST_GROUPS, Predictor, refit
from errband.checking.result import Findings
from errband.checking.subjects import Subject
from errband.checking.summary import summarise
from errband.checking.verdict import with_batches
from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, notice, reporting, task
from errband.core.random import stream
from errband.estimators.base import BaseRegressor
from errband.estimators.baselines import BaselineRegressor
from errband.estimators.default import ErrbandRegressor
from errband.estimators.effects import Effect, trace_effect, used_columns
from errband.estimators.inputs import (
    check_within,
    measured_rows,
    read_bounds,
    read_columns,
)
from errband.estimators.qualifiers import check_some_exact
from errband.estimators.rows import Rows
from errband.estimators.timing import find_drift, read_times, with_time
from errband.inference.training_data import HeldOut
from errband.scoring.predictions import Predictions
from errband.scoring.segments import find_segments, read_segments, score_segments
from errband.tables.columns.roles import IDENTIFIER
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table

_FEWEST_ROWS = 4
_MOST_EFFECTS = 6


@dataclass(frozen=True)
class Request:
    """The arguments of `check` that shape the test. `explain` adds the effects of the inputs."""

    time: Any = None
    gaps: bool = False
    by: Any = None
    seed: int = 0
    explain: bool = False


def examine(subject: Subject, whole: Table, request: Request) -> Findings:
    """Refit the model and the two baselines on each split of the table `whole`."""
    model, rows, time, seed = subject.model, subject.rows, request.time, request.seed
    shared = (
        {"bounds": model.bounds, "roles": model.roles} if isinstance(model, BaseRegressor) else {}
    )
    kept, times = _usable_rows(rows, time)
    segments = None if request.by is None else read_segments(whole, request.by).take(kept)
    if time is not None:
        rows = with_time(rows, time, shared.get("roles"))
    rows = rows.take(kept) if len(kept) < len(rows.y) else rows
    check_some_exact(rows)
    check_within(rows, read_bounds(shared.get("bounds"), rows.target.label))
    read, schema = read_columns(rows, shared.get("roles"))
    replicates = Replicates.find(read, schema)
    plan = _plan(model, read, schema, replicates, times, request)
    # The line comes first, so that a table too wide for it is refused at once.
    models = {"linear": BaselineRegressor("ridge", calibrate=False, **shared), "model": model}
    models["mean"] = BaselineRegressor("constant", calibrate=False, **shared)
    numbers = np.array([rows.table.origin.row(at) for at in range(len(rows.y))])
    # A refit that followed a drift along a counter would hide it from shuffled rows.
    counters = {field.name: IGNORED for field in schema.fields if field.reason == IDENTIFIER}
    rows_blind = replace(rows, table=replace(rows.table, roles=rows.table.roles | counters))
    blind = replace(subject, rows=rows_blind)

    found, shuffled = _test(models, blind, plan, used_columns(schema), seed)
    own, tested = found["model"], plan.tested
    shuffles = plan.scheme in ("folds", "groups")
    drift = find_drift(rows, schema, HeldOut(tested, own.pit), followed=True) if shuffles else None
    result = summarise(
        plan, found, rows.observed, numbers, replicates.count, drift.name if drift else None
    )
    if plan.scheme == "folds" and (batches := find_batches(rows.table, rows.y)):
        with reporting(Muted()):
            apart = holdouts.group_folds(batches[1], batches[0], replicates, stream(seed, "check"))
        # A lender would know the batches that are held out.
        again = _test(models, replace(blind, lenders=None), apart, [], seed)[0]
        second = summarise(apart, again, rows.observed, numbers, replicates.count, None)
        result = with_batches(result, second, batches[0])
    if segments is not None:
        scored = score_segments(find_segments(segments.take(tested)), own, plan.clusters[tested])
        result = replace(result, segments=scored)
    importance = growth_by_input(schema, shuffled)
    others = {name: growth for name, growth in importance.items() if name != rows.around}
    result = replace(result, leans_on=leaned_on(others, shuffled))
    splits = [split.name for split in plan.splits for _ in split.test]
    findings = Findings(result, rows.target.label, own, kept[tested], splits, importance)
    if not request.explain:
        return findings
    with task("Tracing the inputs' effects"), reporting(Muted()):
        predict = refit(model, blind.rows, seed, subject.lenders)
        return replace(findings, effects=_effects(findings, predict, read.table, schema, seed))


def _plan(
    model: Any,
    rows: Rows,
    schema: Schema,
    replicates: Replicates,
    times: Floats | None,
    request: Request,
) -> Plan:
    rng = stream(request.seed, "check")
    if times is not None:
        name = request.time if isinstance(request.time, str) else "time"
        return holdouts.forward_folds(times, name, replicates)
    if (codes := rows.group_codes()) is not None:
        plan = holdouts.group_folds(codes, rows.group_name, replicates, rng)
        if isinstance(model, ErrbandRegressor) and codes.max() < FEWEST_GROUPS:
            notice(f"With only {codes.max() + 1} groups, the refits cannot calibrate for new ones.")
        return plan
    if request.gaps:
        return holdouts.gap_folds(rows, schema, replicates)
    return holdouts.random_folds(replicates, rng)


def _usable_rows(rows: Rows, time: Any) -> tuple[Ints, Floats | None]:
    """Return the rows that have a target and, if one is asked for, a time; and those times."""
    times = None if time is None else read_times(rows.table, time).numbers[~np.isnan(rows.y)]
    y, kept = measured_rows(rows).y, np.flatnonzero(~np.isnan(rows.y))
    if times is not None and (blank := np.isnan(times)).any():
        notice(f"Left out {blank.sum():,} of {len(blank):,} rows, which have no time.")
        y, kept, times = y[~blank], kept[~blank], times[~blank]
    if len(y) < _FEWEST_ROWS:
        raise ErrbandError(
            f"Too few rows to check: it takes {_FEWEST_ROWS} with a target, not {len(y)}."
        )
    if np.ptp(y) == 0:
        raise ErrbandError("The target has the same value in every row: there is nothing to test.")
    return kept, times


def _test(
    models: dict[str, Any], subject: Subject, plan: Plan, columns: list[int], seed: int
) -> tuple[dict[str, Predictions], Floats]:
    """Return each model's predictions, and the model's squared errors with `columns` shuffled."""
    parts, shuffled = defaultdict(list), np.zeros(len(columns) + 1)
    rows, total = subject.rows, sum(len(split.test) for split in plan.splits)
    with task("Refitting", len(plan.splits)) as advance, reporting(Muted()):
        for number, split in enumerate(plan.splits):
            train, test = rows.take(split.train), rows.take(split.test)
            rng = stream(seed, "split", number)
            try:
                fitted = {
                    name: refit(model, train, seed, subject.lenders)
                    for name, model in models.items()
                }
            except ErrbandError as error:
                raise ErrbandError(f"Cannot refit without the {split.name} rows. {error}") from None
            for name, predict in fitted.items():
                sds = test.observed.known_sd if name == "model" else None
                dist = predict(test.table) if sds is None else predict(test.table, y_sd=sds)
                parts[name].append(Predictions.of(dist, test.observed, rng))
            if columns:
                errors = shuffled_errors(fitted["model"], rows, split.test, columns, rng)
                shuffled += errors * len(split.test) / total
            advance(1)
    return {name: Predictions.joined(each) for name, each in parts.items()}, shuffled


def _effects(
    findings: Findings, predict: Predictor, table: Table, schema: Schema, seed: int
) -> tuple[Effect, ...]:
    fields, importance = {field.name: field for field in schema.fields}, findings.importance
    ranked = list(importance)[:_MOST_EFFECTS]
    names = [name for name in ranked if importance[name] > 0.01 * findings.result.rmse]
    return tuple(
        trace_effect(predict, table, fields[name], stream(seed, "effects"))
        for name in names or ranked[:1]
    )
