import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from errband import ErrbandError, ErrbandWarning, load, make_model
from errband.inference.last_layer import RowSummary, bayesian_noise_posterior
from errband.inference.ridge import extend_ridge


def table(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.uniform(0, 4, rows), "kind": np.resize(["u", "v"], rows)})
    return frame.assign(y=np.sin(frame.x) + (frame.kind == "u") + rng.normal(0, 0.2, rows))


OLD, NEW, OTHER = table(30, 0), table(10, 1), table(8, 2)


def fitted(name="ridge", frame=OLD, **options):
    return make_model(name, random_state=4, **options).fit(frame, "y")


def same(first, second, rows=OTHER):
    return np.array_equal(*(model.predict(rows, return_std=True) for model in (first, second)))


def test_a_refit_equals_a_fresh_fit_though_the_roles_of_columns_change():
    old = OLD.assign(fixed=1.0, later=np.nan, Run=np.arange(30))
    new = table(30, 1).assign(fixed=2.0, later=np.arange(30) / 7, Run=np.arange(30, 60), kind="w")
    both = pd.concat([old, new])
    with pytest.warns(ErrbandWarning, match="no target"):
        updated = fitted(frame=old).update(pd.concat([new, new[:1].assign(y=np.nan)]).iloc[:, ::-1])
    assert updated.schema_.describe() == fitted(frame=both).schema_.describe()
    assert same(updated, fitted(frame=both), both)


def test_the_default_model_refits_with_its_seed_bounds_and_groups():
    old, new = OLD.assign(lab=np.arange(30) % 9), NEW.assign(lab=np.arange(10) + 5)
    model = make_model(bounds=(-5, None), n_jobs=1).fit(old, "y", groups="lab").update(new)
    fresh = make_model(bounds=(-5, None), n_jobs=1, random_state=model.setup_.seed)
    assert same(model, fresh.fit(pd.concat([old, new]), "y", groups="lab"))
    assert model.random_state is None


def test_arrays_are_updated_by_position():
    x, y = np.random.default_rng(0).normal(size=(40, 2)), np.sin(np.arange(40))
    model = make_model("ridge").fit(x[:30], y[:30]).update(x[30:], y[30:])
    assert same(model, make_model("ridge").fit(x, y), x)


def test_it_first_says_how_many_rows_the_old_model_saw_coming(capsys):
    model, new = fitted(), NEW.assign(y=NEW.y + np.r_[np.zeros(4), np.full(6, 9)])
    inside = new.y.between(*model.predict_dist(new).interval(0.9)).sum()
    assert binom.cdf(inside, 10, 0.9) < 0.01
    with pytest.warns(ErrbandWarning, match="too few for chance"):
        model.update(new)
    assert f"{inside} of 10 new rows fell inside" in capsys.readouterr().err


def test_ridges_quick_update_is_the_posterior_of_all_the_rows():
    x, y = np.random.default_rng(0).normal(size=(30, 3)), np.cos(np.arange(30))
    part, whole = (
        bayesian_noise_posterior(RowSummary.of(x[:n], y[:n]), 0.5, 9, 1, 0.1) for n in (20, 30)
    )
    found = extend_ridge(part, x[20:], y[20:])
    assert found.mean == pytest.approx(whole.mean)
    assert found.model_variance(x) == pytest.approx(whole.model_variance(x))
    for name in ("noise_variance", "df", "log_evidence"):
        assert getattr(found, name) == pytest.approx(getattr(whole, name))


def test_pbps_quick_update_continues_its_stream():
    first, second = (fitted("pbp-1", calibrate=False) for _ in range(2))
    assert same(first.update(NEW, quick=True), second.partial_fit(NEW, "y"))


def test_a_refit_after_a_quick_update_has_all_the_rows():
    model = fitted("gp").update(NEW, quick=True)
    assert (model.predict_dist(NEW).model_std() < fitted("gp").predict_dist(NEW).model_std()).all()
    assert same(model.update(OTHER), fitted("gp", pd.concat([OLD, NEW, OTHER])))


def test_a_quick_update_does_not_learn_a_new_level_as_an_old_one():
    mixed = pd.concat([NEW, OTHER.assign(kind="w")])
    with pytest.warns(ErrbandWarning, match="cannot learn from row 11 .* row 12 .*'kind'"):
        model = fitted().update(mixed, quick=True)
    assert same(model, fitted().update(NEW, quick=True))


