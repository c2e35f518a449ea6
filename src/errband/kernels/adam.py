"""The one optimiser: Adam, which is AdamW when `decay` is above zero.

    m = 0.9 m + 0.1 g        v = β₂ v + (1 - β₂) g²
    θ = (1 - rate decay) θ - rate m̂ / (√v̂ + 1e-8)

where m̂ and v̂ are m and v divided by 1 - 0.9^step and 1 - β₂^step.
"""

import numpy as np

from errband.core.arrays import Singles
from errband.kernels.compile import kernel
from errband.kernels.vector_math import f32, prefer_wide_vectors


@kernel
def adam_step(
    parameters: Singles,
    gradient: Singles,
    first: Singles,
    second: Singles,
    step: int,
    rate: float,
    beta2: float,
    decay: float,
) -> None:
    """Descend once, in place, and zero `gradient` for the next batch. `step` counts from 1.

    `first` and `second` are the moments m and v, which start at zero. For parameters with their
    own rate, call this on each slice of the four arrays.
    """
    prefer_wide_vectors()
    root = np.sqrt(1 - beta2 ** float(step))
    size, epsilon = f32(rate * root / (1 - 0.9 ** float(step))), f32(1e-8 * root)
    keep, fresh, shrink = f32(beta2), f32(1 - beta2), f32(1 - rate * decay)
    for i in range(len(parameters)):
        # Dead units decay towards the denormal range, where arithmetic is 100 times slower.
        g = f32(0) if abs(gradient[i]) < f32(1e-15) else gradient[i]
        m = f32(0.9) * first[i] + f32(0.1) * g
        m = f32(0) if abs(m) < f32(1e-20) else m
        v = keep * second[i] + fresh * g * g
        v = f32(1e-30) if v < f32(1e-30) else v
        value = shrink * parameters[i] - size * m / (np.sqrt(v) + epsilon)
        parameters[i] = f32(0) if abs(value) < f32(1e-12) else value
        first[i], second[i], gradient[i] = m, v, f32(0)
