"""Training the three experts side by side, and asking them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Self

import numpy as np

from errband.core import progress
from errband.core.arrays import Array, Bools, Floats, Ints
from errband.core.parallel import thread_map
from errband.inference.default.expert import Opinion, Task, join, thinned
from errband.inference.default.inputs import Ramps
from errband.inference.default.networks import NetworkMember, choose_members, train
from errband.inference.default.process import ProcessMember, fit_process, fold_sets
from errband.kernels.network import RELU, SILU

Member = NetworkMember | ProcessMember


@dataclass(frozen=True)
class Experts:
    """SiLU networks on the plain inputs, ReLU networks on the ramps, and Gaussian processes."""

    smooth: tuple[NetworkMember, ...]
    stepped: tuple[NetworkMember, ...]
    processes: tuple[ProcessMember, ...]
    ramps: Ramps

    def members(self, x: Array) -> Iterator[tuple[tuple[Member, ...], Array]]:
        """Yield each expert's members, with the rows as they see them."""
        yield self.smooth, x
        yield self.stepped, self.ramps.apply(x)
        yield self.processes, x

    def ask(self, x: Floats) -> tuple[Opinion, list[Floats]]:
        """Return the experts' mean opinions, (experts, rows), and their members' locations."""
        answers = [
            np.array([m.opinion(rows) for m in members]) for members, rows in self.members(x)
        ]
        means = np.stack([answer.mean(axis=0) for answer in answers], axis=1)
        return Opinion(*means), [answer[:, 0] for answer in answers]

    def updated(self, x: Floats, y: Floats, noise_variance: Floats) -> Self:
        """Condition every member's last layer on more rows."""
        smooth, stepped, processes = (
            tuple(member.updated(rows, y, noise_variance) for member in members)
            for members, rows in self.members(x)
        )
        return replace(self, smooth=smooth, stepped=stepped, processes=processes)  # type: ignore[arg-type]


def paired_locations(experts: Experts, task: Task) -> tuple[Ints, Floats]:
    """Return the borrowed rows, and their locations by the borrowers, (network experts, rows)."""
    rows = [task.borrowed(fold) for fold in range(task.fold_count)]
    locations = [
        [kind[fold].opinion(x).location for kind, x in islice(experts.members(task.x[own]), 2)]
        for fold, own in enumerate(rows)
    ]
    return np.concatenate(rows), np.hstack(locations)


def train_experts(
    task: Task, continuous: Bools, sources: Ints, n_jobs: int | None
) -> tuple[Experts, Opinion]:
    """Return the experts, and their opinions of the held-out rows, fold after fold."""
    ramps = Ramps.stepped(task.x[thinned(np.arange(len(task.y)), 50_000)], continuous)
    kinds = [(Ramps.plain(ramps.inputs), SILU), (ramps, RELU)]
    folds, sets = range(task.fold_count), fold_sets(task)
    with progress.task("Training", len(kinds) * len(folds) + 2) as advance:
        jobs: list[Callable[[], Any]] = [partial(fit_process, task, sources, s) for s in sets]
        # The slower networks go first, so that the cores finish together.
        jobs += [partial(train, task, *kind, f, advance) for kind in kinds[::-1] for f in folds]
        results = thread_map(lambda job: job(), jobs, n_jobs)
        advance(1)
        processes, histories = results[: len(sets)], results[len(sets) :]

        def finish(kind: int) -> tuple[tuple[NetworkMember, ...], Opinion]:
            inputs = kinds[kind][0]
            own = histories[: len(folds)] if kind else histories[len(folds) :]
            members = choose_members(task, inputs, own)
            blind = [members[f].opinion(inputs.apply(task.x[task.held_out(f)])) for f in folds]
            return tuple(members), join(blind)

        (smooth, first), (stepped, second) = thread_map(finish, range(len(kinds)), n_jobs)
        advance(1)
    third = join([opinion for _, opinions in processes for opinion in opinions])
    experts = Experts(smooth, stepped, tuple(member for member, _ in processes), ramps)
    return experts, Opinion(*np.stack([first, second, third], axis=1))
