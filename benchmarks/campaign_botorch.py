"""One round of BoTorch, with its default model, priors and samplers, for suggest_campaigns.py.

The rule is qLogNEI for one goal, and qLogNEHVI for two, whose corner BoTorch infers from the
results. A batch is built one pick at a time. A box is searched from 10 of 512 starting points.
"""

import time

import numpy as np
import pandas as pd
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf, optimize_acqf_discrete
from botorch.utils.multi_objective.hypervolume import infer_reference_point
from botorch.utils.multi_objective.pareto import is_non_dominated
from campaign_problems import Box, Pool
from gpytorch.mlls import ExactMarginalLogLikelihood

torch.set_num_threads(1)


def next_runs(task: Pool | Box, runs: np.ndarray, y: np.ndarray, seed: int):
    """Return the next batch, and the CPU seconds that the fit took."""
    torch.manual_seed(1000 * seed + len(runs))
    batch, start = task.plan.batch, time.process_time()
    if isinstance(task, Box):
        cube = torch.tensor([[0.0], [1.0]]).double().expand(2, task.inputs)
        rule, fitting = fitted_rule(torch.tensor(runs), y, task.signs), time.process_time() - start
        picks, _ = optimize_acqf(rule, cube, batch, 10, raw_samples=512, sequential=True)
        return picks.numpy(), fitting
    matrix = pd.get_dummies(task.x).to_numpy(float)
    x = torch.tensor((matrix - matrix.min(axis=0)) / np.ptp(matrix, axis=0))
    rule, fitting = fitted_rule(x[runs], y, task.signs), time.process_time() - start
    free = np.setdiff1d(np.arange(len(x)), runs)
    picks, _ = optimize_acqf_discrete(rule, batch, x[free])
    return free[(picks[:, None] - x[free]).abs().sum(dim=2).argmin(dim=1).numpy()], fitting


def fitted_rule(x: torch.Tensor, y: np.ndarray, signs: tuple[int, ...]):
    goals = len(signs)
    values = torch.tensor(np.c_[y[:, :goals] * signs, y[:, goals:]])
    model = SingleTaskGP(x, values)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    if goals == 1:
        return qLogNoisyExpectedImprovement(model, x)
    allowed = (values[:, goals:] >= 0).all(dim=1)
    met = values[allowed if allowed.any() else ~allowed, :goals]
    return qLogNoisyExpectedHypervolumeImprovement(
        model,
        infer_reference_point(met[is_non_dominated(met)]),
        x,
        objective=IdentityMCMultiOutputObjective(list(range(goals))),
        constraints=[lambda draws: -draws[..., goals]] if y.shape[1] > goals else None,
        prune_baseline=True,
    )
