"""Specifications such as `impurity<=0.5`, read as a range for each target."""

import math
import re
from collections.abc import Iterable, Sequence

from errband.core.errors import ErrbandError, nearest_hint
from errband.distributions.target import Target
from errband.tables.cells import units
from errband.tables.cells.number_cells import parse_number
from errband.tables.names import listing, match_names

_REQUIREMENT = re.compile(r"(?P<name>.+)(?P<sign>[<>]=?|[≤≥])(?P<value>[^<>=]+)")
_FAR = 4  # standard deviations


def read_requirements(
    texts: str | Iterable[str], targets: Sequence[Target]
) -> dict[str, tuple[float, float]]:
    """Return the closed range that each of the named targets must lie in, in the model's units."""
    ranges: dict[str, tuple[float, float]] = {}
    for text in [texts] if isinstance(texts, str) else texts:
        match = _REQUIREMENT.fullmatch(str(text).strip())
        if not match or _has_stray_sign(match["name"].strip(), targets):
            raise ErrbandError(
                f"Write a requirement as TARGET>=VALUE or TARGET<=VALUE, not as {text!r}. A range "
                "takes two requirements."
            )
        target, sign = find_target(match["name"].strip(), targets), match["sign"]
        value, side = read_amount(match["value"], target), 1 if sign[0] in ">≥" else -1
        if sign in "<>":  # a bound or an atom has a chance of its own
            value = math.nextafter(value, side * math.inf)
        low, high = ranges.get(target.label, (-math.inf, math.inf))
        low, high = (max(low, value), high) if side > 0 else (low, min(high, value))
        if low > high:
            raise ErrbandError(f"No value of {target.label!r} meets all its requirements.")
        ranges[target.label] = low, high
    return ranges


def _has_stray_sign(name: str, targets: Sequence[Target]) -> bool:
    (at,) = match_names([name], [target.label for target in targets])
    return at is None and any(sign in name for sign in "<>=≤≥")


def find_target(name: str, targets: Sequence[Target]) -> Target:
    """Find a target by its name, in any letter case."""
    labels = [target.label for target in targets]
    (at,) = match_names([name], labels)
    if at is None:
        raise ErrbandError(
            f"The model predicts {listing(labels)}, and not {name!r}.{nearest_hint(name, labels)}"
        )
    return targets[at]


def read_amount(text: str, target: Target) -> float:
    """Read a value of the target as it was typed, with or without a unit."""
    reading = parse_number(text := text.strip())
    if not reading or reading.qualifier or not math.isfinite(value := reading.value(".")):
        raise ErrbandError(f"{text!r} is not a number, which {target.label!r} needs.")
    if reading.needs == "?" and "," in text:
        raise ErrbandError(f"{text!r} could be {value:g} or {reading.comma:g}. Use no comma.")
    if not reading.unit:
        if target.unit == units.PERCENT and _looks_like_points(value, target):
            raise ErrbandError(
                f"{target.label!r} was written with percent signs, so {text} is {100 * value:g}%. "
                f"Write {text}% or {value / 100:g}, or {100 * value:g}% if you mean that."
            )
        return value
    if (factor := units.factor(reading.unit, target.unit)) is None:
        known = f"is in {target.unit}" if target.unit else "has no unit in the model"
        raise ErrbandError(f"{target.label!r} {known}, so give {text!r} as a plain number.")
    return value * factor


def _looks_like_points(value: float, target: Target) -> bool:
    """Say whether a bare value lies far from the fractions measured, and a hundredth of it less."""
    distance = abs(value - target.centre)
    return distance > max(_FAR * target.scale, abs(value / 100 - target.centre))
