"""Figures that others have published, with their sources, and how ours are compared with them."""

import csv
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

from errband.evaluation.statistics import Estimate

BEST_BAYESIAN = "best Bayesian to 2024"
# Figures from other papers, whose splits are not all the same as ours.
RECORDS = (BEST_BAYESIAN, "NGBoost", "deep ensembles")

# Ober & Rasmussen 2019, tables 8 and 17. The letters stand for improves, worsens and not
# significant: log likelihood and RMSE on the standard splits, then both on the gap splits.
TUNING_VERDICTS = {
    "map-1": "INII",
    "map-2": "INII",
    "map-nl-1": "IIII",
    "map-nl-2": "INII",
    "reg-nl-1": "IIII",
    "reg-nl-2": "IIII",
    "bn-ml-1": "IINI",
    "bn-ml-2": "IIII",
    "bn-bo-1": "IIII",
    "bn-bo-2": "IIII",
}
SLICE_VERDICTS = {
    "map-nl-1:tune=true": "IIII",
    "map-nl-2:tune=true": "IIIN",
    "reg-nl-1:tune=true": "WNIW",
    "reg-nl-2:tune=true": "WNNW",
    "bn-ml-1:tune=true": "ININ",
    "bn-ml-2:tune=true": "INII",
    "bn-bo-1:tune=true": "IWNN",
    "bn-bo-2:tune=true": "NNWN",
}


def better_sign(metric: str) -> int:
    """1 for a score that is better when higher, and -1 for one that is better when lower."""
    return 1 if metric.endswith("log_likelihood") else -1


@dataclass(frozen=True)
class Published:
    """A mean and its standard error as they were printed. The error may be blank."""

    source: str
    mean: str
    error: str

    @property
    def estimate(self) -> Estimate:
        """The figure as numbers."""
        return Estimate(float(self.mean), float(self.error or math.nan))

    def compare(self, ours: Estimate, metric: str) -> Literal["better", "within", "worse"]:
        """Whether `ours` is within two combined standard errors and half the last printed digit."""
        errors = [error for error in (ours.error, self.estimate.error) if math.isfinite(error)]
        rounding = 0.5 * 10.0 ** -len(self.mean.partition(".")[2])
        gain = (ours.mean - self.estimate.mean) * better_sign(metric)
        if abs(gain) <= 2 * math.hypot(*errors) + rounding:
            return "within"
        return "better" if gain > 0 else "worse"


@cache
def published_figures() -> dict[tuple[str, str, str, str], Published]:
    """Every figure, by protocol, model, data set and metric."""
    lines = files("errband.bench").joinpath("published.csv").read_text("utf-8").splitlines()
    return {
        (protocol, model, dataset, metric): Published(source, mean, error)
        for source, protocol, model, dataset, metric, mean, error in csv.reader(lines[1:])
    }
