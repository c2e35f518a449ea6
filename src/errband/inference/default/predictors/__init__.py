"""What an expert leaves behind: data of four general kinds, with every constant that it needs.

Nothing here knows how it was trained, so a trainer can be deleted and its files still predict.
"""

from typing import TypeAlias

from errband.inference.default.predictors.kernel import KernelFeatures
from errband.inference.default.predictors.neighbours import Neighbours
from errband.inference.default.predictors.network import NetworkFeatures
from errband.inference.default.predictors.trees import Trees

# Each is a `Member`, with `draw(x, count, rng)` and `updated(x, y, noise_variance)`. A draw is a
# joint departure of the function from its location, (count, rows), with the predicted variance,
# which a caller who has it may pass.
Predictor: TypeAlias = NetworkFeatures | Trees | KernelFeatures | Neighbours
