"""The order in which PyTorch on Linux leaves equal keys when it sorts or selects.

It uses the C++ library's introsort and introselect, which are deterministic but not stable. We take
the same steps, partitioning all the open ranges of all the rows at once.
"""

from __future__ import annotations

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.intp]

LONGEST_STABLE_SORT = 16
_LONGEST_STABLE_SELECTION = 3
_HEAP_SELECTION_RATIO = 64


class _Entry:
    """Compares by key alone, and backwards, so that `heapq` keeps the largest on top."""

    __slots__ = ("key", "place")

    def __init__(self, key: Any, place: int) -> None:
        self.key, self.place = key, place

    def __lt__(self, other: _Entry) -> bool:
        return other.key < self.key


def _heap_of_smallest(keys: list[Any], count: int) -> list[_Entry]:
    heap = [_Entry(key, place) for place, key in enumerate(keys[:count])]
    heapq.heapify(heap)
    for place, key in enumerate(keys[count:], count):
        if key < heap[0].key:
            heapq.heapreplace(heap, _Entry(key, place))
    return heap


def _heap_sorted(keys: NDArray[Any], count: int) -> list[int]:
    heap = _heap_of_smallest(keys.tolist(), count)
    return [heapq.heappop(heap).place for _ in range(count)][::-1]


def _spans(first: Places, last: Places) -> tuple[Places, Places]:
    """Every place in the ranges, and the number of the range that each is in."""
    lengths = last - first
    owner = np.repeat(np.arange(len(first)), lengths)
    return np.arange(len(owner)) + (last - np.cumsum(lengths))[owner], owner


class _Rows:
    """Rows of keys laid end to end, each key with the column that it came from."""

    def __init__(self, keys: NDArray[Any]) -> None:
        self.shape = count, length = keys.shape
        self.keys, self.columns = keys.flatten(), np.tile(np.arange(length), count)
        self.starts = np.arange(count) * length
        self.depth_limit = 2 * (length.bit_length() - 1)

    def move(self, sources: Places, targets: Places) -> None:
        self.keys[targets], self.columns[targets] = self.keys[sources], self.columns[sources]

    def swap(self, these: Places, those: Places) -> None:
        self.move(np.concatenate((these, those)), np.concatenate((those, these)))

    def permute(self, start: int, order: list[int]) -> None:
        self.move(start + np.array(order), start + np.arange(len(order)))

    def partition(self, first: Places, last: Places) -> Places:
        """Hoare-partition each range about a median of three, and return where each is cut."""
        keys, (a, b, c) = self.keys, (first + 1, (first + last) // 2, last - 1)
        ab, bc, ac = keys[a] < keys[b], keys[b] < keys[c], keys[a] < keys[c]
        median = np.where(
            ab, np.where(bc, b, np.where(ac, c, a)), np.where(ac, a, np.where(bc, c, b))
        )
        self.swap(first, median)
        places, owner = _spans(a, last)
        found, pivot = keys[places], keys[first][owner]
        # The n-th stop of the scan from the left swaps with the n-th stop of that from the right.
        stops = found >= pivot
        left, right, owner = places[stops], places[found <= pivot], owner[stops]
        left_start, right_end = np.searchsorted(left, first), np.searchsorted(right, last)
        opposite = (right_end + left_start - 1)[owner] - np.arange(len(left))
        partner = right[np.maximum(opposite, 0)]
        swapped = (left < partner) & (opposite >= 0)
        self.swap(left[swapped], partner[swapped])
        swaps = np.bincount(owner[swapped], minlength=len(first))
        next_stop = np.append(left, len(keys))[left_start + swaps]
        last_swapped = np.where(swaps > 0, right.take(right_end - swaps, mode="clip"), last)
        return np.minimum(next_stop, last_swapped)


def sort_order(keys: NDArray[Any]) -> Places:
    """The columns of each row in ascending order of their keys."""
    rows = _Rows(keys)
    first, last = rows.starts, rows.starts + keys.shape[1]
    for depth in range(rows.depth_limit + 1):
        long = last - first > LONGEST_STABLE_SORT
        first, last = first[long], last[long]
        if depth == rows.depth_limit or not len(first):
            break
        cut = rows.partition(first, last)
        first, last = np.stack((first, cut), 1).ravel(), np.stack((cut, last), 1).ravel()
    for start, end in zip(first, last, strict=True):
        rows.permute(start, _heap_sorted(rows.keys[start:end], end - start))
    order = rows.keys.reshape(rows.shape).argsort(1, kind="stable")
    return np.take_along_axis(rows.columns.reshape(rows.shape), order, 1)


def _select(rows: _Rows, nth: int) -> None:
    """Put each row's `nth` key in its place, with no larger one before it."""
    first, last, wanted = rows.starts.copy(), rows.starts + rows.shape[1], rows.starts + nth
    for depth in range(rows.depth_limit + 1):
        long = np.flatnonzero(last - first > _LONGEST_STABLE_SELECTION)
        if depth == rows.depth_limit or not len(long):
            break
        cut = rows.partition(first[long], last[long])
        beyond = cut <= wanted[long]
        first[long[beyond]], last[long[~beyond]] = cut[beyond], cut[~beyond]
    for row in long:
        start = first[row]
        heap = _heap_of_smallest(rows.keys[start : last[row]].tolist(), wanted[row] + 1 - start)
        heap[0], heap[-1] = heap[-1], heap[0]
        rows.permute(start, [entry.place for entry in heap])
    last[long] = first[long]
    places, owner = _spans(first, last)
    rows.move(places[np.lexsort((rows.keys[places], owner))], places)


def selection_order(keys: NDArray[Any], count: int, *, ordered: bool) -> Places:
    """The columns of the `count` smallest keys of each row."""
    if count * _HEAP_SELECTION_RATIO <= keys.shape[1]:
        return np.array([_heap_sorted(row, count) for row in keys], np.intp)
    rows = _Rows(keys)
    _select(rows, count - 1)
    columns = rows.columns.reshape(rows.shape)[:, :count]
    if ordered and count > 2:
        order = sort_order(rows.keys.reshape(rows.shape)[:, : count - 1])
        columns[:, :-1] = np.take_along_axis(columns, order, 1)
    return columns


def quickselect(row: list[Any], k: int) -> int:
    """The column of the `k`-th smallest key, by Hoare's selection with a median of three."""
    at = list(range(len(row)))

    def order(first: int, second: int) -> None:
        if row[at[first]] > row[at[second]]:
            at[first], at[second] = at[second], at[first]

    low, high = 0, len(row) - 1
    while high > low + 1:
        middle = (low + high) // 2
        at[middle], at[low + 1] = at[low + 1], at[middle]
        for pair in ((low + 1, high), (low, high), (low + 1, low)):
            order(*pair)
        pivot, up, down = row[at[low]], low + 2, high - 1
        while True:
            while row[at[up]] < pivot:
                up += 1
            while row[at[down]] > pivot:
                down -= 1
            if down < up:
                break
            at[up], at[down] = at[down], at[up]
            up, down = up + 1, down - 1
        at[low], at[down] = at[down], at[low]
        low, high = up if down <= k else low, down - 1 if down >= k else high
    if high == low + 1:
        order(low, high)
    return at[k]
