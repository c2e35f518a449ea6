"""The table of experts. Each is one file here, with a function that fits every fold."""

from collections.abc import Callable
from typing import NamedTuple

from errband.inference.default.ensemble import Role
from errband.inference.default.experts import forest, line, neighbours, networks, process
from errband.inference.default.task import FittedExpert, Task


class Entry(NamedTuple):
    """`prior` is added to the log of the expert's weight before the blend is fitted.

    An expert is left out of a fit that it does not `suit`.
    """

    fit: Callable[[Task], FittedExpert]
    roles: tuple[Role, ...] = ()
    prior: float = 0.0
    suits: Callable[[Task], bool] = lambda _task: True


EXPERTS = {
    "neighbours": Entry(
        neighbours.fit, (Role.NOISE_SHAPE, Role.LOCAL, Role.JUMPS), suits=neighbours.suits
    ),
    "smooth_networks": Entry(networks.fit_smooth, (Role.NOISE_SHAPE, Role.BOUNDS)),
    "stepped_networks": Entry(networks.fit_stepped, (Role.NOISE_SHAPE, Role.BOUNDS, Role.JUMPS)),
    "forest": Entry(forest.fit, (Role.JUMPS,), prior=-0.3),
    "process": Entry(process.fit, (Role.NOISE_LEVEL, Role.NOVELTY, Role.PILOT), prior=0.5),
    "line": Entry(line.fit, (Role.SPAN,), suits=line.suits),
}
