"""The paper's protocol: joint scores, and validation on the last rows in the split's order."""

from typing import Any

import numpy as np

from errband.bench.datasets import Dataset
from errband.bench.families import NEURAL_LINEAR, VARIATIONAL
from errband.bench.jobs import Trial
from errband.bench.models import Model
from errband.bench.results import split_kind
from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.random import stream
from errband.estimators.neural_linear import NeuralLinearRegressor
from errband.estimators.paper_protocol import PaperTunedRegressor

PAPER_MODELS = (*NEURAL_LINEAR, *VARIATIONAL)
_FAMILIES = tuple(dict.fromkeys(Model(name).family for name in PAPER_MODELS))


def check_in_paper(model: Model, dataset: Dataset) -> None:
    """Refuse a model that has no joint density here, and a table whose splits have no order."""
    if model.family not in _FAMILIES or model.option("calibrate") or model.option("bounds"):
        raise ErrbandError(
            f"--protocol paper cannot score {model.name}. It is for {', '.join(_FAMILIES)}, "
            "without calibration or bounds."
        )
    if not isinstance(dataset.x, np.ndarray):
        raise ErrbandError(f"--protocol paper is for the UCI tables, and not {dataset.name}.")


def as_in_paper(estimator: Any, trial: Trial, train: Ints) -> tuple[Any, Ints]:
    """The estimator and its training rows. Only tuning differs, so an untuned fit is as usual.

    A gap split is made by sorting the rows along one input, and a standard one by shuffling them.
    """
    if not (isinstance(estimator, NeuralLinearRegressor) and estimator.tune):
        return estimator, train
    if split_kind(trial.protocol) == "gap":
        train = train[np.argsort(np.asarray(trial.dataset.x)[train, trial.split], kind="stable")]
    else:
        train = in_standard_order(train, trial.split)
    return PaperTunedRegressor(**estimator.get_params()), train


def in_standard_order(train: Ints, split: int) -> Ints:
    """A standard split's training rows, shuffled by its number."""
    return stream(split, "training order").permutation(train)
