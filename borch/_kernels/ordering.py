"""Sorting, selecting and searching. Each function works on the rows of a matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.ties import (
    LONGEST_STABLE_SORT,
    Places,
    quickselect,
    selection_order,
    sort_order,
)


def sort_keys(values: NDArray[Any], descending: bool = False) -> NDArray[Any]:
    """Keys that `<` puts in the wanted order, in which NaN counts as the largest value."""
    if values.dtype.kind in "fV":
        values = values.astype(np.float32) if values.itemsize == 2 else values
        if not np.isnan(values).any():
            return -values if descending else values
        values = np.unique(values, return_inverse=True)[1].reshape(values.shape)
    return ~values if descending else values


def pick(rows: NDArray[Any], columns: Places) -> NDArray[Any]:
    return rows[np.arange(len(rows))[:, None], columns]


def _rows_with_ties(ascending: NDArray[Any]) -> Places:
    return np.flatnonzero((ascending[:, 1:] == ascending[:, :-1]).any(1))


def sorted_columns(rows: NDArray[Any], descending: bool = False, stable: bool = False) -> Places:
    keys = sort_keys(rows, descending)
    if stable or keys.shape[1] <= LONGEST_STABLE_SORT:
        return keys.argsort(1, kind="stable")
    columns = keys.argsort(1)
    if len(tied := _rows_with_ties(pick(keys, columns))):
        columns[tied] = sort_order(keys[tied])
    return columns


def top_columns(rows: NDArray[Any], count: int, largest: bool, ordered: bool) -> Places:
    if not count or not len(rows):
        return np.zeros((len(rows), count), np.intp)
    keys = sort_keys(rows, largest)
    if not ordered:
        return selection_order(keys, count, ordered=False)
    # One more than is asked for shows whether the last place is tied.
    columns = keys.argpartition(min(count, keys.shape[1] - 1), 1)[:, : count + 1]
    columns = pick(columns, pick(keys, columns).argsort(1))
    if len(tied := _rows_with_ties(pick(keys, columns))):
        columns[tied, :count] = selection_order(keys[tied], count, ordered=True)
    return columns[:, :count]


def kth_column(rows: NDArray[Any], k: int) -> Places:
    keys = sort_keys(rows)
    columns = keys.argpartition(k, 1)[:, k : k + 1]
    for row in np.flatnonzero((keys == pick(keys, columns)).sum(1) > 1):
        columns[row] = quickselect(keys[row].tolist(), k)
    return columns


def median_column(rows: NDArray[Any], skip_nan: bool) -> Places:
    """The lower of the middle values. Unless skipped, the first NaN takes its place."""
    nans = (rows != rows).sum(1, keepdims=True)
    numbers = rows.shape[1] - nans
    middle = np.maximum(numbers - 1, 0) // 2
    rank = middle if skip_nan else np.where(nans > 0, numbers, middle)
    return pick(sorted_columns(rows, stable=True), rank)


def mode_column(rows: NDArray[Any]) -> Places:
    """The smallest of the most frequent values, at the last place that sorting gives it."""
    columns = sorted_columns(rows)
    ascending, steps = pick(rows, columns), np.arange(rows.shape[1])
    starts = np.zeros(rows.shape, np.intp)
    starts[:, 1:] = np.where(ascending[:, 1:] != ascending[:, :-1], steps[1:], 0)
    return pick(columns, (steps - np.maximum.accumulate(starts, 1)).argmax(1, keepdims=True))


def insertion_columns(boundaries: NDArray[Any], values: NDArray[Any], right: bool) -> Places:
    """Bisect each row of `boundaries` for the values in the same row of `values`."""
    length, first = boundaries.shape[1], boundaries[:1].ravel()
    is_regular = len(boundaries) == 1 and first.dtype.kind != "V" and length > 1
    if is_regular and values.size > length and (first[:-1] <= first[1:]).all():
        return first.searchsorted(values, "right" if right else "left")
    low, high = np.zeros(values.shape, np.intp), np.full(values.shape, length, np.intp)
    for _ in range(length.bit_length()):
        middle = low + (high - low) // 2
        found = pick(boundaries, np.minimum(middle, length - 1))
        before = (found > values if right else found >= values) | (low == high)
        low, high = np.where(before, low, middle + 1), np.where(before, middle, high)
    return low


def distinct_rows(rows: NDArray[Any], *, consecutive: bool) -> tuple[Places, Places, Places]:
    """One row of each group of equal ones, the group of each row, and the size of each group."""
    order = (
        np.arange(len(rows))
        if consecutive or not rows.size
        else np.lexsort(sort_keys(rows).T[::-1])
    )
    ascending, starts = rows[order], np.ones(len(rows), bool)
    starts[1:] = (ascending[1:] != ascending[:-1]).any(1)
    groups = np.empty(len(rows), np.intp)
    groups[order] = np.cumsum(starts) - 1
    return order[starts], groups, np.bincount(groups)
