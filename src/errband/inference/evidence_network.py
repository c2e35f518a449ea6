"""Features trained on the last layer's evidence: maximise log p(y | θ, prior) − Σ γθ², by Adam.

A prior is (α_W, α_b, σ²) for known noise, or (α_W, α_b, a₀, b₀) for Bayesian noise. Each of its
entries is learnt through a softplus, at its own rate, which may be zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.core.progress import Advance
from errband.core.random import stream
from errband.inference.point_network import require_finite
from errband.kernels.evidence import make_scratch
from errband.kernels.evidence_steps import Batch, evidence_steps
from errband.kernels.network import RELU, Network, count_parameters, initial_parameters
from errband.kernels.panels import make_panels

_PRODUCTS_A_CALL = 10**9  # about a tenth of a second, so that Ctrl-C and progress are prompt


@dataclass(frozen=True)
class EvidenceFit:
    """`scores[k]` is the log evidence after k steps, or the held-out rows' mean log likelihood."""

    features: Network
    prior: Floats
    scores: Floats


def make_batch(x: Floats, y: Floats, sizes: Ints) -> Batch:
    """Lay out rows for `evidence_steps`."""
    panels = make_panels(x, y, sizes)
    return Batch(panels, len(y), make_scratch(sizes, panels.shape[2]))


def train_on_evidence(
    x: Floats,
    y: Floats,
    sizes: Ints,
    seed: int,
    advance: Advance,
    *,
    prior: Sequence[float],
    prior_rates: Sequence[float],
    rate: float,
    steps: int,
    penalties: Singles | None = None,
    held_out: tuple[Floats, Floats] | None = None,
    jointly: bool = False,
) -> EvidenceFit:
    """Train a network whose `sizes` end at the features. `advance` gets shares of the work.

    `held_out` rows, which need Bayesian noise, are scored before every step. Training that
    diverges then ends early, and the scores from there on are NaN; without them it raises.
    `jointly` scores them by their joint density, over their number.
    """
    network = np.zeros((4, count_parameters(sizes)), np.float32)
    raw_prior = np.zeros((4, len(prior)), np.float32)
    network[0] = initial_parameters(sizes, stream(seed, "network"))
    raw_prior[0] = prior + np.log(-np.expm1(np.negative(prior)))
    training = make_batch(x, y, sizes)
    watched = training._replace(rows=0) if held_out is None else make_batch(*held_out, sizes)
    penalties = np.zeros_like(network[0]) if penalties is None else penalties
    fixed = (sizes, training, watched, jointly, penalties, rate, np.array(prior_rates, np.float64))
    scores = np.full(steps, np.nan)
    run = max(1, _PRODUCTS_A_CALL // (network.shape[1] * (len(y) + int(sizes[-1]))))
    for done in range(0, steps, run):
        part = scores[done : done + run]
        evidence_steps(network, raw_prior, *fixed, done, part)
        advance(len(part) / steps)
        if held_out is None:
            require_finite(network, raw_prior)
        elif not np.isfinite(part[-1]):
            break
    features = Network(sizes, network[0].copy(), int(RELU), int(RELU))
    return EvidenceFit(features, np.logaddexp(0, raw_prior[0], dtype=np.float64), scores)
