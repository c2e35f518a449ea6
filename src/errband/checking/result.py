"""What a check found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from errband.core.arrays import Ints
from errband.estimators.effects import Effect
from errband.report.numbers import plain_values
from errband.scoring.predictions import Predictions
from errband.scoring.segments import Segment
from errband.scoring.statistics import Coverage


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


@dataclass(frozen=True)
class Claim:
    """A chance that the model gave, how often it came true, and whether that is near enough."""

    claimed: float
    found: Coverage
    holds: bool


@dataclass(frozen=True, eq=False)
class CheckResult:
    """The held-out record of a model on a table, as `check` returns it. The intervals are at 90%.

    Attributes
    ----------
    verdict : str
        "trustworthy", "too narrow", "too wide", "wrong shape", "drifting", "only for known
        batches", "no better than the mean" or "too few rows to tell".
    advice : str
        What to do about it.
    rows, tested, replicates : int
        The rows used, the predictions made, and the rows that repeat another's inputs.
    scheme, description : str
        "folds", "groups", "time" or "gaps", and the same in words.
    coverage : float
        The share of the rows inside their intervals.
    coverage_interval : (float, float)
        Its 95% confidence interval.
    coverage_by : dict
        The same for parts of the predictions, by name.
    claims : dict
        Other levels and both tails, by name: the chance that was claimed, and the share found.
    trend : str or None
        A counter or a date along which the errors trend.
    batches : CheckResult or None
        The same test with whole batches held out, if a column seems to label them.
    segments : dict
        With `by`, each segment's coverage, and its actual and expected totals.
    rmse, log_likelihood, crps : float
        The model's scores, under any weights. A censored row counts only in the log likelihood.
    censored : int
        How many of the predictions were of such rows.
    leans_on : dict
        The inputs that the scores rest on most, each with the factor by which shuffling it raises
        the RMSE.
    baselines : dict
        The scores of "mean" and "linear".
    worst : tuple
        The rows that lie furthest from their predictions.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import check
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> result = check(X, y, model="ridge")
    >>> result.rows, round(result.rmse, 1)
    (40, 0.1)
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
    claims: dict[str, Claim]
    trend: str | None
    batches: "CheckResult | None" = None
    segments: dict[str, Segment] = field(default_factory=dict)
    censored: int = 0
    leans_on: dict[str, float] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain values, for JSON.

        Returns
        -------
        dict
            The attributes by name. A figure that is not finite becomes None.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import check
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> result = check(X, y, model="ridge")
        >>> result.to_dict()["scheme"]
        'folds'
        """
        return plain_values(asdict(self))


@dataclass(frozen=True, eq=False)
class Findings:
    """The result, and what a report draws. `importance` is each input's growth in RMSE.

    `places` and `splits` give each prediction's row in the table, and the refit that made it.
    """

    result: CheckResult
    target: str
    predictions: Predictions
    places: Ints
    splits: list[str]
    importance: dict[str, float]
    effects: tuple[Effect, ...] = ()
