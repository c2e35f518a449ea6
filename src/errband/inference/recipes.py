"""How each model of Ober & Rasmussen (2019) is trained: its settings, their ranges, its objective.

A `log_prior_variance` v stands for the penalty γ = 1/(2eᵛ) on squared parameters, against the
likelihood of all the rows. In `bn-bo`, `noise_shape` and `noise_rate` are a₀ and b₀.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.progress import Advance
from errband.inference.batches import epochs_for
from errband.inference.evidence_network import train_on_evidence
from errband.inference.neural_linear import NeuralLinear
from errband.inference.point_network import (
    FIRST_LOG_NOISE,
    PointNetwork,
    spread_penalties,
    train_point_network,
)

Settings: TypeAlias = Mapping[str, float]
Trained: TypeAlias = PointNetwork | NeuralLinear

MAP_STEPS, EVIDENCE_STEPS = 10_000, 5_000
_RATE, _RATES = 1e-3, (1e-4, 1e-2, "log")
_GRID_RATES = 10


@dataclass(frozen=True)
class Task:
    """Rows to train on. `sizes` run from the inputs to the features. `advance` takes shares."""

    x: Floats
    y: Floats
    sizes: Ints
    seed: int
    advance: Advance


@dataclass(frozen=True)
class Recipe:
    """A search covers `ranges`, and starts from `untuned` as changed by `start`."""

    train: Callable[[Task, Settings], Trained]
    untuned: dict[str, float]
    ranges: dict[str, tuple[float, float] | tuple[float, float, str]] = field(default_factory=dict)
    start: dict[str, float] = field(default_factory=dict)

    @property
    def length(self) -> str:
        """The setting that says how long to train."""
        return "epochs" if "epochs" in self.untuned else "steps"


def _penalty(log_prior_variance: float) -> float:
    return math.exp(-log_prior_variance) / 2


def _map(rows: int) -> Recipe:
    def train(task: Task, settings: Settings) -> Trained:
        sizes, penalty = np.append(task.sizes, 1), _penalty(settings["log_prior_variance"])
        return train_point_network(
            *(task.x, task.y, sizes, task.seed, task.advance),
            penalties=spread_penalties(sizes, penalty, penalty),
            rates=(settings["learning_rate"], settings["noise_learning_rate"]),
            epochs=int(settings["epochs"]),
        )

    epochs = epochs_for(MAP_STEPS, rows)
    rates = ("learning_rate", "noise_learning_rate")
    return Recipe(
        train,
        {"log_prior_variance": 0.0, **dict.fromkeys(rates, _RATE), "epochs": epochs},
        {
            "log_prior_variance": (-5, 5),
            **dict.fromkeys(rates, _RATES),
            "epochs": (0, epochs, "integer"),
        },
    )


def _train_features(
    task: Task,
    settings: Settings,
    prior: list[float],
    prior_rates: list[float],
    penalties: tuple[float, float] = (0.0, 0.0),
) -> NeuralLinear:
    fit = train_on_evidence(
        *(task.x, task.y, task.sizes, task.seed, task.advance),
        prior=prior,
        prior_rates=prior_rates,
        rate=settings["learning_rate"],
        steps=int(settings["steps"]),
        penalties=spread_penalties(task.sizes, *penalties),
    )
    return NeuralLinear.of(fit.features, fit.prior, task.x, task.y)


def _reg_nl(rows: int) -> Recipe:
    variances = ("weight_log_prior_variance", "bias_log_prior_variance")
    rates = ("learning_rate", "noise_learning_rate")

    def train(task: Task, settings: Settings) -> Trained:
        rate, noise_rate = (settings[name] for name in rates)
        on_weights, on_biases = (_penalty(settings[name]) for name in variances)
        prior = [1 / task.sizes[-1], 1.0, math.exp(FIRST_LOG_NOISE)]
        prior_rates = [rate, rate, noise_rate]
        return _train_features(task, settings, prior, prior_rates, (on_weights, on_biases))

    return Recipe(
        train,
        dict.fromkeys(variances, 0.0) | dict.fromkeys(rates, _RATE) | {"steps": EVIDENCE_STEPS},
        {
            **dict.fromkeys(variances, (-10, 10)),
            **dict.fromkeys(rates, _RATES),
            "steps": (0, EVIDENCE_STEPS, "integer"),
        },
        start=dict.fromkeys(variances, -math.log(2)),  # γ = 1
    )


def _bn_ml(rows: int) -> Recipe:
    def train(task: Task, settings: Settings) -> Trained:
        return _train_features(task, settings, [1.0] * 4, [settings["learning_rate"]] * 4)

    return Recipe(train, {"learning_rate": _RATE, "steps": EVIDENCE_STEPS})


def _bn_bo(rows: int) -> Recipe:
    variances = ("log_weight_variance", "log_bias_variance")

    def train(task: Task, settings: Settings) -> Trained:
        prior = [math.exp(settings[name]) for name in variances]
        prior += [settings["noise_shape"], settings["noise_rate"]]
        return _train_features(task, settings, prior, [0.0] * 4)

    noise = {"noise_shape": 1.0, "noise_rate": 1.0}
    return Recipe(
        train,
        dict.fromkeys(variances, 0.0) | noise | {"learning_rate": _RATE, "steps": EVIDENCE_STEPS},
        {
            **dict.fromkeys(variances, (-10, 10)),
            "noise_shape": (1e-3, 20),  # the inverse gamma is not defined at 0
            "noise_rate": (1e-3, 10),
            "learning_rate": _RATES,
            "steps": (0, EVIDENCE_STEPS, "integer"),
        },
    )


RECIPES = {"map": _map, "map-nl": _map, "reg-nl": _reg_nl, "bn-ml": _bn_ml, "bn-bo": _bn_bo}


def stop_early(
    task: Task, x: Floats, y: Floats, jointly: bool = False
) -> list[tuple[dict[str, float], float]]:
    """Tune `bn-ml`: for each rate of a grid, the best step on the rows `x`, `y`, and its score."""
    results = []
    for rate in np.geomspace(*_RATES[:2], _GRID_RATES).tolist():
        scores = train_on_evidence(
            *(task.x, task.y, task.sizes, task.seed),
            lambda share: task.advance(share / _GRID_RATES),
            prior=[1.0] * 4,
            prior_rates=[rate] * 4,
            rate=rate,
            steps=EVIDENCE_STEPS + 1,
            held_out=(x, y),
            jointly=jointly,
        ).scores
        steps = int(np.argmax(np.where(np.isfinite(scores), scores, -np.inf)))
        results.append(({"learning_rate": rate, "steps": steps}, float(scores[steps])))
    return results
