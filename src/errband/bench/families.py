"""The groups of models that the papers compare."""

from collections.abc import Iterable

BASELINES = ("default", "constant", "ridge", "gp")
NEURAL_LINEAR = tuple(
    f"{family}-{depth}"
    for family in ("map", "map-nl", "reg-nl", "bn-ml", "bn-bo")
    for depth in (1, 2)
)
VARIATIONAL = ("mfvi-1", "mfvi-2", "mcd-1", "mcd-2")
POSTER_FAMILIES = ("vi", "bp", "pbp")
POSTER = ("vi-1:tune=true", "bp-1:tune=true", "pbp-1")


def tuned(names: Iterable[str]) -> tuple[str, ...]:
    """The same models, tuned."""
    return tuple(f"{name}:tune=true" for name in names)
