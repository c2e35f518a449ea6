"""Progress and notices, sent to whoever is listening. The library alone shows no progress."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

from errband.core.errors import ErrbandWarning

Advance: TypeAlias = Callable[[float], None]
_PACKAGE = str(Path(__file__).parents[1])


class Reporter:
    """The library's listener. The commands install a subclass that draws on standard error."""

    def notice(self, text: str) -> None:
        """Pass on something that the user should know about their data or result."""
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
            level, frame = level + 1, frame.f_back
        warnings.warn(text, ErrbandWarning, stacklevel=level)

    def result(self, text: str) -> None:
        """Give a finding that the work was asked for."""
        self.status(text)

    def status(self, text: str) -> None:
        """Explain a wait."""
        print(f"errband: {text}", file=sys.stderr)

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        """Follow a piece of work."""
        yield lambda _amount: None


class Muted(Reporter):
    """A listener for inner fits, whose notices the outer work has already given."""

    def notice(self, text: str) -> None:
        """Drop the notice."""


class _Collector(Reporter):
    """Keeps the notices, and passes all else on."""

    def __init__(self, outer: Reporter, lead: str) -> None:
        self._outer, self._lead, self.said = outer, lead, list[str]()

    def notice(self, text: str) -> None:
        self.said.append(text)

    def result(self, text: str) -> None:
        self._outer.result(self._lead + text)

    def status(self, text: str) -> None:
        self._outer.status(text)

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        with self._outer.task(description, total) as advance:
            yield advance


_reporter: ContextVar[Reporter] = ContextVar("reporter", default=Reporter())  # noqa: B039


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send all progress and notices inside the block to `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


@contextmanager
def collecting(lead: str = "") -> Iterator[list[str]]:
    """Keep the block's notices in a list, in place of giving them. `lead` starts each result."""
    with reporting(collector := _Collector(_reporter.get(), lead)):
        yield collector.said


@contextmanager
def once_each() -> Iterator[None]:
    """Give each of the block's notices once, when it ends."""
    with collecting() as said:
        yield
    for text in dict.fromkeys(said):
        notice(text)


def notice(text: str) -> None:
    """Tell the user something: a warning in the library, a line on standard error in a command."""
    _reporter.get().notice(text)


def result(text: str) -> None:
    """Give a finding, which a command prints on standard output."""
    _reporter.get().result(text)


def status(text: str) -> None:
    """Explain a wait."""
    _reporter.get().status(text)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Open a progress bar: `with task("Training", 40) as advance: ...; advance(1)`."""
    return _reporter.get().task(description, total)
