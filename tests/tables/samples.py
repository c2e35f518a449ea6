"""Small tables made from text, and the notices given while they are read."""

import io
from contextlib import contextmanager

from errband.core.progress import Reporter, reporting
from errband.tables.reading import read_table


class _Listener(Reporter):
    def __init__(self):
        self.notices = []

    def notice(self, text):
        self.notices.append(text)


@contextmanager
def listening():
    """Collect the notices given inside the block."""
    listener = _Listener()
    with reporting(listener):
        yield listener.notices


def read(content, **options):
    """Read text or bytes as a file, and return the table and its notices in one string."""
    data = content.encode() if isinstance(content, str) else content
    with listening() as notices:
        table = read_table(io.BytesIO(data), **options)
    return table, "\n".join(notices)


def one_column(cells, name="x"):
    """Write cells as a tab-separated file, beside a column that says nothing about spelling."""
    return f"n\t{name}\n" + "".join(f"{row}\t{cell}\n" for row, cell in enumerate(cells))


def contents(table):
    """Return a table as lists, with None for a blank and ISO text for a date."""

    def plain(cell):
        if hasattr(cell, "isoformat"):
            return cell.isoformat().removesuffix("T00:00:00")
        return None if cell != cell else cell

    return {name: [plain(cell) for cell in table[name].tolist()] for name in table.names}


def read_cells(cells, name="x", **options):
    """Read one column, and return its values and the notices."""
    table, notices = read(one_column(cells, name), **options)
    return contents(table)[name], notices
