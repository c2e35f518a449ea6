"""What a check found."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from errband.checking.holdouts import Plan
from errband.checking.influence import Effect
from errband.checking.refits import LEVEL, Predictions
from errband.checking.statistics import Coverage, clearly_smaller, estimate_coverage
from errband.checking.verdict import ADVICE, NARROW, decide
from errband.core.arrays import Floats, Ints

_WORST_ROWS = 5
_FEWEST_FOR_PARTS = 10
_WEAK = 0.85  # stricter than the verdict's limit, since several parts are looked at


@dataclass(frozen=True)
class Scores:
    """Means over the held-out predictions, in the target's units."""

    rmse: float
    log_likelihood: float
    crps: float


@dataclass(frozen=True)
class Miss:
    """A badly predicted row, numbered as a spreadsheet shows it, and its error in sds."""

    row: int
    measured: float
    prediction: float
    lower: float
    upper: float
    sds: float


@dataclass(frozen=True, eq=False)
class CheckResult:
    """The held-out record of a model on a table. The intervals are at 90%.

    Attributes
    ----------
    verdict : "trustworthy", "too narrow", "too wide", "no better than the mean" or
        "too few rows to tell".
    advice : what to do about it.
    rows, tested, replicates : the rows used, the predictions made, and the rows that repeat
        another's inputs.
    scheme, description : "folds", "groups", "time" or "gaps", and the same in words.
    coverage, coverage_interval : the share inside their intervals, and its 95% confidence interval.
    coverage_by : the same for parts of the predictions, by name.
    rmse, log_likelihood, crps : the model's scores.
    baselines : the scores of "mean" and "linear".
    worst : the rows that lie furthest from their predictions.
    """

    verdict: str
    advice: str
    rows: int
    tested: int
    replicates: int
    scheme: str
    description: str
    coverage: float
    coverage_interval: tuple[float, float]
    coverage_by: dict[str, Coverage]
    rmse: float
    log_likelihood: float
    crps: float
    baselines: dict[str, Scores]
    worst: tuple[Miss, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return plain values for JSON. A figure that is not finite becomes None."""
        return _plain(asdict(self))


@dataclass(frozen=True, eq=False)
class Findings:
    """The result, and what a report draws. `importance` is each input's growth in RMSE."""

    result: CheckResult
    target: str
    predictions: Predictions
    importance: dict[str, float] = field(default_factory=dict)
    effects: tuple[Effect, ...] = ()


def summarise(
    plan: Plan, found: dict[str, Predictions], y: Floats, row_numbers: Ints, replicates: int
) -> CheckResult:
    """Judge the predictions of "model", beside those of "mean" and "linear"."""
    own, tested = found["model"], np.concatenate([split.test for split in plan.splits])
    inside, clusters = np.abs(own.pit - 0.5) <= LEVEL / 2, plan.clusters[tested]
    coverage = estimate_coverage(inside, clusters)
    parts = {n: estimate_coverage(inside[at], clusters[at]) for n, at in _parts(plan, own).items()}

    # The absolute error is tested too, since one wild target swamps both sums of squares.
    sizes, unit = [len(split.test) for split in plan.splits], np.ptp(y)
    mean = np.repeat([y[split.train].mean() for split in plan.splits], sizes)
    median = np.repeat([np.median(y[split.train]) for split in plan.splits], sizes)
    errors = np.abs(own.measured - np.array([own.mean, mean, own.median, median])) / unit
    gain = clearly_smaller(errors[0] ** 2, errors[1] ** 2, clusters)
    verdict = decide(gain or clearly_smaller(errors[2], errors[3], clusters), coverage)

    advice = ADVICE[verdict]
    weak = [name for name, part in parts.items() if part.high < _WEAK]
    if weak and verdict != NARROW:
        advice += f" Take care: the intervals are too narrow for the {', and the '.join(weak)}."
    baselines = {"mean": _score(found["mean"], mean), "linear": _score(found["linear"])}
    return CheckResult(
        verdict,
        advice,
        rows=len(y),
        tested=len(tested),
        replicates=replicates,
        scheme=plan.scheme,
        description=plan.description,
        coverage=coverage.share,
        coverage_interval=(coverage.low, coverage.high),
        coverage_by=parts,
        **asdict(_score(own)),
        baselines=baselines,
        worst=_worst(own, row_numbers[tested]),
    )


def _parts(plan: Plan, own: Predictions) -> dict[str, Ints]:
    """Name the subsets of the predictions whose coverage is shown apart."""
    parts = {}
    if (count := len(own.mean)) >= _FEWEST_FOR_PARTS:
        thirds = np.array_split(np.argsort(own.upper - own.lower, kind="stable"), 3)
        names = [f"{word} third of intervals" for word in ("narrowest", "middle", "widest")]
        parts = dict(zip(names, thirds, strict=True))
        order, tenth = np.argsort(own.mean, kind="stable"), round(count / 10)
        parts["top tenth of predictions"] = order[-tenth:]
        parts["bottom tenth of predictions"] = order[:tenth]
    if plan.scheme in ("time", "gaps"):
        ends = np.cumsum([len(split.test) for split in plan.splits])
        for split, end in zip(plan.splits, ends, strict=True):
            parts[split.name] = np.arange(end - len(split.test), end)
    return parts


def _score(found: Predictions, mean: Floats | None = None) -> Scores:
    errors = found.measured - (found.mean if mean is None else mean)
    rmse = np.hypot.reduce(errors, initial=0) / np.sqrt(len(errors))
    return Scores(float(rmse), float(found.log_density.mean()), float(found.crps.mean()))


def _worst(own: Predictions, row_numbers: Ints) -> tuple[Miss, ...]:
    sds = (own.measured - own.mean) / np.maximum(own.sd, 1e-6 * np.ptp(own.measured) + 1e-300)
    order = np.argsort(-np.abs(sds), kind="stable")
    order = order[np.sort(np.unique(row_numbers[order], return_index=True)[1])][:_WORST_ROWS]
    figures = np.array([own.measured, own.mean, own.lower, own.upper, sds])
    return tuple(Miss(int(row_numbers[at]), *figures[:, at].tolist()) for at in order)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
