"""One estimator on one set of training rows, and its evaluation."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from errband.bench import scoring
from errband.bench.jobs import Job
from errband.bench.paper import as_in_paper
from errband.bench.results import JOINT_METRICS, PAPER, Outcome
from errband.bench.stopwatch import Stopwatch
from errband.core.arrays import Floats, Ints
from errband.estimators.base import BaseRegressor
from errband.estimators.default import ErrbandRegressor
from errband.inference.joint_density import joint_score


@dataclass(frozen=True)
class Fit:
    """`inputs` gives a fresh copy of any rows, in the form that the estimator takes."""

    job: Job
    estimator: Any
    train: Ints
    inputs: Callable[[Ints], Any]

    @classmethod
    def start(cls, job: Job, train: Ints) -> Self:
        """Make the job's estimator, which is not fitted yet."""
        estimator = job.fitted.build(job.random_state)
        if job.trial.protocol.startswith(PAPER):
            estimator, train = as_in_paper(estimator, job.trial, train)
        return cls(job, estimator, train, job.trial.dataset.inputs_for(estimator, train))

    def training_data(self) -> tuple[Any, Floats]:
        """X and y, to fit on."""
        return self.inputs(self.train), self.job.trial.dataset.y[self.train]

    def fit_options(self) -> dict[str, Ints]:
        """The training rows' groups, if there are any and the estimator can use them."""
        groups, estimator = self.job.trial.dataset.groups, self.estimator
        if groups is None:
            return {}
        if isinstance(estimator, BaseRegressor):
            uses_groups = isinstance(estimator, ErrbandRegressor)
        else:
            uses_groups = "groups" in inspect.signature(estimator.fit).parameters
        return {"groups": groups[self.train]} if uses_groups else {}

    def evaluate(self, fitting: Stopwatch, **series: list[float]) -> Outcome:
        """Score the fitted estimator on the test rows and on its training rows."""
        dataset, test = self.job.trial.dataset, self.job.trial.test_rows
        on_test, times = self._predict(test, "predict")
        rows = scoring.predict_rows(on_test, dataset.y[test])
        scores = scoring.summarise(rows) | times
        on_train, times = self._predict(self.train, "train_predict")
        scores |= scoring.training_scores(on_train, dataset.y[self.train])
        if self.job.trial.protocol.startswith(PAPER):
            joint = map(joint_score, (on_test, on_train), (dataset.y[test], dataset.y[self.train]))
            scores.update(zip(JOINT_METRICS, joint, strict=True))
        if "pit" in rows:
            series["calibration"] = scoring.calibration(rows)
        return Outcome(
            scores | times | fitting.scores("fit"),
            series,
            {"row": dataset.row_numbers[test], **rows},
        )

    def _predict(self, rows: Ints, prefix: str) -> tuple[Any, dict[str, float]]:
        x, stopwatch = self.inputs(rows), Stopwatch()
        with stopwatch.running():
            distribution = scoring.predict(self.estimator, x)
        return distribution, stopwatch.scores(prefix)
