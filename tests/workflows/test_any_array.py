"""Compiled code checks no bounds, so no array that a caller can pass may reach it unchecked."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import trackproof
from tests.formats.samples import walkers
from trackproof import InputError, Sequence
from trackproof.clavia.cases import ImpossibleCaseError
from trackproof.trackers.inference import infer_rows

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROWS = np.array(walkers()).round()
EXTREME_IDS = [-(2**63), -2, 0, 1, 2, 2**53 + 1, 2**63 - 1]
EXTREME_NUMBERS = [0, 1, 2, 5, -1, 1e-300, 1e-12, 1e12, -1e12]


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b"?" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "by columns": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "backwards": lambda array: array[::-1].copy()[::-1],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "narrow": lambda array: array.astype(np.int16),
    "single": lambda array: array.astype(np.float32),
    "objects": lambda array: array.astype(object),
    "read-only": read_only,
    "unaligned": unaligned,
}


def any_arrays():
    shapes = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
    tables = st.tuples(st.integers(0, 6), st.integers(0, 19))
    return npst.arrays(npst.scalar_dtypes() | st.just(np.dtype(float)), shapes | tables)


@st.composite
def sequences(draw, columns):
    """Whatever ``Sequence`` accepts: huge IDs, gaps, and shapes that are tiny, vast or inverted."""
    cell = st.tuples(st.sampled_from([1, 2, 3, 40]), st.sampled_from(EXTREME_IDS))
    cells = draw(st.lists(cell, max_size=10, unique=True))
    numbers = st.sampled_from(EXTREME_NUMBERS)
    return Sequence(
        frames=[frame for frame, _ in cells],
        ids=np.array([identity for _, identity in cells], np.int64),
        boxes=draw(npst.arrays(float, (len(cells), columns), elements=numbers)),
        scores=draw(npst.arrays(float, len(cells), elements=numbers)),
        length=40,
    )


PAIRS = st.sampled_from([2, 3, 4, 7]).flatmap(lambda n: st.tuples(sequences(n), sequences(n)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_of_an_array_changes_nothing(layout):
    def scores(lay_out):
        results = lay_out(ROWS[4:] + np.eye(10)[2] * 6)
        (truth,) = trackproof.read_truth(ROWS)
        truth = truth.replace(boxes=lay_out(truth.boxes), ids=lay_out(truth.ids))
        evaluation = trackproof.evaluate(truth, results, metrics="gospa,tgospa,ap,kinematic")
        association = trackproof.score_association("sort", truth)
        cases = trackproof.Classifier().step(*map(lay_out, np.array([[0, 1], [1, 0], [0, 1]])))
        return evaluation.as_dict(), association.as_dict(), cases.tolist()

    assert scores(LAYOUTS[layout]) == scores(np.array)


@settings(max_examples=200)
@given(any_arrays(), st.booleans())
def test_any_array_is_scored_row_for_row_or_refused(array, is_truth):
    try:
        result = trackproof.evaluate(*((array, ROWS) if is_truth else (ROWS, array))).combined
    except InputError:
        return
    side, unmatched = ("truth", "CLR_FN") if is_truth else ("results", "CLR_FP")
    counted = result["CLR_TP"] + result[unmatched] + sum(result["removed"][side].values())
    assert counted == (len(array) if array.size else 0)


@given(st.integers(0, len(ROWS) - 1), st.integers(0, 6), st.sampled_from([np.nan, np.inf, -np.inf]))
def test_a_cell_that_is_not_finite_is_named(row, column, value):
    rows = ROWS.copy()
    rows[row, column] = value
    with pytest.raises(InputError, match=rf"row {row}: .*column {column + 1}"):
        trackproof.evaluate(ROWS, rows)


@settings(max_examples=150)
@given(PAIRS)
def test_every_metric_accounts_for_every_row_of_any_sequences(pair):
    truth, results = pair
    figures = trackproof.score_sequence(truth, results).as_dict()
    assert figures["CLR_TP"] + figures["CLR_FN"] == figures["IDTP"] + figures["IDFN"] == len(truth)
    assert figures["CLR_TP"] + figures["CLR_FP"] == len(results)
    assert all(0 <= figures[key] <= 1 + 1e-9 for key in ("HOTA", "LocA", "MOTP", "IDF1"))
    alone = trackproof.gospa(truth, results, cutoff=2).costs.total
    assert 0 <= alone <= 2 * (len(truth) + len(results)) + 1e-9
    assert trackproof.trajectory_gospa(truth, results, cutoff=2).costs.total >= alone - 1e-9
    if truth.geometry != "point":
        assert 0 <= (trackproof.average_precision(truth, results).as_dict()["AP"] or 0) <= 1
    if truth.geometry == "cuboid":
        uncut = trackproof.kitti_clear([pair]).uncut.as_dict()
        assert uncut["CLR_TP"] + uncut["CLR_FN"] == len(truth)
    rows = infer_rows(results, truth)
    assert (truth.frames[rows[rows >= 0]] == results.frames[rows >= 0]).all()
    with suppress(InputError):
        scored = trackproof.evaluate(truth, results, offset=0, metrics="kinematic", events=True)
        json.dumps(scored.as_dict(), allow_nan=False)


@given(any_arrays(), st.integers(0, 2))
def test_any_array_of_ids_or_rows_is_used_whole_or_refused(array, position):
    arguments = [[0, 1], [0, 1], [0, 1]]
    arguments[position] = array
    with suppress(InputError, ImpossibleCaseError):
        assert len(trackproof.Classifier().step(*arguments)) == 2
    (truth,) = trackproof.read_truth(ROWS)
    with suppress(InputError):
        assert trackproof.kinematic_errors(truth, truth, array, array).as_dict()[
            "position_rmse"
        ] in (0, None)


@settings(max_examples=100)
@given(any_arrays())
def test_any_array_from_a_tracker_is_kept_whole_or_refused(array):
    class Constant:
        def update(self, detections):
            return array

    with suppress(InputError):
        (run,) = trackproof.track_dataset(Constant, ROWS[:6])
        assert len(run.results) == (2 * len(array) if array.size else 0)
