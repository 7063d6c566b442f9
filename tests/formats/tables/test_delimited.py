"""Numbers against Python's float, and the readers against arbitrary input."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.samples import HEADER, KITTI_LABELS, save, text_of, walkers
from trackproof.core.errors import InputError
from trackproof.formats.camera_motion import read_camera_motion
from trackproof.formats.pairing import read_pairs
from trackproof.formats.reading import read_detections, read_objects
from trackproof.formats.tables.delimited import text_table


def table_of(cells):
    return text_table("cells", "".join(f"1,1,1,{cell}\n" for cell in cells).encode())


def assert_read_as_python_does(cells):
    expected = np.array([float(cell) for cell in cells])
    assert table_of(cells).numbers(3, "cell").tobytes() == expected.tobytes()


@pytest.mark.parametrize("pattern", ["%r", "%.18e", "%.17g", "%.16g", "%.2f", "%.12f", "%.25f"])
def test_floats_are_bit_for_bit_pythons(pattern):
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(-12, 12, 20_000)
    assert_read_as_python_does([pattern % value for value in values.tolist()])


def test_near_ties_between_floats_round_as_in_python():
    values = np.random.default_rng(1).uniform(0, 2000, 5000)
    ties = [(Decimal(low) + Decimal(np.nextafter(low, np.inf))) / 2 for low in values]
    assert_read_as_python_does([f"{tie:.{digits}e}" for tie in ties for digits in (16, 17, 18)])


DIGITS = st.integers(0, 10**21).map(str) | st.sampled_from(["0", "000", "9007199254740993"])
SPELLINGS = st.tuples(
    st.sampled_from(["", "-", "+"]),
    DIGITS | st.tuples(DIGITS | st.just(""), DIGITS).map(".".join) | DIGITS.map("{}.".format),
    st.just("")
    | st.integers(-99, 99).map("e{}".format)
    | st.integers(-30, 30).map("E{:+03}".format),
).map("".join)


@given(st.lists(SPELLINGS, min_size=10))
def test_any_spelling_of_a_number(cells):
    assert_read_as_python_does(cells)


def test_long_floats_seldom_need_python():
    values = np.random.default_rng(2).uniform(0, 2000, 10_000).tolist()
    assert np.isnan(table_of(map(repr, values)).values[3]).mean() < 0.01


SAMPLES = [
    text_of(walkers()),
    f"{HEADER}\n{text_of(walkers())}".replace(",", ";"),
    KITTI_LABELS,
    "0,2,298.3,165.1,458.2,293.4,8.2,1.9,1.8,4.7,-4.5,1.8,13.5,-2.1,-1.7\n" * 3,
    "frame,id,x,y,class\n1,ann,1.5,2,boat\n2,ann,2.5,2,boat\n",
    "0\t1\t0\t0\t0\t1\t0\t\n1\t1\t0\t2.5\t0\t1\t0\t\n",
]
PIECES = [*'\n\r\t ,;|"#-.e0\0', "nan", "1e400", "1e308", "9" * 19, "1e-999", "-1", "Car", "\n,,\n"]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 120) | st.integers(0, 2000),
        st.integers(0, 8) | st.integers(0, 2000),
        st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=4),
    ),
    max_size=5,
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), EDITS)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, sample, edits):
    content = sample.encode()
    for start, length, piece in edits:
        content = content[:start] + piece + content[start + length :]
    clean = save(tmp_path_factory.getbasetemp() / "clean.txt", sample)
    path = save(tmp_path_factory.getbasetemp() / "damaged.txt", content)
    for read in (read_objects, read_detections, read_camera_motion):
        with suppress(InputError):
            assert len(read(path)) == 1
    for sources in ((clean, path), (path, clean)):
        with suppress(InputError):
            [(truth, results)] = read_pairs(*sources)
            assert (truth.first_frame, truth.length) == (results.first_frame, results.length)
            assert truth.geometry is results.geometry
