"""Making sure that a worker runs the very model that the driver means."""

import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_limits

from errband.bench.identity import forget_models, recipe_of
from errband.bench.models import Model
from errband.core.errors import ErrbandError

_lock = threading.Lock()
_copies: list[tempfile.TemporaryDirectory[str]] = []  # each is deleted when the worker ends


def match_driver(model: Model, recipe: str, sources: dict[str, str]) -> None:
    """Check the model against the driver's `recipe`.

    A worker that lacks the user's files, or has other versions of them, takes a copy of `sources`.
    """
    with _lock:
        if sources and not _matches(model, recipe):
            _import_from_copy(sources)
        if recipe_of(model) != recipe:
            raise ErrbandError(
                f"The worker's {model.name} differs from the driver's. Install the same versions "
                "on both, and see that the model's settings are not random."
            )
        _limit_threads(model, threading.get_ident())


def _matches(model: Model, recipe: str) -> bool:
    try:
        return recipe_of(model) == recipe
    except ErrbandError:
        return False


def _import_from_copy(sources: dict[str, str]) -> None:
    _copies.append(tempfile.TemporaryDirectory(prefix="errband-model-"))
    for relative, text in sources.items():
        path = Path(_copies[-1].name, relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        sys.modules.pop(
            relative.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None
        )
    sys.path.insert(0, _copies[-1].name)
    forget_models()


@cache
def _limit_threads(_model: Model, _thread: int) -> None:
    """Once for each model, which may load another library, and each thread, for OpenMP's sake."""
    threadpool_limits(1)
