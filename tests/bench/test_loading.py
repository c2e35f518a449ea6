import numpy as np
import pytest
from bench import fakes

from errband.bench.loading import load_datasets
from errband.core.errors import ErrbandError, ErrbandWarning


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(0)
    lines = ['heat,solvent,batch,time,"yield: a,b"']
    for row in range(60):
        heat, time = random.normal(size=2).round(3)
        target = round(3 * heat + 5 * (row % 2) + random.normal(0, 0.1), 3)
        lines.append(f"{heat},{'AB'[row % 2]},7,{time if row % 10 else ''},{target}")
    (tmp_path / "runs.csv").write_text("\n".join(lines))
    return tmp_path / "runs.csv"


def test_both_kinds_of_split_are_made_for_a_table(table):
    (data,) = load_datasets([f"{table}:yield: a,b"])
    assert data.name == "runs.csv:yield: a,b"
    assert (data.split_count("standard"), len(data.test_rows("standard", 19))) == (20, 6)
    # Text and a constant have no middle third, and a blank has no place in one.
    assert [len(rows) for rows in data.gaps] == [20, 18]
    assert np.array_equal(data.gaps[0], np.sort(np.argsort(data.x["heat"])[20:40]))


@pytest.mark.parametrize("model", ["ridge", fakes.LINE])
def test_text_and_blanks_reach_our_models_and_other_peoples(model, table, tmp_path):
    (data,) = load_datasets([str(table)], target="yield: a,b", roles={"time": "ignored"})
    assert all(
        r.outcome.scores["rmse"] < 0.3 for r in fakes.run(tmp_path, fakes.jobs(model, data=data))
    )


def test_rows_without_a_target_are_counted_and_the_others_keep_their_numbers(table):
    with pytest.warns(ErrbandWarning, match="6 rows with no 'time'"):
        (data,) = load_datasets([f"{table}:time"])
    assert data.row_numbers[:10].tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 9, 11]


def test_the_version_follows_the_file_and_the_options(table):
    def version(**options):
        return load_datasets([str(table)], target="heat", **options)[0].digest

    first = version()
    assert version() == first != version(roles={"time": "ignored"})
    table.write_text(table.read_text().replace("A", "B", 1))
    assert version() != first


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("yatch", {}, "Did you mean 'yacht'"),
        ("yacht", {"target": "y"}, "for your own table"),
        ("{}", {}, "--target"),
        ("{}", {"target": "haet"}, "Did you mean 'heat'"),
        ("{}:heat", {"roles": {"tiem": "ignored"}}, "Did you mean 'time'"),
    ],
)
def test_a_mistake_is_named(table, name, options, message):
    with pytest.raises(ErrbandError, match=message):
        load_datasets([name.format(table)], data_dir=table.parent, **options)
