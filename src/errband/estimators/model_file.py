"""What a model file holds, in the current format."""

from dataclasses import dataclass, field
from typing import Any

from errband.core.arrays import Floats
from errband.distributions.probability_map import ProbabilityMap
from errband.estimators.rows import Rows
from errband.estimators.setup import Setup
from errband.estimators.unfinished import Unfinished
from errband.inference.rescaling import Rescaling


@dataclass(frozen=True)
class Output:
    """What was learnt of one target. The model's class knows the type of `state`."""

    state: Any
    probability_map: ProbabilityMap | None = None
    rescaling: Rescaling | None = None


@dataclass(frozen=True)
class Contents:
    """`model` is a family in the table of names. `outputs` follow the setup's targets."""

    written_by: str
    model: str
    parameters: dict[str, Any]
    setup: Setup
    outputs: tuple[Output, ...]
    rows: Rows | None
    unfinished: Unfinished = field(default_factory=Unfinished)


@dataclass(frozen=True)
class SeveralContents:
    """A default model of several targets: the contents for each, and their errors' correlation."""

    written_by: str
    parameters: dict[str, Any]
    members: tuple[Contents, ...]
    correlation: Floats
