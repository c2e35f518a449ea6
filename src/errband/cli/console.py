"""Progress and notices on standard error: a bar in a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from errband.core.progress import Advance, Reporter


def plain(text: str) -> str:
    """Put text on one line, with no character that a terminal would obey."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


class ConsoleReporter(Reporter):
    """Gives each notice once, and follows only the outermost task."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._busy = False
        self._said: set[str] = set()

    def notice(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            print(f"Note: {plain(text)}", file=sys.stderr)

    def result(self, text: str) -> None:
        print(plain(text))

    def status(self, text: str) -> None:
        if not self._quiet:
            print(plain(text), file=sys.stderr)

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        if self._quiet or self._busy:
            yield lambda _amount: None
            return
        self._busy = True
        try:
            if sys.stderr.isatty():
                with _bar(description, total) as advance:
                    yield advance
            else:
                self.status(f"{description}...")
                yield lambda _amount: None
        finally:
            self._busy = False


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(escape(plain(description)), total=total)
        yield lambda amount: bars.advance(bar, amount)
