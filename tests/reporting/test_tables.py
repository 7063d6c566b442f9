import csv
import io

import numpy as np
import pytest

from trackproof.reporting.tables import Grid, csv_table, text_table

ROWS = [
    {"name": "0001", "CLR_TP": np.int64(12), "score": 0.123456},
    {"name": "1e3", "CLR_TP": 3, "score": None, "late": -2.0},
]


def test_text_keeps_names_that_look_like_numbers_and_aligns_numbers_right():
    assert text_table(ROWS).splitlines() == [
        "name      CLR_TP    score    late",
        "------  --------  -------  ------",
        "0001          12    0.123       -",
        "1e3            3        -  -2.000",
    ]


def test_floats_take_a_format_for_each_column():
    table = text_table(ROWS, {"score": ".1%"})
    assert "12.3%" in table
    assert "-2.000" in table


def test_csv_keeps_every_digit_and_leaves_gaps_empty():
    assert csv_table(ROWS) == "name,CLR_TP,score,late\n0001,12,0.123456,\n1e3,3,,-2.0\n"


@pytest.mark.parametrize("name", ["=1+1", "+1", "-a", "@SUM(A1)", " =1"])
def test_csv_text_is_no_formula(name):
    assert list(csv.reader(io.StringIO(csv_table([{name: name}])))) == [[f"'{name}"]] * 2


def test_markdown_text_is_no_markup():
    lines = Grid.of([{"CLR_TP": "a|b\n<i>*_c_* [d](e) &amp;"}]).markdown().splitlines()
    assert "CLR_TP" in lines[0]
    assert lines[2:] == [r"| a\|b\\n\<i\>\*\_c\_\* \[d\](e) \&amp; |"]


def test_terminal_escapes_are_spelt_out():
    assert text_table([{"name": "é\x1b[2J"}]).endswith(r"é\x1b[2J")


def test_no_rows_give_no_table():
    assert text_table([]) == Grid.of([]).markdown() == csv_table([]).strip() == ""
