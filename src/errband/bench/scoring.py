"""Per-row predictions and scores from any fitted estimator."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from errband.bench.results import CALIBRATION_LEVELS, INTERVAL_LEVEL
from errband.core.arrays import Array, Floats
from errband.core.errors import ErrbandError
from errband.core.random import stream
from errband.distributions.operations import count_components
from errband.distributions.predictive import Predictive

_NEEDED = ("mean", "std", "logpdf", "cdf", "ppf")
_CRPS_ROWS, _CRPS_COMPONENTS = 5000, 50_000


@dataclass(frozen=True)
class Bare:
    """The answer of a model with no distribution: `mean`, or `lower` and `upper`, or all three."""

    columns: dict[str, Floats]


def predict(estimator: Any, x: Any) -> Any:
    """The estimator's distribution for each row, or a `Bare`. A mean and an sd are a Normal."""
    if hasattr(estimator, "predict_dist"):
        distribution = estimator.predict_dist(x)
        if lacking := [n for n in _NEEDED if not callable(getattr(distribution, n, None))]:
            raise ErrbandError(f"What predict_dist returned has no method {', '.join(lacking)}.")
        return distribution
    answer = _mean_and_sd(estimator, x)
    if answer is None:
        return _predict_bare(estimator, x)
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise ErrbandError("predict(X, return_std=True) must return a mean and an sd.")
    mean, sd = _column("mean", answer[0], len(x)), _column("sd", answer[1], len(x))
    if not (sd > 0).all():
        raise ErrbandError(
            f"The model's sd is not positive for {(sd <= 0).sum()} of {len(x)} rows."
        )
    return Predictive(mean[:, None], sd[:, None] ** 2, np.zeros((len(x), 1)))


