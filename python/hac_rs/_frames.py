"""pandas and Polars frames, read column by column without importing either library."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import GOWER_HINT, Labels, as_numbers


class Column(NamedTuple):
    name: Any
    kind: Literal["number", "boolean", "time", "other"]
    # Floats with NaN for gaps, or objects with None for gaps if the kind is "other".
    values: NDArray[Any]
    # The categories from lowest to highest, if the type orders them.
    levels: list[Any] | None = None


def library(data: Any) -> str | None:
    """The library whose data frame this is, if it is one."""
    if not hasattr(data, "columns"):
        return None
    modules = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((module for module in modules if module in ("pandas", "polars")), None)


def row_labels(data: Any) -> Labels:
    """A pandas index as plain values."""
    if library(data) != "pandas":
        return None
    index = data.index
    if type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1):
        return range(len(index))
    return tuple(index.tolist())


def _from_objects(name: Any, values: NDArray[Any]) -> Column:
    try:
        return Column(name, "number", as_numbers(values).astype(np.float64, copy=False))
    except TypeError:
        gaps = [value is None or (isinstance(value, float) and value != value) for value in values]
        return Column(name, "other", np.where(gaps, np.array(None), values.astype(object)))


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    elapsed = times - np.zeros((), times.dtype)
    return np.asarray(elapsed / np.timedelta64(1, "s"))


def _from_pandas(name: Any, series: Any) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        levels = dtype.categories.tolist() if dtype.ordered else None
        return Column(name, "other", series.astype(object).to_numpy(na_value=None), levels)
    if dtype.kind in "fiub":
        kind: Literal["boolean", "number"] = "boolean" if dtype.kind == "b" else "number"
        return Column(name, kind, series.to_numpy(dtype=np.float64, na_value=np.nan))
    if dtype.kind in "mM":
        return Column(name, "time", _seconds(series.to_numpy(dtype=f"{dtype.kind}8[us]")))
    return _from_objects(name, series.astype(object).to_numpy(na_value=None))


def _from_polars(name: Any, series: Any) -> Column:
    dtype = series.dtype
    if dtype.is_numeric() or str(dtype) == "Boolean":
        return Column(
            name, "number" if dtype.is_numeric() else "boolean", series.cast(float).to_numpy()
        )
    values = series.to_numpy()
    if values.dtype.kind in "mM":
        return Column(name, "time", _seconds(values))
    if type(dtype).__name__ == "Enum":
        return Column(name, "other", values, dtype.categories.to_list())
    return _from_objects(name, values)


def columns(data: Any) -> list[Column]:
    """The columns of a frame, or of any other table, which are then named by position."""
    if library(data) == "pandas":
        return [_from_pandas(name, series) for name, series in data.items()]
    if library(data) == "polars":
        return [_from_polars(series.name, series) for series in data.get_columns()]
    if np.ma.isMaskedArray(data):
        data = np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    table = np.asarray(data, dtype=None if isinstance(data, np.ndarray) else object)
    if table.ndim != 2:
        raise ValueError(f"a table has two dimensions, but the input has shape {table.shape}.")
    return [_from_objects(position, values) for position, values in enumerate(table.T)]


def stack(values: list[NDArray[Any]], n: int) -> NDArray[np.float64]:
    return np.stack(values, axis=1) if values else np.empty((n, 0))


def as_matrix(frame: Any) -> NDArray[Any]:
    """The numbers in a frame, with NaN for gaps."""
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(d, np.dtype) and d.kind in "fiub" for d in dtypes):
        return np.asarray(frame.to_numpy(dtype=None if len(dtypes) == 1 else np.float64))
    table = columns(frame)
    for column in table:
        if column.kind in ("time", "other"):
            held = "dates or times" if column.kind == "time" else "text or categories"
            raise TypeError(f"column {column.name!r} holds {held}, not numbers. {GOWER_HINT}")
    return stack([column.values for column in table], len(frame))
