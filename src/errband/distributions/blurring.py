"""Normal noise on the target's own scale, where it is too wide for a bent scale to carry.

No Student-t on a log scale resembles a small amount measured with a large error. So each
component's quantiles are moved out, by adding the noise in quadrature on either side of its median,

    Q(z) = median ± √((its own Q(z) - median)² + (sd z)²)

and a narrow Normal is put at each of a few of them. That is exact where either part dominates.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, softmax

from errband.core.arrays import Floats
from errband.distributions import student
from errband.distributions.operations import movable
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp

_STEP, _WIDTH = 0.5, 0.6  # in sds, and in steps
_NODES = np.arange(-3, 3.1, _STEP)
_WITHIN = (_STEP * _WIDTH) ** 2  # the share of the variance that lies within the narrow Normals
_FOR_TAILS = 0.01
_REACH = 8.0  # sds


def blurred(rough: Predictive, own: Predictive, sds: Floats, warp: Warp) -> Predictive:
    """Return `rough`, but with `own` and noise in place of each component that has an sd.

    Both are on the latent scale. `sds` (rows, components) are on the one that `warp` leads to, and
    0 where `rough` will do. It keeps a little weight everywhere, for the sake of its tails.
    """
    z = np.sqrt(1 - _WITHIN) * _NODES[:, None, None]
    scale, middle = np.sqrt(own.noise_variance + own.model_variance), warp.to_target(own.location)
    apart = warp.to_target(own.location + scale * student.ppf(ndtr(z), own.df)) - middle
    places = warp.to_latent(middle + np.sign(z) * np.hypot(apart, sds * z))
    gaps = np.diff(places, axis=0)
    gaps = np.minimum(np.concatenate([gaps[:1], gaps]), np.concatenate([gaps, gaps[-1:]]))
    # Past the pole of the log, gaps are vast. A tail from there must not reach the steep end.
    room = np.maximum(np.abs(places - own.location) / _REACH, 0.5 / abs(warp.bend))
    variance = np.minimum(_WIDTH * gaps, room) ** 2 + 1e-30

    slope = np.exp(warp.log_slope(own.location))
    doubt = own.model_variance * slope**2 / ((scale * slope) ** 2 + sds**2)
    model = variance * np.minimum(doubt / _WITHIN, 1)
    moved = (1 - _FOR_TAILS) * rough.weights * (sds > 0) * movable(own)
    weights = moved * softmax(-(_NODES**2) / 2)[:, None, None]
    return replace(
        rough,
        location=np.hstack([*places, rough.location]),
        noise_variance=np.hstack([*(variance - model), rough.noise_variance]),
        model_variance=np.hstack([*model, rough.model_variance]),
        weights=np.hstack([*weights, rough.weights - moved]),
        df=np.r_[np.full(len(_NODES) * len(rough.df), np.inf), rough.df],
    )
