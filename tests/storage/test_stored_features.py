"""Default models of each released format, which between them use every part that it stores.

Never regenerate a folder. For a new format, run this file as a program with that release's code.
"""

import io
import json
import lzma
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandRegressor, load
from errband.storage.archive import FORMAT_VERSION

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
HERE = Path(__file__).parent
DRAWS = 20_000
STORED = sorted(HERE.glob("format_*/features/*.errband.xz"))
each_model = pytest.mark.parametrize(
    "path", STORED, ids=lambda path: f"{path.parents[1].name}/{path.name.partition('.')[0]}"
)


def pinned(path):
    """Return a model's new rows, and what it said of them when it was saved."""
    record = json.loads(path.with_name(path.name.replace("errband.xz", "json")).read_text())
    return pd.read_csv(io.StringIO(record.pop("rows"))), record


def opened(path, folder):
    (folder / "model").write_bytes(lzma.decompress(path.read_bytes()))
    return load(folder / "model")


def predictions(model, rows):
    dist = model.predict_dist(rows)
    spreads = [dist.std(), dist.model_std(), dist.logpdf(dist.ppf(0.7))]
    return np.array([dist.mean(), *spreads, *dist.interval(0.9), *dist.interval(0.99)])


def covariance(model, rows):
    return np.cov(np.arcsinh(model.sample_function(rows, DRAWS, random_state=0)).T)


@each_model
def test_it_predicts_as_it_did_also_when_saved_again(path, tmp_path, monkeypatch):
    rows, expected = pinned(path)
    for name in ("default_rng", "Generator", "RandomState"):
        monkeypatch.setattr(np.random, name, None)  # a later NumPy may give other numbers
    model = opened(path, tmp_path)
    model.save(tmp_path / "again")
    for each in (model, load(tmp_path / "again")):
        np.testing.assert_allclose(predictions(each, rows), expected["predictions"], 1e-4, 1e-4)
        assert each.flags(rows).tolist() == expected["flags"]


@each_model
def test_its_joint_draws_have_the_covariance_that_they_had(path, tmp_path):
    rows, expected = pinned(path)
    sds = np.sqrt(np.diag(expected["covariance"]))
    error = np.abs(covariance(opened(path, tmp_path), rows) - expected["covariance"])
    assert (error <= 10 / np.sqrt(DRAWS) * np.outer(sds, sds) + 1e-9).all()


@each_model
def test_it_takes_a_quick_update_as_it_did_and_can_be_refitted(path, tmp_path):
    rows, expected = pinned(path)
    model = opened(path, tmp_path).update(rows[:2], quick=True)
    np.testing.assert_allclose(predictions(model, rows), expected["updated"], 1e-3, 1e-3)
    with pytest.raises(ErrbandError, match="already has"):
        model.update(rows[:2], quick=True)
    if model.training_rows_ is not None:
        model.set_params(effort="quick")
        assert model.update(rows[2:3]).setup_.rows == expected["count"] + 3


@each_model
def test_no_constant_of_the_code_changes_what_it_predicts(path, tmp_path, monkeypatch):
    rows, expected = pinned(path)
    homes = (
        "inference.default",
        "estimators.unknown",
        "estimators.setup",
        "columns.fields",
        "member_training",
    )
    for module in [each for name, each in sys.modules.items() if any(h in name for h in homes)]:
        for name, value in list(vars(module).items()):
            if name.isupper() and type(value) in (int, float):
                monkeypatch.setattr(module, name, value * 3)
    monkeypatch.setattr(ErrbandRegressor, "_efforts", None)
    found = predictions(opened(path, tmp_path), rows)
    np.testing.assert_allclose(found, expected["predictions"], 1e-4, 1e-4)


def test_the_current_format_has_these_models():
    assert len(list(HERE.glob(f"format_{FORMAT_VERSION}/features/*.xz"))) == 5


def with_modes(rng, count):
    x = pd.DataFrame({"a": rng.integers(8, size=count), "b": rng.choice([0, 1, 2, 9], count)})
    x["c"] = 10.0 ** rng.integers(-4, 1, count)
    y = x.a + np.sqrt(x.b) + np.log10(x.c) + rng.choice([-2, 2], count)
    return x.assign(y=y + rng.normal(0, 0.3, count))


