"""The one error and the one warning that errband raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class ErrbandError(ValueError):
    """Something that the user can put right. The message names the cause.

    It is a `ValueError`. The commands print it as one line, and exit with status 2.

    Examples
    --------
    >>> from errband import ErrbandError, make_model
    >>> try:
    ...     make_model("ridg")
    ... except ErrbandError as error:
    ...     print(str(error).partition("?")[0])
    There is no model 'ridg'. Did you mean 'ridge'
    """


class ErrbandWarning(UserWarning):
    """Something that the user should know, though the work went on.

    It is a `UserWarning`. The commands print it as a note on standard error.

    Examples
    --------
    >>> import warnings
    >>> from errband import ErrbandWarning, make_model
    >>> with warnings.catch_warnings(record=True, action="always", category=ErrbandWarning) as said:
    ...     model = make_model("ridge").fit([[1], [2], [3], [4]], [1.0, 2.1, 2.9, None])
    >>> print(said[0].message)
    Left out 1 of 4 rows, which have no target.
    """


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the known name nearest to `name`, or "" if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    wanted = name.casefold()
    near = get_close_matches(wanted, by_folded, n=1, cutoff=0.6) or sorted(
        (folded for folded in by_folded if wanted and wanted in folded), key=len
    )
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""
