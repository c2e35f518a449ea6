"""Reading specifications."""

from math import inf

import pytest

from errband import ErrbandError
from errband.distributions.target import Target
from errband.estimators.requirements import read_requirements

TARGETS = [Target("Yield", "%", centre=0.6, scale=0.2), Target("mass (dry)", "g"), Target("pH")]


def test_requirements_become_ranges_in_the_models_units():
    texts = ["yield >= 80%", "mass (dry)≤500 mg", "pH>=6,5", "pH<=7.5", "ph<=8"]
    assert read_requirements(texts, TARGETS) == {
        "Yield": (0.8, inf),
        "mass (dry)": (-inf, 0.5),
        "pH": (6.5, 7.5),
    }
    assert read_requirements("pH>0", TARGETS)["pH"][0] > 0


def test_a_bare_number_is_not_taken_for_a_hundred_times_a_small_percentage():
    trace = [Target("impurity", "%", centre=0.003, scale=0.003)]
    assert read_requirements("impurity<=0.005", trace) == {"impurity": (-inf, 0.005)}
    with pytest.raises(ErrbandError, match=r"0\.5 is 50%"):
        read_requirements("impurity<=0.5", trace)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ("yield>=80", "Write 80% or 0.8"),
        ("pH=7", "TARGET>=VALUE"),
        ("6<=pH<=8", "A range takes two"),
        ("cost<=3", "not 'cost'"),
        ("pH<=high", "not a number"),
        ("pH<=1,200", "no comma"),
        ("pH<=7 g", "plain number"),
        (["pH>=8", "pH<=7"], "No value"),
    ],
)
def test_a_bad_requirement_names_its_fault(texts, cause):
    with pytest.raises(ErrbandError, match=cause):
        read_requirements(texts, TARGETS)
