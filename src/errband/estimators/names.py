"""The table of model names, which the library, the commands and the model file all use."""

import os
import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from errband.core.errors import ErrbandError, nearest_hint

if TYPE_CHECKING:  # shell completion lists the names, and cannot wait for scikit-learn
    from errband.estimators.base import BaseRegressor

# A name that ends in -L takes a number of hidden layers there. A class with a `method` parameter
# gets the rest of the name in it.
_MODELS = {
    "default": "default.ErrbandRegressor",
    "map-L": "neural_linear.NeuralLinearRegressor",
    "map-nl-L": "neural_linear.NeuralLinearRegressor",
    "reg-nl-L": "neural_linear.NeuralLinearRegressor",
    "bn-ml-L": "neural_linear.NeuralLinearRegressor",
    "bn-bo-L": "neural_linear.NeuralLinearRegressor",
    "mfvi-L": "variational.VariationalRegressor",
    "mcd-L": "variational.VariationalRegressor",
    "pbp-L": "pbp.PBPRegressor",
    "bp-L": "backprop.BackpropRegressor",
    "vi-L": "backprop.BackpropRegressor",
    "constant": "baselines.BaselineRegressor",
    "ridge": "baselines.BaselineRegressor",
    "gp": "baselines.BaselineRegressor",
}
_ALIASES = {"slice": "slice_sampling"}
_WORDS = {"true": True, "false": False, "none": None}


def make_model(name: str = "default", **options: Any) -> "BaseRegressor":
    """Build a model by its name.

    Parameters
    ----------
    name : str
        "default", "constant", "ridge", "gp", or a network's family and depth, such as "pbp-1".
        Options can follow it: `"bn-bo-2:tune=true,slice=false,width=100"`.
    **options
        Parameters of the model's class.

    Returns
    -------
    estimator
        The unfitted model.

    Examples
    --------
    >>> from errband import make_model
    >>> make_model("bn-bo-2", tune=True)
    NeuralLinearRegressor(tune=True)
    """
    name, _, written = name.strip().partition(":")
    layered = re.fullmatch(r"(.+)-([1-9][0-9]{0,2})", name)
    key = f"{layered[1]}-L" if layered else name
    if key not in _MODELS or name.endswith("-L"):
        hint = nearest_hint(name, example_names())
        raise ErrbandError(
            f"There is no model {name!r}.{hint} The models are {', '.join(_MODELS)}, where L is "
            "the number of hidden layers."
        )
    model = _import(_MODELS[key])()
    known = model.get_params()
    settings = {"method": key.removesuffix("-L")} if "method" in known else {}
    options = {"depth": int(layered[2])} | options if layered else options
    for option, value in (options | _parse_options(written)).items():
        option = _ALIASES.get(option, option)
        if option == "tune" and option not in known and not value:
            continue
        if option not in known or option == "method":
            hint = " It has nothing to tune." if option == "tune" else nearest_hint(option, known)
            raise ErrbandError(f"The model {name} has no option {option!r}.{hint}")
        settings[option] = value
    return model.set_params(**settings)


def example_names() -> list[str]:
    """List every model, with two hidden layers and with one."""
    return list(dict.fromkeys(key.replace("-L", f"-{n}") for n in (2, 1) for key in _MODELS))


def model_name(model: "BaseRegressor") -> str:
    """Return the name from which `make_model` builds this kind of model."""
    depth = model.get_params().get("depth")
    return model._family + (f"-{depth}" if depth else "")


def load(path: str | os.PathLike[str]) -> "BaseRegressor":
    """Read a model that `save` or `errband fit` wrote. The file cannot run code.

    Parameters
    ----------
    path : str or path
        The model file, of this version of errband or an earlier one.

    Returns
    -------
    estimator
        The fitted model.

    Examples
    --------
    >>> import pandas as pd
    >>> from errband import load, make_model
    >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
    >>> model = make_model("ridge").fit(runs, "rate")
    >>> model.save("rate.errband")
    >>> load("rate.errband").predict(runs[:1]).round()
    array([1.])
    """
    from errband.estimators import format_1
    from errband.estimators.model_file import Contents, SeveralContents
    from errband.storage.archive import read_archive
    from errband.storage.codec import decode

    with read_archive(path) as archive:
        manifest = archive.read()
        manifest = format_1.migrate(manifest) if archive.version == 1 else manifest
        if "members" in manifest:
            return _import(_MODELS["default"])._restored_several(decode(manifest, SeveralContents))
        contents = decode(manifest, Contents)
        home = _MODELS.get(contents.model) or _MODELS[f"{contents.model}-L"]
        model = _import(home)._restored(contents)
        if type(make_model(model_name(model))) is not type(model):
            raise ValueError("its options are those of another model")
    return model


def _import(home: str) -> type["BaseRegressor"]:
    module, _, name = home.partition(".")
    return getattr(import_module(f"errband.estimators.{module}"), name)


def _parse_options(written: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for item in filter(None, written.split(",")):
        option, equals, text = (part.strip() for part in item.partition("="))
        if not equals:
            raise ErrbandError(f"Write the model option {item!r} as name=value.")
        try:
            options[option] = int(text) if text.isdigit() else float(text)
        except ValueError:
            options[option] = _WORDS.get(text.lower(), text)
    return options
