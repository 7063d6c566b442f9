"""The compiled scanner that turns delimited text into numbers.

Each number equals Python's ``float`` of its cell. A cell for which that is not certain (a word,
an integer beyond 2^53, a near tie between two floats) becomes a NaN that carries the cell's place
in the text, so that Python can read it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel

NEWLINE, SPACE, TAB, QUOTE, HASH, PLUS, MINUS, ZERO, LOWER_E, UPPER_E = b'\n \t"#+-0eE'
ABSENT = -1.0
EXACT_INTEGERS = 2.0**53

_NAN_BITS = 0x7FF8 << 48
_LENGTH_BITS = 16
_MAX_LENGTH = (1 << _LENGTH_BITS) - 1
_SHORT_DIGITS, _MAX_DIGITS = 15, 19
_MAX_DECIMALS = 64
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
# 10^-k lies within one unit above _RECIPROCALS[k] * 2^-_SHIFTS[k], and the top bit is set.
_SHIFTS = np.array([63 + (10**k - 1).bit_length() for k in range(_MAX_DECIMALS + 1)])
_RECIPROCALS = np.array(
    [(1 << shift) // 10**k for k, shift in enumerate(_SHIFTS.tolist())], np.uint64
)
_ONE, _TEN, _HALF_WORD = np.uint64(1), np.uint64(10), np.uint64(32)
_LOW_HALF, _TOP_BIT, _EXACT_DIGITS = np.uint64(2**32 - 1), np.uint64(2**63), np.uint64(2**53)


def cell_spans(bits: Ints) -> tuple[Ints, Ints]:
    """Where the cells start and stop that ``scan_rows`` left as NaNs with these bits."""
    starts = (bits - _NAN_BITS) >> _LENGTH_BITS
    return starts, starts + (bits & _MAX_LENGTH)


@kernel
def _high_product(a: np.uint64, b: np.uint64) -> np.uint64:
    a_high, a_low, b_high, b_low = a >> _HALF_WORD, a & _LOW_HALF, b >> _HALF_WORD, b & _LOW_HALF
    carried = a_high * b_low + (a_low * b_low >> _HALF_WORD)
    crossed = a_low * b_high + (carried & _LOW_HALF)
    return a_high * b_high + (carried >> _HALF_WORD) + (crossed >> _HALF_WORD)


@kernel
def _nearest_float(digits: np.uint64, decimals: int) -> float:
    """``digits / 10^decimals`` for long digits, or NaN where 64 bits cannot settle the rounding.

    After Lemire, "Number parsing at a gigabyte per second" (2021).
    """
    exponent = 64 - _SHIFTS[decimals]
    while digits < _TOP_BIT:
        digits <<= _ONE
        exponent -= 1
    # The exact product lies less than two units above this one.
    product = _high_product(digits, _RECIPROCALS[decimals])
    spare = np.uint64(11 if product >= _TOP_BIT else 10)
    half = _ONE << (spare - _ONE)
    rest = product & (half + half - _ONE)
    if rest == half or rest + _ONE == half:
        return math.nan
    rounded = (product >> spare) + np.uint64(rest > half)
    return math.ldexp(float(rounded), int(exponent + np.int64(spare)))


@kernel
def _value_of(digits: np.uint64, decimals: int) -> float:
    value = math.nan
    if digits <= _EXACT_DIGITS and abs(decimals) < len(_EXACT_POWERS):
        # Both operands are exact, so the one rounding is the right one (Clinger 1990).
        power = _EXACT_POWERS[abs(decimals)]
        value = float(digits) / power if decimals >= 0 else float(digits) * power
    elif digits and 0 <= decimals <= _MAX_DECIMALS:
        value = _nearest_float(digits, decimals)
    return value if value < EXACT_INTEGERS else math.nan


@kernel
def _rest_of_cell(
    text: NDArray[np.uint8], at: np.uint64, separator: int, quoted: bool
) -> tuple[np.uint64, np.uint64]:
    """Where the cell's content ends, and where its separator or newline is."""
    end = at
    while text[at] != NEWLINE and (
        quoted or not (text[at] == separator or (separator == SPACE and text[at] == TAB))
    ):
        if quoted and text[at] == QUOTE:
            quoted = False
        elif text[at] != SPACE and text[at] != TAB:
            end = at + _ONE
        at += _ONE
    return end, at


