"""Can this model be trusted on this table? The test, and its page."""

import os
from typing import Any

from errband.checking.examine import Request, examine
from errband.checking.report.rows import write_predictions
from errband.checking.result import Findings
from errband.checking.subjects import Subject, read_subjects
from errband.core.errors import ErrbandError
from errband.core.files import atomic_write, check_writable
from errband.core.options import option
from errband.core.pairing import check_same_order
from errband.core.random import RandomState, resolve_seed
from errband.estimators.inputs import to_table
from errband.estimators.names import make_model
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.several_arguments import Notices
from errband.estimators.sheet import Sheet
from errband.tables.output.writing import check_output
from errband.tables.table import Table


def check(
    X: Any,
    y: Any,
    *,
    model: Any = "default",
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    y_sd: Any = None,
    censoring: Any = None,
    failed: Any = None,
    gaps: bool = False,
    by: Any = None,
    predictions: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    random_state: RandomState = 0,
) -> Any:
    """Refit a model on parts of a table, and judge its chances on the rows held out.

    Parameters
    ----------
    X : array, data frame or Table
        The inputs, a row for each case. A frame may hold text, dates and blanks. Columns are
        matched by name if both sides have names, and otherwise by position.
    y : array, data frame, str or list of str
        The target's values, or the name of its column in `X`. Rows where it is blank are left out.
        The default model takes several targets.
    model : str or estimator
        A model or its name. It is copied, never changed. Another library's model gets the columns
        as numbers, and must offer `predict(X, return_std=True)`.
    groups : array or str, optional
        Labels, or a column's name, to hold out whole groups.
    time : array or str, optional
        Dates or numbers, or a column's name, to predict only forwards.
    sample_weight, y_sd, censoring : array, str or dict, optional
        As in `fit`. The scores are weighted too, and a censored row is scored by its probability.
    failed : str, list of str or array of bool, optional
        As in `fit`. Runs that failed are left out.
    gaps : bool, default False
        Hold out the middle third along each input in turn.
    by : array or str, optional
        Labels, or a column's name, to give coverage and totals for each segment.
    predictions : path, optional
        Where to write the held-out predictions, as CSV, TSV, xlsx or Parquet.
    report : path, optional
        Where to write a self-contained HTML page.
    random_state : int, default 0
        The seed of the folds, and of a model that has none.

    Returns
    -------
    CheckResult or dict
        The verdict, and the figures behind it. With several targets, one for each name.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import check
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> result = check(X, y, model="ridge")
    >>> result.verdict
    'too few rows to tell'
    """
    if report is not None:
        check_writable(report)
    check_output(predictions)
    model = make_model(model) if isinstance(model, str) else model
    seed = resolve_seed(random_state)
    if (groups is not None) + (time is not None) + bool(gaps) > 1:
        tests = ", ".join(map(option, ("groups", "time", "gaps")))
        raise ErrbandError(f"Give only one of {tests}: each is its own test.")
    check_same_order(X, time, "time")
    check_same_order(X, by, "by")
    qualifiers = Qualifiers(sample_weight, y_sd, censoring)
    sheet = Sheet.read(X, y, failed, paired=(groups, *qualifiers))
    X, y = sheet.X, sheet.y
    subjects = read_subjects(model, X, y, groups, time is not None, qualifiers, seed)
    whole, request = to_table(X), Request(time, bool(gaps), by, seed, report is not None)
    findings = _examine_each(subjects, whole, request)
    if predictions is not None:
        write_predictions(predictions, whole, findings)
    if report is not None:
        from errband.checking.report.page import check_page  # only a page needs matplotlib

        markup = check_page(findings)
        with atomic_write(report) as file:
            file.write(markup.encode(errors="replace"))
    return {each.target: each.result for each in findings} if findings[1:] else findings[0].result


def _examine_each(subjects: list[Subject], whole: Table, request: Request) -> list[Findings]:
    if len(subjects) == 1:
        return [examine(subjects[0], whole, request)]
    notices, findings = Notices(), []
    for subject in subjects:
        with notices.of(subject.rows.target.label):
            findings.append(examine(subject, whole, request))
    notices.give()
    return findings
