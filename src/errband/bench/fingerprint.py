"""What a user's own model is made of, so that a change to it is noticed.

We keep a revision number for our models. Other people's have none, so we read their settings, their
source files and the local files that those import, and note the versions of the installed packages.
"""

import ast
import importlib.metadata
import importlib.util
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path

import numpy as np

from errband.bench.hashing import digest

_DEEPEST_SETTING = 6


@dataclass(frozen=True)
class Code:
    """Local source text by its path from the import root, and the installed packages it imports."""

    sources: dict[str, str]
    packages: frozenset[str]

    def versions(self) -> dict[str, list[str]]:
        """The version of each distribution behind `packages`."""
        return {name: _versions(name) for name in sorted(self.packages)}

    @cached_property
    def portable_sources(self) -> dict[str, str]:
        """What a worker can be sent. A package with compiled modules would not work from it."""
        compiled = set(filter(_has_compiled_modules, {p.partition("/")[0] for p in self.sources}))
        return {p: text for p, text in self.sources.items() if p.partition("/")[0] not in compiled}


@cache
def trace_imports(*modules: str) -> Code:
    """Follow the import statements of `modules` through every local file, without running any."""
    sources: dict[str, str] = {}
    packages: set[str] = set()
    waiting, seen = list(modules), set()
    while waiting:
        name = waiting.pop()
        if name in seen or name.partition(".")[0] in {*sys.stdlib_module_names, "__main__", ""}:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        spec = _find(name)
        if spec is None or spec.origin is None:
            continue
        if name.partition(".")[0] == "errband" or _is_installed(name, Path(spec.origin)):
            packages.add(name.partition(".")[0])
        elif (source := _read_source(spec)) is not None:
            is_package = spec.submodule_search_locations is not None
            sources[name.replace(".", "/") + ("/__init__.py" if is_package else ".py")] = source
            waiting.extend(_imported_names(source, name if is_package else name.rpartition(".")[0]))
    return Code(sources, frozenset(packages))


def describe_settings(value: object, depth: int = 0) -> object:
    """`value` as JSON that is the same in every process, and so holds no memory address."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist()) if value.dtype == object else digest(np.asarray(value))
    kind = value if hasattr(value, "__qualname__") else type(value)
    name = f"{getattr(kind, '__module__', '')}.{getattr(kind, '__qualname__', '')}"
    if depth == _DEEPEST_SETTING or kind is value:
        return name
    if isinstance(value, list | tuple):
        return [describe_settings(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {str(key): describe_settings(item, depth + 1) for key, item in value.items()}
    if hasattr(value, "get_params"):
        settings = value.get_params(deep=False)
    else:
        # Arrays are left out, since they may be weights that start at random.
        settings = {
            key: item
            for key, item in getattr(value, "__dict__", {}).items()
            if not key.startswith("_") and not isinstance(item, np.ndarray)
        }
    revision = describe_settings(getattr(value, "revision", None), depth + 1)
    return [name, revision, describe_settings(settings, depth + 1)]


def _find(name: str) -> ModuleSpec | None:
    # `find_spec` would import the parents of a dotted name.
    parent, _, last = name.rpartition(".")
    if not parent:
        with suppress(ImportError, ValueError):
            return importlib.util.find_spec(name)
        return None
    above = _find(parent)
    if above is None or above.submodule_search_locations is None:
        return None
    return PathFinder.find_spec(last, list(above.submodule_search_locations))


def _read_source(spec: ModuleSpec) -> str | None:
    get_source = getattr(spec.loader, "get_source", None)
    return get_source(spec.name) if get_source else None


def _imported_names(source: str, package: str) -> Iterator[str]:
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    relative = "." * node.level + (node.module or "")
                    module = importlib.util.resolve_name(relative, package)
                    yield module
                    yield from (f"{module}.{alias.name}" for alias in node.names)


def _is_installed(module: str, file: Path) -> bool:
    """Whether an installer put the file there: in Python's own folders, or any on its path."""
    roots = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("platlib")]
    if any(file.is_relative_to(root) for root in roots):
        return True
    folder = file.parents[module.count(".") + file.name.startswith("__init__.")]
    return module.partition(".")[0] in _installed_in(folder)


@cache
def _installed_in(folder: Path) -> set[str]:
    """The top-level names that the metadata in `folder` claims.

    An editable install stays the user's code. Its metadata lies elsewhere, or lists its sources.
    """
    names: set[str] = set()
    for each in importlib.metadata.distributions(path=[str(folder)]):
        if each.read_text("SOURCES.txt") is None:
            listing = each.read_text("RECORD") or each.read_text("top_level.txt") or ""
            names.update(re.findall(r"^(\w+)(?:[/.]|$)", listing, re.MULTILINE))
    return names


def _has_compiled_modules(package: str) -> bool:
    spec = _find(package) if package.isidentifier() else None
    folders = (spec.submodule_search_locations if spec else None) or ()
    files = (file for folder in folders for file in Path(folder).rglob("*"))
    return any(file.name.endswith(tuple(EXTENSION_SUFFIXES)) for file in files)


@cache
def _versions(package: str) -> list[str]:
    try:
        found = [importlib.metadata.distribution(package)]
    except importlib.metadata.PackageNotFoundError:
        # Slow, so kept for a package that is named unlike its distribution.
        names = importlib.metadata.packages_distributions().get(package, [])
        found = [importlib.metadata.distribution(name) for name in sorted(names)]
    # Work in progress is installed again under one version number, so its files' hashes count too.
    records = [(each.read_text("RECORD") or "").splitlines() for each in found]
    hashes = sorted(line for record in records for line in record if line.startswith(package))
    return [
        *(each.version for each in found),
        digest([h for h in hashes if ".dist-info/" not in h and "=" in h]),
    ]
