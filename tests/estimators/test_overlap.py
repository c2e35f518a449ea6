"""Which rows of a new table `update` takes to be new."""

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, load, make_model

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
RNG = np.random.default_rng(0)
LOG = pd.DataFrame({"Run": np.arange(1, 71), "a": RNG.uniform(0, 4, 70), "b": RNG.normal(size=70)})
LOG["y"] = LOG.a - LOG.b + RNG.normal(0, 0.2, 70)
DESIGN = pd.DataFrame({"a": np.repeat(np.arange(6), 5), "b": np.tile(np.arange(5), 6)})
either = pytest.mark.parametrize("dropped", [[], ["Run"]], ids=["numbered", "unnumbered"])


def run(seed, first):
    noise = np.random.default_rng(seed).normal(0, 0.35, 30)
    return DESIGN.assign(Run=first + np.arange(30), y=(DESIGN.a + DESIGN.b**2 / 4 + noise).round())


def targets(old, *batches, dropped=(), **options):
    model = make_model("ridge").fit(old.drop(columns=list(dropped)), "y")
    for batch in batches:
        model.update(batch, **options)
    assert model.setup_.rows == len(model.training_rows_.y)
    return model.training_rows_.y


@pytest.mark.parametrize("seed", range(5))
def test_a_second_run_with_new_numbers_keeps_every_result(seed):
    first, second = run(seed, 1), run(seed + 50, 31)
    assert (first.y == second.y).sum() >= 15
    for new in (second, pd.concat([first, second])):
        assert targets(first, new).tolist() == [*first.y, *second.y]


@pytest.mark.parametrize("seed", range(5))
@either
def test_a_second_run_without_new_numbers_is_added_whole_or_refused(seed, dropped):
    first, second = run(seed, 1), run(seed + 50, 1)
    try:
        assert len(targets(first, second, dropped=dropped)) == 60
    except ErrbandError as error:
        assert "allow_repeats" in str(error)
    assert len(targets(first, second, dropped=dropped, allow_repeats=True)) == 60


@either
@pytest.mark.parametrize(
    "saved",
    [
        lambda log: log.round(6),
        lambda log: log.round(2),
        lambda log: log.astype(np.float32),
        lambda log: log.map(lambda value: float(f"{value:.4g}")),
    ],
)
def test_a_log_saved_again_with_fewer_digits_adds_only_its_new_rows(saved, dropped):
    assert len(targets(LOG[:60], saved(LOG), dropped=dropped)) == 70
    assert len(targets(saved(LOG[:50]), LOG[:60], saved(LOG[40:]), dropped=dropped)) == 70


@either
@pytest.mark.parametrize("column", ["y", "a"])
@pytest.mark.parametrize("rows", [60, 70])
def test_a_corrected_value_replaces_the_wrong_one(column, rows, dropped):
    wrong = LOG[:60].copy()
    wrong.loc[17, column] += 1
    assert targets(wrong, LOG[:rows], dropped=dropped).tolist() == LOG.y[:rows].tolist()
    with pytest.raises(ErrbandError, match="cannot unlearn"):
        targets(wrong, LOG[:rows], dropped=dropped, quick=True)


def test_one_row_corrects_its_namesake_but_without_a_name_is_a_replicate():
    row = LOG[17:18].assign(y=1.234)
    assert targets(LOG, row).tolist() == [*LOG.y[:17], 1.234, *LOG.y[18:]]
    assert targets(LOG, row, dropped=["Run"]).tolist() == [*LOG.y, 1.234]


def test_a_change_in_a_part_of_an_unnumbered_log_is_refused():
    part = LOG[30:].copy()
    part.loc[40, "y"] += 1
    with pytest.raises(ErrbandError, match="may correct it"):
        targets(LOG[:60], part, dropped=["Run"])


def test_batches_that_each_count_from_one_are_added():
    batches = [LOG[start : start + 10].assign(Run=np.arange(1, 11)) for start in (50, 60)]
    assert targets(LOG[:50], *batches).tolist() == LOG.y.tolist()


def test_a_log_numbered_afresh_is_still_known():
    assert len(targets(LOG[:60], LOG.assign(Run=LOG.Run + 1000))) == 70


def test_a_model_without_rows_knows_a_grown_log_and_takes_no_row_that_it_cannot_learn(tmp_path):
    log = LOG.assign(kind=np.resize(["u", "v"], 70))
    make_model("ridge").fit(log[:50], "y").save(tmp_path / "m", include_data=False)
    model = load(tmp_path / "m").update(log[:60], quick=True)
    assert model.setup_.rows == 60
    with pytest.raises(ErrbandError, match="cannot keep them"):
        model.update(log[60:].assign(kind=["u", "w"] * 5), quick=True)
    assert model.update(log, quick=True).setup_.rows == 70
