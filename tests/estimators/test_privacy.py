"""What can be read back from a model file."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, load, make_model

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")


def staff(rows, seed=0):
    rng = np.random.default_rng(seed)
    people = [f"{seed}x{row}" for row in range(rows)]
    frame = pd.DataFrame(
        {
            "email": [f"secret{each}@example.org" for each in people],
            "manager": rng.choice(["secret Ann", "secret Bo"], rows),
            "Notes": [f"secret remarks on the person {each}" for each in people],
            "office": [f"secret office {row % 10}" for row in range(rows)],
            "age": rng.uniform(20, 65, rows),
            "hours": rng.uniform(10, 40, rows),
            "team": ["secret team", *rng.choice(["red", "blue"], rows - 1)],
        }
    )
    return frame.assign(y=900 * frame.age + 500 * frame.hours + rng.normal(0, 2000, rows))


def numbers_in(path):
    """Every number of a model file, from its manifest and from its arrays."""
    found = []
    manifest = zipfile.ZipFile(path).read("manifest.json")
    json.loads(manifest, parse_float=lambda text: found.append([float(text)]))
    with np.load(path) as arrays:
        found += [arrays[name].ravel() for name in arrays if name != "manifest.json"]
    return np.concatenate(found)


def share_found(values, numbers):
    """The share of `values` that are in the file, up to single precision."""
    return np.mean([np.any(np.abs(numbers - value) <= 2e-7 * abs(value)) for value in values])


@pytest.mark.parametrize("quick", [False, True])
def test_no_ignored_column_is_stored_by_a_fit_or_an_update(tmp_path, quick):
    old, new = (staff(60, seed).drop(columns="team") for seed in (0, 1))
    model = make_model(roles={"manager": "ignored"}, random_state=0)
    model.fit(old.assign(later=None), "y", groups="office")
    model.update(new.assign(later=new.Notes), quick=quick).save(tmp_path / "m")
    assert b"secret" not in (tmp_path / "m").read_bytes()
    with pytest.raises(ErrbandError, match="already has every result"):
        load(tmp_path / "m").update(old)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    table, folder = staff(120).iloc[:, 4:], tmp_path_factory.mktemp("models")
    table.loc[5, "y"] = 1_234_567.0
    model = make_model(random_state=0).fit(table, "y")
    for include_data in (True, False):
        model.save(folder / str(include_data), include_data=include_data)
    return table, folder / "True", folder / "False"


def readable_shares(table, path):
    """Try each way in which a row's cell is written: as it is, standardised, warped or embedded."""
    model, numbers = load(path), numbers_in(path)
    x = model.setup_.standardise(model.schema_.encode(model._table(table)).matrix)
    t = model.setup_.target.transform.to_latent(table.y.to_numpy())
    order, process = model.state_.order, model.state_.ordinary.experts["process"].members[0]
    embedded = process.covariance.embed(x[:, order].astype(np.float32))[..., np.argsort(order)]
    forms = [table.y, t, table.age, table.hours, *x.T[:2], *embedded[0].T[:2], *embedded[1].T[:2]]
    # Among so many numbers, some equal a cell by chance. Cells that are a little off count those.
    return np.array([share_found(f, numbers) - share_found(f * 1.0001, numbers) for f in forms])


def test_rows_can_be_read_from_a_whole_file_but_not_from_one_without_data(saved):
    table, whole, bare = saved
    assert readable_shares(table, whole)[[0, 1, 2, 6]].min() > 0.8
    assert readable_shares(table, bare).max() < 0.06
    doubles = numbers_in(bare)
    assert not np.isin(table[["age", "hours", "y"]], doubles).any()
    assert not re.search(b"secret", bare.read_bytes())


def test_no_end_or_leaf_of_a_model_without_data_is_one_rows(saved):
    table, _, bare = saved
    model = load(bare)
    state, setup = model.state_.ordinary, model.setup_
    age = model.state_.order.argmin()
    ends = np.array([state.input_range.low[age], state.input_range.high[age]])
    ends = setup.inputs.centre[0] + setup.inputs.scale[0] * ends
    ages = np.sort(table.age.drop(5))
    assert ends == pytest.approx([ages[:5].mean(), ages[-9:].mean()])
    assert min(forest.counts.min() for forest in state.experts["forest"].members) >= 5
    assert model.state_.extremes is None and setup.target.centre < 60_000


def test_a_model_without_data_is_calibrated_as_it_stands(saved):
    new = staff(2000, 1)[1:]
    whole, bare = (load(path).predict_dist(new) for path in saved[1:])
    assert 0.85 <= bare.covers(new.y).mean() <= 0.96
    assert np.std(bare.mean() - new.y) < 1.15 * np.std(whole.mean() - new.y)


@pytest.mark.parametrize(("name", "rows"), [("gp", 60), ("default", 12), ("map-nl-1", 40)])
def test_a_model_that_is_nothing_but_its_rows_refuses(tmp_path, name, rows):
    model = make_model(name).fit(staff(rows).iloc[:, 4:], "y")
    with pytest.raises(ErrbandError, match="cannot be saved without them"):
        model.save(tmp_path / "m", include_data=False)
    assert not list(tmp_path.iterdir())


def test_other_models_keep_their_weights_but_no_cell_or_rare_level(tmp_path):
    table = staff(60).iloc[:, 4:]
    model = make_model("ridge").fit(table, "y")
    model.save(tmp_path / "m", include_data=False)
    assert b"secret" not in (tmp_path / "m").read_bytes()
    assert not np.isin(table[["age", "hours", "y"]], numbers_in(tmp_path / "m")).any()
    np.testing.assert_array_equal(load(tmp_path / "m").predict(table[1:]), model.predict(table[1:]))
