"""What `predict` and `suggest` write gives the same values to whatever reads it next."""

import numpy as np
import pandas as pd
import pytest

from errband import load, read_table

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
ROWS = 24
SHUFFLED = np.random.default_rng(0).permutation(ROWS)
LARGE, SMALL = 700 + 100 * SHUFFLED, (1001 + 371 * SHUFFLED) / 1000
SHARES = (5 + 37 * SHUFFLED) / 10
DAYS = pd.date_range("2024-03-01", periods=ROWS)
HOURS = pd.date_range("2024-10-26 12:00", periods=ROWS, freq="h", tz="Europe/Berlin")
Y = 900 + 83 * np.roll(SHUFFLED, 5)


def german(values, pattern):
    return [pattern.format(value).translate(str.maketrans(".,", ",.")) for value in values]


# A column as training has it, as the new file has it, and the option that this needs.
SPELLINGS = {
    "thousands": (LARGE, german(LARGE, "{:,} mg"), "--decimal comma"),
    "three decimals": (SMALL, german(SMALL, "{:.3f}"), "--decimal comma"),
    "day first": (DAYS, DAYS.strftime("%d/%m/%Y"), ""),
    "short year": (HOURS, HOURS.strftime("%y/%m/%d %H:%M %z"), "--date-order ymd"),
    "bare percentages": ([f"{share}%" for share in SHARES], german(SHARES, "{}"), ""),
    "typed fractions": ([f"{share}%" for share in SHARES], SHARES / 100, "--percent fraction"),
    "typed zone": (HOURS, HOURS.tz_convert("Asia/Tokyo"), ""),
    "typed singles": (SMALL, SMALL.astype(np.float32), ""),
}


def fit(command, x, y=Y):
    pd.DataFrame({"-x": x, "t": range(ROWS), "y": y}).to_csv("t.csv", index=False)
    command("fit t.csv --target y --model ridge --no-calibration -o m")
    return load("m")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_output_needs_no_option_and_no_other_row(command, spelling):
    clean, written, option = SPELLINGS[spelling]
    model = fit(command, clean)
    new = pd.DataFrame({"-x": written, "t": ROWS + np.arange(ROWS), "y": Y, "spare": "1,250"})
    new["y"] = german(Y, "{:,}") if "comma" in option else Y
    new.to_parquet("new") if "typed" in spelling else new.to_csv("new", sep=";", index=False)
    for line in ("predict m new", "suggest m new -n 2 --minimize"):
        for output in ("out.tsv", "out.xlsx", "out.parquet", "out.csv"):
            command(f"{line} {option} -o {output} --force")
            table = read_table(output, target="y", schema=model.schema_)
            rows = table["t"].astype(int) - ROWS
            found, expected = model.schema_.align(table), model.training_rows_.table.take(rows)
            np.testing.assert_allclose(found.columns[0].numbers, expected.columns[0].numbers, 1e-13)
            assert table["y"].tolist() == Y[rows].tolist()
    command(f"{line} {option} --pending out.csv -o next.csv")
    assert set(pd.read_csv("next.csv").t).isdisjoint(table["t"])
    command("update m out.csv")
    assert load("m").training_rows_.y[ROWS:].tolist() == Y[rows].tolist()


def test_a_column_that_shows_its_own_spelling_keeps_its_text(command):
    fit(command, DAYS)
    pd.DataFrame({"-x": ["03/04/2024", "03/24/2024"], "t": ["1,200", "0,5"]}).to_csv("new.csv")
    assert '03/04/2024,"1,200",' in command("predict m new.csv").out


def test_a_result_typed_with_a_comma_among_our_points_is_not_made_thousands(command):
    fit(command, LARGE, 20 + SMALL)
    command("suggest m --vary=-x=750,850 --vary t=3 -n 2 --maximize -o out.csv")
    pd.read_csv("out.csv").assign(y=["25,461", "26,125"]).to_csv("out.csv", index=False)
    assert "--decimal comma" in command("update m out.csv", 2).err
    command("update m out.csv --decimal comma")
    assert load("m").training_rows_.y[ROWS:].tolist() == [25.461, 26.125]
