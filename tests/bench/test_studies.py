import numpy as np
import pytest
from bench import fakes

from errband.bench.estimates import estimate_seconds
from errband.bench.published import Published, published_figures
from errband.bench.studies import STUDIES, find_study, parse_splits
from errband.bench.toy import make_toy
from errband.cli import bench
from errband.core.errors import ErrbandError, ErrbandWarning
from errband.evaluation.statistics import Estimate


def names(jobs):
    return {job.model.name for job in jobs}


def test_the_command_offers_every_study():
    assert tuple(STUDIES) == bench.STUDIES


@pytest.mark.parametrize(
    ("study", "count"),
    [
        ("tuning", 20),
        ("slice-sampling", 16),
        ("ranks", 24),
        ("poster", 3),
        ("depth", 8),
        ("toy", 12),
    ],
)
def test_a_study_brings_its_papers_models(study, count):
    assert len(names(fakes.jobs(study=study))) == count


def test_every_published_model_is_in_some_study():
    run = {
        name for study in ("ranks", "poster", "depth") for name in names(fakes.jobs(study=study))
    }
    published = {model for _, model, _, _ in published_figures()}
    assert published - run == {"best Bayesian to 2024", "NGBoost", "deep ensembles"}


@pytest.mark.parametrize(
    ("study", "model", "compared"),
    [
        ("tuning", "map-1:tune=true", {"map-1", "map-1:tune=true"}),
        ("slice-sampling", "bn-ml-2", {"bn-ml-2", "bn-ml-2:slice=false"}),
        ("depth", "mcd-2:width=9", {f"mcd-{depth}:width=9" for depth in (1, 2, 3, 4)}),
    ],
)
def test_a_study_varies_the_models_that_it_is_given(study, model, compared):
    assert names(fakes.jobs(model, study=study)) == compared


@pytest.mark.parametrize(
    ("study", "table", "model", "fitted"),
    [
        ("standard", "protein", "pbp-2", "pbp-2:width=100"),
        ("standard", "protein", "pbp-2:width=50", "pbp-2:width=50"),
        ("standard", "protein", "map-2", "map-2"),
        ("standard", "power", "pbp-2", "pbp-2"),
        ("active", "protein", "pbp-1", "pbp-1:width=10"),
        ("toy", "", "map-2", "map-2:validation_fraction=0.5"),
    ],
)
def test_a_study_fills_in_the_published_settings(study, table, model, fitted):
    job = fakes.jobs(model, study=study, data=fakes.dataset(table, rows=200))[0]
    assert (job.model.name, job.fitted.name) == (model, fitted)


def test_the_toys_follow_the_papers():
    gap, plain = make_toy("cubic-gap"), make_toy("cubic")
    assert (len(gap.y), len(plain.y)) == (200, 120)
    assert ((np.abs(gap.x) >= 2) & (np.abs(gap.x) <= 4)).all()
    assert np.std(gap.y - gap.x[:, 0] ** 3) == pytest.approx(3, abs=0.45)


def test_splits_are_numbers_and_ranges():
    assert parse_splits(["0-2,7", "9"]) == {0, 1, 2, 7, 9}
    for text in ("3-1", "-1", "a", "", "0-999999999999"):
        with pytest.raises(ErrbandError, match="like 0-4,7"):
            parse_splits([text])


def test_a_study_that_cannot_be_run_says_why():
    with pytest.raises(ErrbandError, match="nothing to run"), pytest.warns(ErrbandWarning):
        fakes.jobs("gp", study="gap", splits=[5])
    for study, message in (
        ("active", "more than 129"),
        ("depth", "no depth"),
        ("slice-sampling", "no slice"),
    ):
        with pytest.raises(ErrbandError, match=message):
            fakes.jobs("gp", study=study)
    with pytest.raises(ErrbandError, match="random, variance"):
        find_study("active", ["best"])


def test_times_are_estimated_from_like_jobs_and_shared_work_counts_once():
    costs = {
        ("standard", "map-1", "yacht"): 1.0,
        ("standard", "map-1", "concrete"): 3.0,
        ("standard", "map-nl-1", "concrete"): 1.0,
    }
    models = "map-1", "map-nl-1", "map-2", "map-2:tune=true", "gp"
    halfway = fakes.jobs(*models, data=fakes.dataset(rows=669), splits=[0])
    assert estimate_seconds(halfway, costs) == [2, 0, 2, 70, None]
    assert estimate_seconds(
        fakes.jobs("map-1", data=fakes.dataset(rows=2060), splits=[0]), costs
    ) == [6]


@pytest.mark.parametrize(
    ("mean", "metric", "standing"),
    [(2.604, "rmse", "within"), (2.606, "rmse", "worse"), (2.606, "log_likelihood", "better")],
)
def test_agreement_allows_two_combined_errors_and_half_a_digit(mean, metric, standing):
    assert Published("", "2.50", "0.03").compare(Estimate(mean, 0.04), metric) == standing
