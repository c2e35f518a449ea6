"""Array types, and the shape check that guards the kernels against a damaged state."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from errband.core.errors import ErrbandError

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
SmallInts: TypeAlias = NDArray[np.int32]
Bools: TypeAlias = NDArray[np.bool_]


def check_shapes(**arrays: tuple[Array, tuple[int | str, ...]]) -> dict[str, int]:
    """Check each `name=(array, shape)`, and return the sizes of the named axes.

    An axis is a number, or a name that must stand for the same size wherever it appears:
    `check_shapes(mean=(mean, ("m",)), covariance=(covariance, ("m", "m")))`.
    """
    sizes: dict[str, int] = {}
    for name, (array, shape) in arrays.items():
        fits = array.ndim == len(shape) and all(
            actual == (sizes.setdefault(axis, actual) if isinstance(axis, str) else axis)
            for axis, actual in zip(shape, array.shape, strict=True)
        )
        if not fits:
            expected = tuple(sizes.get(a, a) if isinstance(a, str) else a for a in shape)
            raise ErrbandError(f"{name} has shape {array.shape}, where {expected} is expected.")
    return sizes