def with_everything(rng, count):
    hours = pd.to_timedelta(rng.integers(24 * 500, size=count), unit="h")
    x = pd.DataFrame({"when": pd.Timestamp("2023-01-01") + hours, "dose": rng.uniform(0, 3, count)})
    x["solvent"] = rng.choice(np.array(["oil", "water", None]), count)
    x["lot"] = [f"lot {min(k, 55)}" for k in rng.permutation(count)]
    x["lab"], x["pressure"] = rng.choice(list("pqrstuvwx"), count), 1.0
    log = x.dose + np.sin(x.when.dt.hour / 4) / 2 + (x.solvent == "oil") + rng.normal(0, 0.2, count)
    return x.assign(y=np.clip(np.exp(log) - 1.3, 0, 40), dose=x.dose.mask(rng.random(count) < 0.1))


def with_a_log(rng, count, first=1):
    x = pd.DataFrame({"Run": first + np.arange(count), "mass": rng.uniform(1, 5, count).round(3)})
    x["kind"], x["who"] = rng.choice(["u", "v"], count), rng.choice(["Ann", "Bo"], count)
    y = np.sin(x.mass) + (x.kind == "u") + rng.normal(0, 0.1, count)
    return x.assign(y=y, mass=[f"{mass} g" for mass in x.mass])


def with_zeros(rng, count):
    x = pd.DataFrame({"a": rng.integers(20, size=count), "b": rng.integers(20, size=count)})
    amount = np.exp(x.a / 10 + (0.03 + x.b / 20) * rng.normal(size=count))
    return x.assign(y=amount * (rng.random(count) < 0.1 + x.a / 30))


def pin(name, model, rows, **saving):
    folder = HERE / f"format_{FORMAT_VERSION}" / "features"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        model.save(file := Path(scratch, "model"), **saving)
        with (folder / f"{name}.errband.xz").open("xb") as packed:
            packed.write(lzma.compress(file.read_bytes()))
        model = load(file)
    record = {"rows": rows.to_csv(index=False), "count": model.setup_.rows}
    rows = pd.read_csv(io.StringIO(record["rows"]))
    figures = {"predictions": predictions(model, rows), "covariance": covariance(model, rows)}
    record["flags"] = model.flags(rows).tolist()
    figures["updated"] = predictions(model.update(rows[:2], quick=True), rows)
    record |= {key: [[float(f"{v:.7g}") for v in row] for row in f] for key, f in figures.items()}
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    model = ErrbandRegressor(random_state=0).fit(with_modes(rng, 1600), "y")
    ordinary = model.state_.ordinary
    assert (
        ordinary.calibration.modes and ordinary.stretch.columns and "neighbours" in ordinary.experts
    )
    pin("modes", model, with_modes(rng, 6).assign(b=[0, 1, 2, 5, 6, 30], a=[1, 2, 3, 4, None, 5]))

    table = with_everything(rng, 70)
    model = ErrbandRegressor(bounds=(0, 40), random_state=1).fit(table, "y", groups="lab")
    assert model.predict_dist(table).warp.bend and model.schema_.fields[0].cycles[-1] == 1
    new = with_everything(rng, 8).assign(lot=[*table.lot[:6], "new lot", "lot 9"])
    new[:3] = table[table.dose.notna()][:3].assign(dose=lambda t: t.dose + 0.01).to_numpy()
    new.loc[4, "solvent"], new.loc[5, "dose"], new.loc[7, "pressure"] = "THF", 9.0, 2.0
    new.loc[6, "when"] = None
    pin("everything", model, new)

    model = ErrbandRegressor(roles={"who": "ignored"}, random_state=2).fit(with_a_log(rng, 40), "y")
    model.update(with_a_log(rng, 6, 41), quick=True)
    new = with_a_log(rng, 6, 47).assign(kind=list("uvuvww"))
    new.loc[3, "mass"] = "7000 mg"
    pin("updated", model, new)
    pin("no_data", model, new, include_data=False)

    model = ErrbandRegressor(random_state=3).fit(with_zeros(rng, 600), "y")
    model.recalibrate(with_zeros(rng, 200), allow_repeats=True)
    assert model.state_.atom
    pin("zeros", model, with_zeros(rng, 6).assign(a=[1.5, 18.5, 3.5, 10, None, 40], y=[0, 5] * 3))
