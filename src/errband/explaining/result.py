"""What an explanation holds."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from errband.core.arrays import Array, Floats
from errband.report.numbers import plain_values
from errband.tables.table import Table

LEVEL = 0.9


@dataclass(frozen=True)
class Share:
    """A group's share of the variance, `alone` and in `total`, with any 90% intervals."""

    alone: float
    total: float
    alone_interval: tuple[float, float] | None
    total_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Shares(Mapping[str, Share]):
    """Each group's share, under the group's name. The name of a member finds it too."""

    by_group: dict[str, Share]
    members: dict[str, tuple[str, ...]]

    def __getitem__(self, name: str) -> Share:
        holders = (group for group, members in self.members.items() if name in members)
        return self.by_group[next(holders, name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_group)

    def __len__(self) -> int:
        return len(self.by_group)

    def __repr__(self) -> str:
        return repr(self.by_group)

    def ranked(self) -> list[str]:
        """Return the groups' names, from the largest total share down."""
        return sorted(self.by_group, key=lambda name: -self.by_group[name].total)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The reasons for a model's predictions, as `explain` returns them, in the target's units.

    If no rows were given, the arrays have none.

    Attributes
    ----------
    target, unit : str
        What is predicted.
    groups : tuple of str
        The names of the columns of `contributions`. Most are one input's. Inputs that move together
        have one name, such as "carat + x + y + z".
    members : dict
        The inputs in each group.
    remainder : str or None
        In a wide table, the group that joins all the inputs of little effect.
    shares : mapping
        By the name of a group or of a member: its share of the variance of the predictions, `alone`
        and in `total` with its interactions, and the 90% `alone_interval` and `total_interval`.
        Those two are None for a model without joint draws.
    reference_rows : int
        The number of rows that stand for what is usual.
    baseline, width_baseline : float
        Their mean prediction, and the mean width of their 90% intervals.
    contributions, width_contributions : arrays of shape (rows, groups)
        Shapley values. With its baseline, a line adds up to the row's prediction, or to its width.
    contribution_error : float
        The typical standard error of a contribution, which is estimated from a sample.
    inputs : Table
        The rows, as the model reads them.
    prediction, lower, upper, noise_std, model_std, flags : arrays of shape (rows,)
        What the model says of them.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import explain, make_model
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = make_model("ridge").fit(X, 2 * X[:, 0] + X[:, 1])
    >>> result = explain(model, [[1.0, -1.0]])
    >>> result.groups, result.contributions.round()
    (('x0', 'x1'), array([[ 2., -1.]]))
    """

    target: str
    unit: str
    groups: tuple[str, ...]
    members: dict[str, tuple[str, ...]]
    remainder: str | None
    shares: Shares
    reference_rows: int
    baseline: float
    width_baseline: float
    contributions: Floats
    width_contributions: Floats
    contribution_error: float
    inputs: Table
    prediction: Floats
    lower: Floats
    upper: Floats
    noise_std: Floats
    model_std: Floats
    flags: Array

    def __repr__(self) -> str:
        return f"Explanation({self.target!r}, groups={len(self.groups)}, rows={len(self.inputs)})"

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, as `errband explain --json` prints them.

        Returns
        -------
        dict
            The figures for the model, and a list of `rows`. Each row is numbered as a spreadsheet
            shows it.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import explain, make_model
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> model = make_model("ridge").fit(X, 2 * X[:, 0] + X[:, 1])
        >>> round(explain(model).to_dict()["shares"]["x0"]["total"], 1)
        0.8
        """
        names = ("target", "unit", "groups", "members", "remainder", "reference_rows")
        figures = ("baseline", "width_baseline", "contribution_error")
        shares = {name: asdict(share) for name, share in self.shares.by_group.items()}
        rows = [self._row(at) for at in range(len(self.inputs))]
        own = {name: getattr(self, name) for name in names + figures}
        return plain_values(own | {"shares": shares, "rows": rows})

    def _row(self, at: int) -> dict[str, Any]:
        def by_group(values: Floats) -> dict[str, float]:
            return dict(zip(self.groups, values[at].tolist(), strict=True))

        return {
            "row": self.inputs.origin.row(at),
            "prediction": float(self.prediction[at]),
            "lower": float(self.lower[at]),
            "upper": float(self.upper[at]),
            "noise_sd": float(self.noise_std[at]),
            "model_sd": float(self.model_std[at]),
            "flags": self.flags[at],
            "contributions": by_group(self.contributions),
            "width_contributions": by_group(self.width_contributions),
        }
