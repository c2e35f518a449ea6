"""What a job leaves behind, as plain values that need no model to be read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from errband.core.arrays import Array

INTERVAL_LEVEL = 0.9
CALIBRATION_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# Under `--protocol paper` a slot's protocol is this and then the kind of split, as in `paper-gap`.
PAPER = "paper-"
JOINT_METRICS = ("joint_log_likelihood", "train_joint_log_likelihood")


def split_kind(protocol: str) -> str:
    """Which splits a protocol uses: `gap` for both `gap` and `paper-gap`."""
    return protocol.removeprefix(PAPER)


def active_rule(protocol: str) -> str:
    """The rule in a protocol such as `active-random`. The other protocols have none."""
    return protocol.removeprefix("active-") if protocol.startswith("active-") else ""


class Slot(NamedTuple):
    """A job's place in the tables."""

    protocol: str
    dataset: str
    model: str
    split: int

    def __str__(self) -> str:
        return f"{self.model} on {self.dataset}, {self.protocol} split {self.split}"


@dataclass(frozen=True)
class Outcome:
    """A job's scores, or its `error`. With neither, the job has yet to finish.

    `series` are short lists for the plots, and `rows` are arrays with one value for each test row.
    """

    scores: dict[str, float] = field(default_factory=dict)
    series: dict[str, list[float]] = field(default_factory=dict)
    rows: dict[str, Array] = field(default_factory=dict)
    error: str = ""
    traceback: str = ""


@dataclass(frozen=True)
class Result:
    """An outcome in its slot. `splits` is how many the data set has under that protocol."""

    slot: Slot
    splits: int
    outcome: Outcome
    key: str = ""

    @property
    def done(self) -> bool:
        """Whether the job finished with scores."""
        return bool(self.outcome.scores)

    @property
    def failed(self) -> bool:
        """Whether the job raised an error or killed its worker."""
        return bool(self.outcome.error)
