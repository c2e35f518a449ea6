"""Frozen dataclasses to JSON and arrays, and back.

Decoding follows the type hints of the class that the caller asks for. A file therefore chooses
values, and never which code runs.
"""

import dataclasses
import math
import types
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np

from errband.core.arrays import Array

Json: TypeAlias = Any


class MismatchError(ValueError):
    """A stored value does not have the type that its field declares."""


def encode(value: Any, store: Callable[[Array], str]) -> Json:
    """Describe `value` in JSON. `store` takes each array, and returns the name to find it by."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OTU":
            return {"texts": value.tolist()}
        return {"array": store(value)}
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.init]
        encoded = {name: encode(getattr(value, name), store) for name in fields}
        return {"kind": type(value).__name__, "fields": encoded}
    if isinstance(value, Mapping):
        return {"items": [encode(item, store) for item in value.items()]}
    if isinstance(value, tuple | list):
        return [encode(item, store) for item in value]
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def decode(data: Json, hint: Any, fetch: Callable[[str], Array]) -> Any:
    """Rebuild a value of type `hint`. `fetch` returns the array of a name."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint is Any:
        return _decode_plain(data)
    if origin in (typing.Union, types.UnionType):
        for option in arguments:
            if _could_be(data, option):
                return decode(data, option, fetch)
    if not _could_be(data, hint):
        raise MismatchError(f"expected {getattr(hint, '__name__', hint)}")
    if dataclasses.is_dataclass(origin):
        hints = _field_types(hint)
        return hint(**{k: decode(v, hints[k], fetch) for k, v in data["fields"].items()})
    if _is_array(hint):
        return _decode_array(data, hint, fetch)
    if origin in (dict, Mapping):
        return dict(decode(item, tuple[arguments], fetch) for item in data["items"])  # type: ignore[valid-type]
    if origin in (tuple, list):
        if origin is list or arguments[-1] is ...:
            arguments = arguments[:1] * len(data)
        return origin(decode(v, kind, fetch) for v, kind in zip(data, arguments, strict=True))
    return data if origin is Literal or data is None else hint(_decode_plain(data))


@cache
def _field_types(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls)


def _is_array(hint: Any) -> bool:
    origin = typing.get_origin(hint) or hint
    return origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray"


def _could_be(data: Json, hint: Any) -> bool:
    origin = typing.get_origin(hint) or hint
    keys = set(data) if isinstance(data, dict) else None
    if dataclasses.is_dataclass(origin):
        return keys == {"kind", "fields"} and data["kind"] == origin.__name__  # type: ignore[union-attr]
    if _is_array(hint):
        return keys in ({"array"}, {"texts"})
    if origin in (dict, Mapping):
        return keys == {"items"}
    if origin in (tuple, list):
        return isinstance(data, list)
    if origin is Literal:
        return data in typing.get_args(hint)
    if hint is float:
        return type(data) in (int, float) or keys == {"float"}
    if isinstance(hint, type) and issubclass(hint, Enum):
        return data in [member.value for member in hint]
    return type(data) is hint


def _decode_plain(data: Json) -> Any:
    """Decode a value of no declared type, such as an estimator's parameter."""
    if isinstance(data, list):
        return tuple(map(_decode_plain, data))
    if isinstance(data, dict):
        return float(data["float"]) if "float" in data else dict(_decode_plain(data["items"]))
    return data


def _decode_array(data: Json, hint: Any, fetch: Callable[[str], Array]) -> Array:
    element = typing.get_args(hint)[-1]
    element = (typing.get_args(element) or (element,))[0]
    if "texts" in data:
        texts = data["texts"]
        if not all(text is None or isinstance(text, str) for text in texts):
            raise MismatchError("expected a list of texts")
        array = np.array(texts, dtype=object)
    else:
        array = fetch(data["array"])
    if element is not Any and array.dtype.type is not element:
        raise MismatchError(f"expected an array of {element.__name__}, not {array.dtype}")
    return array
