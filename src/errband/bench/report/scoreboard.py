"""Results arranged by protocol, model and data set, with what is missing kept in view."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from errband.bench.families import BASELINES, NEURAL_LINEAR, POSTER_FAMILIES, VARIATIONAL
from errband.bench.models import Model
from errband.bench.published import Published, better_sign, published_figures
from errband.bench.results import Result, active_rule, split_kind
from errband.bench.uci import LAYOUTS, NINE
from errband.core.arrays import Floats
from errband.evaluation.statistics import Estimate, mean_and_error

METRIC_NAMES = {
    "log_likelihood": "test log likelihood",
    "rmse": "test RMSE",
    "crps": "test CRPS",
    "coverage": "test coverage of the 90% intervals",
    "interval_score": "test interval score of the 90% intervals",
    "width": "test width of the 90% intervals",
    "train_log_likelihood": "training log likelihood",
    "train_rmse": "training RMSE",
    "train_crps": "training CRPS",
    "train_coverage": "training coverage of the 90% intervals",
    "fit_cpu_seconds": "CPU seconds to fit",
}
HELD_OUT = ("standard", "gap")
COMPARED = ("log_likelihood", "rmse")
_FAMILIES = [Model(name).family for name in (*BASELINES, *NEURAL_LINEAR, *VARIATIONAL)]


@dataclass(frozen=True)
class Cell:
    """The results of one model on one data set under one protocol."""

    results: tuple[Result, ...]

    @property
    def done(self) -> list[Result]:
        """The results that have scores."""
        return [result for result in self.results if result.done]

    @property
    def complete(self) -> bool:
        """Whether every split of the data set has scores."""
        return len(self.done) == self.results[0].splits

    def estimate(self, metric: str) -> Estimate:
        """The mean over the finished splits, which is NaN unless they all have that score."""
        scores = list(self.by_split(metric).values())
        return mean_and_error(scores if self.gives(metric) else [math.nan])

    def by_split(self, metric: str) -> dict[int, float]:
        """The score of each split that has it."""
        scores = {result.slot.split: result.outcome.scores for result in self.results}
        return {split: each[metric] for split, each in scores.items() if metric in each}

    def gives(self, metric: str) -> bool:
        """Whether some splits have finished, and all with this score."""
        return bool(self.done) and not self.lacks(metric)

    def lacks(self, metric: str) -> bool:
        """Whether a split finished without this score, as a model of points has no coverage."""
        return any(metric not in result.outcome.scores for result in self.done)

    def series(self, name: str) -> Floats:
        """A series of every finished split, as (splits, points)."""
        return np.array([r.outcome.series[name] for r in self.done if name in r.outcome.series])

    def count(self) -> str:
        """Such as `20`, `5/20` or `18/20, 2 failed`."""
        failed = sum(result.failed for result in self.results)
        missing = len(self.results) - len(self.done) - failed
        parts = [f"{len(self.done)}" + ("" if self.complete else f"/{self.results[0].splits}")]
        parts += [f"{n} {what}" for n, what in ((failed, "failed"), (missing, "missing")) if n]
        return ", ".join(parts)

    def text(self, metric: str) -> str:
        """The mean, its standard error, and the splits behind them."""
        if self.lacks(metric):
            return ""
        return f"{format_estimate(self.estimate(metric), metric)} ({self.count()})".strip()


class Scoreboard:
    """All the results of a folder or a scores file."""

    def __init__(self, results: Iterable[Result]) -> None:
        self.results = sorted(results, key=lambda result: result.slot)
        grouped = defaultdict(list)
        for result in self.results:
            protocol, dataset, model, _ = result.slot
            grouped[protocol, model, dataset].append(result)
        self.cells = {key: Cell(tuple(group)) for key, group in grouped.items()}

    def progress(self) -> str:
        """A sentence on how many jobs have scores."""
        total, done = len(self.results), sum(result.done for result in self.results)
        failed = sum(result.failed for result in self.results)
        if done == total:
            return f"All {total} jobs have finished."
        return (
            f"Only {done} of {total} jobs have scores: {failed} failed and {total - done - failed} "
            "did not finish. A mean leaves those out, and its cell says so."
        )

    def protocols(self) -> list[str]:
        """The protocols that have any job."""
        return sorted({protocol for protocol, _, _ in self.cells})

    def active_protocols(self) -> list[str]:
        """The protocols of the active study that were run, random choice first."""
        names = filter(active_rule, self.protocols())
        return sorted(names, key=lambda protocol: active_rule(protocol) != "random")

    def models(self, *protocols: str) -> list[str]:
        """The user's own models first, and then ours as the papers order them."""
        return sorted({m for p, m, _ in self.cells if p in protocols}, key=model_order)

    def main_models(self, protocol: str) -> list[str]:
        """The models of the main tables. The ablations have a section of their own."""
        return [name for name in self.models(protocol) if not self.is_ablation(protocol, name)]

    def models_with(self, protocol: str, metric: str) -> list[str]:
        """The main models, less those that never give this score."""
        giving = {m for (p, m, _), c in self.cells.items() if p == protocol and not c.lacks(metric)}
        return [name for name in self.main_models(protocol) if name in giving]

    def is_ablation(self, protocol: str, name: str) -> bool:
        """Whether this is a model without its slice sampling, which was also run with it."""
        model = Model.parse(name)
        whole = model.with_options(slice="true").name
        return model.option("slice") == "false" and whole in self.models(protocol)

    def datasets(self, *protocols: str) -> list[str]:
        """The UCI tables, and then the user's own."""
        names = {dataset for protocol, _, dataset in self.cells if protocol in protocols}
        return sorted(names, key=lambda name: (name not in LAYOUTS, name))

    def published(self, protocol: str, model: str, dataset: str, metric: str) -> Published | None:
        """The published figure that may stand beside a cell: none, unless it has every split."""
        cell = self.cells.get((protocol, model, dataset))
        key = split_kind(protocol), model, dataset, metric.replace("joint_", "")
        return published_figures().get(key) if cell and cell.complete else None

    def record(self, protocol: str, name: str, dataset: str, metric: str) -> Published | None:
        """Another paper's figure, if every model on that data set has every split."""
        cells = (self.cells.get((protocol, model, dataset)) for model in self.main_models(protocol))
        figure = published_figures().get((protocol, name, dataset, metric))
        return figure if figure and all(cell.complete for cell in cells if cell) else None

    def has_every_split(self, protocol: str, models: Iterable[str]) -> bool:
        """Whether these models have run all that the paper's ranks and tests rest on."""
        cells = [self.cells.get((protocol, model, name)) for model in models for name in NINE]
        return set(self.datasets(protocol)) == set(NINE) and all(c and c.complete for c in cells)

    def aligned(
        self, protocol: str, models: Sequence[str], datasets: Sequence[str], metric: str
    ) -> tuple[Floats, int]:
        """Scores (splits, models) where higher is better, and how many splits were left out.

        A split counts once all the models have run on it. A failure counts as the worst score,
        since leaving it out would reward a model for failing where it is weak.
        """
        sign = better_sign(metric)
        splits: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
        for model in models:
            for dataset in datasets:
                for result in self.cells.get((protocol, model, dataset), Cell(())).results:
                    scores = splits[dataset, result.slot.split]
                    if metric in result.outcome.scores or result.failed:
                        scores[model] = sign * result.outcome.scores.get(metric, -sign * math.inf)
        whole = [list(scores.values()) for scores in splits.values() if len(scores) == len(models)]
        return np.array(whole).reshape(-1, len(models)), len(splits) - len(whole)


