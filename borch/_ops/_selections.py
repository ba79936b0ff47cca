"""Products with a one-hot matrix that is given by its labels.

Zero times infinity is NaN, so in the dense product one non-finite element spoils its whole
column, except where it is itself selected. These give the same.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._kernels.indices import add_at, as_index


def one_hot_rows(labels: Array, classes: int, dtype: np.dtype[Any]) -> Array:
    rows = np.zeros((labels.size, classes), dtype)
    rows[np.arange(labels.size), as_index(labels.reshape(-1))] = 1
    return rows.reshape(*labels.shape, classes)


def rows_product(labels: Array, table: Array) -> Array:
    """`one_hot(labels) @ table`."""
    rows = table[as_index(labels)]
    rows += 0  # a sum that starts from zero is never -0.0
    if not (finite := np.isfinite(table)).all():
        rows[(~finite).sum(0) > ~np.isfinite(rows)] = np.nan
    return rows


def rows_transposed_product(labels: Array, rows: Array, classes: int) -> Array:
    """`one_hot(labels, classes).T @ rows`."""

    def summed(values: Array) -> Array:
        sums = np.zeros((classes, *values.shape[1:]), values.dtype)
        add_at(sums, (as_index(labels),), values)
        return sums

    table = summed(rows)
    if not (finite := np.isfinite(rows)).all():
        spoilers = (~finite).astype(np.intp)
        table[spoilers.sum(0) > summed(spoilers)] = np.nan
    return table
