import csv

from errband.report.tabular import Row, Tabular
from errband.tables.output.writing import as_csv

HOSTILE = "<b>a_b</b> | $5 & 10% \\ *"
GRID = Tabular(
    "Title",
    ("model", "one", "two"),
    (Row((HOSTILE, "-1.50 ± 0.10", "2")), Row(("p", "3", ""), True)),
)


def test_text_wraps_into_blocks_that_each_name_their_rows():
    assert GRID.as_text(200).count(HOSTILE) == 1
    narrow = GRID.as_text(40)
    assert narrow.count(HOSTILE) == 2
    assert max(map(len, narrow.splitlines())) <= 40


def test_markdown_keeps_text_as_text():
    lines = GRID.as_markdown().splitlines()
    assert lines[4] == r"| &lt;b>a\_b&lt;/b> \| \$5 & 10% \\ \* | -1.50 ± 0.10 | 2 |"
    assert lines[5] == "| *p* | *3* |  |"


def test_latex_keeps_text_as_text():
    assert (
        r"\textless{}b\textgreater{}a\_b\textless{}/b\textgreater{} \textbar{} \$5 \& 10\% "
        r"\textbackslash{} {*} & $-$1.50 $\pm$ 0.10 & 2 \\"
    ) in GRID.as_latex().splitlines()


def test_csv_disarms_formulas_and_leaves_numbers():
    (row,) = csv.reader(as_csv([["=1+1", "-2+cmd()", "@a", "-1.5e-07", -2.5, "a,b"]]).splitlines())
    assert row == ["'=1+1", "'-2+cmd()", "'@a", "-1.5e-07", "-2.5", "a,b"]
