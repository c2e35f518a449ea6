"""What monitoring found."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from errband.core.arrays import Floats
from errband.monitoring.movement import Inputs, Movement
from errband.monitoring.sequential import Evidence
from errband.report.numbers import plain_values
from errband.scoring.predictions import Predictions
from errband.scoring.segments import Segment
from errband.tables.column import Column


@dataclass(frozen=True)
class Alarm:
    """The intervals were found "too narrow" or "too wide" at a `row`, numbered as in a spreadsheet.

    The change most likely began at `start_row`. The last two figures are of the rows from there on:
    the share inside their intervals, and their mean error in the target's units.
    """

    kind: str
    row: int
    time: str | None
    start_row: int
    start_time: str | None
    coverage: float
    mean_error: float


@dataclass(frozen=True)
class Comparison:
    """Errors of the model and of an incumbent, on the `rows` that both predicted.

    `winner` is "model", "incumbent" or None. `periods` and `segments` hold the incumbent's RMSEs.
    """

    rows: int
    rmse: float
    incumbent_rmse: float
    mae: float
    incumbent_mae: float
    winner: str | None
    periods: dict[str, float]
    segments: dict[str, float]


@dataclass(frozen=True, eq=False)
class MonitorResult:
    """A model's record in service, as `monitor` returns it. The intervals are at 90%.

    With no outcomes, or with several targets, the figures of the outcomes are None or empty.

    Attributes
    ----------
    verdict : str
        "holds", "drifted" or "unknown".
    advice : str
        What it rests on, and what to do.
    rows, scored : int
        The rows that arrived, and those of them with an outcome that the model had not seen.
    flagged : float
        The share of the rows that are unlike the training rows.
    inputs : dict
        For each input, whether it has `moved`, and by what `shift`. The largest comes first.
    alarm : Alarm or None
        Where the test gave its alarm, and where the change most likely began.
    coverage : float
        The share of the outcomes inside their intervals.
    coverage_interval : (float, float)
        Its 95% confidence interval.
    rmse, crps : float
        The errors of the distributions' means, and of the whole distributions.
    actual, expected, total_sd : float
        The total of the outcomes, that of the means, and its sd for independent rows.
    periods, segments : dict
        The coverage, RMSE and totals of up to ten stretches of time, and of each segment of `by`.
    against : Comparison or None
        The model's errors beside the incumbent's.
    targets : dict
        With several targets, the result for each. The verdict is the worst of theirs.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import make_model, monitor
    >>> X, noise = np.random.default_rng(0).normal(size=(2, 600, 1))
    >>> model = make_model("ridge", random_state=0).fit(X[:300], (X + noise)[:300, 0])
    >>> result = monitor(model, X[300:], (X + 3 * noise)[300:, 0])
    >>> result.verdict, result.alarm.kind
    ('drifted', 'too narrow')
    """

    verdict: str
    advice: str
    rows: int
    flagged: float
    inputs: dict[str, Movement]
    scored: int = 0
    alarm: Alarm | None = None
    coverage: float | None = None
    coverage_interval: tuple[float, float] | None = None
    rmse: float | None = None
    crps: float | None = None
    actual: float | None = None
    expected: float | None = None
    total_sd: float | None = None
    periods: dict[str, Segment] = field(default_factory=dict)
    segments: dict[str, Segment] = field(default_factory=dict)
    against: Comparison | None = None
    targets: "dict[str, MonitorResult]" = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain values, for JSON.

        Returns
        -------
        dict
            The attributes by name. A figure that is not finite becomes None.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import make_model, monitor
        >>> X, noise = np.random.default_rng(0).normal(size=(2, 100, 1))
        >>> model = make_model("ridge", random_state=0).fit(X, (X + noise)[:, 0])
        >>> monitor(model, X + 5).to_dict()["inputs"]["x0"]["moved"]
        True
        """
        return plain_values(asdict(self))


@dataclass(frozen=True, eq=False)
class Record:
    """One target's result, and what a report draws of its outcomes, which are in order of time."""

    result: MonitorResult
    predictions: Predictions
    evidence: Evidence
    times: Column
    incumbent: Floats | None

    def excess(self, predicted: Floats) -> Floats:
        """Return the running total of the outcomes less these predictions, skipping blanks."""
        return np.nancumsum(self.predictions.weight * (self.predictions.measured - predicted))


@dataclass(frozen=True, eq=False)
class Findings:
    """The result, with the record of each target that has outcomes."""

    result: MonitorResult
    records: dict[str, Record]
    inputs: Inputs
