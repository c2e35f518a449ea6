from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from tables.samples import contents, one_column, read, read_cells

from errband.core.errors import ErrbandError
from errband.estimators.timing import read_times
from errband.tables.columns.schema import infer_schema


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y"),
        *("%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%d%b%Y"),
        *("%A, %B %d, %Y", "%Y年%m月%d日", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S+02:00"),
        *("%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y, %H:%M:%S", "%a %b %d %H:%M:%S %Y"),
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_what_strftime_writes_is_read_back(pattern):
    seconds = np.random.default_rng(0).integers(0, 10**9, 40).tolist()
    cells = [(datetime(1995, 1, 1) + timedelta(seconds=s)).strftime(pattern) for s in seconds]
    moments = [datetime.strptime(cell, pattern).isoformat() for cell in cells]
    assert read_cells(cells) == ([moment.removesuffix("T00:00:00") for moment in moments], "")


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("3. März 2021", "2021-03-03"),
        ("1er août 2021", "2021-08-01"),
        ("5 de enero de 2021", "2021-01-05"),
        ("March 3rd, 2021", "2021-03-03"),
        ("Sept 2021", "2021-09-01"),
        ("2021-09", "2021-09-01"),
        ("2021 Q3", "2021-07-01"),
    ],
)
def test_months_in_words_and_whole_months(cell, day):
    assert read_cells([cell, "n/a"]) == ([day, None], "")


def test_a_spreadsheets_month_and_year_is_a_date_only_if_it_cannot_be_a_day():
    assert read_cells(["Jan-99", "Feb-00"])[0] == ["1999-01-01", "2000-02-01"]
    months = ["Nov-20", "Dec-20", "Jan-21", "Feb-21"]
    assert read_cells(months)[0] == ["2020-11-01", "2020-12-01", "2021-01-01", "2021-02-01"]
    assert read_cells(["Mar 10", "Mar 11"])[0] == ["Mar 10", "Mar 11"]


def test_day_or_month_first_is_asked_and_not_guessed():
    cells = ["03/04/2020", "05/06/2020"]
    with pytest.raises(ErrbandError, match=r"row 2.*2020-04-03 or 2020-03-04.*date_order"):
        read_cells(cells)
    assert read_cells(cells, date_order="dmy")[0] == ["2020-04-03", "2020-06-05"]
    assert read_cells(cells, date_order="mdy")[0] == ["2020-03-04", "2020-05-06"]


def test_another_column_settles_the_order():
    table, _ = read("from,to\n03/04/2020,03/25/2020\n")
    assert contents(table)["from"] == ["2020-03-04"]


def test_both_orders_in_one_column_are_refused():
    with pytest.raises(ErrbandError, match="row 3"):
        read_cells(["25/03/2020", "03/25/2020"])


def test_stray_cells_among_dates_are_reported():
    values, notices = read_cells([*(f"2020-01-0{day}" for day in range(1, 9)), "2020-02-30"])
    assert values[-2:] == ["2020-01-08", None]
    assert "'2020-02-30' in row 10" in notices


def test_serial_numbers_are_dates_only_under_such_a_name():
    assert read_cells([45000, 45001], "Start date")[0] == ["2023-03-15", "2023-03-16"]
    assert read_cells([45000, 45001], "salary")[0] == [45000, 45001]


SHORT = {"%y/%m/%d": "ymd", "%d/%m/%y": "dmy", "%y-%m-%d": "ymd", "%d.%m.%y": "dmy"}
SHORT |= {"%y.%m.%d": "ymd", "%m/%d/%y": "mdy"}
DAILY = pd.date_range("2024-07-19", periods=24)


def iso(days):
    return list(days.strftime("%Y-%m-%d"))


@pytest.mark.parametrize("pattern", SHORT)
@pytest.mark.parametrize("days", [DAILY, DAILY[::-1], DAILY.append(DAILY), DAILY.repeat(3)])
def test_the_sequence_of_a_log_shows_where_a_short_year_is(pattern, days):
    assert read_cells(days.strftime(pattern))[0] == iso(days)


@pytest.mark.parametrize("pattern", ["%y/%m/%d", "%d.%m.%y", "%m/%d/%y"])
@pytest.mark.parametrize("arrange", ["in time", "shuffled", "as text"])
@pytest.mark.parametrize("step", [{"days": 1}, {"days": 7}, {"months": 1}, {"years": 1}])
@pytest.mark.parametrize("start", ["2003-01-01", "2011-11-20"])
def test_a_short_year_is_read_right_or_asked_about(pattern, arrange, step, start):
    count = 12 if "years" in step else 90
    days = pd.date_range(start, periods=count, freq=pd.DateOffset(**step))
    if arrange == "shuffled":
        days = days[np.random.default_rng(0).permutation(count)]
    elif arrange == "as text":
        days = days[np.argsort(days.strftime(pattern))]
    try:
        values, _ = read_cells(days.strftime(pattern))
    except ErrbandError as error:
        assert f"date_order='{SHORT[pattern]}'" in str(error)
        values, _ = read_cells(days.strftime(pattern), date_order=SHORT[pattern])
    assert values == iso(days)


@pytest.mark.parametrize(
    ("training", "cell", "day"),
    [
        ("%Y-%m-%d", "24/07/20", "2024-07-20"),
        ("%Y-%m-%d", "20/07/24", "2024-07-20"),
        ("%Y-%m-%d", "24/08/25", "2024-08-25"),
        ("%Y-%m-%d", "01/08/24", "2024-08-01"),
        ("%y/%m/%d", "25/08/24", "2025-08-24"),
        ("%d/%m/%y", "25/08/24", "2024-08-25"),
        ("%d/%m/%Y", "24/08/25", "2025-08-24"),
        ("%d/%m/%y", "24/07/20", None),
        ("%Y-%m-%d", "19/07/20", None),
    ],
)
def test_training_settles_a_short_year_unless_its_order_and_range_disagree(training, cell, day):
    schema = infer_schema(read(one_column(DAILY.strftime(training)))[0])
    if day is None:
        with pytest.raises(ErrbandError, match="date_order"):
            read_cells([cell], schema=schema)
    else:
        assert read_cells([cell], schema=schema)[0] == [day]


def test_the_order_that_is_given_also_holds_for_a_time_that_is_no_input():
    table, _ = read(one_column(["24/07/20"]), roles={"x": "ignored"}, date_order="ymd")
    assert read_times(table, "x").to_numpy()[0] == np.datetime64("2024-07-20")
