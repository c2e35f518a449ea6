"""Figures as people read them, and as JSON holds them."""

import math
from typing import Any


def rounded(value: float, digits: int = 3) -> str:
    """Write a value to `digits` significant digits, and a large one without an exponent."""
    text = f"{value:.{digits}g}"
    return f"{float(text):,.0f}" if "e+" in text and abs(value) < 1e12 else text


def plain_values(value: Any) -> Any:
    """Turn nested tuples into lists, and any figure that is not finite into None."""
    if isinstance(value, dict):
        return {key: plain_values(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain_values(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
