"""Seeds, and independent random streams derived from them."""

import zlib
from numbers import Integral
from typing import TypeAlias

import numpy as np

from errband.core.errors import ErrbandError

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def resolve_seed(random_state: RandomState) -> int:
    """Turn whatever scikit-learn accepts as `random_state` into one integer."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, Integral) and random_state >= 0:
        return int(random_state)
    raise ErrbandError(f"The seed must be a whole number from 0 up, not {random_state!r}.")


def stream(seed: int, *keys: int | str) -> np.random.Generator:
    """Return the generator for one purpose, such as `stream(seed, "member", 3)`.

    Streams with different keys are independent, so the order of the work doesn't matter.
    """
    codes = [zlib.crc32(key.encode()) if isinstance(key, str) else key for key in keys]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=codes))
