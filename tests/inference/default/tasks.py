import numpy as np

from errband.inference.default.settings import Settings
from errband.inference.default.task import Task
from errband.inference.observations import Observations


def make_task(x, y, side=None, dealt=None):
    """A task on continuous inputs, by default with every fifth row in one fold."""
    folds, alone = dealt or (np.arange(len(y)) % 5, np.ones(len(y), bool))
    continuous, sources = np.ones(x.shape[1], bool), np.arange(x.shape[1])
    return Task(
        x, Observations(y, censoring=side), folds, alone, continuous, sources, 0, Settings()
    )


def measured_unevenly(rng, y):
    weights, sds = rng.uniform(0.1, 1.5, (2, len(y)))
    return Observations(y, weights, sds, rng.choice([-1.0, 0, 0, 1], len(y)))
