"""From the held-out predictions to the result: scores, coverage, the worst rows and the verdict."""

from dataclasses import asdict

import numpy as np

from errband.checking.claims import judge_claims
from errband.checking.holdouts import Plan
from errband.checking.result import CheckResult, Miss, Scores
from errband.checking.verdict import ADVICE, NARROW, TRUSTWORTHY, UNSURE, decide
from errband.core.arrays import Floats, Ints
from errband.core.options import option
from errband.inference.observations import Observations
from errband.scoring.predictions import Predictions
from errband.scoring.statistics import clearly_smaller, estimate_coverage

_WORST_ROWS = 5
_FEWEST_FOR_PARTS = 10
_FEWEST_TELLING = 50  # limits can narrow the confidence interval without testing anything
_WEAK = 0.85  # stricter than the verdict's limit, since several parts are looked at


def summarise(
    plan: Plan,
    found: dict[str, Predictions],
    observed: Observations,
    row_numbers: Ints,
    replicates: int,
    trend: str | None,
) -> CheckResult:
    """Judge the predictions of "model", beside those of "mean" and "linear"."""
    own, tested = found["model"], plan.tested
    y, inside, clusters = observed.values, own.inside, plan.clusters[tested]
    weight = own.weight / own.weight.max()
    coverage = estimate_coverage(inside, clusters, weight)
    parts = {
        name: estimate_coverage(inside[at], clusters[at], weight[at])
        for name, at in _parts(plan, own).items()
    }

    sizes = [len(split.test) for split in plan.splits]
    trained = [observed.take(split.train) for split in plan.splits]
    mean = np.repeat([np.average(each.values, weights=each.weight) for each in trained], sizes)
    median = np.repeat([np.median(each.values) for each in trained], sizes)

    def errors(guess: Floats) -> Floats:
        misses = (guess - y[tested]) / np.ptp(y)  # scaled, so that squares cannot overflow
        # Beyond a limit, any value fits.
        return np.abs(misses) * (own.exact | (observed.side[tested] * misses < 0))

    # The absolute error is tested too, since one wild target swamps both sums of squares.
    by_squares = clearly_smaller(
        weight * errors(own.mean) ** 2, weight * errors(mean) ** 2, clusters
    )
    by_size = clearly_smaller(weight * errors(own.median), weight * errors(median), clusters)
    claims = judge_claims(own.pit, clusters, weight)
    verdict = decide(by_squares or by_size, coverage, claims, trend)
    if verdict == TRUSTWORTHY and own.telling < min(_FEWEST_TELLING, len(own.pit)):
        verdict = UNSURE
    advice = ADVICE[verdict]
    if trend is not None:
        advice += f" They trend along {trend!r}: check and fit with {option('time', trend)}."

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
        worst=_worst(own, y[tested], row_numbers[tested]),
        claims=claims,
        trend=trend,
        censored=int(np.sum(~own.exact)),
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
    log_likelihood = float(np.average(found.log_density, weights=found.weight))
    rmse = found.rmse(found.mean if mean is None else mean)
    return Scores(rmse, log_likelihood, found.average(found.crps))


def _worst(own: Predictions, y: Floats, row_numbers: Ints) -> tuple[Miss, ...]:
    sds = (own.measured - own.mean) / np.maximum(own.sd, 1e-6 * np.ptp(own.measured) + 1e-300)
    order = np.argsort(-np.abs(sds), kind="stable")
    order = order[np.sort(np.unique(row_numbers[order], return_index=True)[1])][:_WORST_ROWS]
    figures = np.array([y, own.mean, own.lower, own.upper, sds])
    return tuple(Miss(int(row_numbers[at]), *figures[:, at].tolist()) for at in order)
