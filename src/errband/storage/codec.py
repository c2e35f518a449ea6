"""Frozen dataclasses to JSON and arrays, and back.

cattrs decodes by the type hints of the class that the caller asks for. A file therefore chooses
values, and never which code runs. Where a field may hold one of several classes, each has a `TAG`.
"""

import dataclasses
import math
import typing
from collections.abc import Callable, Mapping
from typing import Any

import cattrs
import numpy as np

from errband.core.arrays import Array

_TAG = "kind"


def encode(value: Any, store: Callable[[Array], str]) -> Any:
    """Describe `value` in JSON. `store` takes each array, and returns the name to find it by."""
    if isinstance(value, np.ndarray):
        return {"array": store(value)}
    if dataclasses.is_dataclass(value):
        tag = {_TAG: value.TAG} if hasattr(value, "TAG") else {}
        value = tag | {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): encode(item, store) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [encode(item, store) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def decode(data: Any, hint: Any) -> Any:
    """Rebuild a value of type `hint` from JSON whose arrays are in place."""
    return _converter.structure(data, hint)


def _is_array(hint: Any) -> bool:
    origin = typing.get_origin(hint) or hint
    return origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray"


def _array(data: Any, hint: Any) -> Array:
    element = typing.get_args(hint)[-1]
    element = (typing.get_args(element) or (element,))[0]
    if not isinstance(data, np.ndarray) or data.dtype.type is not element:
        raise ValueError(f"expected an array of {element.__name__}")
    return data


def _is_tagged_union(hint: Any) -> bool:
    options = typing.get_args(hint)
    return len(options) > 1 and all(hasattr(option, "TAG") for option in options)


def _tagged(data: Any, hint: Any) -> Any:
    fields, options = dict(data), {option.TAG: option for option in typing.get_args(hint)}
    return decode(fields, options[fields.pop(_TAG)])


_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook_func(_is_array, _array)
_converter.register_structure_hook_func(_is_tagged_union, _tagged)
