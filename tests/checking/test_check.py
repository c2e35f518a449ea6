import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import BayesianRidge, LinearRegression
from sklearn.pipeline import make_pipeline

from errband import ErrbandError, ErrbandWarning, check
from errband.checking.examine import Request, examine
from errband.checking.subjects import Subject
from errband.estimators.baselines import BaselineRegressor
from errband.estimators.inputs import gather_rows
from errband.evaluation.splits import gap_test_rows
from errband.tables.table import as_table


def table(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=3 * frame.a - frame.b + rng.normal(size=rows))


def scaled(factor):
    class Scaled(BaselineRegressor):
        def _predict(self, x):
            dist = super()._predict(x)
            return replace(dist, noise_variance=factor**2 * dist.noise_variance)

    return Scaled(calibrate=False)


def watch(frame, **options):
    """Return the values of `a` that each refit learnt from, and those that it was asked about."""
    seen = []

    class Spy(BaselineRegressor):
        def fit(self, X, y, groups=None):
            self.learnt_ = set(X["a"])
            return super().fit(X, y)

        def predict_dist(self, X):
            if not any(learnt is self.learnt_ for learnt, _ in seen):  # later calls are shuffled
                seen.append((self.learnt_, set(X["a"])))
            return super().predict_dist(X)

    return check(frame, "y", model=Spy(calibrate=False), **options), seen


@pytest.mark.parametrize(
    ("factor", "rows", "verdict"),
    [
        (1, 500, "trustworthy"),
        (0.6, 500, "too narrow"),
        (1.6, 500, "too wide"),
        (1, 25, "too few rows to tell"),
    ],
)
def test_the_verdict_follows_the_width_of_the_intervals(factor, rows, verdict):
    assert check(table(rows), "y", model=scaled(factor)).verdict == verdict


@pytest.mark.parametrize("seed", range(4))
def test_noise_is_no_better_than_the_mean_even_if_skewed(seed):
    frame = table(200, seed).assign(y=np.random.default_rng(seed + 9).lognormal(size=200))
    assert check(frame, "y", model="ridge").verdict == "no better than the mean"


def test_the_figures_match_a_computation_by_hand():
    frame = table(60)
    result, seen = watch(frame)
    errors, plain, inside, logs = [], [], [], []
    for learnt, asked in seen:
        train, test = frame[frame.a.isin(learnt)], frame[frame.a.isin(asked)]
        assert (len(train) + len(test), learnt & asked) == (60, set())
        dist = BaselineRegressor(calibrate=False).fit(train, "y").predict_dist(test)
        errors += list(test.y - dist.mean())
        plain += list(test.y - train.y.mean())
        inside += list(test.y.between(*dist.interval(0.9)))
        logs += list(dist.logpdf(test.y))
    assert len(errors) == result.rows == result.tested == 60
    assert result.rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert result.baselines["linear"].rmse == pytest.approx(result.rmse)
    assert result.baselines["mean"].rmse == pytest.approx(np.sqrt(np.mean(np.square(plain))))
    assert (result.coverage, result.log_likelihood) == pytest.approx(np.mean([inside, logs], 1))
    assert json.loads(json.dumps(result.to_dict()))["coverage_interval"][0] < result.coverage


def test_replicates_are_noticed_and_held_out_together():
    frame = pd.concat([table(40)] * 3).assign(y=lambda f: f.y + np.linspace(0, 0.1, 120))
    with pytest.warns(ErrbandWarning, match="80 of the 120 rows repeat"):
        result, seen = watch(frame)
    assert result.replicates == 80
    assert not any(learnt & asked for learnt, asked in seen)


def test_a_design_of_few_settings_is_checked_at_those_settings():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"kind": list("ABCD") * 100, "y": [0, 5, 1, 9] * 100 + rng.normal(size=400)}
    )
    with pytest.warns(ErrbandWarning, match="says nothing of new ones"):
        assert check(frame, "y", model="ridge").verdict == "trustworthy"


