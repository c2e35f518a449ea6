"""Checking an option's value, and naming it as its user knows it: as a flag, or an argument."""

import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any

from errband.core.errors import ErrbandError, nearest_hint

_FLAGS = {"groups": "--group", "n": "-n", "sums": "--sum", "y": "--target"}
_FLAGS |= {"sample_weight": "--weight", "y_sd": "--sd", "censoring": "--censored"}
_in_command = ContextVar("in_command", default=False)


@contextmanager
def naming_flags() -> Iterator[None]:
    """Have the messages inside the block name flags, as a command's should."""
    token = _in_command.set(True)
    try:
        yield
    finally:
        _in_command.reset(token)


def spelled(in_command: str, in_python: str) -> str:
    """Choose between two ways of saying the same thing."""
    return in_command if _in_command.get() else in_python


def option(name: str, value: Any = None) -> str:
    """Write `--allow-repeats` or `allow_repeats=True`, and `--level` or `level`."""
    flag = _FLAGS.get(name) or "--" + name.replace("_", "-")
    if value is None:
        return spelled(flag, name)
    return spelled(
        flag if value is True else f"{flag} {shlex.quote(str(value))}", f"{name}={value!r}"
    )


def reading_option(name: str, value: Any = None) -> str:
    """Name an option that in Python belongs to `read_table`."""
    return spelled(
        option(name, value), f"read_table({option(name, value)}{'=...' * (value is None)})"
    )


def role_option(role: str, column: str = "COLUMN") -> str:
    """Write the option that gives a column a role."""
    flag = option("drop" if role == "ignored" else role, column)
    return spelled(flag, f"roles={{{column!r}: {role!r}}}")


def design_round_these() -> str:
    """Say how to get another batch from runs that no model can be fitted to."""
    how = spelled("`errband design --pending FILE`", "errband.design(n, pending=runs, ...)")
    return f"To go on with a campaign, fill the space round these runs with {how}."


def check_count(name: str, value: Any, most: int) -> None:
    """Refuse an option that is not a whole number from 1 to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise ErrbandError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Refuse an option that is not True or False, Python's or NumPy's."""
    if type(value).__name__ != "bool":
        raise ErrbandError(f"{name} must be True or False, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse an option that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed, hint = ", ".join(map(repr, choices)), nearest_hint(str(value), choices)
        raise ErrbandError(f"{name} must be one of {listed}, not {value!r}.{hint}")


def check_level(level: Any) -> None:
    """Refuse a share for an interval that is not one number between 0 and 1."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        percent = isinstance(level, Real) and 1 < float(level) < 100
        hint = f" For {level:g}%, give {level / 100:g}." if percent else ""
        raise ErrbandError(f"{option('level')} must be between 0 and 1, not {level}.{hint}")
