"""Our own scores on each published split, which any run can be compared with at no cost."""

import csv
from functools import cache
from importlib.resources import files

from errband.bench.results import Outcome, Result, Slot

RECORDED_METRICS = ("log_likelihood", "rmse", "crps")


@cache
def recorded_results() -> tuple[Result, ...]:
    """The finished jobs behind the documentation, on the standard and the gap splits."""
    lines = files("errband.bench").joinpath("recorded.csv").read_text("utf-8").splitlines()
    return tuple(
        Result(
            Slot(protocol, dataset, model, int(split)),
            int(splits),
            Outcome(dict(zip(RECORDED_METRICS, map(float, scores), strict=True))),
        )
        for protocol, dataset, model, split, splits, *scores in csv.reader(lines[1:])
    )
