"""Every choice of the default model that its effort, its ablation or its predictions depend on.

A fit copies the constants that prediction needs into the model, so retuning one here changes no
saved model.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class GapGrowth:
    """How the gap term grows with the distance past an input's range; see `gaps.py`."""

    linear: float = 0.05
    quadratic: float = 0.4
    far: float = 0.05
    far_from: float = 2.0
    far_span: float = 8.0


@dataclass(frozen=True)
class Settings:
    """The default model's choices, in the order in which a fit meets them."""

    allow_repeats: bool = False  # count rows that look like copies
    pooled: bool = False  # keep only summaries of five rows or more
    atom: bool = True
    log_inputs: bool = True
    skew_transform: bool = True
    folds: int = 5
    without: tuple[str, ...] = ()  # names in `experts.EXPERTS`

    hidden: tuple[int, ...] = (64, 64)
    epochs: int = 120
    patience: float = 1.0  # a factor on the networks' steps
    peak_rate: float = 1e-2
    decay: float = 0.05
    last_layers: bool = True
    trees: int = 16
    tuning_rows: int = 350
    centres: int = 400
    neighbours: int = 47
    metric_work: float = 1.0
    metrics_of_many_rows: int = 2  # each costs a search and a solve, for every row predicted

    varying_noise: bool = True
    tilt: bool = True
    noise_modes: bool = True
    narrowest_mode: float = 0.1  # of the noise's scale
    trusted_rows: float = 100  # the number at which the rows' own 90% point gets half the say
    widen_for_few_rows: bool = True
    unbiased: bool = True
    narrow_for_average: bool = True

    novelty: float = 3.0
    novelty_with_modes: float = 2.0  # a factor: the modes take over the blend's heavy tails
    spread: float = 2.0
    usual_spread: float = 0.4  # of the squared scale
    smooth_bridge: float = 0.03
    rough_bridge: float = 0.06
    gap_spread: float = 2.0
    gap_model: float = 0.4
    smooth_doubt: float = 0.4  # the share of those two that a smooth function gets
    half_gap: float = 0.05  # the bridges' variance at which a row is half in a gap
    gap_growth: GapGrowth = GapGrowth()
    extreme_radius: float = 1e-5  # in sds: inputs this near an extreme row's are that row's


EFFORTS = {
    "quick": Settings(
        folds=3,
        patience=0.15,
        trees=6,
        tuning_rows=160,
        centres=160,
        neighbours=31,
        metric_work=0.3,
    ),
    "normal": Settings(),
    "thorough": Settings(
        folds=10,
        hidden=(128, 128),
        patience=2.0,
        neighbours=95,
        metric_work=2.0,
        metrics_of_many_rows=6,
    ),
}
