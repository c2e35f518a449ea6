"""Whatever a user can call has a docstring to learn from, whose example is true."""

import doctest
import inspect
from functools import cached_property

import pytest

import errband


def documented():
    """Yield each public class, function, method and property once, with its name."""
    seen = set()
    for name in errband.__all__:
        yield name, (thing := getattr(errband, name))
        bases = [b for b in getattr(thing, "__mro__", ()) if b.__module__.startswith("errband")]
        for base in (base for base in bases if base not in seen):
            seen.add(base)
            for key, member in vars(base).items():
                called = inspect.isfunction(member) and member.__module__.startswith("errband")
                if key[0] != "_" and (called or isinstance(member, property | cached_property)):
                    yield f"{name}.{key}", member


PUBLIC = dict(documented())


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_explains_each_parameter_and_the_result(name):
    thing, text = PUBLIC[name], inspect.getdoc(PUBLIC[name])
    assert isinstance(thing, type) or "Returns\n-------" in text
    if callable(thing) and not name.endswith(("Error", "Warning", "Table")):
        entries = [line.partition(" :")[0] for line in text.splitlines() if line[:1].strip()]
        named = {word.strip("*") for entry in entries for word in entry.split(", ")}
        assert set(inspect.signature(thing).parameters) - {"self"} <= named


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstrings_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted and not result.failed
