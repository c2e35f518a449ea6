"""The options that say what to fit, shared by the commands that fit a table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from errband.cli.completion import model_names
from errband.cli.table_options import failed_option, reading_options, role_options
from errband.core.errors import ErrbandError

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor
    from errband.tables.table import Table

Pair: TypeAlias = tuple[float | None, float | None]


@dataclass(frozen=True)
class FitRequest:
    """What the user asked to have fitted. In `bounds`, "" stands for every target."""

    targets: tuple[str, ...]
    model: str
    effort: str | None
    tune: bool
    bounds: dict[str, Pair]
    weight: str | None
    sds: tuple[str, ...]
    failed: tuple[str, ...]
    group: str | None
    time: str | None
    around: str | None
    no_calibration: bool
    allow_repeats: bool
    seed: int
    roles: dict[str, str]
    merge_case: bool
    reading: dict[str, Any]

    @property
    def about_rows(self) -> dict[str, Any]:
        """The arguments that `fit` and `check` share, besides the table and its targets."""
        given = {"groups": self.group, "time": self.time, "sample_weight": self.weight}
        return given | {"y_sd": self._sd_columns()}

    def _sd_columns(self) -> str | dict[str, str] | None:
        from errband.estimators.inputs import by_name

        entries = (split_target(entry, self.targets) for entry in self.sds)
        named = {name: column for name, column in entries if name}
        if len(named) < len(self.sds):
            if len(self.sds) > 1:
                raise ErrbandError("Give --sd once for each target, as TARGET=COLUMN.")
            return self.sds[0]
        named = by_name(named, self.targets, "y_sd")
        return (named if len(self.targets) > 1 else named.get(self.targets[0])) or None

    def _bounds(self) -> Any:
        from errband.estimators.inputs import by_name

        named = {name: pair for name, pair in self.bounds.items() if name}
        each = dict.fromkeys(self.targets, self.bounds.get(""))
        each |= by_name(named, self.targets, "bounds")
        return each if named and len(each) > 1 else each[self.targets[0]]

    def make_model(self) -> "BaseRegressor":
        """Return the unfitted model."""
        from errband.estimators.names import make_model

        bounds = self._bounds()
        model = make_model(self.model, tune=self.tune, bounds=bounds, random_state=self.seed)
        if self.allow_repeats and "allow_repeats" in model.get_params():  # others count all rows
            model.set_params(allow_repeats=True)
        for name, value in {"effort": self.effort, "around": self.around}.items():
            if value is not None and name not in model.get_params():
                raise ErrbandError(f"Only the default model takes --{name}, and not {self.model}.")
            if value is not None:
                model.set_params(**{name: value})
        if self.no_calibration:
            if "calibrate" not in model.get_params():
                raise ErrbandError("The default model is always calibrated. Give another --model.")
            model.set_params(calibrate=False)
        return model

    def read(self, source: str) -> "Table":
        """Read the table to fit."""
        from errband.tables.reading import read_table

        roles = self.roles | ({self.group: "category"} if self.group else {})
        if self.around and self.around not in self.targets:
            roles = {self.around: "number"} | roles
        declared: dict[str, Any] = self.reading | {
            "merge_case": self.merge_case,
            "failed": self.failed,
        }
        return read_table(source, target=self.targets, roles=roles, **declared)


def split_target(entry: str, targets: tuple[str, ...]) -> tuple[str, str]:
    """Split `[TARGET=]COLUMN`, where either name may hold a `=`. The target is "" if left out."""
    from errband.tables.names import match_names

    cuts = [(entry[:at], entry[at + 1 :]) for at, sign in enumerate(entry) if sign == "="]
    known = [cut for cut in cuts if match_names([cut[0]], targets) != [None]]
    if known:
        return known[-1]
    return cuts[0] if cuts and len(targets) > 1 else ("", entry)


def _parse_bounds(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Pair]:
    bounds = {}
    for name, _, text in (entry.rpartition("=") for entry in texts):
        try:
            low, high = (float(end) if end.strip() else None for end in text.split(":"))
        except ValueError:
            problem = f"write LOW:HIGH, such as 0:100 or 0:, not {text!r}."
            raise click.BadParameter(problem) from None
        bounds[name] = low, high
    return bounds


_OPTIONS = [
    click.option(
        "--target",
        "targets",
        metavar="COL",
        required=True,
        multiple=True,
        help="The column to predict. Repeatable.",
    ),
    click.option(
        "--model",
        metavar="NAME",
        default="default",
        shell_complete=model_names,
        help="Another model, such as pbp-1.",
    ),
    click.option(
        "--effort",
        type=click.Choice(["quick", "normal", "thorough"]),
        help="How long to work for accuracy. Default: normal.",
    ),
    click.option("--tune", is_flag=True, help="Tune a published model, as its paper does."),
    click.option(
        "--bounds",
        metavar="[TARGET=]LO:HI",
        multiple=True,
        callback=_parse_bounds,
        help="Limits that a target cannot pass. Either may be left out. Repeatable.",
    ),
    click.option("--weight", metavar="COL", help="How much each row matters. Not an input."),
    click.option(
        "--sd",
        "sds",
        metavar="[TARGET=]COL",
        multiple=True,
        help="Each measurement's known standard deviation. Not an input. Repeatable.",
    ),
    failed_option,
    click.option("--group", metavar="COL", help="Calibrate for new values of COL. Not an input."),
    click.option("--time", metavar="COL", help="Calibrate for rows that come later in COL."),
    click.option(
        "--around", metavar="COL", help="Keep another model's out-of-sample predictions, from COL."
    ),
    click.option("--no-calibration", is_flag=True, help="Fit a model exactly as published."),
    click.option("--allow-repeats", is_flag=True, help="Count even rows that look like copies."),
    click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="Default: 0."),
]


def fit_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add all the options of a fit. They arrive as `request`."""

    @wraps(function)
    def gather(*args: Any, **options: Any) -> None:
        request = FitRequest(**{name: options.pop(name) for name in FitRequest.__annotations__})
        function(*args, request=request, **options)

    command = role_options(reading_options(gather))
    for option in reversed(_OPTIONS):
        option(command)
    return command
