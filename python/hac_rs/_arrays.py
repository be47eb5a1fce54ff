"""From anything array-like to the contiguous numbers that the core reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Labels = Sequence[Any] | None

NATIVE = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8))
GOWER_HINT = 'Drop or encode it, or use metric="gower" for mixed columns.'
# Copies go in steps of this many values, so that Ctrl-C gets a turn.
_STEP = 1 << 21


def place(index: Sequence[Any], labels: Labels = None, columns: Labels = None) -> str:
    if len(index) != 2:
        return f"entry {', '.join(map(str, index))}"
    row, column = map(int, index)
    return (
        f"row {row if labels is None else labels[row]!r}, "
        f"column {column if columns is None else columns[column]!r}"
    )


def as_numbers(data: Any, name: str = "the input") -> NDArray[Any]:
    """An array of real numbers in any layout, copied only if ``data`` is not one."""
    if isinstance(data, np.ndarray) and type(data) is not np.ndarray and np.ma.is_masked(data):
        index = np.unravel_index(np.argmax(np.ma.getmaskarray(data)), data.shape)
        raise ValueError(f"{place(index)} of {name} is masked. Drop or impute it.")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"the rows of {name} must all have the same length.") from error
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind == "c":
        raise TypeError(f"{name} is complex. Pass its real and imaginary parts as columns.")
    if array.dtype.kind != "O":
        what = "text" if array.dtype.kind in "SUT" else f"values of type {array.dtype}"
        raise TypeError(f"{name} holds {what}, not numbers. {GOWER_HINT}")
    for index, value in np.ndenumerate(array):
        if isinstance(value, str | bytes | complex | np.complexfloating):
            raise TypeError(
                f"{place(index)} of {name} is {value!r}, not a real number. {GOWER_HINT}"
            )
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold only real numbers: {error}") from error


def as_floats(data: Any, name: str) -> NDArray[np.float64]:
    return np.require(as_numbers(data, name), np.float64, ["C", "A"])


def is_native(array: NDArray[Any]) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and (array.dtype in NATIVE or array.dtype == bool)


def native_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The smallest type that the core reads and that loses nothing which float64 keeps."""
    return next((native for native in NATIVE[::-1] if np.can_cast(dtype, native)), NATIVE[0])


def as_native(array: NDArray[Any], memory_limit: float | None) -> NDArray[Any]:
    if is_native(array):
        return array.view(np.uint8) if array.dtype == bool else array
    dtype = native_dtype(array.dtype)
    _core.reserve(array.size * dtype.itemsize, "a contiguous copy of the input", memory_limit)
    copy = np.empty(array.shape, dtype)
    step = max(1, _STEP * len(array) // max(1, array.size))
    with np.errstate(over="ignore"):
        for start in range(0, len(array), step):
            copy[start : start + step] = array[start : start + step]
    return copy
