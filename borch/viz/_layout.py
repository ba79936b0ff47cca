"""Places a graph without cycles in rows, with its root at the bottom."""

from __future__ import annotations

import graphlib
import itertools
from collections import defaultdict
from typing import NamedTuple

_GAP = 14


class Layout(NamedTuple):
    """Places 0 to n-1 are the nodes. The rest are waypoints, which keep long edges off the nodes."""

    x: list[float]
    rows: list[int]
    routes: list[list[int]]
    width: float


def _rows(count: int, edges: list[tuple[int, int]]) -> list[int]:
    consumers: dict[int, list[int]] = {node: [] for node in range(count)}
    for source, target in edges:
        consumers[source].append(target)
    rows = [0] * count
    for node in graphlib.TopologicalSorter(consumers).static_order():
        rows[node] = max((rows[each] + 1 for each in consumers[node]), default=0)
    return rows


def layout(widths: list[float], edges: list[tuple[int, int]]) -> Layout:
    """Each node goes one row above its highest consumer, and as near over its consumers as fits."""
    widths, rows = list(widths), _rows(len(widths), edges)
    routes = []
    below = defaultdict(list)
    for source, target in edges:
        crossed = range(rows[source] - 1, rows[target], -1)
        routes.append([source, *range(len(rows), len(rows) + len(crossed)), target])
        rows += crossed
        widths += [0] * len(crossed)
        for upper, lower in itertools.pairwise(routes[-1]):
            below[upper].append(lower)

    x = [0.0] * len(rows)
    for row in range(1, max(rows) + 1):
        wanted = {
            place: sum(x[each] for each in below[place]) / len(below[place])
            for place in range(len(rows))
            if rows[place] == row
        }
        edge = float("-inf")
        for place in sorted(wanted, key=wanted.__getitem__):
            x[place] = max(wanted[place], edge + _GAP + widths[place] / 2)
            edge = x[place] + widths[place] / 2
        # Making room pushed everything to the right.
        drift = sum(x[place] - wanted[place] for place in wanted) / len(wanted)
        for place in wanted:
            x[place] -= drift
    left = min(middle - width / 2 for middle, width in zip(x, widths, strict=True))
    right = max(middle + width / 2 for middle, width in zip(x, widths, strict=True))
    return Layout([middle - left for middle in x], rows, routes, right - left)
