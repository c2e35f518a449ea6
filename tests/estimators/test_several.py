"""One model of several targets."""

import pickle
from copy import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from errband import (
    ErrbandError,
    ErrbandRegressor,
    check,
    coverage_scorer,
    load,
    make_model,
    monitor,
)
from errband.estimators.several import by_target

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
INPUTS, TARGETS = ["p", "q", "r"], ["dense", "twin", "sparse"]


def quick(**options):
    return ErrbandRegressor(effort="quick", n_jobs=1, random_state=0, **options)


def runs(rows, seed):
    """`twin` shares only its errors with `dense`, and `sparse` only its function."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(-1.5, 1.5, (rows, 3)), columns=INPUTS)
    errors = rng.multivariate_normal([0, 0], [[1, -0.8], [-0.8, 1]], rows)
    shape = np.sin(2 * frame.p) + frame.q * frame.r
    sparse = 5 + 2 * shape + rng.normal(0, 0.2, rows)
    return frame.assign(dense=shape + errors[:, 0] / 2, twin=frame.q + errors[:, 1], sparse=sparse)


@pytest.fixture(scope="module")
def table():
    frame = runs(250, 0)
    return frame.assign(sparse=frame["sparse"].where(frame.index < 25))


@pytest.fixture(scope="module")
def model(table):
    return quick(bounds={"Twin": (-9, None)}).fit(table, TARGETS)


@pytest.fixture(scope="module")
def new():
    return runs(600, 1)


def test_a_target_that_borrows_nothing_is_as_if_it_were_fitted_alone(model, table, new):
    alone = quick(bounds=(-9, None)).fit(table[INPUTS], table.twin)
    assert_array_equal(model.predict(new)[:, 1], alone.predict(new))
    assert model.predict_dist(new)["twin"].ppf(0)[0] == -9
    assert model.predict_dist(new)["dense"].ppf(0)[0] == -np.inf
    assert (model.target_names_, model.schema_.names) == (tuple(TARGETS), tuple(INPUTS))


@pytest.mark.filterwarnings("ignore:A column-vector")
def test_one_named_target_or_one_column_is_a_single_target(table, new):
    ridge = make_model("ridge", random_state=0)
    plain = ridge.fit(table[INPUTS], table.dense).predict(new)
    assert_array_equal(ridge.fit(table[[*INPUTS, "dense"]], ["dense"]).predict(new), plain)
    ridge.set_params(bounds={"dense": (None, None)})
    assert_array_equal(ridge.fit(table[INPUTS], table.dense).predict(new), plain)
    assert_array_equal(ridge.fit(table[INPUTS], table[["dense"]]).predict(new), plain)


def test_the_chance_of_two_requirements_is_true_where_their_product_is_not(model):
    new = runs(6000, 1)
    new = new[(np.abs(model.predict(new)[:, :2]) < 0.6).all(axis=1)]  # where both are in doubt
    joint, met = model.predict_dist(new), (new.dense >= 0) & (new.twin >= 0)
    ranges = {"dense": (0, None), "twin": (0, None)}
    product = np.prod([joint.chance_within({name: ranges[name]}) for name in ranges], axis=0)
    assert joint.correlation[0, 1] == pytest.approx(-0.7, abs=0.12)
    assert abs(joint.chance_within(ranges).mean() - met.mean()) < 0.03 < product.mean() - met.mean()


def test_a_sparse_target_borrows_from_a_related_one_that_never_saw_its_rows(model, table, new):
    member = by_target(model)["sparse"]
    (lender,) = member.setup_.lenders
    assert (lender.name, lender.state.diagnostics.rows) == ("dense", 225)
    alone = quick().fit(table[INPUTS], table["sparse"]).predict_dist(new)
    helped = member.predict_dist(new)
    assert helped.crps(new["sparse"]).mean() < 0.8 * alone.crps(new["sparse"]).mean()
    assert helped.covers(new["sparse"]).mean() > 0.85


def test_a_borrower_is_unsure_where_its_lender_is(model, new):
    member, blank = by_target(model)["sparse"], new[:200].assign(p=np.nan)
    dist = member.predict_dist(blank)
    assert dist.covers(blank["sparse"]).mean() > 0.85
    spread = member.sample_function(blank[:20], 400, random_state=0).std(axis=0)
    assert_allclose(spread, dist[:20].model_std(), rtol=0.3)


def test_the_model_is_the_same_from_its_file_and_from_a_pickle(model, new, tmp_path):
    model.save(tmp_path / "m")
    for again in (load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        for method in (lambda m: m.predict_dist(new[:5]).sample(3, 0), lambda m: m.flags(9 * new)):
            assert_array_equal(method(again), method(model))
    draws = model.sample_function(new[:4], 300, random_state=0)
    assert_allclose(draws.mean(axis=0), model.predict(new[:4]), atol=0.2)


def test_scores_leave_out_the_blanks_of_each_target(model, new):
    gappy = new[TARGETS[::-1]].mask(np.eye(len(new), 3, dtype=bool))
    assert model.score(new, gappy) == pytest.approx(model.score(new, TARGETS), abs=0.01)
    assert coverage_scorer(model, new, gappy) == pytest.approx(0.91, abs=0.05)


def test_a_limit_is_not_scored_as_if_it_were_the_value(model, new):
    rows = new[:40]
    limited = rows.dense.astype(object).where(rows.index >= 10, "<99")
    exact = by_target(model)["dense"].score(rows[10:], rows.dense[10:])
    assert by_target(model)["dense"].score(rows, limited) == pytest.approx(exact)
    assert model.score(rows, limited) == pytest.approx(exact)
    with pytest.raises(ErrbandError, match="plain numbers"):
        coverage_scorer(by_target(model)["dense"], rows, limited)


def test_a_joint_distribution_knows_its_targets_and_refuses_what_is_no_range(model, new):
    joint = model.predict_dist(new[:2])
    assert "twin" in joint and "p" not in joint
    for ends in (1, (2, 1), (np.nan, 1)):
        with pytest.raises(ErrbandError, match="from low to high"):
            joint.chance_within({"twin": ends})


def test_outcomes_can_be_monitored_as_matrices_or_as_one_named_column(model, new):
    X, Y = new[INPUTS][:60], new[TARGETS][:60]
    assert monitor(model, X.to_numpy(), Y.to_numpy()).to_dict() == monitor(model, X, Y).to_dict()
    assert monitor(model, X, Y.twin).scored == 60


def test_results_filled_in_later_are_paired_with_their_runs(tmp_path):
    log = runs(70, 2)[[*INPUTS, "dense", "twin"]]
    first = log.assign(twin=log.twin.where(log.index < 5))[:60]
    quick().fit(first, ["dense", "twin"]).save(tmp_path / "m")
    model = load(tmp_path / "m").update(log[::-1])
    dense, twin = (member.training_rows_ for member in by_target(model).values())
    assert len(dense.y) == len(twin.y) == 70
    assert_array_equal(*(rows.table["p"][np.argsort(rows.runs)] for rows in (dense, twin)))
    assert model.several_.correlation[0, 1] < -0.4
    with pytest.raises(ErrbandError, match="already has every result"):
        model.update(log)


def test_a_quick_update_or_a_recalibration_touches_only_the_targets_given(model, new):
    before = model.predict_dist(new[:5]).std()
    updated = copy(model).update(new[:30].drop(columns=["dense", "twin"]), quick=True)
    wild = new.assign(twin=new.twin * 2)
    recalibrated = copy(model).recalibrate(wild[INPUTS], wild[["twin"]])
    for changed, at in ((updated, 2), (recalibrated, 1)):
        differs = (changed.predict_dist(new[:5]).std() != before).any(axis=0)
        assert np.flatnonzero(differs).tolist() == [at]
    assert_array_equal(model.predict_dist(new[:5]).std(), before)


def test_a_failed_update_changes_no_target(model, new):
    bad, updated = new[:20].assign(twin=-99.5), copy(model)
    with pytest.raises(ErrbandError, match=r"For 'twin'.*outside the bounds"):
        updated.update(bad, quick=True)
    assert updated.several_ is model.several_


def test_a_matrix_with_every_qualifier_and_groups_is_saved_without_rows(tmp_path):
    frame = runs(60, 3)
    x, y = frame[INPUTS].to_numpy(), frame[["dense", "twin"]].to_numpy()
    sides = np.c_[np.zeros(60), -1.0 * (y[:, 1] < -1)]
    given = {"sample_weight": 1 + np.arange(60) % 2, "y_sd": {"y0": np.linspace(0.1, 0.4, 60)}}
    model = quick().fit(x, y.clip([-9, -1]), np.arange(60) // 3, censoring=sides, **given)
    first, second = (member.training_rows_.observed for member in by_target(model).values())
    assert (first.known_sd[0], second.known_sd, second.side.sum()) == (0.1, None, sides.sum())
    rough, exact = (model.predict_dist(x[:1], y_sd={"y0": sd}).std()[0] for sd in (3, 0))
    assert rough[0] > 2 * exact[0] and rough[1] == exact[1]
    model.save(tmp_path / "m", include_data=False)
    assert load(tmp_path / "m").update(x[:3] / 2, y[:3], quick=True).predict(x).shape == (60, 2)
    assert model.fit(x, y[:, 0]).predict(x).shape == (60,)


def test_check_lets_a_target_borrow_as_its_fit_does(tmp_path):
    frame, path = runs(150, 4).drop(columns="twin"), tmp_path / "rows.csv"
    frame["site"], values = np.minimum(frame.index // 8, 3 + frame.index % 3), frame["sparse"]
    frame["sparse"], frame["dense"] = values.where(frame.site < 3), values.where(frame.site >= 3)
    alone = check(frame.drop(columns="dense"), "sparse", model=quick(), groups="site")
    both = check(frame, ["sparse", "dense"], model=quick(), groups="site", predictions=path)
    assert both["sparse"].crps < 0.8 * alone.crps
    written = pd.read_csv(path)
    assert_allclose(written[["sparse_measured", "dense_measured"]], frame[["sparse", "dense"]])


@pytest.mark.parametrize(
    ("make", "y", "given", "cause"),
    [
        (lambda: make_model("pbp-1"), TARGETS, {}, "'pbp' takes only one target"),
        (lambda: quick(around="p"), TARGETS, {}, "one target"),
        (lambda: quick(bounds={"cost": (0, 1)}), TARGETS, {}, "'cost', which is not a target"),
        (quick, ["dense", "Dense"], {}, "named twice"),
        (quick, ["dense", "twine"], {}, "no column 'twine'"),
        (quick, TARGETS, {"y_sd": "p"}, "say whose"),
        (quick, TARGETS, {"y_sd": {"dense": "twin"}}, "'twin' is a target"),
        (quick, TARGETS, {"time": "twin"}, "'twin' is a target"),
        (quick, TARGETS[:2], {"y_sd": pd.DataFrame(columns=["twin_sd", "dense_sd"])}, "place of"),
        (quick, np.zeros((250, 501)), {}, "limit is 500"),
        (quick, np.zeros((7, 2)), {}, "250 rows, but y has 7"),
        (quick, np.full((250, 2), np.nan), {}, "'y0' is blank"),
    ],
)
def test_a_mistake_is_named(table, make, y, given, cause):
    with pytest.raises(ErrbandError, match=cause):
        make().fit(table, y, **given)


def test_a_rough_measurement_has_less_in_common_with_the_other_target():
    frame, sds = runs(400, 5)[[*INPUTS, "dense", "twin"]], np.resize([0.1, 3], 400)
    frame["twin"] += np.random.default_rng(0).normal(0, sds)
    model = quick().fit(frame, ["dense", "twin"], y_sd={"twin": sds})
    draws = model.predict_dist(frame[:2], y_sd={"twin": sds[:2]}).sample(2000, 0)
    found = [np.corrcoef(draws[:, row].T)[0, 1] for row in (0, 1)]
    assert_allclose(found, [-0.8, -0.8 / np.sqrt(10)], atol=0.13)
