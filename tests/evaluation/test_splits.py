import numpy as np
import pytest

from errband.evaluation.splits import gap_test_rows, other_rows, random_test_rows


@pytest.mark.parametrize(("rows", "held_out"), [(4, 1), (308, 31), (506, 51), (1030, 103)])
def test_a_random_split_holds_out_a_tenth(rows, held_out):
    test = random_test_rows(rows, 3)
    assert len(set(test)) == held_out
    assert sorted([*test, *other_rows(rows, test)]) == list(range(rows))


def test_random_splits_repeat_and_differ():
    assert np.array_equal(random_test_rows(200, 1), random_test_rows(200, 1))
    assert not np.array_equal(random_test_rows(200, 1), random_test_rows(200, 2))


@pytest.mark.parametrize("seed", range(20))
def test_no_training_value_lies_inside_a_gap(seed):
    random = np.random.default_rng(seed)
    values = random.integers(0, random.integers(2, 50), random.integers(9, 200)).astype(float)
    values[random.random(len(values)) < 0.1] = np.nan
    test = gap_test_rows(values)
    known = np.sort(values[~np.isnan(values)])
    assert np.array_equal(np.sort(values[test]), known[len(known) // 3 : 2 * len(known) // 3])


def test_ties_are_not_broken_by_the_order_of_the_file():
    test = gap_test_rows(np.zeros(300))
    assert test.min() < 50
    assert test.max() > 250
