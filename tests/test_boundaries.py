"""Boundaries inside the source that import-linter cannot see."""

import ast
from pathlib import Path

import errband

ROOT = Path(errband.__file__).parent


def attributes():
    """Yield the package, the place and the node of each attribute that is not the object's own."""
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "cls"):
                yield path.relative_to(ROOT).parts[0], f"{path.name}:{node.lineno}", node


def test_no_package_calls_a_private_method_of_another():
    homes = {}
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.FunctionDef) and node.name[0] == "_" != node.name[1]:
                homes.setdefault(node.name, set()).add(path.relative_to(ROOT).parts[0])
    homes.pop("_fields", None)  # also a public name of every NamedTuple
    assert "estimators" in homes["_predict"]
    assert not [
        at for package, at, node in attributes() if package not in homes.get(node.attr, [package])
    ]
