"""The density of many new targets together, which Ober & Rasmussen (2019) seem to have scored.

All the rows come from one component of the mixture, so it pays only once for needing its widest.
A component is a multivariate Normal or Student-t with a diagonal scale: the rows share an unknown
noise, but not their errors in the weights. With those too, the scores in naval's gaps would be far
above the published ones.
"""

import math

import numpy as np
from scipy.special import gammaln, logsumexp

from errband.core.arrays import Floats
from errband.distributions.predictive import Predictive


def joint_score(dist: Predictive, y: Floats) -> float:
    """The log density of all of `y` over its rows, for a model with no calibration or bounds."""
    rows, df = len(y), dist.df
    variance = dist.noise_variance + dist.model_variance
    misses = ((y - dist.warp.centre) / dist.warp.scale)[:, None] - dist.location
    misfit = (misses**2 / variance).sum(axis=0)
    if np.isinf(df).all():
        logs = -(rows * math.log(2 * math.pi) + misfit) / 2
    else:
        logs = gammaln((df + rows) / 2) - gammaln(df / 2)
        logs -= (rows * np.log(math.pi * df) + (df + rows) * np.log1p(misfit / df)) / 2
    logs -= np.log(variance).sum(axis=0) / 2
    return float(logsumexp(logs, b=1 / len(logs))) / rows - math.log(dist.warp.scale)
