"""An explanation as tables and sentences, for the terminal and the page alike."""

import textwrap
from collections.abc import Mapping

import numpy as np

from errband.explaining.result import Explanation
from errband.report.numbers import rounded
from errband.report.tabular import Row, Tabular
from errband.tables.cells.units import PERCENT
from errband.tables.column import NUMBER, Column
from errband.tables.names import listing

SHOWN_ROWS = 10
_WIDTH, _SHOWN_GROUPS, _SHOWN_VALUES = 100, 10, 5


def explanation_text(found: Mapping[str, Explanation]) -> str:
    """Each target's shares, and its first rows, as plain text."""
    parts = []
    for one in found.values():
        parts += [_wrapped(opening(one)), shares_grid(one).as_text(_WIDTH)]
        parts += [row_grid(one, at).as_text(_WIDTH) for at in range(len(one.inputs))[:SHOWN_ROWS]]
        parts += [_wrapped(rows_note(one))] if len(one.inputs) else []
    return "\n".join(parts).rstrip()


def opening(found: Explanation) -> str:
    """Say what is explained, against what, and which inputs are taken together."""
    unit = f", in {found.unit}," if found.unit not in ("", PERCENT) else ""
    usual = amount(found, found.baseline)
    tied = (
        f" {listing(members, 12)} move together, so they are explained as one."
        for name, members in found.members.items()
        if len(members) > 1 and name != found.remainder
    )
    return (
        f"Over {found.reference_rows:,} reference rows, the mean prediction of {found.target!r}"
        f"{unit} is {usual}.{''.join(tied)}"
    )


def shares_grid(found: Explanation) -> Tabular:
    """The groups' shares, from the largest down."""
    drawn = any(share.total_interval for share in found.shares.values())

    def cells(share: float, interval: tuple[float, float] | None) -> list[str]:
        return [f"{share:.1%}"] + (["{:.1%} to {:.1%}".format(*interval)] if interval else [])

    rows = []
    for name in found.shares.ranked():
        share = found.shares[name]
        figures = cells(share.alone, share.alone_interval) + cells(
            share.total, share.total_interval
        )
        rows.append(Row((_short(name, 52), *figures)))
    header = ("", "alone", *["90% interval"] * drawn, "total", *["90% interval"] * drawn)
    note = (
        "The total adds an input's interactions with the others. These are shares of what the "
        "model predicts, without the noise, and they need not be causes."
    )
    if not any(share.total for share in found.shares.values()):
        note = "The model predicts the same for every row."
    elif not drawn:
        note += " This model has no joint draws, so they have no intervals."
    return Tabular("Shares of the variance", header, tuple(rows), note)


def row_grid(found: Explanation, at: int) -> Tabular:
    """One row's way from the baseline to its prediction, and to its interval's width."""

    def line(name: str, value: str, figures: list[float], sign: str = "") -> Row:
        return Row((_short(name), _short(value), *(amount(found, f, sign) for f in figures)))

    shown, rest = leading_groups(found, at)
    both = np.c_[found.contributions[at], found.width_contributions[at]]
    rows = [line("usual", "", [found.baseline, found.width_baseline])]
    rows += [line(found.groups[g], values_of(found, at, g), both[g].tolist(), "+") for g in shown]
    rows += [line(f"{len(rest)} others", "", both[rest].sum(axis=0).tolist(), "+")] * bool(rest)
    rows += [line("this row", "", [found.prediction[at], found.upper[at] - found.lower[at]])]
    header = ("", "value", "prediction", "width")
    ends = " to ".join(amount(found, end[at]) for end in (found.lower, found.upper))
    title = f"Row {found.inputs.origin.row(at)}: {amount(found, found.prediction[at])} ({ends})"
    return Tabular(title, header, tuple(rows), _width_note(found, at), labels=2)


def rows_note(found: Explanation) -> str:
    """Say how exact the contributions are, and where the other rows can be found."""
    count, error = len(found.inputs), found.contribution_error
    doubt = amount(found, max(2 * error, _step(found) / 10))
    precision = "exact to the digits shown" if error < _step(found) / 40 else f"to about ±{doubt}"
    note = (
        f"The width is that of the 90% interval. The contributions are Shapley values, {precision}."
    )
    if count > SHOWN_ROWS:
        note += f" These are the first {SHOWN_ROWS} of {count:,} rows. The JSON has them all."
    return note


def leading_groups(found: Explanation, at: int) -> tuple[list[int], list[int]]:
    """Return the groups that do most to a row or its width, largest first, and the others."""
    size = np.abs(found.contributions[at])
    order = np.argsort(-np.maximum(size, np.abs(found.width_contributions[at]))).tolist()
    count = len(order) if len(order) == _SHOWN_GROUPS + 1 else _SHOWN_GROUPS
    return sorted(order[:count], key=lambda group: -size[group]), order[count:]


def values_of(found: Explanation, at: int, group: int) -> str:
    """Spell a row's values in one group, unless they are too many."""
    members = found.members[found.groups[group]]
    few = members if len(members) <= _SHOWN_VALUES else ()
    return ", ".join(_cell(found.inputs.column(name), at) for name in few)


def amount(found: Explanation, value: float, sign: str = "") -> str:
    """Write an amount of the target. All have the same decimals, so that a column adds up."""
    kind, scale = ("%", 100) if found.unit == PERCENT else ("f", 1)
    decimals = -int(np.floor(np.log10(_step(found) * scale)))
    if not -9 <= decimals <= 9:
        return f"{value:{sign}.4g}"
    return f"{value:{sign}z,.{max(decimals, 0)}{kind}}"


def _step(found: Explanation) -> float:
    """Return the smallest amount worth showing."""
    return found.width_baseline / 100 or 1.0


def _width_note(found: Explanation, at: int) -> str:
    noise, model = found.noise_std[at] ** 2, found.model_std[at] ** 2
    share = noise / (noise + model or 1)
    note = (
        f"Noise makes up {share:.0%} of this row's uncertainty, and the model's own doubt, which "
        f"more rows like it would reduce, {1 - share:.0%}."
    )
    return note + (f" Flags: {found.flags[at]}." if found.flags[at] else "")


def _cell(column: Column, at: int) -> str:
    if column.kind != NUMBER or np.isnan(value := column.numbers[at]):
        return column.cell(at) or "(blank)"
    if column.unit == PERCENT:
        return f"{rounded(100 * value, 6)}%"
    return f"{rounded(value, 6)} {column.unit}".strip()


def _short(text: str, longest: int = 36) -> str:
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def _wrapped(text: str) -> str:
    return textwrap.fill("".join(c if c.isprintable() else " " for c in text), _WIDTH) + "\n"