@pytest.mark.parametrize("include_data", [True, False])
def test_the_same_rows_twice_are_refused_in_any_order(tmp_path, include_data):
    fitted().update(NEW, quick=True).save(tmp_path / "m", include_data=include_data)
    model = load(tmp_path / "m")
    for again in (OLD, NEW[::-1]):
        with pytest.raises(ErrbandError, match="already has every result"):
            model.update(again, quick=True)
    assert model.update(NEW, quick=True, allow_repeats=True).setup_.rows == 50


def test_of_a_log_that_has_grown_only_the_new_rows_are_added():
    for log in (pd.concat([NEW, OTHER]), pd.concat([OLD, NEW, OTHER]).sort_values("x")):
        with pytest.warns(ErrbandWarning, match="Left out [14]0 of"):
            assert fitted().update(NEW).update(log).setup_.rows == 48


@pytest.mark.parametrize(
    ("name", "new", "options", "message"),
    [
        ("ridge", NEW.drop(columns="x"), {}, "needs the column 'x'"),
        ("ridge", NEW.drop(columns="y"), {}, "no column 'y'"),
        ("ridge", NEW.assign(y=np.nan), {}, "blank"),
        ("ridge", NEW[:0], {}, "no rows"),
        ("ridge", NEW.assign(y=-7), {}, "outside the bounds"),
        ("ridge", NEW, {"groups": np.arange(10)}, "without groups"),
        ("ridge", NEW.assign(kind="w"), {"quick": True}, "Refit"),
        ("constant", NEW, {"quick": True}, "no quick update"),
    ],
)
def test_a_refused_update_changes_nothing(name, new, options, message):
    model = fitted(name, bounds=(-5, 5))
    before = dict(vars(model))
    with pytest.raises(ErrbandError, match=message):
        model.update(new, **options)
    assert all(value is before[key] for key, value in vars(model).items())


@pytest.mark.parametrize("name", ["ridge", "gp", "pbp-1"])
def test_joint_draws_agree_with_each_rows_model_variance_at_new_levels_too(name):
    model = fitted(name)
    rows = pd.DataFrame({"x": [1, 1.01, 1, 1.01, 1, 6], "kind": list("uuwwzv")})
    draws, dist = model.sample_function(rows, 4000, 0), model.predict_dist(rows)
    assert draws.std(axis=0) == pytest.approx(dist.model_std(), rel=0.06)
    assert (np.abs(draws.mean(axis=0) - dist.mean()) < 0.07 * dist.model_std()).all()
    alike = np.corrcoef(draws.T)
    assert min(alike[0, 1], alike[2, 3]) > 0.99
    assert alike[2, 4] < 0.5


def with_unit(frame, unit, factor=1.0):
    return frame.assign(y=[f"{(value + 2) * factor:.9f} {unit}" for value in frame.y])


@pytest.mark.parametrize("quick", [False, True])
def test_new_targets_are_converted_to_the_stored_unit(quick, tmp_path):
    fitted(frame=with_unit(OLD, "g")).save(path := tmp_path / "model")
    with pytest.warns(ErrbandWarning, match="from 'mg' to the model's 'g'"):
        converted = load(path).update(with_unit(NEW, "mg", 1000), quick=quick)
    plain = load(path).update(with_unit(NEW, "g"), quick=quick)
    np.testing.assert_allclose(converted.predict(OTHER), plain.predict(OTHER))


@pytest.mark.parametrize(
    ("unit", "new", "message"),
    [
        ("g", with_unit(NEW, "mL"), "in 'mL', but the model's are in 'g'"),
        ("%", NEW.assign(y=[2.0] + [0.02] * 9), "had percent signs"),
    ],
)
def test_new_targets_in_an_unrelated_unit_are_refused(unit, new, message):
    with pytest.raises(ErrbandError, match=message):
        fitted(frame=with_unit(OLD, unit)).update(new)
    with pytest.raises(ErrbandError, match=message):
        fitted("pbp-1", with_unit(OLD, unit)).partial_fit(new, "y")


def test_percentages_are_refused_bounds_of_a_hundred():
    with pytest.raises(ErrbandError, match=r"bounds=\(0, 1\)"):
        fitted(frame=with_unit(OLD, "%"), bounds=(0, 100))


@pytest.mark.parametrize("roles", ["date", ["x"], 3])
def test_roles_that_are_no_mapping_are_refused_by_an_update_too(roles):
    x = np.arange(12.0)[:, None]
    model = make_model("ridge").fit(x[:8], np.sin(x[:8, 0])).set_params(roles=roles)
    with pytest.raises(ErrbandError, match="roles must be a dict"):
        model.update(x[8:], np.sin(x[8:, 0]))
