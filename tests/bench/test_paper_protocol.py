from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bench import fakes
from bench.made_up import results
from scipy import stats
from scipy.special import logsumexp

from errband import make_model
from errband.bench.fits import Fit
from errband.bench.models import parse_models
from errband.bench.published import BEST_BAYESIAN
from errband.bench.report.benchmark_page import write_report
from errband.bench.report.outline import outline
from errband.bench.report.paper_tables import JointScoreboard
from errband.bench.report.scoreboard import Scoreboard
from errband.bench.studies import find_study, make_jobs, under_paper_protocol
from errband.core.errors import ErrbandError
from errband.estimators import neural_linear
from errband.evaluation.splits import other_rows
from errband.inference import recipes
from errband.inference.evidence_network import train_on_evidence
from errband.inference.joint_density import joint_score
from errband.inference.neural_linear import NeuralLinear

DATA = fakes.dataset()
X, Y = DATA.x, (DATA.y - 10) / 3


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(recipes, "EVIDENCE_STEPS", 30)
    monkeypatch.setattr(recipes, "MAP_STEPS", 30)
    monkeypatch.setattr(neural_linear, "_TRIALS", 2)


def paper_jobs(*models, study="gap", splits=(1,)):
    return make_jobs(under_paper_protocol(find_study(study)), parse_models(models), [DATA], splits)


def train(steps, **more):
    settings = {"prior": [1.0] * 4, "prior_rates": [0.01] * 4, "rate": 0.01, "steps": steps}
    return train_on_evidence(X[:40], Y[:40], np.array([2, 4]), 0, float, **settings, **more)


def dense_log_density(features, prior):
    """The textbook posterior of the first 40 rows, and the other 20 under its diagonal scale."""
    design = np.c_[features.evaluate(X).astype(float), np.ones(60)]
    old, new, unit = design[:40], design[40:], prior[2] if len(prior) == 3 else 1.0
    precision = old.T @ old + np.diag(unit / np.r_[[prior[0]] * 4, prior[1]])
    weights = np.linalg.solve(precision, old.T @ Y[:40])
    shape = np.diag(1 + np.diag(new @ np.linalg.solve(precision, new.T)))
    if len(prior) == 3:
        return stats.multivariate_normal.logpdf(Y[40:], new @ weights, unit * shape)
    a, b = prior[2] + 20, prior[3] + (Y[:40] @ Y[:40] - weights @ precision @ weights) / 2
    return stats.multivariate_t.logpdf(Y[40:], new @ weights, b / a * shape, df=2 * a)


@pytest.mark.parametrize("noises", [[[0.3], [0.35]], [[1.0, 2.0], [3.0, 0.5]]])
def test_the_joint_score_is_scipys_density_under_the_dense_posteriors_diagonal(noises):
    features, priors = train(5).features, np.c_[[[0.5, 2.0], [1.5, 0.7]], noises]
    model = replace(NeuralLinear.of(features, priors[0], X[:40], Y[:40]), priors=priors)
    expected = logsumexp([dense_log_density(features, prior) for prior in priors], b=0.5) / 20
    assert joint_score(model.predict(X[40:]), Y[40:]) == pytest.approx(expected, rel=1e-5)


def test_early_stopping_watches_the_joint_score_and_trains_as_without_it():
    watched, plain = train(8, held_out=(X[40:], Y[40:]), jointly=True), train(7)
    expected = dense_log_density(plain.features, plain.prior) / 20
    assert watched.scores[7] == pytest.approx(expected, rel=1e-4)
    assert np.array_equal(watched.features.parameters, train(8).features.parameters)


@pytest.mark.parametrize("name", ["map-1", "bn-bo-1", "mcd-1"])
def test_one_row_scores_the_same_both_ways_in_the_targets_units(name):
    x = np.c_[np.ones(60), X]
    model = make_model(f"{name}:width=4", calibrate=False, random_state=0).fit(x[1:], DATA.y[1:])
    dist, y = model.predict_dist(x[:1]), DATA.y[:1]
    assert joint_score(dist, y) == pytest.approx(dist.logpdf(y)[0], rel=1e-5)