@kernel
def scan_rows(
    text: NDArray[np.uint8],
    start: int,
    line: int,
    separator: int,
    decimal_mark: int,
    values: Floats,
    bits: Ints,
    lines: NDArray[np.int32],
    widths: NDArray[np.int32],
) -> int:
    """Read each line from ``start`` that is neither empty nor a ``#`` comment, and count them.

    Args:
        text: Must end in a newline.
        line: The number of the line at ``start``.
        separator: ``SPACE`` stands for any run of spaces and tabs.
        values: ``(columns, at least one place for each newline)``; ``ABSENT`` past a row's end.
        bits: The memory of ``values``.
        lines: Receives each row's line number.
        widths: Receives each row's number of cells, up to the last that is not empty.
    """
    at = np.uint64(start)
    padding = SPACE if separator == TAB else TAB
    row = np.uint64(0)
    while at < np.uint64(len(text)):
        column = width = 0
        if text[at] == HASH:
            while text[at] != NEWLINE:
                at += _ONE
        while text[at] != NEWLINE:
            quoted = text[at] == QUOTE
            # Padding and quotes come before digits and signs in ASCII, and most cells have none.
            if text[at] <= QUOTE:
                while text[at] == SPACE or text[at] == padding:
                    at += _ONE
                quoted = text[at] == QUOTE
                at += np.uint64(quoted)
            first = at

            sign = 1.0
            if text[at] == MINUS or text[at] == PLUS:
                sign = -1.0 if text[at] == MINUS else 1.0
                at += _ONE
            digits, count, decimals = np.uint64(0), 0, 0
            while ZERO <= text[at] <= ZERO + 9:
                digits = digits * _TEN + np.uint64(text[at] - ZERO)
                count += 1
                at += _ONE
            if text[at] == decimal_mark:
                at += _ONE
                while ZERO <= text[at] <= ZERO + 9:
                    digits = digits * _TEN + np.uint64(text[at] - ZERO)
                    decimals += 1
                    at += _ONE
            count += decimals

            ends_here = text[at] == separator or text[at] == NEWLINE
            if ends_here and not quoted and 0 < count <= _SHORT_DIGITS and column < len(values):
                value = sign * float(np.int64(digits))
                values[np.uint64(column), row] = (
                    value / _EXACT_POWERS[decimals] if decimals else value
                )
                width = column + 1
            else:
                readable = 0 < count <= _MAX_DIGITS
                if text[at] == LOWER_E or text[at] == UPPER_E:
                    at += _ONE
                    direction = -1 if text[at] == MINUS else 1
                    at += np.uint64(text[at] == MINUS or text[at] == PLUS)
                    readable = readable and ZERO <= text[at] <= ZERO + 9
                    exponent = 0
                    while ZERO <= text[at] <= ZERO + 9:
                        exponent = min(exponent * 10 + (text[at] - ZERO), 1000)
                        at += _ONE
                    decimals -= direction * exponent
                number_end = at
                end, at = _rest_of_cell(text, at, separator, quoted)
                if column < len(values):
                    readable = readable and end == number_end
                    value = _value_of(digits, decimals) if readable else math.nan
                    values[column, row] = sign * value
                    if math.isnan(value):
                        length = min(int(np.int64(end - first)), _MAX_LENGTH)
                        bits[column, row] = _NAN_BITS | np.int64(first) << _LENGTH_BITS | length
                if end > first:
                    width = column + 1
            column += 1
            if text[at] == NEWLINE:
                break
            at += _ONE
        if width:
            for column in range(width, len(values)):
                values[column, row] = ABSENT
            lines[row], widths[row] = line, width
            row += _ONE
        at += _ONE
        line += 1
    return int(np.int64(row))
