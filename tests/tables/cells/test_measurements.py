"""Limits and stated errors in a target's cells."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

from errband import ErrbandError, ErrbandWarning, read_table
from errband.tables.table import read_target

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")


def table_of(cells, **options):
    text = "x\ty\n" + "".join(f"{at}\t{cell}\n" for at, cell in enumerate(cells))
    return read_table(io.StringIO(text), **options)


def target_of(cells, **options):
    return read_target(table_of(cells, target="y", **options), "y")


@pytest.mark.parametrize("named", [{"target": "y"}, {}])
def test_a_limit_keeps_its_side_whether_or_not_the_reader_knew_the_target(named):
    table = table_of(["<0.05", "0.3", ">100", "≤ 0.1", "4+", "", "<-2"], **named)
    with pytest.warns(ErrbandWarning, match="censored: '<0.05' in row 2"):
        column = read_target(table, "y")
    assert_allclose(column.numbers, [0.05, 0.3, 100, 0.1, 4, np.nan, -2])
    assert column.side.tolist() == [-1, 0, 1, -1, 1, 0, -1]
    assert column.take(np.array([2, 1])).side.tolist() == [1, 0]


@pytest.mark.parametrize(("option", "first"), [("limit", 0.05), ("blank", np.nan)])
def test_the_censored_option_leaves_no_side(option, first):
    column = target_of(["<0.05", "0.3"], censored=option)
    assert_allclose(column.numbers, [first, 0.3])
    assert column.side is None


@pytest.mark.parametrize(
    ("cells", "values", "sds"),
    [
        (["12.3 ± 0.4", "7", "5+/-1", "0 +- 2"], [12.3, 7, 5, 0], [0.4, np.nan, 1, 2]),
        (["12,3 ± 0,4", "7,5"], [12.3, 7.5], [0.4, np.nan]),
        (["1.25(3)", "10.4(12)", "7(2)"], [1.25, 10.4, 7], [0.03, 1.2, np.nan]),
        (["45 ± 2%", "50% ± 3%"], [0.45, 0.5], [0.02, 0.03]),
        (["2 g", "3 g ± 0.5 g", "1100 ± 50 mg"], [2, 3, 1.1], [np.nan, 0.5, 0.05]),
        (["(12.3 ± 0.4) mg", "(-2 ± 1) mg"], [12.3, -2], [0.4, 1]),
        (["1.2e-3 ± 2e-4", "0.002"], [0.0012, 0.002], [0.0002, np.nan]),
    ],
)
def test_a_stated_error_is_read_in_the_unit_of_its_value(cells, values, sds):
    column = target_of(cells)
    assert_allclose(column.numbers, values)
    assert_allclose(column.sd, sds)


@pytest.mark.parametrize("word", ["<LOD", "< loq", "n.d.", "ND", "BDL", "not detected"])
def test_a_word_for_undetected_needs_its_limit(word):
    with pytest.raises(ErrbandError, match=r"row 3.*names no limit.*limit=X.*missing"):
        target_of(["0.5", word, "0.7"])
    for limit in (0.05, {"Y": 0.05}, ["y=0.05"]):
        column = target_of(["0.5", word, "<0.1"], limit=limit)
        assert (column.numbers.tolist(), column.side.tolist()) == ([0.5, 0.05, 0.1], [0, -1, -1])
    assert np.isnan(target_of(["0.5", word], missing=word, limit=0.05).numbers[1])


def test_a_limit_follows_the_columns_unit_and_not_its_decimal_mark():
    assert target_of(["1,5 g", "n.d.", "2,5 g"], limit="50 mg").numbers[1] == 0.05
    assert target_of(["1,5", "n.d.", "2,5"], limit=0.125).numbers[1] == 0.125


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "y", "limit": "low"}, "plain number"),
        ({"target": "y", "limit": "inf"}, "plain number"),
        ({"limit": {"z": 1}}, "no column 'z'"),
        ({"limit": 1}, "needs a target"),
    ],
)
def test_a_bad_limit_is_refused(options, cause):
    with pytest.raises(ErrbandError, match=cause):
        table_of(["1", "2", "3"], **options)
