"""LAPACK and L-BFGS-B, which report a failure in a status, made to raise it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError


class LapackError(ErrbandError, np.linalg.LinAlgError):
    """A matrix that rounding has spoilt."""


def call_lapack(routine: str, *arguments: Any, **options: Any) -> Floats:
    """Return the first output of a LAPACK routine, or raise if it failed."""
    result, *_, status = getattr(lapack, routine)(*arguments, **options)
    if status:
        raise LapackError(
            f"The model's linear algebra failed ({routine}, status {status}). Look for values of "
            "an absurd size."
        )
    return result


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    bounds: Sequence[tuple[float, float]] | None = None,
    **options: float,
) -> Floats:
    """Descend by L-BFGS-B, and return the best point. `objective` gives a value and a gradient.

    A point where the objective cannot be computed counts as uphill, since a NaN would end the
    search where it stands. Inside bounds, the first step is long and can reach one.
    """
    values: list[float] = []
    failures = 0

    def guarded(point: Floats) -> tuple[float, Floats]:
        nonlocal failures
        try:
            with np.errstate(all="ignore"):
                value, gradient = objective(point)
            if np.isfinite(value) and np.isfinite(gradient).all():
                values.append(value)
                return value, gradient
        except np.linalg.LinAlgError:
            pass
        if not values:
            raise _stuck()
        failures += 1
        away = point - start
        return values[0] + float(away @ away), 2 * away

    found = minimize(guarded, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    # Running out of steps, or of digits near the optimum, still leaves a good point.
    if failures and found.fun >= values[0]:
        raise _stuck()
    return found.x


def _stuck() -> ErrbandError:
    return ErrbandError(
        "The model could not be tuned, since its likelihood cannot be computed for these rows. "
        "Look for values of an absurd size."
    )
