"""The one error and the one warning that errband raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class ErrbandError(ValueError):
    """Something that the user can put right. The message names the cause."""


class ErrbandWarning(UserWarning):
    """Something that the user should know, though the work went on."""


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the known name nearest to `name`, or "" if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    wanted = name.casefold()
    near = get_close_matches(wanted, by_folded, n=1, cutoff=0.6) or sorted(
        (folded for folded in by_folded if wanted and wanted in folded), key=len
    )
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""
