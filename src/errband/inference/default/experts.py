"""Training the four experts side by side, and asking them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, Self

import numpy as np
from scipy.special import erfcx

from errband.core import progress
from errband.core.arrays import Array, Floats, Ints
from errband.core.parallel import thread_map
from errband.inference.default.expert import Opinion, Task, join
from errband.inference.default.forest import ForestMember, fit_forest
from errband.inference.default.input_range import Ramps
from errband.inference.default.networks import NetworkMember, choose_members, train
from errband.inference.default.process import ProcessMember, fit_process, fold_sets, kept_members
from errband.kernels.network import RELU, SILU

Member = NetworkMember | ForestMember | ProcessMember
_FARTHEST_PAST = 1.5  # sds of the target: far beyond a bound, a network's location means little


@dataclass(frozen=True)
class Experts:
    """SiLU networks on the plain inputs, ReLU networks on the ramps, forests and processes."""

    smooth: tuple[NetworkMember, ...]
    stepped: tuple[NetworkMember, ...]
    forests: tuple[ForestMember, ...]
    processes: tuple[ProcessMember, ...]
    ramps: Ramps

    def members(self, x: Array) -> Iterator[tuple[tuple[Member, ...], Array]]:
        """Yield each expert's members, with the rows as they see them."""
        yield self.smooth, x
        yield self.stepped, self.ramps.apply(x)
        yield self.forests, x
        yield self.processes, x

    def ask(self, x: Floats) -> tuple[Opinion, list[Floats]]:
        """Return the experts' mean opinions, (experts, rows), and their members' locations."""
        answers = [
            np.array([m.opinion(rows) for m in members]) for members, rows in self.members(x)
        ]
        means = np.stack([answer.mean(axis=0) for answer in answers], axis=1)
        return Opinion(*means), [answer[:, 0] for answer in answers]

    def updated(self, x: Floats, y: Floats, noise_variance: Floats) -> Self:
        """Condition the last layers and the leaves on more rows."""
        kinds: list[Any] = [
            tuple(member.updated(rows, y, noise_variance) for member in members)
            for members, rows in self.members(x)
        ]
        smooth, stepped, forests, processes = kinds
        return replace(self, smooth=smooth, stepped=stepped, forests=forests, processes=processes)


def paired_locations(experts: Experts, task: Task) -> tuple[Ints, Floats]:
    """Return the borrowed rows, and their locations by each borrower but the process."""
    rows = [task.borrowed(fold) for fold in range(task.fold_count)]
    locations = [
        [opinion.location for opinion in _blind_opinions(experts, fold, own, task)]
        for fold, own in enumerate(rows)
    ]
    return np.concatenate(rows), np.hstack(locations)


def train_experts(
    task: Task, ramps: Ramps, sources: Ints, n_jobs: int | None
) -> tuple[Experts, Opinion]:
    """Return the experts, and their opinions of the held-out rows, fold after fold."""
    plain, folds = Ramps.plain(ramps.inputs), range(task.fold_count)

    def other_jobs(task: Task) -> list[list[Any]]:
        by_set = [partial(fit_process, task, sources, some) for some in fold_sets(task, sources)]
        return [by_set, [partial(fit_forest, task, fold) for fold in folds]]

    with progress.task("Training", 2 * len(folds) + 1) as advance:
        kinds = [(ramps, RELU), (plain, SILU)]
        jobs = [[partial(train, task, *kind, fold, advance) for fold in folds] for kind in kinds]
        # With targets at a bound, the other two experts must wait for the networks.
        results = _side_by_side(jobs if task.side.any() else jobs + other_jobs(task), n_jobs)
        choices = [(ramps, results[0]), (plain, results[1])]
        stepped, smooth = thread_map(lambda c: tuple(choose_members(task, *c)), choices, n_jobs)
        if task.side.any():
            results += _side_by_side(other_jobs(_past_the_bounds(task, smooth)), n_jobs)
        processes, forests = results[2:]
        advance(1)
    kept = kept_members(task, [member for member, _ in processes])
    experts = Experts(smooth, stepped, forests, kept, ramps)
    blind = thread_map(lambda f: _blind_opinions(experts, f, task.held_out(f), task), folds, n_jobs)
    by_process = join([opinion for _, opinions in processes for opinion in opinions])
    return experts, Opinion(*np.stack([*map(join, zip(*blind, strict=True)), by_process], axis=1))


def _side_by_side(groups: list[list[Any]], n_jobs: int | None) -> list[tuple[Any, ...]]:
    """Run groups of jobs on one pool. Put the slower first, so that the cores finish together."""
    results = iter(thread_map(lambda job: job(), chain(*groups), n_jobs))
    return [tuple(islice(results, len(group))) for group in groups]


def _blind_opinions(experts: Experts, fold: int, rows: Ints, task: Task) -> list[Opinion]:
    """Ask one fold's member of each expert but the process, which has learnt every row."""
    return [kind[fold].opinion(x) for kind, x in islice(experts.members(task.x[rows]), 3)]


def _past_the_bounds(task: Task, networks: tuple[NetworkMember, ...]) -> Task:
    """Move each target at a bound to where the networks expect that it would have been.

    The forest and the process know nothing of bounds, and would give them too little mass.
    """
    edge = np.flatnonzero(task.side)
    location, _, log_noise = np.mean([member.opinion(task.x[edge]) for member in networks], axis=0)
    sd, side, y = np.exp(log_noise), task.side[edge], task.y.copy()
    z = side * (location - y[edge]) / sd
    overshoot = sd * (z + np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)))  # of a truncated Normal
    y[edge] += side * np.minimum(overshoot, _FARTHEST_PAST)
    return replace(task, y=y)
