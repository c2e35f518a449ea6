"""The models of a study: one of our names or `package.module:factory`, then `:key=value,...`."""

import ast
import importlib
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from errband.core.errors import ErrbandError

_NAME = re.compile(r"(?P<base>[^:=,]+(?::[^:=,]+)?)(?::(?P<options>[^:=,]+=.*))?")
_PREDICTORS = ("predict_dist", "predict", "predict_interval")
_LEADING_OPTIONS = ("tune", "slice")
_OUR_DEFAULTS = (("tune", "false"), ("slice", "true"), ("calibrate", "false"), ("effort", "normal"))


@dataclass(frozen=True)
class Model:
    """How to make an estimator. Spellings of the same model are equal, and have one `name`."""

    base: str
    options: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a name such as `bn-bo-2:tune=true,slice=false` or `mine.models:make:depth=3`."""
        match = _NAME.fullmatch(text.strip())
        written = (match["options"] or "") if match else ""
        pairs = [option.partition("=") for option in written.split(",") if option]
        if match is None or not all(key and value for key, _, value in pairs):
            raise ErrbandError(
                f"Cannot read the model {text!r}. Write a name such as bn-bo-2:tune=true,width=100 "
                "or your own as package.module:factory."
            )
        if any(key.strip() == "random_state" for key, _, _ in pairs):
            raise ErrbandError(f"Leave random_state out of {text!r}, and give --seed instead.")
        return cls(match["base"]).with_options(**{k.strip(): v.strip() for k, _, v in pairs})

    @property
    def name(self) -> str:
        """The spelling used in results."""
        options = ",".join(f"{key}={value}" for key, value in self.options)
        return f"{self.base}:{options}" if options else self.base

    @property
    def is_ours(self) -> bool:
        """Whether this is one of errband's names, and not a factory."""
        return ":" not in self.base

    @property
    def family(self) -> str:
        """The name without its depth and options."""
        return re.sub(r"-\d+$", "", self.base)

    def option(self, key: str) -> str | None:
        """The value of an option, if it was given."""
        return dict(self.options).get(key)

    def with_options(self, **changes: str) -> Self:
        """The same model with these options set."""
        options = dict(self.options)
        for key, value in changes.items():
            spelt = "slice" if self.is_ours and key == "slice_sampling" else key
            options[spelt] = value.lower() if value.lower() in ("true", "false") else value
        leading = [key for key in _LEADING_OPTIONS if key in options]
        pairs = [(key, options[key]) for key in (*leading, *sorted(options.keys() - leading))]
        unsaid = _OUR_DEFAULTS if self.is_ours else ()
        return replace(self, options=tuple(pair for pair in pairs if pair not in unsaid))

    def build(self, seed: int) -> Any:
        """A fresh estimator that uses one core, with `seed` wherever it takes a `random_state`."""
        if self.is_ours:
            # Reading results needs no estimator, and scikit-learn is slow to import.
            from errband.estimators.names import make_model

            estimator = make_model(self.name)
            if "calibrate" in estimator.get_params() and not self.option("calibrate"):
                estimator.set_params(calibrate=False)  # a study is of the method as published
        else:
            estimator = self._call_factory(seed)
        settings = {"random_state": seed, "n_jobs": 1}
        if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
            last = {name: name.rpartition("__")[2] for name in estimator.get_params()}
            estimator.set_params(**{n: settings[key] for n, key in last.items() if key in settings})
        elif hasattr(estimator, "random_state"):
            estimator.random_state = seed
        return estimator

    def _call_factory(self, seed: int) -> Any:
        factory = _import_factory(self.base)
        arguments = {key: _read_value(value) for key, value in self.options}
        try:
            if "random_state" in inspect.signature(factory).parameters:
                arguments["random_state"] = seed
            estimator = factory(**arguments)
        except Exception as error:
            raise ErrbandError(f"{self.name} could not be made: {_describe(error)}") from error
        if not (hasattr(estimator, "fit") and any(hasattr(estimator, n) for n in _PREDICTORS)):
            raise ErrbandError(
                f"{self.name} made a {type(estimator).__name__}, which needs fit(X, y) and one of "
                "predict_dist(X), predict(X) and predict_interval(X, level)."
            )
        return estimator


def parse_models(texts: Iterable[str]) -> list[Model]:
    """Read lists of names, in which a comma separates two models or two options of one."""
    names: list[str] = []
    for text in texts:
        for position, piece in enumerate(filter(None, text.split(","))):
            if position and "=" in piece and ":" not in piece.partition("=")[0]:
                names[-1] += f",{piece}"
            else:
                names.append(piece)
    return list(dict.fromkeys(Model.parse(name) for name in names))


def _import_factory(base: str) -> Callable[..., Any]:
    module_name, _, path = base.partition(":")
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise ErrbandError(
            f"Cannot import {module_name!r} for the model {base} ({_describe(error)}). Install "
            "the module or run from its folder. If an option was meant, write it as name=value."
        ) from error
    factory: Any = module
    for name in path.split("."):
        factory = getattr(factory, name, None)
    if not callable(factory):
        raise ErrbandError(f"{module_name} has no class or function {path!r} to make a model with.")
    return factory


def _read_value(text: str) -> object:
    try:
        return ast.literal_eval({"true": "True", "false": "False", "none": "None"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
