"""The density of many new targets together, which Ober & Rasmussen (2019) seem to have scored.

Under one prior of a last layer, it is the ratio of the evidences with and without the new rows.
Under one network, it is the product of the rows' densities. A mixture averages these, so it pays
only once for needing its widest component.
"""

import numpy as np
from scipy.special import logsumexp

from errband.core.arrays import Floats
from errband.inference.network_draws import NetworkDraws
from errband.inference.neural_linear import NeuralLinear
from errband.inference.point_network import PointNetwork
from errband.inference.spectrum import Spectrum


def joint_score(model: NeuralLinear | PointNetwork | NetworkDraws, x: Floats, y: Floats) -> float:
    """The log density of all of `y`, divided by its rows."""
    if isinstance(model, NeuralLinear):
        old, new = Spectrum(model.summary), Spectrum(model.add(x, y).summary)
        logs = np.array([new.log_evidence(p) - old.log_evidence(p) for p in model.priors.tolist()])
    else:
        networks = model.predict(x)
        misses, noise = y[:, None] - networks.location, networks.noise_variance
        logs = -(np.log(2 * np.pi * noise) + misses**2 / noise).sum(axis=0) / 2
    return float(logsumexp(logs, b=1 / len(logs))) / len(y)
