"""Regression on tables, with error bars that can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from errband.core.version import __version__ as __version__

# Names are imported on first use: scikit-learn and Numba take seconds, and `--help` needs neither.
_HOMES = {
    "BackpropRegressor": "estimators.backprop",
    "BayesianLastLayer": "estimators.last_layer",
    "BayesianOptimizer": "tuning.optimizer",
    "ErrbandError": "core.errors",
    "ErrbandRegressor": "estimators.default",
    "ErrbandWarning": "core.errors",
    "NeuralLinearRegressor": "estimators.neural_linear",
    "PBPRegressor": "estimators.pbp",
    "Predictive": "distributions.predictive",
    "VariationalRegressor": "estimators.variational",
    "check": "checking.check",
    "coverage_scorer": "evaluation.scorers",
    "crps_scorer": "evaluation.scorers",
    "load": "estimators.names",
    "log_likelihood_scorer": "evaluation.scorers",
    "make_model": "estimators.names",
    "read_table": "tables.reading",
    "suggest": "suggesting.suggest",
}
__all__ = [
    "BackpropRegressor",
    "BayesianLastLayer",
    "BayesianOptimizer",
    "ErrbandError",
    "ErrbandRegressor",
    "ErrbandWarning",
    "NeuralLinearRegressor",
    "PBPRegressor",
    "Predictive",
    "VariationalRegressor",
    "check",
    "coverage_scorer",
    "crps_scorer",
    "load",
    "log_likelihood_scorer",
    "make_model",
    "read_table",
    "suggest",
]

if TYPE_CHECKING:
    from errband.checking.check import check
    from errband.core.errors import ErrbandError, ErrbandWarning
    from errband.distributions.predictive import Predictive
    from errband.estimators.backprop import BackpropRegressor
    from errband.estimators.default import ErrbandRegressor
    from errband.estimators.last_layer import BayesianLastLayer
    from errband.estimators.names import load, make_model
    from errband.estimators.neural_linear import NeuralLinearRegressor
    from errband.estimators.pbp import PBPRegressor
    from errband.estimators.variational import VariationalRegressor
    from errband.evaluation.scorers import coverage_scorer, crps_scorer, log_likelihood_scorer
    from errband.suggesting.suggest import suggest
    from errband.tables.reading import read_table
    from errband.tuning.optimizer import BayesianOptimizer
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'errband' has no attribute {name!r}")
        return getattr(import_module(f"errband.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
