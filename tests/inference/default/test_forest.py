from dataclasses import replace

import numpy as np
import pytest
from inference.default.tasks import make_task
from numpy.testing import assert_allclose
from sklearn.tree import ExtraTreeRegressor

from errband import ErrbandError
from errband.inference.default.experts.forest import grow

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 60, 3)).astype(np.float32)
Y = np.sign(X[:, 0]) + 0.1 * RNG.normal(size=60)
TASK = make_task(X, Y)


def test_the_stored_trees_predict_as_scikit_learns_own_did(monkeypatch):
    each, fit = [], ExtraTreeRegressor.fit

    def spy(self, x, y, sizes, **options):
        each.append(fit(self, x, y, sizes, **options).predict(NEW))
        return self

    monkeypatch.setattr(ExtraTreeRegressor, "fit", spy)
    member = grow(TASK, 0)
    assert len(np.unique(each, axis=0)) == TASK.settings.trees
    assert_allclose(member.predict(NEW)[:2], [np.mean(each, 0), np.var(each, 0)], atol=1e-6)
    drawn = np.cov(member.draw(NEW, 40_000, np.random.default_rng(1)).T)
    expected = np.cov(np.transpose(each), bias=True)
    assert_allclose(drawn, expected, atol=0.03 * expected.max())


def test_an_update_makes_each_leaf_the_mean_of_all_its_rows():
    member, own = grow(TASK, 0), TASK.held_out(0)
    updated = member.updated(X[own], Y[own], *np.ones((2, len(own))))
    for leaves in updated.find_leaves(X):
        assert_allclose(updated.values[leaves], [Y[leaves == k].mean() for k in leaves], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "value"),
    [("right", 1), ("right", 10**6), ("right", -1), ("columns", 3), ("columns", -1), ("roots", -1)],
)
def test_a_tree_that_loops_or_leads_outside_is_refused(name, value):
    member = grow(TASK, 0)
    array = getattr(member, name).copy()
    array[1] = value
    with pytest.raises(ErrbandError, match="does not exist"):
        replace(member, **{name: array})