def test_groups_are_held_out_whole():
    frame = table(120).assign(lab=np.arange(120) % 7)
    _, seen = watch(frame, groups="lab")
    for learnt, asked in seen:
        assert set(frame.lab[frame.a.isin(learnt)]).isdisjoint(frame.lab[frame.a.isin(asked)])
    assert sum(len(asked) for _, asked in seen) == 120


def test_time_predicts_only_forwards_and_never_splits_a_day():
    frame = table(90).assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(90) % 23, "D")
    )
    result, seen = watch(frame, time="day")
    for learnt, asked in seen:
        assert frame.day[frame.a.isin(learnt)].max() < frame.day[frame.a.isin(asked)].min()
    assert (len(seen), result.rows, result.tested) == (5, 90, 62)


def test_gaps_are_those_of_the_benchmark():
    frame = table(90)
    _, seen = watch(frame, gaps=True)
    gaps = [set(frame.a[gap_test_rows(frame[name].to_numpy())]) for name in "abc"]
    assert [asked for _, asked in seen] == gaps


def test_a_weak_spot_at_the_top_is_named_though_the_whole_is_fine():
    frame = table(1500)
    frame["y"] += np.where(3 * frame.a - frame.b > 4, 2, 0) * np.random.default_rng(5).normal(
        size=1500
    )
    result = check(frame, "y", model="ridge")
    assert result.verdict == "trustworthy"
    assert result.coverage_by["top tenth of predictions"].high < 0.8
    assert "too narrow for the top tenth" in result.advice


def test_one_slip_heads_the_worst_rows_and_does_not_hide_the_gain():
    frame = table(400)
    frame.loc[3, "y"], frame.loc[41, "y"] = np.nan, 300
    with pytest.warns(ErrbandWarning, match="Left out 1 of 400"):
        result = check(frame, "y", model="ridge:calibrate=false")
    assert (result.worst[0].row, result.worst[0].measured) == (42, 300)
    assert result.verdict == "too wide"


def test_another_librarys_model_can_be_checked():
    frame = table(300)
    assert check(frame, "y", model=BayesianRidge()).verdict == "trustworthy"
    sure = GaussianProcessRegressor(optimizer=None, alpha=0.05)
    assert check(frame.assign(y=frame.y / 3), "y", model=sure).verdict == "too narrow"


def test_the_seed_reaches_the_steps_of_a_pipeline():
    def rmse(own_seed):
        pipeline = make_pipeline(RBFSampler(n_components=5, random_state=own_seed), BayesianRidge())
        return check(table(60), "y", model=pipeline, random_state=3).rmse

    assert rmse(None) == rmse(3) != rmse(4)


def test_importance_and_effects_recover_a_known_function():
    subject = Subject(BaselineRegressor(), gather_rows(table(), "y"))
    found = examine(subject, as_table(table()), Request(explain=True))
    assert list(found.result.leans_on) == ["a", "b"]
    # Shuffling an input of slope s adds 2s² to the mean squared error.
    expected = {"a": np.sqrt(19) - 1, "b": np.sqrt(3) - 1, "c": 0}
    assert found.importance == pytest.approx(expected, rel=0.15, abs=0.02)
    slopes = [np.polyfit(effect.values, effect.mean, 1)[0] for effect in found.effects]
    assert slopes == pytest.approx([3, -1], abs=0.15)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (table(3), {}, "Too few rows"),
        (table(20).assign(y=1.0), {}, "same value"),
        (table(20), {"time": "a", "gaps": True}, "only one of"),
        (table(20).assign(lab="x"), {"groups": "lab"}, "same 'lab'"),
        (table(20).assign(t=["x", "y"] * 10), {"time": "t"}, "dates or numbers"),
        (table(20).assign(t=1), {"time": "t"}, "too few different times"),
        (table(20), {"time": [1, 2]}, "20 rows but 2 times"),
        (table(20)[["y"]].assign(k=["u", "v"] * 10), {"gaps": True}, "needs an input"),
        (table(20), {"model": LinearRegression()}, "no error bars"),
    ],
)
def test_what_cannot_be_checked_is_refused(frame, options, message):
    with pytest.raises(ErrbandError, match=message):
        check(frame, "y", **{"model": "ridge"} | options)
