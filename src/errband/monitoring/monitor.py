"""Is a model in service still right? The test, and its page."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from sklearn.utils.validation import check_is_fitted

from errband.core.errors import ErrbandError
from errband.core.files import atomic_write, check_writable
from errband.core.pairing import check_same_order
from errband.core.progress import once_each
from errband.estimators.access import input_table
from errband.estimators.base import BaseRegressor
from errband.estimators.inputs import has_names
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.several import by_target
from errband.estimators.several_arguments import Measurements, Notices, for_each, lists_names
from errband.monitoring.arrivals import Arrivals, own_time, read_incumbent, read_outcomes
from errband.monitoring.movement import compare_inputs
from errband.monitoring.record import score_outcomes
from errband.monitoring.result import Findings, MonitorResult
from errband.monitoring.verdict import NO_OUTCOMES, UNKNOWN, on_inputs, worst_of
from errband.tables.cells.mappings import mapping_columns
from errband.tables.table import Table


def monitor(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    time: Any = None,
    by: Any = None,
    against: Any = None,
    report: str | os.PathLike[str] | None = None,
) -> MonitorResult:
    """Score a fitted model on rows that came after it, and test whether its intervals still hold.

    Give it all the rows since the fit or the last recalibration, as often as you like. While the
    90% intervals hold a steady 87% to 93% of independent rows, the chance of ever being told
    "drifted" is under 5%.

    Parameters
    ----------
    model : estimator
        A fitted model of errband's. It is not changed.
    X : array, data frame, Table or list of dicts
        The rows, with the columns given to `fit`. Any that the model has learnt are not scored.
    y : array or str, optional
        Their outcomes, blank where not known yet, or the name of their column. For several targets,
        a frame, a matrix or a list of names. By default, the columns named in `fit`. With no
        outcomes, only the inputs are compared with training.
    time : array or str, optional
        Dates or numbers, or a column's name, to put the rows in order. By default, the time that
        the model was fitted with, or else the order of the rows.
    by : array or str, optional
        Labels, or a column's name, to give the figures for each segment.
    against : array, str or dict, optional
        An incumbent's predictions, or their column's name. For several targets, a dict of those.
    report : path, optional
        Where to write a self-contained HTML page.

    Returns
    -------
    MonitorResult
        The verdict, and the figures behind it.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import make_model, monitor
    >>> X, noise = np.random.default_rng(0).normal(size=(2, 600, 1))
    >>> model = make_model("ridge", random_state=0).fit(X[:300], (X + noise)[:300, 0])
    >>> monitor(model, X[300:], (X + noise)[300:, 0]).verdict
    'holds'
    >>> monitor(model, X[300:], (X + 2 * noise)[300:, 0]).verdict
    'drifted'
    """
    if report is not None:
        check_writable(report)
    if not isinstance(model, BaseRegressor):
        raise ErrbandError(
            f"monitor needs a fitted model of errband's, not a {type(model).__name__}. Open a file "
            "with errband.load, or wrap another library's model in errband.Around."
        )
    check_is_fitted(model)
    if (columns := mapping_columns(X)) is not None:
        X = Table(columns)
    with once_each():
        findings = _watch(model, X, y, time, by, against)
    if report is not None:
        from errband.monitoring.report.page import monitor_page  # only a page needs matplotlib

        markup = monitor_page(findings)
        with atomic_write(report) as file:
            file.write(markup.encode(errors="replace"))
    return findings.result


def _watch(model: BaseRegressor, X: Any, y: Any, time: Any, by: Any, against: Any) -> Findings:
    members = by_target(model)
    fullest = max(members.values(), key=lambda member: member.setup_.rows)
    arrivals = Arrivals.read(X, own_time(fullest, X) if time is None else time, by)
    named = [y] if isinstance(y, str) else y if lists_names(X, y) else []
    table = input_table(fullest, arrivals.table.drop(named) if has_names(X) else X)
    inputs = compare_inputs(fullest.setup_, table.take(arrivals.order), arrivals.times.name)
    blank = MonitorResult(
        UNKNOWN, NO_OUTCOMES, len(arrivals.order), inputs.flagged, inputs.movements
    )

    whole, rivals = arrivals.table if has_names(X) else X, _by_target(against, list(members))
    check_same_order(X, y)
    if len(members) > 1 and y is not None:
        given = arrivals.table if has_names(X) else table
        whole = Measurements.gather(X, named or y, Qualifiers(), given, list(members)).table
        whole = replace(whole, named=True)
    records, notices = {}, Notices()
    for name, member in members.items():
        own = None if len(members) > 1 else named[0] if named else y
        with notices.of(name) if len(members) > 1 else nullcontext():
            outcomes = read_outcomes(member, whole, own, arrivals)
        if outcomes:
            check_same_order(X, rival := rivals.get(name), "against")
            other = None if rival is None else read_incumbent(arrivals.table, rival, member)
            records[name] = score_outcomes(member, arrivals, outcomes, other, blank, len(members))
    notices.give()

    results = {name: records[name].result if name in records else blank for name in members}
    if len(results) == 1:
        (result,) = results.values()
    else:
        verdict, advice = worst_of(results)
        scored = sum(each.scored for each in results.values())
        result = replace(blank, verdict=verdict, advice=advice, scored=scored, targets=results)
    return Findings(
        replace(result, advice=result.advice + on_inputs(result.inputs)), records, inputs
    )


def _by_target(against: Any, names: list[str]) -> Mapping[str, Any]:
    if len(names) == 1 and not isinstance(against, Mapping):
        return {names[0]: against}
    return for_each(against, names, "against")
