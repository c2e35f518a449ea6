import sys
from importlib.machinery import EXTENSION_SUFFIXES

import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

from errband.bench import fingerprint
from errband.bench.identity import forget_models, version_of
from errband.bench.models import Model, parse_models
from errband.core.errors import ErrbandError
from errband.estimators.baselines import BaselineRegressor

SOURCE = """
class Mine:
    def fit(self, X, y):
        from .parts import helper
    def predict(self, X, return_std=False): ...
"""


def pipeline():
    return make_pipeline(QuantileTransformer(), GaussianProcessRegressor(random_state=99))


@pytest.fixture
def fresh_version():
    def version(name):
        forget_models()
        return version_of(Model.parse(name))

    yield version
    version("constant")


@pytest.fixture
def importable(monkeypatch):
    monkeypatch.setitem(sys.modules, "these_tests", sys.modules[__name__])


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("bn-bo-2:width=9,slice_sampling=False,tune=True", "bn-bo-2:tune=true,slice=false,width=9"),
        ("map-1:tune=false,slice=true", "map-1"),
        ("a.b:make:tune=false", "a.b:make:tune=false"),
    ],
)
def test_a_recipe_has_one_name(spelling, name):
    assert Model.parse(spelling).name == name


def test_commas_separate_both_models_and_options():
    listed = parse_models(["gp,map-2:tune=true,width=9,a.b:make:k=1,j=2,pbp-1:width=3", "gp"])
    names = ["gp", "map-2:tune=true,width=9", "a.b:make:j=2,k=1", "pbp-1:width=3"]
    assert [model.name for model in listed] == names


def test_the_seed_reaches_every_step_of_a_pipeline(importable):
    assert [step.random_state for step in Model.parse("these_tests:pipeline").build(7)] == [7, 7]


def test_options_reach_a_factory_as_values():
    model = Model.parse("sklearn.linear_model:BayesianRidge:tol=1e-2,fit_intercept=false").build(0)
    assert (model.tol, model.fit_intercept) == (0.01, False)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rigde", "Did you mean 'ridge'"),
        ("ridge:tune", "name=value"),
        ("a:b:c", "Cannot read"),
        ("gp:tune=", "Cannot read"),
        ("gp:random_state=3", "--seed"),
        ("no_such_module:make", "Cannot import 'no_such_module'"),
        ("sklearn.linear_model:Nothing", "no class or function 'Nothing'"),
        ("sklearn.linear_model:BayesianRidge:depth=2", "could not be made: TypeError"),
        ("sklearn.preprocessing:StandardScaler", "and one of predict_dist"),
    ],
)
def test_a_model_that_cannot_work_is_refused_at_once(name, message, importable):
    with pytest.raises(ErrbandError, match=message):
        Model.parse(name).build(0)


def test_our_models_change_version_with_their_revision(fresh_version, monkeypatch):
    before = fresh_version("ridge")
    assert fresh_version("ridge") == before != fresh_version("gp")
    monkeypatch.setattr(BaselineRegressor, "revision", BaselineRegressor.revision + 1)
    assert fresh_version("ridge") != before


@pytest.mark.parametrize(
    ("edited", "matters"),
    [("model.py", True), ("parts/helper.py", True), ("__init__.py", True), ("unused.py", False)],
)
def test_a_factory_changes_version_with_any_local_file_that_it_imports(
    edited, matters, fresh_version, tmp_path, monkeypatch
):
    package = tmp_path / f"mine_{tmp_path.name}"
    (package / "parts").mkdir(parents=True)
    for name in ("model.py", "parts/helper.py", "__init__.py", "unused.py"):
        (package / name).write_text(SOURCE if name == "model.py" else "")
    monkeypatch.syspath_prepend(tmp_path)
    before = fresh_version(f"{package.name}.model:Mine")
    with (package / edited).open("a") as file:
        file.write("RATE = 2\n")
    assert (fresh_version(f"{package.name}.model:Mine") != before) == matters


@pytest.mark.parametrize(
    ("beside", "is_sent", "is_watched"),
    [
        ({}, True, True),
        ({"lib-1.dist-info/RECORD": "{name}/__init__.py,sha256=a,1\n"}, False, False),
        ({"lib-1.egg-info/top_level.txt": "{name}\n"}, False, False),
        ({"lib-1.dist-info/RECORD": "other/__init__.py,sha256=a,1\n"}, True, True),
        ({"lib.egg-info/top_level.txt": "{name}\n", "lib.egg-info/SOURCES.txt": ""}, True, True),
        ({"{name}/parts/fast" + EXTENSION_SUFFIXES[0]: ""}, False, True),
    ],
)
def test_only_the_users_own_source_is_sent_from_a_folder_on_the_path(
    beside, is_sent, is_watched, tmp_path, monkeypatch
):
    name = f"lab_{tmp_path.name}"
    files = {"{name}/__init__.py": "", "{name}/part.py": "", "{name}_user.py": "import {name}.part"}
    for relative, text in (files | beside).items():
        (path := tmp_path / relative.format(name=name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.format(name=name))
    monkeypatch.syspath_prepend(tmp_path)
    code = fingerprint.trace_imports(f"{name}_user")
    own, package = {f"{name}_user.py"}, {f"{name}/__init__.py", f"{name}/part.py"}
    assert set(code.portable_sources) == (own | package if is_sent else own)
    assert set(code.sources) == (own | package if is_watched else own)
    assert code.packages == (set() if is_watched else {name})


def test_settings_are_described_without_addresses():
    first, second = pipeline(), pipeline()
    assert fingerprint.describe_settings(first) == fingerprint.describe_settings(second)
    second[-1].alpha = 0.5
    assert fingerprint.describe_settings(first) != fingerprint.describe_settings(second)


def test_a_package_installed_again_under_one_number_has_a_new_version(tmp_path, monkeypatch):
    about = tmp_path / "lab-0.1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: lab\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    versions = []
    for content in ("abc", "abc", "xyz"):
        (about / "RECORD").write_text(f"lab/model.py,sha256={content},3\n")
        versions.append(fingerprint._versions.__wrapped__("lab"))
    assert versions[0] == versions[1] != versions[2]
