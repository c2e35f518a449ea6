from .checking.check import check as check
from .checking.result import CheckResult as CheckResult
from .core.errors import ErrbandError as ErrbandError
from .core.errors import ErrbandWarning as ErrbandWarning
from .distributions.joint import JointPredictive as JointPredictive
from .distributions.predictive import Predictive as Predictive
from .estimators.backprop import BackpropRegressor as BackpropRegressor
from .estimators.default import ErrbandRegressor as ErrbandRegressor
from .estimators.last_layer import BayesianLastLayer as BayesianLastLayer
from .estimators.names import load as load
from .estimators.names import make_model as make_model
from .estimators.neural_linear import NeuralLinearRegressor as NeuralLinearRegressor
from .estimators.pbp import PBPRegressor as PBPRegressor
from .estimators.variational import VariationalRegressor as VariationalRegressor
from .evaluation.scorers import coverage_scorer as coverage_scorer
from .evaluation.scorers import crps_scorer as crps_scorer
from .evaluation.scorers import log_likelihood_scorer as log_likelihood_scorer
from .explaining.explain import explain as explain
from .explaining.result import Explanation as Explanation
from .suggesting.suggest import Suggestions as Suggestions
from .suggesting.suggest import suggest as suggest
from .tables.reading import read_table as read_table
from .tables.table import Table as Table
from .tuning.optimizer import BayesianOptimizer as BayesianOptimizer

__version__: str
