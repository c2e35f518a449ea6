"""Taking a caller's arrays without losing what NumPy's conversions drop: a mask, or an index."""

from typing import Any

import numpy as np

from errband.core.errors import ErrbandError


def unmasked(values: Any) -> Any:
    """Put a blank in place of each masked entry. Anything else is returned as it is."""
    if not np.ma.isMaskedArray(values):
        return values
    if values.dtype.kind in "Mm":
        return values.filled(values.dtype.type("NaT"))
    if values.dtype.kind in "biuf":
        return np.ma.filled(values.astype(np.float64), np.nan)
    return np.where(np.ma.getmaskarray(values), None, values.data.astype(object))  # type: ignore[call-overload]


def check_same_order(X: Any, values: Any, name: str = "y") -> None:
    """Refuse pandas values that have the rows of `X` in another order, since both pairings fit."""
    first, second = (getattr(part, "index", None) for part in (X, values))
    if not (hasattr(first, "isin") and hasattr(second, "isin")):
        return
    assert first is not None and second is not None
    alike = len(first) == len(second) and first.nlevels == second.nlevels
    if alike and not first.equals(second) and first.isin(second).all() and second.isin(first).all():
        raise ErrbandError(
            f"The index of {name} has the labels of X's in another order. Give "
            f"{name}.loc[X.index] to pair the rows by label, or {name}.to_numpy() to pair them by "
            "position."
        )
