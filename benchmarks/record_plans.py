"""The named lists of jobs whose scores the documentation reports. `record.py` runs them."""

from collections.abc import Collection
from typing import NamedTuple

from errband.bench.arena import PREFIX, TASKS
from errband.bench.families import NEURAL_LINEAR, POSTER, VARIATIONAL, tuned
from errband.bench.uci import LARGE, NINE, SMALL


class Run(NamedTuple):
    """The arguments of one `errband bench run`. No `splits` means all of them."""

    studies: str
    models: tuple[str, ...]
    datasets: tuple[str, ...]
    splits: Collection[int] | None = None
    rules: tuple[str, ...] = ()
    paper: bool = False


def with_unsliced(names: tuple[str, ...]) -> tuple[str, ...]:
    """Add each model without its slice sampling, which costs no further training."""
    sliced = [name for name in names if name.startswith(("map-nl", "reg-nl", "bn-"))]
    return (*names, *(f"{name}{',' if ':' in name else ':'}slice=false" for name in sliced))


BOTH = "standard gap"
UNTUNED = (*with_unsliced(NEURAL_LINEAR), *VARIATIONAL)
TUNED = with_unsliced(tuned(NEURAL_LINEAR))
TUNED_IN_FULL = with_unsliced(tuned(("map-2", "map-nl-2", "bn-ml-2", "bn-bo-2")))
ON_NAVAL = tuple(name for name in TUNED if not name.startswith("reg-nl"))
DEEP_PBP = ("pbp-2", "pbp-3", "pbp-4")
POSTER_BASELINES = (*POSTER[:2], *tuned(("bp-2", "bp-3", "bp-4")))
EFFORTS = ("default:effort=quick", "default", "default:effort=thorough")

PLANS = {
    "arena": [Run("arena", EFFORTS, tuple(PREFIX + name for name in TASKS))],
    "default": [Run(BOTH, ("default",), SMALL), Run(BOTH, ("default",), LARGE)],
    "baselines": [
        Run(BOTH, ("constant", "ridge"), NINE),
        Run(BOTH, ("gp",), SMALL),
        Run(BOTH, ("gp",), LARGE, [0]),
    ],
    "untuned-small": [Run(BOTH, UNTUNED, SMALL, paper=True)],
    "untuned-large": [Run(BOTH, UNTUNED, LARGE, range(3))],
    "tuned-small": [Run("standard", TUNED_IN_FULL, SMALL), Run("standard", TUNED, SMALL, range(5))],
    "tuned-gap": [Run("gap", TUNED, ("energy", "yacht"))],
    "tuned-large": [Run("standard", with_unsliced(tuned(("bn-ml-2", "bn-bo-2"))), LARGE, [0])],
    "paper-small": [Run(BOTH, TUNED_IN_FULL, SMALL, paper=True)],
    "paper-naval": [Run("gap", ON_NAVAL, ("naval",), paper=True)],
    "pbp": [Run("standard", ("pbp-1",), NINE)],
    "pbp-depth": [Run("standard", DEEP_PBP, SMALL), Run("standard", DEEP_PBP, LARGE, range(3))],
    "poster-small": [Run("standard", POSTER_BASELINES, SMALL)],
    "poster-large": [Run("standard", POSTER_BASELINES, LARGE, range(3))],
    "active": [Run("active", ("pbp-1",), NINE, rules=("random", "variance"))],
    "explore": [Run("active", ("pbp-1",), NINE, rules=("explore",))],
}