@pytest.mark.parametrize("name", ["bn-ml-1", "bn-bo-1"])
def test_tuning_scores_the_far_end_of_the_gaps_input_jointly(name):
    (job,) = paper_jobs(f"{name}:tune=true,width=4,slice=false")
    fit = Fit.start(job, other_rows(60, job.trial.test_rows))
    x, y = fit.training_data()
    assert (np.diff(x[:, 1]) >= 0).all()
    model = fit.estimator.fit(x, y)
    x, y = model.setup_.standardise(x), model.setup_.target.standardise(y)
    task, trial = recipes.Task(x[:32], y[:32], np.array([2, 4]), 1, float), model.trials_[-1]
    trained = recipes.RECIPES[model.method](40).train(task, trial.params)
    assert trial.score == pytest.approx(joint_score(trained.predict(x[32:]), y[32:]), rel=1e-3)


def test_both_protocols_share_a_folder_and_an_untuned_fit(tmp_path):
    names = "map-1:width=4", "map-nl-1:width=4"
    usual = fakes.run(tmp_path, fakes.jobs(*names, study="gap", splits=[1]))
    paper = fakes.run(tmp_path, paper_jobs(*names))
    assert len(list(tmp_path.glob("jobs/*"))) == 4
    for one, other in zip(usual, paper, strict=True):
        assert one.outcome.scores["log_likelihood"] == other.outcome.scores["log_likelihood"]
    point, mixture = (result.outcome.scores for result in paper)
    assert point["joint_log_likelihood"] == pytest.approx(point["log_likelihood"])
    assert mixture["joint_log_likelihood"] != pytest.approx(mixture["log_likelihood"])


def scored(model, by_row, jointly):
    (result,) = results(model, [by_row], protocol="paper-standard")
    result.outcome.scores["joint_log_likelihood"] = jointly
    return result


def test_the_page_draws_the_joint_scores_and_the_summary_quotes_the_paper(tmp_path):
    board = Scoreboard([scored("bn-bo-2", -9.0, -1.0)])
    assert board.record("standard", BEST_BAYESIAN, "yacht", "log_likelihood")
    assert not JointScoreboard(board).record("standard", BEST_BAYESIAN, "yacht", "log_likelihood")
    write_report(tmp_path, board, outline(board))
    assert "scored jointly. Mean test log" in (tmp_path / "report.html").read_text("utf-8")
    summary = pd.read_csv(tmp_path / "summary.csv", index_col="metric")
    assert summary.loc["joint_log_likelihood", ["mean", "published_mean"]].tolist() == [-1, -0.95]


def test_the_report_shows_both_scores_and_ranks_each_protocol_apart():
    usual = results("gp", [-1.0]) + results("ridge", [-2.0])
    board = Scoreboard([scored("bn-bo-2", -9.0, -1.0), scored("map-1", -3.0, -3.0), *usual])
    sections = {section.heading: section.tables for section in outline(board)}
    both, _, agreement, ranks = sections["The paper's protocol"]
    assert both.rows[1].cells[3:] == ("-9.00 (1)", "-1.00 (1)", "-0.95 ± 0.10")
    assert agreement.rows[0].cells[1:] == ("test log likelihood", "0", "2", "0")
    assert [row.cells[:2] for row in ranks.rows] == [("map-1", "2.00"), ("bn-bo-2", "1.00")]
    assert {row.cells[0] for row in sections["Ranks"][0].rows} == {"gp", "ridge"}


@pytest.mark.parametrize(
    ("model", "study", "message"),
    [
        ("ridge", "gap", "cannot score ridge"),
        ("bn-bo-1:calibrate=true", "gap", "without calibration"),
        *(("map-1", study, "is for the studies") for study in ("toy", "active", "arena", "depth")),
    ],
)
def test_what_the_paper_has_no_protocol_for_is_refused(model, study, message):
    with pytest.raises(ErrbandError, match=message):
        paper_jobs(model, study=study)
