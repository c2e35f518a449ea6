"""Which inputs drive a model, and why is a row's prediction what it is?"""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from errband.core.errors import ErrbandError
from errband.core.files import atomic_write, check_writable
from errband.core.parallel import single_threaded_blas
from errband.core.progress import Muted, notice, reporting, task
from errband.core.random import RandomState, resolve_seed
from errband.estimators.base import BaseRegressor
from errband.estimators.several import by_target
from errband.explaining.curves import trace_curves
from errband.explaining.reasons import find_reasons
from errband.explaining.rows import read_rows, reference_rows


def explain(
    model: Any,
    X: Any = None,
    *,
    report: str | os.PathLike[str] | None = None,
    random_state: RandomState = 0,
) -> Any:
    """Share out a model's variance among its inputs, and each given row's prediction and width.

    The figures compare with the training rows. Inputs that move together in those are explained as
    one group, and are never varied apart.

    Parameters
    ----------
    model : estimator
        A fitted errband model, of at most 5,000 inputs.
    X : array, data frame or Table, optional
        Up to 100,000 rows to explain. For a model that was saved without its training rows they
        also stand in for those, so at least 20 are needed.
    report : path, optional
        Where to write a self-contained HTML page, which adds the inputs' effect curves.
    random_state : int, default 0
        The seed of the samples.

    Returns
    -------
    Explanation
        The shares and the contributions. With several targets, a dict of one for each.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from errband import explain, make_model
    >>> runs = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["temp", "pH"])
    >>> model = make_model("ridge").fit(runs, 2 * runs["temp"] + runs["pH"])
    >>> result = explain(model, runs[:3])
    >>> round(result.shares["temp"].total, 1)
    0.8
    >>> np.allclose(result.baseline + result.contributions.sum(axis=1), model.predict(runs[:3]))
    True
    """
    if not isinstance(model, BaseRegressor):
        raise ErrbandError(f"Only errband's models can be explained, not a {type(model).__name__}.")
    check_is_fitted(model)
    if report is not None:
        check_writable(report)
    if (column := model.get_params(deep=False).get("around")) is not None:
        notice(
            f"The prediction is the column {column!r} itself, so only its width has reasons. "
            "errband.Around can explain the model that made the column."
        )
    seed, found, curves = resolve_seed(random_state), {}, {}
    for name, single in by_target(model).items():
        table = read_rows(single, X)
        reference = reference_rows(single, table, seed)
        with single_threaded_blas():
            found[name] = find_reasons(single, reference, table or reference.take(slice(0)), seed)
        if report is not None:
            with task("Tracing the inputs' effects"), reporting(Muted()):
                curves[name] = trace_curves(single, reference, found[name], seed)
    if report is not None:
        from errband.explaining.report.page import explanation_page  # only it needs matplotlib

        markup = explanation_page(found, curves)
        with atomic_write(report) as file:
            file.write(markup.encode(errors="replace"))
    return found if len(found) > 1 else found.popitem()[1]
