"""Draws series of points between two axes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from borch.viz import _html, _svg
from borch.viz._axes import Axis
from borch.viz._values import Array, step_for

MAX_SERIES = 20
MAX_DOTS = 3000
# Each reads on white and on black. Dashes and shapes differ too, for readers who confuse colours.
_COLORS = (
    *("#2f7fe0", "#e8731a", "#22a06b", "#d6409f", "#8e6be0"),
    *("#b8960c", "#e5484d", "#12a5b8", "#a1724e", "#85909c"),
)
_DASHES = ("none", "7 3", "2 3")
_MARKERS = (
    "m-2.8 0a2.8 2.8 0 1 0 5.6 0a2.8 2.8 0 1 0-5.6 0",
    "m-2.5-2.5h5v5h-5z",
    "m0-3.6l3.4 6h-6.8z",
)
_WIDTH, _HEIGHT = 420, 250
_LINE_BUCKETS = 400


class Series(NamedTuple):
    label: str
    x: Array
    y: Array
    is_line: bool


def _outline(y: Array) -> Array:
    """The indices that keep a long line's look: each stretch's ends and extremes, and its gap."""
    if len(y) <= 4 * _LINE_BUCKETS:
        return np.arange(len(y))
    step = step_for(len(y), _LINE_BUCKETS)
    stretches = np.pad(y, (0, -len(y) % step), mode="edge").reshape(-1, step)
    is_gap = np.isnan(stretches)
    lowest = np.where(is_gap, np.inf, stretches).argmin(1)
    highest = np.where(is_gap, -np.inf, stretches).argmax(1)
    chosen = np.stack([lowest, highest, is_gap.argmax(1)]) + np.arange(0, len(y), step)
    return np.unique(np.minimum([0, *chosen.ravel(), len(y)], len(y) - 1))


def _dots(x: Array, y: Array, index: int) -> str:
    marker = _MARKERS[index % len(_MARKERS)]
    path = "".join(f"M{a:.1f} {b:.1f}{marker}" for a, b in zip(x, y, strict=True))
    return _svg.element("path", d=path, fill=_COLORS[index % len(_COLORS)], fill_opacity=0.75)


def _line(x: Array, y: Array, index: int, line_index: int) -> str:
    kept = _outline(y)
    x, y = x[kept], y[kept]
    is_drawn = np.pad(~np.isnan(y), 1)
    here, before, after = is_drawn[1:-1], is_drawn[:-2], is_drawn[2:]
    moves = zip(np.where(before, "L", "M")[here], x[here], y[here], strict=True)
    line = _svg.element(
        "path",
        d="".join(f"{move}{a:.1f} {b:.1f}" for move, a, b in moves),
        fill="none",
        stroke=_COLORS[index % len(_COLORS)],
        stroke_width=2 if len(x) < 300 else 1.2,
        stroke_linejoin="round",
        stroke_dasharray=_DASHES[line_index % len(_DASHES)],
    )
    alone = here & ~before & ~after
    return line + (_dots(x[alone], y[alone], index) if alone.any() else "")


def _marks(series: Sequence[Series], index: int, x: Array, y: Array) -> str:
    """Points at pixel positions, in the style of the series at `index`."""
    if series[index].is_line:
        return _line(x, y, index, sum(each.is_line for each in series[:index]))
    is_drawn = ~np.isnan(y)
    step = dot_step(series)
    return _dots(x[is_drawn][::step], y[is_drawn][::step], index)


def dot_step(series: Sequence[Series]) -> int:
    return step_for(sum(len(each.x) for each in series if not each.is_line), MAX_DOTS)


def _frame(across: Axis, up: Axis, xlabel: str, ylabel: str) -> Iterator[str]:
    grid = ""
    for x, text in across.ticks():
        grid += f"M{x:.1f} {up.start}V{up.end}"
        yield _svg.words(text, x, up.start + 16)
    for y, text in up.ticks():
        grid += f"M{across.start} {y:.1f}H{across.end}"
        yield _svg.words(text, across.start - 6, y + 4, "end")
    yield _svg.element("path", d=grid, stroke=_svg.INK, stroke_opacity=0.2)
    corner = f"M{across.start} {up.end}V{up.start}H{across.end}"
    yield _svg.element("path", d=corner, stroke=_svg.INK, fill="none")
    yield _svg.words(xlabel, (across.start + across.end) / 2, _HEIGHT - 5, font_size=13)
    yield _svg.words(ylabel, -(up.start + up.end) / 2, 13, font_size=13, transform="rotate(-90)")


def _legend(series: Sequence[Series]) -> str:
    entries = []
    for index, each in enumerate(series):
        if each.label:
            x = np.array([1.0, 25.0] if each.is_line else [18.0])
            sample = _svg.image([_marks(series, index, x, np.full_like(x, 6))], 26, 12, "")
            icon = _html.tag("div", "display:inline-block;margin-right:4px", sample)
            entries.append(icon + _html.text(each.label))
    return _html.tag("div", f"max-width:{_WIDTH}px;font-size:0.9em", _html.flow(entries, gap=12))


def draw(series: Sequence[Series], xlabel: str, ylabel: str, is_log: bool, alt: str) -> str:
    """HTML for the series, whose y is NaN at each gap, and an exponent if `is_log`."""
    xs = np.concatenate([np.empty(0), *(each.x[~np.isnan(each.y)] for each in series)])
    ys = np.concatenate([np.empty(0), *(each.y[~np.isnan(each.y)] for each in series)])
    up = Axis(ys, _HEIGHT - (40 if xlabel else 24), 8, is_log)
    widest = max((len(text) for _, text in up.ticks()), default=1)
    across = Axis(xs, 12 + 7.5 * widest + (18 if ylabel else 0), _WIDTH - 18)
    parts = list(_frame(across, up, xlabel, ylabel))
    for index, each in enumerate(series):
        x = np.where(np.isnan(each.y), across.low, each.x)
        parts.append(_marks(series, index, across.place(x), up.place(each.y)))
    return _svg.image(parts, _WIDTH, _HEIGHT, alt) + _legend(series)
