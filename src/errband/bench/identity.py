"""When two models count as the same: between processes, between runs, or in their training."""

from functools import cache
from typing import Any, cast

from errband.bench.fingerprint import Code, describe_settings, trace_imports
from errband.bench.hashing import digest
from errband.bench.models import Model
from errband.estimators.neural_linear import NeuralLinearRegressor, shared_stage


@cache
def code_of(model: Model) -> Code:
    """The local files and installed packages behind a factory. Our own models have none."""
    if model.is_ours:
        return Code({}, frozenset())
    return trace_imports(model.base.partition(":")[0], type(model.build(0)).__module__)


@cache
def recipe_of(model: Model) -> str:
    """A digest of what must be the same in every process: declared settings, and local files."""
    estimator = model.build(0)
    settings = describe_settings(estimator) if hasattr(estimator, "get_params") else None
    return digest(settings, code_of(model).portable_sources)


@cache
def version_of(model: Model) -> str:
    """A digest that changes whenever the model's predictions may."""
    code, settings = code_of(model), cast(list[Any], describe_settings(model.build(0)))
    if model.is_ours and not model.option("calibrate"):  # stored results of these stay valid
        settings[-1].pop("calibrate", None)
    return digest(settings, code.sources, code.versions())


def forget_models() -> None:
    """Look at each model's files afresh from now on."""
    for remembered in (trace_imports, code_of, recipe_of, version_of):
        remembered.cache_clear()


@cache
def shared_stage_of(model: Model) -> str:
    """Equal for models whose costly training is one and the same, which is then done once."""
    estimator = model.build(0)
    if model.is_ours and isinstance(estimator, NeuralLinearRegressor):
        return digest(describe_settings(shared_stage(estimator)))
    return model.name
