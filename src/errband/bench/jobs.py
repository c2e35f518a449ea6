"""A job is one model on one split, and its key is a digest of all that decides its result."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from errband.bench.datasets import Dataset
from errband.bench.hashing import digest
from errband.bench.identity import code_of, recipe_of, shared_stage_of, version_of
from errband.bench.models import Model
from errband.bench.results import Slot, active_rule
from errband.core.arrays import Ints

# To be raised whenever a protocol or a score is computed differently.
ENGINE_REVISION = 1


@dataclass(frozen=True, eq=False)
class Trial:
    """One split of a data set, under a protocol. `splits` is how many such splits there are."""

    protocol: str
    dataset: Dataset
    split: int
    splits: int
    test_rows: Ints

    @cached_property
    def key(self) -> str:
        """A digest of the protocol and the rows."""
        return digest(self.protocol, self.dataset.digest, self.split, self.test_rows)


@dataclass(frozen=True, eq=False)
class Job:
    """`model` is named as in the tables, and `fitted` has the settings that the study adds."""

    trial: Trial
    model: Model
    fitted: Model
    seed: int

    @property
    def slot(self) -> Slot:
        """Where the result belongs."""
        return Slot(self.trial.protocol, self.trial.dataset.name, self.model.name, self.trial.split)

    @property
    def random_state(self) -> int:
        """The estimator's seed. It is the same for all models, so that they can share work."""
        return self.seed + self.trial.split

    @cached_property
    def key(self) -> str:
        """The name of the result's file."""
        model = self.fitted.name, version_of(self.fitted)
        return digest([ENGINE_REVISION, self.trial.key, *model, self.random_state])


@dataclass(frozen=True)
class Batch:
    """Jobs on one trial that share their costly training, and so go to one worker together.

    `recipes` lets the worker check that it has the same models as the driver, and `sources` has
    the local files of a user's model for a worker that lacks them.
    """

    jobs: tuple[Job, ...]
    recipes: tuple[str, ...]
    sources: dict[str, str]

    @classmethod
    def of(cls, *jobs: Job) -> "Batch":
        """Put `jobs` together."""
        recipes = tuple(recipe_of(job.fitted) for job in jobs)
        return cls(jobs, recipes, code_of(jobs[0].fitted).portable_sources)


def make_batches(jobs: Iterable[Job]) -> list[Batch]:
    """Group the jobs that share work, keeping their order otherwise."""
    groups: dict[tuple[str, int, str], list[Job]] = {}
    for job in jobs:
        # In active learning each model soon has training rows of its own.
        stage = job.key if active_rule(job.trial.protocol) else shared_stage_of(job.fitted)
        groups.setdefault((job.trial.key, job.seed, stage), []).append(job)
    return [Batch.of(*group) for group in groups.values()]
