"""What users may rely on. It is what the manual shows: take a line back only with an upgrade step.

After adding to the surface, run this file as a program to pin it again.
"""

import inspect
from pathlib import Path

import click

import errband
from errband.cli.main import cli
from errband.estimators.names import example_names
from errband.tuning.optimizer import Trial

PINNED = Path(__file__).with_name("public_surface.txt")
# Results that users get but do not build, with the members that the manual names.
RESULTS = {
    errband.CheckResult: (
        "verdict advice rows tested coverage coverage_interval rmse log_likelihood crps to_dict"
    ),
    errband.Table: "names drop take to_pandas to_polars",
    errband.Suggestions: "rows positions prediction lower upper model_sd score p_best flags",
    Trial: "params score",
}


def signature(function):
    plain = inspect.signature(function).replace(return_annotation=inspect.Signature.empty)
    parameters = [p.replace(annotation=p.empty) for p in plain.parameters.values()]
    return str(plain.replace(parameters=[p for p in parameters if p.name not in ("self", "cls")]))


def members(kind):
    """Each public method and property that errband defines, and not scikit-learn."""
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        member = getattr(kind, name, None) if owner.__module__.startswith("errband") else None
        if isinstance(member, property) and not name.startswith("_"):
            yield name
        elif callable(member) and member.__module__.startswith("errband") and name[0] != "_":
            yield name + signature(member)


def library():
    for name in errband.__all__:
        thing = getattr(errband, name)
        if isinstance(thing, type) and issubclass(thing, Exception):
            yield f"{name}: {thing.__base__.__name__}"
        elif thing in RESULTS:
            yield name
        elif isinstance(thing, type):
            yield name if thing is errband.Predictive else name + signature(thing)
            yield from (f"{name}.{member}" for member in members(thing))
        else:
            yield name + signature(thing)
    for kind, names in RESULTS.items():
        known = {*dir(kind), *kind.__annotations__}
        yield from (f"{kind.__name__}.{name}" for name in names.split() if name in known)
    yield from (f"model {name}" for name in example_names() if not name.endswith("-1"))


def commands(command=cli, path="errband"):
    for parameter in command.params:
        words = [path, *parameter.opts] if isinstance(parameter, click.Option) else [path, "takes"]
        if isinstance(parameter, click.Argument):
            words.append(parameter.name)
        elif parameter.is_flag:
            words.append("(flag)")
        elif isinstance(parameter.default, str | int | float):
            words.append(f"= {parameter.default}")
        words += ["(required)"] * parameter.required + ["(repeatable)"] * parameter.multiple
        yield " ".join([*words, *getattr(parameter.type, "choices", ())])
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), f"{path} {name}")


def test_the_public_names_signatures_and_flags_are_as_pinned():
    assert [*library(), *commands()] == PINNED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in (*library(), *commands())), "utf-8")
