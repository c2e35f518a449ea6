"""Named ranges, and the map between their values and the unit cube in which the search runs."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import TypeAlias

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError, nearest_hint

Range: TypeAlias = tuple[float, float] | tuple[float, float, str]
_KINDS = ("linear", "log", "integer")


class Space:
    """Ranges by name: `(low, high)`, `(low, high, "log")` or `(low, high, "integer")`."""

    def __init__(self, ranges: Mapping[str, Range]) -> None:
        if not isinstance(ranges, Mapping) or not ranges:
            raise ErrbandError('Give at least one range, as in {"rate": (1e-4, 1e-1, "log")}.')
        self.names = list(ranges)
        lows, highs, kinds = zip(*(_read_range(*item) for item in ranges.items()), strict=True)
        self._lows, self._highs = np.array(lows), np.array(highs)
        self._log, self._integer = np.equal(kinds, "log"), np.equal(kinds, "integer")
        # Half a step at each end gives every whole number an equal share of the cube.
        self._origin = self._straighten(self._lows) - 0.5 * self._integer
        self._span = self._straighten(self._highs) + 0.5 * self._integer - self._origin

    def snap(self, points: Floats) -> Floats:
        """Move `points` (n, d) into the cube, and onto whole numbers where those are needed."""
        points = np.clip(points, 0.0, 1.0)
        cells = np.minimum(np.floor(points * self._span), self._span - 1)
        return np.where(self._integer, (cells + 0.5) / self._span, points)

    def to_params(self, point: Floats) -> dict[str, float]:
        """The values at a point of the cube."""
        values = self._origin + point * self._span
        values[self._log] = np.exp(values[self._log])
        values = np.clip(values, self._lows, self._highs)
        return {
            name: round(value) if integer else value
            for name, value, integer in zip(self.names, values.tolist(), self._integer, strict=True)
        }

    def to_point(self, params: Mapping[str, float]) -> Floats:
        """The point of the cube for `params`, which must give a valid value for every range."""
        if not isinstance(params, Mapping):
            raise ErrbandError(f"Give the parameters as a dict by name, not as {params!r}.")
        for name in params:
            if name not in self.names:
                hint = nearest_hint(str(name), map(str, self.names))
                raise ErrbandError(f"The search has no parameter {name!r}.{hint}")
        for name, low, high, integer in zip(
            self.names, self._lows, self._highs, self._integer, strict=True
        ):
            value = params.get(name)
            if not isinstance(value, Real) or not low <= value <= high or (integer and value % 1):
                kind = "whole number" if integer else "number"
                raise ErrbandError(
                    f"{name!r} must be a {kind} from {low:g} to {high:g}, not {value!r}."
                )
        values = np.array([params[name] for name in self.names], dtype=float)
        return (self._straighten(values) - self._origin) / self._span

    def _straighten(self, values: Floats) -> Floats:
        return np.log(values, out=values.copy(), where=self._log)


def _read_range(name: str, given: Range) -> tuple[float, float, str]:
    parts = list(given) if isinstance(given, tuple | list) else []
    kind = parts.pop() if len(parts) == 3 else "linear"
    if len(parts) != 2 or not all(isinstance(end, Real) for end in parts) or kind not in _KINDS:
        raise ErrbandError(
            f"The range of {name!r} must be (low, high), (low, high, 'log') or "
            f"(low, high, 'integer'), not {given!r}."
        )
    low, high = float(given[0]), float(given[1])
    if not (low < high and math.isfinite(high - low)):
        raise ErrbandError(f"The range of {name!r} needs finite ends with low < high: {given!r}.")
    if kind == "log" and low <= 0:
        raise ErrbandError(f"The range of {name!r} is on a log scale, so it must lie above 0.")
    if kind == "integer" and (low % 1 or high % 1):
        raise ErrbandError(f"The range of {name!r} is of integers, so its ends must be whole.")
    return low, high, str(kind)
