"""Probabilistic backpropagation written the obvious way, for JAX to differentiate and compile.

A network is a list of (mean, variance) matrices, each (inputs + 1, units).
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erfc
from scipy.stats import norm


def split_layers(mean, variance, inputs, width, depth):
    shapes = [(inputs + 1, width)] + [(width + 1, width)] * (depth - 1) + [(width + 1, 1)]
    cuts = np.cumsum([rows * units for rows, units in shapes])[:-1]
    parts = zip(np.split(mean, cuts), np.split(variance, cuts), shapes, strict=True)
    return [(m.reshape(shape), v.reshape(shape)) for m, v, shape in parts]


def join_layers(layers):
    return tuple(np.concatenate([np.ravel(layer[k]) for layer in layers]) for k in (0, 1))


def relu_moments(mean, variance):
    sd = jnp.sqrt(variance)
    t = mean / sd
    cdf, pdf = erfc(-t / 2**0.5) / 2, jnp.exp(-t * t / 2) / (2 * np.pi) ** 0.5
    first = mean * cdf + sd * pdf
    return first, jnp.maximum(variance * cdf - first * (first - mean), 0)


def forward(layers, x):
    mean, variance = x, jnp.zeros_like(x)
    for number, (m, v) in enumerate(layers):
        if number:
            mean, variance = relu_moments(mean, variance)
        mean, variance = jnp.append(mean, 1), jnp.append(variance, 0)
        n = len(mean)
        mean, variance = mean @ m / n**0.5, (variance @ m**2 + (mean**2 + variance) @ v) / n
    return mean[0], variance[0]


def log_normal(residual, variance):
    return -(jnp.log(2 * np.pi * variance) + residual**2 / variance) / 2


def log_z(layers, x, y, noise_variance):
    mean, variance = forward(layers, x)
    return log_normal(y - mean, variance + noise_variance), (y - mean, variance)


def match_gamma(a, b, log_z_at, exp=jnp.exp):
    z0, z1, z2 = (log_z_at(b / (a + k)) for k in (-1, 0, 1))
    new_a = 1 / (exp(z0 + z2 - 2 * z1) * (a + 1) / a - 1)
    return new_a, 1 / (exp(z2 - z1) * (a + 1) / b - exp(z1 - z0) * a / b)


def update(state, row):
    (layers, (a, b)), (x, y) = state, row
    gradients, (residual, variance) = jax.grad(log_z, has_aux=True)(layers, x, y, b / (a - 1))
    updated = []
    for (m, v), (dm, dv) in zip(layers, gradients, strict=True):
        new_v = v - v**2 * (dm**2 - 2 * dv)
        usable = (new_v > 0) & jnp.isfinite(new_v)
        updated.append((jnp.where(usable, m + v * dm, m), jnp.where(usable, new_v, v)))
    new_a, new_b = match_gamma(a, b, lambda s: log_normal(residual, variance + s))
    usable = (new_a > 1) & (new_b > 0)
    return (updated, (jnp.where(usable, new_a, a), jnp.where(usable, new_b, b))), None


@jax.jit
def run_pass(layers, noise, x, y):
    return jax.lax.scan(update, (layers, noise), (x, y))[0]


def refine_prior(mean, variance, sites, prior):
    """Sweep in place. A site is (precision, precision × mean, shape, rate)."""
    for k, site in enumerate(sites):
        precision, shift = 1 / variance[k] - site[0], mean[k] / variance[k] - site[1]
        a, b = prior - site[2:]
        if not (precision > 0.1 and a > 1 and b > 0):
            continue
        m, v = shift / precision, 1 / precision
        spread = v + b / (a - 1)
        dm, dv = -m / spread, (m**2 / spread - 1) / spread / 2
        mean[k], variance[k] = m + v * dm, v - v**2 * (dm**2 - 2 * dv)
        prior[:] = match_gamma(a, b, lambda s, m=m, v=v: norm.logpdf(m, 0, (v + s) ** 0.5), np.exp)
        site[:] = 1 / variance[k] - precision, mean[k] / variance[k] - shift, *(prior - (a, b))
