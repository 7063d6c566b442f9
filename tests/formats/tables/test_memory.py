"""Whatever is given in memory is read as its file would be, or refused."""

import numpy as np
import pandas as pd
import pytest

from tests.formats.samples import HEADER, assert_same, save, walkers
from trackproof.core.errors import InputError
from trackproof.formats.pairing import read_pairs
from trackproof.formats.reading import read_results

ROWS = walkers()
ARRAY = np.array(ROWS)
FRAME = pd.DataFrame(ROWS, columns=HEADER.split(","))


class OtherFrame:
    """A DataFrame without pandas' indexers, such as Polars'."""

    columns = tuple(FRAME.columns)
    __getitem__ = FRAME.__getitem__


@pytest.mark.parametrize(
    "rows",
    [FRAME.to_dict("records"), OtherFrame(), list(ARRAY), np.ma.masked_invalid(ARRAY)],
    ids=["records", "not pandas", "list of rows", "nothing masked"],
)
def test_other_kinds_of_table(rows):
    assert_same(*read_results(rows), *read_results(ROWS))


def test_lists_pair_by_position_and_files_by_name(tmp_path):
    pairs = read_pairs([ARRAY, FRAME[:6]], [FRAME, ARRAY[:3]])
    assert [(len(truth), len(results)) for truth, results in pairs] == [(36, 36), (6, 3)]
    truth = [save(tmp_path / "a/gt/gt.txt", ROWS), save(tmp_path / "b/gt/gt.txt", ROWS[:6])]
    results = [save(tmp_path / "b.txt", ROWS[:3]), str(save(tmp_path / "a.txt", ROWS))]
    assert [(r.name, len(r)) for _, r in read_pairs(truth, results)] == [("a", 36), ("b", 3)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ARRAY.T, "a box in each column; transpose it"),
        (np.ma.masked_equal(ARRAY, 509.5), r"row 3: the left \(column 3\) is 'None'"),
        (FRAME.to_dict("list"), "make a DataFrame"),
        (
            [{"frame": 1, "id": 1, "bbox": [0, 0, 5, 5]}],
            "may be two corners, or a corner and a size",
        ),
        ([ARRAY, ARRAY[0]], "one row for each box"),
    ],
)
def test_what_would_be_misread_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        read_results(rows)
