"""Rows as a matrix, with a record of every cell that training gave no ground for."""

from typing import NamedTuple

import numpy as np

from errband.core.arrays import Bools, Floats


class Encoded(NamedTuple):
    """`matrix` is (rows, matrix columns), finite and unscaled. The masks are (rows, input columns).

    `unseen` marks a level that training never had, `blank` a blank where it had none, `outside` a
    value past its range (any other value, for a constant), `in_gap` one in a very wide gap, and
    `unread` a cell that was not exact.
    """

    matrix: Floats
    names: tuple[str, ...]
    unseen: Bools
    blank: Bools
    outside: Bools
    in_gap: Bools
    unread: Bools

    @property
    def unknown(self) -> Bools:
        """The cells for which the matrix holds only a placeholder."""
        return self.unseen | self.blank

    def flags(self) -> list[str]:
        """Return each row's flags, such as `unseen_level:ligand; out_of_range:temperature`."""
        masks = {
            "unseen_level": self.unseen,
            "blank": self.blank & ~self.unread,
            "out_of_range": self.outside,
            "in_gap": self.in_gap,
            "inexact": self.unread,
        }
        entries: dict[int, list[str]] = {}
        for flag, mask in masks.items():
            if not np.count_nonzero(mask):
                continue
            labels = [f"{flag}:{name}" for name in self.names]
            for row, column in np.argwhere(mask).tolist():
                entries.setdefault(row, []).append(labels[column])
        flags = [""] * len(self.matrix)
        for row, found in entries.items():
            flags[row] = "; ".join(found)
        return flags
