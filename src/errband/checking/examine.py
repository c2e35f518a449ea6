"""Testing a model on a table, by refits that never see the rows they are scored on."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from errband.checking import holdouts
from errband.checking.holdouts import Plan, Replicates
from errband.checking.influence import shuffled_errors, trace_effect, used_columns
from errband.checking.refits import FEWEST_GROUPS, Predictions, Predictor, refit
from errband.checking.result import Findings
from errband.checking.summary import summarise
from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.pairing import check_same_order
from errband.core.progress import Muted, notice, reporting, task
from errband.core.random import stream
from errband.estimators.base import BaseRegressor
from errband.estimators.baselines import BaselineRegressor
from errband.estimators.default import ErrbandRegressor
from errband.estimators.inputs import (
    check_within,
    gather_rows,
    measured_rows,
    read_bounds,
    read_columns,
)
from errband.estimators.rows import Rows
from errband.estimators.screening import screened
from errband.tables.cells.interpret import retype
from errband.tables.column import DATE, NUMBER
from errband.tables.columns.schema import Schema
from errband.tables.table import Table, as_table, refuse_infinite

_FEWEST_ROWS = 4
_MOST_EFFECTS = 6


def examine(
    model: Any, X: Any, y: Any, groups: Any, time: Any, gaps: bool, seed: int, explain: bool
) -> Findings:
    """Refit `model` and the two baselines on each split. `explain` adds the inputs' influence."""
    if (groups is not None) + (time is not None) + gaps > 1:
        tests = ", ".join(map(option, ("groups", "time", "gaps")))
        raise ErrbandError(f"Give only one of {tests}: each is its own test.")
    check_same_order(X, time, "time")
    ours = isinstance(model, BaseRegressor)
    shared = {"bounds": model.bounds, "roles": model.roles} if ours else {}
    rows, times = _usable_rows(screened(gather_rows(X, y, groups), shared.get("roles")), time)
    check_within(rows, read_bounds(shared.get("bounds")))
    typed, schema = read_columns(rows, shared.get("roles"))
    replicates = Replicates.find(typed, schema)
    if times is not None:
        plan = holdouts.forward_folds(times, time if isinstance(time, str) else "time", replicates)
    elif (codes := rows.group_codes()) is not None:
        plan = holdouts.group_folds(codes, rows.group_name, replicates, stream(seed, "check"))
        if isinstance(model, ErrbandRegressor) and codes.max() < FEWEST_GROUPS:
            notice(f"With only {codes.max() + 1} groups, the refits cannot calibrate for new ones.")
    elif gaps:
        plan = holdouts.gap_folds(typed, schema, replicates)
    else:
        plan = holdouts.random_folds(replicates, stream(seed, "check"))

    # The line comes first, so that a table too wide for it is refused at once.
    models = {"linear": BaselineRegressor("ridge", **shared), "model": model}
    models["mean"] = BaselineRegressor("constant", **shared)
    found, shuffled = _test(models, rows, plan, used_columns(schema) if explain else [], seed)
    numbers = np.array([rows.table.origin.row(at) for at in range(len(rows.y))])
    result = summarise(plan, found, rows.y, numbers, replicates.count)
    findings = Findings(result, rows.target.label, found["model"])
    if not explain:
        return findings
    with task("Tracing the inputs' effects"), reporting(Muted()):
        return _explained(findings, refit(model, rows, seed), typed.table, schema, shuffled, seed)


def _usable_rows(rows: Rows, time: Any) -> tuple[Rows, Floats | None]:
    """Keep the rows that have a target and, if one is asked for, a time."""
    times = None if time is None else _read_times(rows.table, time)[~np.isnan(rows.y)]
    rows = measured_rows(rows)
    if times is not None and (blank := np.isnan(times)).any():
        notice(f"Left out {blank.sum():,} of {len(blank):,} rows, which have no time.")
        rows, times = rows.take(np.flatnonzero(~blank)), times[~blank]
    if len(rows.y) < _FEWEST_ROWS:
        raise ErrbandError(
            f"Too few rows to check: it takes {_FEWEST_ROWS} with a target, not {len(rows.y)}."
        )
    if np.ptp(rows.y) == 0:
        raise ErrbandError("The target has the same value in every row: there is nothing to test.")
    return rows, times


def _read_times(table: Table, time: Any) -> Floats:
    source = table[[time]] if isinstance(time, str) else as_table({"time": time})
    if len(source) != len(table):
        raise ErrbandError(f"There are {len(table)} rows but {len(source)} times.")
    (column,) = source.columns
    if column.kind not in (NUMBER, DATE):
        # A column that is dropped from the inputs is left as text.
        (column,) = retype([column.spelled_out()], [None], source.origin, source.missing)
    if column.kind not in (NUMBER, DATE):
        raise ErrbandError(f"{column.name!r} must hold dates or numbers to serve as the time.")
    refuse_infinite(column, source.origin)
    return column.numbers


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
                parts[name].append(Predictions.of(predict(test.table), test.y, rng))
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
