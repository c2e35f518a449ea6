"""Array types, and the shape checks that guard the kernels against a damaged state."""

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


def as_rows(x: Array, inputs: int, dtype: type = np.float64) -> Array:
    """Return (rows, inputs) values in the layout that kernels are compiled for."""
    if x.ndim != 2 or x.shape[1] != inputs:
        raise ErrbandError(f"inputs has shape {x.shape}, where {('rows', inputs)} is expected.")
    return np.ascontiguousarray(x, dtype)


def for_kernel(array: Array, dtype: type = np.float64) -> Array:
    """Return a stored array as kernels are compiled for it. A read-only one would compile anew."""
    return np.require(array, dtype, ["C", "W"])


def clipped(values: Array, low: Array | float, high: Array | float) -> Array:
    """Return `np.clip(values, low, high)`, in a third of its time on a single row."""
    return np.minimum(np.maximum(values, low), high)
