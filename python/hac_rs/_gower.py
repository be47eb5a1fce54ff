"""Mixed columns as numbers, for Gower's distance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._frames import Column, stack


def _named(params: Mapping[str, Any], key: str, table: list[Column]) -> set[int]:
    """The positions of the columns that ``params[key]`` names, by label or else by position."""
    wanted, names = params.get(key), [column.name for column in table]
    wanted = [] if wanted is None else [wanted] if isinstance(wanted, str | int) else list(wanted)
    if wanted and len(wanted) == len(table) and all(isinstance(x, bool | np.bool_) for x in wanted):
        return set(np.flatnonzero(wanted).tolist())
    for name in wanted:
        if name not in names and name not in range(len(table)):
            raise ValueError(f"{key} names the column {name!r}, but the columns are {names}.")
    return {names.index(name) if name in names else int(name) for name in wanted}


def _codes(column: Column, levels: list[Any]) -> NDArray[np.float64]:
    """Each value's position in ``levels``. Unseen values get codes below zero, one each."""
    codes: dict[Any, float] = {level: code for code, level in enumerate(levels)}
    values = column.values.tolist()
    for value in dict.fromkeys(values):
        if value is not None and value == value:
            codes.setdefault(value, -1 - len(codes))
    return np.array([codes.get(value, np.nan) for value in values], dtype=np.float64)


def fit(table: list[Column], params: Mapping[str, Any]) -> dict[str, Any]:
    """Each column's ``levels`` (None for numbers) and range (0 for categories)."""
    categorical, ordinal = _named(params, "categorical", table), _named(params, "ordinal", table)
    for position in categorical & ordinal:
        raise ValueError(f"column {table[position].name!r} cannot be both categorical and ordinal.")
    all_levels, ranges = [], []
    for position, column in enumerate(table):
        is_ordinal = position in ordinal or (bool(column.levels) and position not in categorical)
        is_category = position in categorical or column.kind in ("other", "boolean")
        levels = column.levels
        if levels is None and (is_ordinal or column.kind == "other"):
            levels = [x for x in dict.fromkeys(column.values.tolist()) if x is not None and x == x]
            levels = sorted(levels) if is_ordinal else levels
        values = column.values if levels is None else _codes(column, levels)
        known = values[np.isfinite(values)]
        has_range = known.size and (is_ordinal or not is_category)
        all_levels.append(levels)
        ranges.append(float(np.ptp(known)) if has_range else 0.0)
    return {"levels": all_levels, "ranges": ranges}


def encode(table: list[Column], fitted: Mapping[str, Any], n: int) -> NDArray[np.float64]:
    encoded = []
    for column, levels, extent in zip(table, fitted["levels"], fitted["ranges"], strict=True):
        if levels is None and column.kind == "other":
            raise TypeError(f"column {column.name!r} held numbers at first, and now holds text.")
        values = column.values if levels is None else _codes(column, levels)
        if levels is not None and extent and (values < 0).any():
            unseen = column.values[np.argmax(values < 0)]
            raise ValueError(
                f"ordinal column {column.name!r} has the new level {unseen!r}, whose rank is "
                "unknown. Give the column an ordered categorical type with all its levels."
            )
        encoded.append(values)
    return stack(encoded, n)
