import numpy as np
import pandas as pd
import polars as pl
import pytest

from errband import ErrbandError, load, make_model
from errband.estimators.inputs import gather_rows

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
X = np.random.default_rng(0).uniform(1, 2, (30, 2))
Y = 3 * X[:, 0] + X[:, 1] ** 2


def fit(x=X, y=Y, **options):
    return make_model("ridge", **options).fit(x, y)


@pytest.mark.parametrize("names", [[400, 500], [0, 1], [1, 0]])
def test_columns_named_by_numbers_are_matched_by_name(names):
    frame = pd.DataFrame(X, columns=names)
    np.testing.assert_allclose(fit(frame).predict(frame[names[::-1]]), fit().predict(X))


@pytest.mark.parametrize("bounds", [np.array([0, 100]), pd.Series([0, 100]), [0, 100]])
def test_any_pair_of_bounds_survives_the_file(tmp_path, bounds):
    fit(bounds=bounds).save(tmp_path / "model")
    assert load(tmp_path / "model").bounds == (0, 100)


def test_masked_and_missing_durations_are_blank_targets():
    expected = np.r_[np.nan, Y[1:]]
    for y in (np.ma.masked_equal(np.r_[-999, Y[1:]], -999), pd.to_timedelta(expected, "h")):
        np.testing.assert_allclose(gather_rows(X, y).y, expected)


def test_a_frame_of_one_column_is_a_value_for_each_row():
    dist = fit().predict_dist(X)
    for method in (dist.logpdf, dist.crps, dist.pit):
        np.testing.assert_array_equal(method(pd.DataFrame({"y": Y})), method(Y))


def test_no_rows_give_no_predictions():
    assert fit().predict(X[:0]).shape == (0,)


@pytest.mark.parametrize(
    "call",
    [
        lambda: fit(roles=["x0"]),
        lambda: fit(roles={7: "category"}),
        lambda: fit(y=2),
        lambda: fit(y=X),
        lambda: fit({"a": Y}),
        lambda: fit(pl.DataFrame({"a": Y}).lazy()),
        lambda: gather_rows(X, Y, groups=X),
        lambda: fit().predict_dist(X).interval([0.5, 0.9]),
        lambda: fit().predict_dist(X).sample(1e3),
    ],
)
def test_mistaken_arguments_get_our_own_error(call):
    with pytest.raises(ErrbandError):
        call()
