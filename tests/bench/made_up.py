"""Results with chosen scores, for testing the report without fitting anything."""

from errband.bench.report.scoreboard import METRIC_NAMES
from errband.bench.results import CALIBRATION_LEVELS, Outcome, Result, Slot

SERIES = {
    "calibration": list(CALIBRATION_LEVELS),
    "curve": [3.0, 2.0, 1.5],
    **{name: [1.0, 2.0] for name in ("grid", "mean", "sd", "x", "y")},
}


def results(model, values, dataset="yacht", protocol="standard", splits=None):
    """A number is a log likelihood (and minus the RMSE), a text an error, and None unfinished."""

    def outcome(value):
        if value is None or isinstance(value, str):
            return Outcome(error=value or "", traceback=value or "")
        scores = dict.fromkeys(METRIC_NAMES, 0.5) | {"log_likelihood": value, "rmse": -value}
        return Outcome(scores, SERIES)

    return [
        Result(Slot(protocol, dataset, model, split), splits or len(values), outcome(value))
        for split, value in enumerate(values)
    ]
