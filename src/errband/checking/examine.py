"""Testing a model on a table, by refits that never see the rows they are scored on."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from errband.checking import holdouts
from errband.checking.batches import find_batches
from errband.checking.holdouts import Plan, Replicates
from errband.checking.influence import shuffled_errors
from errband.checking.refits import FEWEST_GROUPS, Predictor, refit
from errband.checking.result import Findings
from errband.checking.summary import summarise
from errband.checking.verdict import with_batches
from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.pairing import check_same_order
from errband.core.progress import Muted, notice, reporting, task
from errband.core.random import stream
from errband.estimators.base import BaseRegressor
from errband.estimators.baselines import BaselineRegressor
from errband.estimators.default import ErrbandRegressor
from errband.estimators.effects import trace_effect, used_columns
from errband.estimators.inputs import (
    check_within,
    gather_rows,
    measured_rows,
    read_bounds,
    read_columns,
    to_table,
)
from errband.estimators.rows import Rows
from errband.estimators.screening import screened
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


def examine(
    model: Any,
    X: Any,
    y: Any,
    groups: Any,
    time: Any,
    gaps: bool,
    by: Any,
    seed: int,
    explain: bool,
) -> Findings:
    """Refit `model` and the two baselines on each split. `explain` adds the inputs' influence."""
    if (groups is not None) + (time is not None) + gaps > 1:
        tests = ", ".join(map(option, ("groups", "time", "gaps")))
        raise ErrbandError(f"Give only one of {tests}: each is its own test.")
    check_same_order(X, time, "time")
    ours = isinstance(model, BaseRegressor)
    shared = {"bounds": model.bounds, "roles": model.roles} if ours else {}
    rows = screened(gather_rows(X, y, groups), shared.get("roles"))
    kept, times = _usable_rows(rows, time)
    check_same_order(X, by, "by")
    whole = to_table(X)
    segments = None if by is None else read_segments(whole, by).take(kept)
    if time is not None:
        rows = with_time(rows, time, shared.get("roles"))
    rows = rows.take(kept) if len(kept) < len(rows.y) else rows
    check_within(rows, read_bounds(shared.get("bounds"), rows.target.label))
    read, schema = read_columns(rows, shared.get("roles"))
    replicates = Replicates.find(read, schema)
    if times is not None:
        plan = holdouts.forward_folds(times, time if isinstance(time, str) else "time", replicates)
    elif (codes := rows.group_codes()) is not None:
        plan = holdouts.group_folds(codes, rows.group_name, replicates, stream(seed, "check"))
        if isinstance(model, ErrbandRegressor) and codes.max() < FEWEST_GROUPS:
            notice(f"With only {codes.max() + 1} groups, the refits cannot calibrate for new ones.")
    elif gaps:
        plan = holdouts.gap_folds(read, schema, replicates)
    else:
        plan = holdouts.random_folds(replicates, stream(seed, "check"))
    # The line comes first, so that a table too wide for it is refused at once.
    models = {"linear": BaselineRegressor("ridge", calibrate=False, **shared), "model": model}
    models["mean"] = BaselineRegressor("constant", calibrate=False, **shared)
    numbers = np.array([rows.table.origin.row(at) for at in range(len(rows.y))])
    # A refit that followed a drift along a counter would hide it from shuffled rows.
    counters = {field.name: IGNORED for field in schema.fields if field.reason == IDENTIFIER}
    blind = replace(rows, table=replace(rows.table, roles=rows.table.roles | counters))

    found, shuffled = _test(models, blind, plan, used_columns(schema) if explain else [], seed)
    own, tested = found["model"], plan.tested
    shuffles = plan.scheme in ("folds", "groups")
    drift = find_drift(rows, schema, HeldOut(tested, own.pit), followed=True) if shuffles else None
    result = summarise(
        plan, found, rows.y, numbers, replicates.count, drift.name if drift else None
    )
    if plan.scheme == "folds" and (batches := find_batches(rows.table, rows.y)):
        with reporting(Muted()):
            apart = holdouts.group_folds(batches[1], batches[0], replicates, stream(seed, "check"))
        again = _test(models, blind, apart, [], seed)[0]
        second = summarise(apart, again, rows.y, numbers, replicates.count, None)
        result = with_batches(result, second, batches[0])
    if segments is not None:
        scored = score_segments(find_segments(segments.take(tested)), own, plan.clusters[tested])
        result = replace(result, segments=scored)
    splits = [split.name for split in plan.splits for _ in split.test]
    findings = Findings(
        result, rows.target.label, own, whole.take(kept[tested]), numbers[tested], splits
    )
    if not explain:
        return findings
    with task("Tracing the inputs' effects"), reporting(Muted()):
        return _explained(findings, refit(model, blind, seed), read.table, schema, shuffled, seed)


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
    models: dict[str, Any], rows: Rows, plan: Plan, columns: list[int], seed: int
) -> tuple[dict[str, Predictions], Floats]:
    """Return each model's predictions, and the model's squared errors with `columns` shuffled."""
    parts, shuffled = defaultdict(list), np.zeros(len(columns) + 1)
    total = sum(len(split.test) for split in plan.splits)
    with task("Refitting", len(plan.splits)) as advance, reporting(Muted()):
        for number, split in enumerate(plan.splits):
            train, test = rows.take(split.train), rows.take(split.test)
            rng = stream(seed, "split", number)
            try:
                fitted = {name: refit(model, train, seed) for name, model in models.items()}
            except ErrbandError as error:
                raise ErrbandError(f"Cannot refit without the {split.name} rows. {error}") from None
            for name, predict in fitted.items():
                parts[name].append(Predictions.of(predict(test.table), test.observed, rng))
            if columns:
                errors = shuffled_errors(fitted["model"], rows, split.test, columns, rng)
                shuffled += errors * len(split.test) / total
            advance(1)
    return {name: Predictions.joined(each) for name, each in parts.items()}, shuffled


def _explained(
    findings: Findings, predict: Predictor, table: Table, schema: Schema, errors: Floats, seed: int
) -> Findings:
    growth = np.sqrt(errors[1:]) - np.sqrt(errors[0])
    fields = [schema.fields[at] for at in used_columns(schema)]
    order = np.argsort(-growth, kind="stable")
    important = [at for at in order[:_MOST_EFFECTS] if growth[at] > 0.01 * np.sqrt(errors[0])]
    return replace(
        findings,
        importance={fields[at].name: float(growth[at]) for at in order},
        effects=tuple(
            trace_effect(predict, table, fields[at], stream(seed, "effects"))
            for at in important or order[:1]
        ),
    )
