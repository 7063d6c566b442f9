"""Array aliases, and the conversion that stands between callers and compiled code."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from trackproof.core.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


def to_array(
    name: str, values: ArrayLike, dtype: DTypeLike, *shape: int | None, reuse: bool = False
) -> NDArray[Any]:
    """Copy ``values`` to a C-ordered array of ``dtype`` and ``shape`` (None: any length).

    Compiled code checks no bounds, so whatever reaches it from a caller passes through here.
    With ``reuse``, an array that is already laid out so is not copied.
    """
    try:
        given = np.asarray(values)
        if given.dtype == dtype:
            fits = reuse and given is values and given.flags.c_contiguous and given.flags.aligned
            array = given if fits else given.copy()
        elif given.dtype.kind == "c":
            raise TypeError("they are complex")
        else:
            with np.errstate(invalid="ignore"):
                array = given.astype(dtype, order="C")
            if array.dtype.kind in "ib" and not np.array_equal(array, given):
                raise ValueError(f"they do not fit {array.dtype.name} exactly")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if array.shape == shape:
        return array
    if array.shape == (0,) and len(shape) > 1 and not shape[0]:
        return array.reshape([length or 0 for length in shape])
    if array.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    ):
        expected = " x ".join("N" if length is None else str(length) for length in shape)
        found = " x ".join(map(str, array.shape)) or "a single value"
        raise InputError(f"{name} must have shape {expected}, not {found}")
    return array


def as_lists(values: ArrayLike) -> Any:
    """Nested lists for JSON, with None for NaN. ``to_array`` turns them back."""
    array = np.asarray(values)
    if array.dtype.kind == "f" and (unknown := np.isnan(array)).any():
        array = array.astype(object)
        array[unknown] = None
    return array.tolist()


def require_finite(name: str, values: NDArray[Any]) -> None:
    """Refuse NaN and infinity, naming the first row that holds one."""
    finite = np.isfinite(values)
    if not finite.all():
        row = np.argwhere(~finite)[0, 0]
        raise InputError(f"{name} must be finite, but row {row} is {values[row]}")
