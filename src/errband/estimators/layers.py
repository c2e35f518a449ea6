"""Checking the size of a network before any memory is given to it."""

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.options import check_count
from errband.kernels.network import MOST_DEPTH, count_parameters
from errband.kernels.pairs import level_sizes

_MOST_WEIGHTS = 10_000_000


def checked_sizes(inputs: int, width: int, depth: int) -> Ints:
    """List the units from the inputs to the one output, if such a network is within the limits."""
    check_count("depth", depth, MOST_DEPTH)
    check_count("width", width, 10_000)
    sizes = level_sizes(inputs, width, depth)
    if (weights := count_parameters(sizes)) > _MOST_WEIGHTS:
        raise ErrbandError(
            f"This network would have {weights:,} weights, and the limit is {_MOST_WEIGHTS:,}. "
            "Lower its width or depth."
        )
    return sizes