def model_order(name: str) -> tuple[object, ...]:
    """A key that sorts the names of models."""
    model, families = Model.parse(name), [*_FAMILIES, *POSTER_FAMILIES]
    place = families.index(model.family) if model.family in families else -1
    digits = [int(number) for number in re.findall(r"\d+", model.base)]
    unsliced, tuned = model.option("slice") == "false", model.option("tune") == "true"
    return place, digits if model.is_ours else [], model.base, tuned, unsliced, name


def format_estimate(estimate: Estimate, metric: str) -> str:
    """Two decimals for a log likelihood or a share, and otherwise three significant digits."""
    mean, error = estimate
    if not math.isfinite(mean):
        return "" if math.isnan(mean) else f"{mean}"
    if metric.endswith(("log_likelihood", "coverage", "rank")):
        style = ".2f" if abs(mean) < 1e3 else ".0f" if abs(mean) < 1e6 else ".1e"
    elif 1e-5 <= abs(mean) < 1e6:
        style = f".{max(0, 2 - math.floor(math.log10(abs(mean))))}f"
    else:
        style = ".2e" if mean else ".0f"
    with_error = math.isfinite(error) and not metric.endswith("seconds")
    return f"{mean:{style}} ± {error:{style}}" if with_error else f"{mean:{style}}"


def format_p_value(p_value: float) -> str:
    """Such as `p = 0.03` or `p < 0.001`."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
