"""Records made without their constructors, which would be much of a single row's time.

Nothing is checked, so this is only for values that are sound by the way in which they were made.
"""

from typing import Any, TypeVar

Record = TypeVar("Record")


def unchecked(kind: type[Record], /, **fields: Any) -> Record:
    """Return `kind(**fields)`. A field that is left out must have a plain default."""
    record = object.__new__(kind)
    vars(record).update(fields)
    return record
