"""Can this model be trusted on this table? The test, and its page."""

import os
from typing import Any

from errband.checking.examine import examine
from errband.checking.result import CheckResult
from errband.core.files import atomic_write, check_writable
from errband.core.random import RandomState, resolve_seed
from errband.estimators.names import make_model


def check(
    X: Any,
    y: Any,
    *,
    model: Any = "default",
    groups: Any = None,
    time: Any = None,
    gaps: bool = False,
    report: str | os.PathLike[str] | None = None,
    random_state: RandomState = 0,
) -> CheckResult:
    """Refit a model on parts of a table, and judge its 90% intervals on the rows held out.

    Parameters
    ----------
    X, y : as for `fit`. `y` may be the name of a column of `X`.
    model : a model or its name. It is copied, never changed. Another library's model gets the
        columns as numbers, and must offer `predict(X, return_std=True)`.
    groups : labels, or a column's name, to hold out whole groups.
    time : dates or numbers, or a column's name, to predict only forwards.
    gaps : hold out the middle third along each input in turn.
    report : where to write a self-contained HTML page.
    random_state : the seed of the folds, and of a model that has none.
    """
    if report is not None:
        check_writable(report)
    model = make_model(model) if isinstance(model, str) else model
    seed = resolve_seed(random_state)
    findings = examine(model, X, y, groups, time, bool(gaps), seed, explain=report is not None)
    if report is not None:
        from errband.checking.report.page import check_page  # only a page needs matplotlib

        markup = check_page(findings)
        with atomic_write(report) as file:
            file.write(markup.encode(errors="replace"))
    return findings.result