def moments(distribution: Any, rows: int) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each row."""
    if isinstance(distribution, Bare):
        raise ErrbandError(
            "This study needs a model with predict_dist(X) or predict(X, return_std=True)."
        )
    return _column("mean", distribution.mean(), rows), _column("sd", distribution.std(), rows)


def predict_rows(distribution: Any, y: Floats) -> dict[str, Array]:
    """All that is stored of each test row. `pit` is the predicted chance of a value below y."""
    if isinstance(distribution, Bare):
        return {"y": y, **distribution.columns}
    tail = (1 - INTERVAL_LEVEL) / 2
    return _fit_of_rows(distribution, y) | {
        "lower": _column("quantile", distribution.ppf(tail), len(y)),
        "upper": _column("quantile", distribution.ppf(1 - tail), len(y)),
        "crps": _crps(distribution, y),
    }


def summarise(rows: dict[str, Array]) -> dict[str, float]:
    """Every score that the rows from `predict_rows` allow."""
    scores = {"rmse": rmse(rows["mean"], rows["y"])} if "mean" in rows else {}
    if "lower" in rows:
        scores |= _interval_scores(rows["lower"], rows["upper"], rows["y"])
    if "pit" in rows:
        scores = {"log_likelihood": float(rows["log_density"].mean())} | scores
        scores["crps"] = float(rows["crps"].mean())
        # Unlike a count of the rows inside, this is fair to a value with a chance of its own.
        scores["coverage"] = _coverage(rows["pit"], INTERVAL_LEVEL)
    return scores


def training_scores(distribution: Any, y: Floats) -> dict[str, float]:
    """The scores of the training rows.

    The CRPS of many rows or of a large mixture can take longer than the training, so it is then
    averaged over a sample of the rows.
    """
    if isinstance(distribution, Bare):
        return _of_training(summarise(predict_rows(distribution, y)))
    rows = _fit_of_rows(distribution, y)
    if isinstance(distribution, Predictive):
        count = min(_CRPS_ROWS, 1 + _CRPS_COMPONENTS // count_components(distribution))
        sample = stream(0, "training CRPS").permutation(len(y))[:count]
        distribution, y = distribution[sample], y[sample]
    return _of_training(summarise(rows | {"crps": _crps(distribution, y)}))


def calibration(rows: dict[str, Array]) -> list[float]:
    """The coverage of the central interval at each of `CALIBRATION_LEVELS`."""
    return [_coverage(rows["pit"], level) for level in CALIBRATION_LEVELS]


def rmse(mean: Floats, y: Floats) -> float:
    """The root mean squared error."""
    return float(np.sqrt(np.mean((mean - y) ** 2)))


def _mean_and_sd(estimator: Any, x: Any) -> Any:
    """What `predict(X, return_std=True)` answers, or None if the model has no such option."""
    if not hasattr(estimator, "predict"):
        return None
    parameters = inspect.signature(estimator.predict).parameters
    if "return_std" in parameters:
        return estimator.predict(x, return_std=True)
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return None
    try:  # a pipeline takes any keyword, and hands it to a last step that may not
        answer = estimator.predict(x, return_std=True)
    except TypeError as error:
        if "return_std" not in str(error):
            raise
        return None
    return answer if isinstance(answer, tuple | list) and len(answer) == 2 else None


def _predict_bare(estimator: Any, x: Any) -> Bare:
    columns = {}
    if hasattr(estimator, "predict"):
        columns["mean"] = _column("prediction", estimator.predict(x), len(x))
    if hasattr(estimator, "predict_interval"):
        ends = estimator.predict_interval(x, level=INTERVAL_LEVEL)
        if not isinstance(ends, tuple | list) or len(ends) != 2:
            raise ErrbandError("predict_interval(X, level) must return a pair: lower, upper.")
        lower, upper = (_column("interval's end", end, len(x)) for end in ends)
        if crossed := int((lower > upper).sum()):
            raise ErrbandError(f"The lower end is above the upper for {crossed} of {len(x)} rows.")
        columns |= {"lower": lower, "upper": upper}
    return Bare(columns)


def _interval_scores(lower: Floats, upper: Floats, y: Floats) -> dict[str, float]:
    """The interval score is the width, plus 2 / (1 − level) times the distance of a miss."""
    missed, width = np.abs(y - np.clip(y, lower, upper)), float(np.mean(upper - lower))
    return {
        "coverage": float(np.mean(missed == 0)),
        "interval_score": width + 2 / (1 - INTERVAL_LEVEL) * float(missed.mean()),
        "width": width,
    }


def _of_training(scores: dict[str, float]) -> dict[str, float]:
    return {f"train_{name}": value for name, value in scores.items()}


def _coverage(pit: Floats, level: float) -> float:
    return float(np.mean(np.abs(pit - 0.5) <= level / 2))


def _fit_of_rows(distribution: Any, y: Floats) -> dict[str, Array]:
    mean, sd = moments(distribution, len(y))
    pit = distribution.pit(y) if isinstance(distribution, Predictive) else distribution.cdf(y)
    return {
        "y": y,
        "mean": mean,
        "sd": sd,
        # Giving a measured value no chance at all is a score, and not a failure to be left out.
        "log_density": _column("log density", distribution.logpdf(y), len(y), is_log=True),
        "pit": _column("cdf", pit, len(y)),
    }


def _crps(distribution: Any, y: Floats) -> Floats:
    """2 ∫ (1[y < q(u)] − u)(q(u) − y) du, with u = Φ(z) so that the tails get their share."""
    if isinstance(distribution, Predictive):
        return distribution.crps(y)
    z, step = np.linspace(-6, 6, 241, retstep=True)
    weights = step * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    total = np.zeros(len(y))
    for u, weight in zip(ndtr(z), weights, strict=True):
        excess = _column("quantile", distribution.ppf(u), len(y)) - y
        total += 2 * weight * ((excess > 0) - u) * excess
    return total


def _column(what: str, values: Any, rows: int, is_log: bool = False) -> Floats:
    array = np.asarray(values, dtype=float)
    if array.shape not in ((rows,), (rows, 1), ()):
        raise ErrbandError(f"The model's {what} has shape {array.shape} for {rows} rows.")
    allowed = np.isfinite(array) | (is_log & np.isneginf(array))
    if bad := int((~allowed).sum()):
        raise ErrbandError(f"The model's {what} is not finite for {bad} of {array.size} rows.")
    return np.broadcast_to(array.ravel(), rows).copy()
