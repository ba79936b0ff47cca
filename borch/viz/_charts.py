"""Line and scatter plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from borch.viz import _canvas, _html
from borch.viz._canvas import MAX_SERIES, Series
from borch.viz._picture import Picture
from borch.viz._values import Array, as_array, as_floats, as_labels, counted, number, tensors_in

_MAX_POINTS = 10_000_000


class Chart(Picture):
    """A plot. `a + b` draws two charts on the same axes."""

    def __init__(
        self, series: Sequence[Series], title: str, xlabel: str, ylabel: str, log: bool
    ) -> None:
        self._series, self._log = list(series), log
        self._captions = title, xlabel, ylabel = [_html.label(c) for c in (title, xlabel, ylabel)]
        shown = [_with_gaps(each, log) for each in series[:MAX_SERIES]]
        notes = []
        if gaps := sum(np.count_nonzero(np.isnan(each.y)) for each in shown):
            kinds = "NaN, inf, zero or negative" if log else "NaN or inf"
            notes.append(f"Not drawn: {counted(int(gaps), 'point')} ({kinds}).")
        if len(series) > MAX_SERIES:
            notes.append(f"Showing the first {MAX_SERIES} of {len(series):,} series.")
        if (step := _canvas.dot_step(shown)) > 1:
            notes.append(f"Showing one dot in {step:,}.")
        axes = f"{ylabel or 'y'} against {xlabel or 'x'}" if xlabel or ylabel else ""
        described = _html.lines(title, axes, *map(_described, series[:MAX_SERIES]))
        drawing = _canvas.draw(shown, xlabel, ylabel, log, f"Plot. {described}")
        super().__init__(_html.figure(title, drawing, notes), _html.lines(described, *notes))

    def __add__(self, other: Chart) -> Chart:
        if not isinstance(other, Chart):
            return NotImplemented
        title, xlabel, ylabel = (
            own or theirs for own, theirs in zip(self._captions, other._captions, strict=True)
        )
        return Chart(self._series + other._series, title, xlabel, ylabel, self._log or other._log)


def _with_gaps(series: Series, log: bool) -> Series:
    with np.errstate(all="ignore"):
        y = np.log10(series.y) if log else series.y
    return series._replace(y=np.where(np.isfinite(series.x) & np.isfinite(y), y, np.nan))


def _span(values: Array) -> str:
    finite = values[np.isfinite(values)]
    return f"{number(finite.min())} to {number(finite.max())}" if finite.size else "not finite"


def _described(series: Series) -> str:
    name = series.label or ("line" if series.is_line else "dots")
    facts = [counted(len(series.y), "point")]
    if series.y.size:
        facts += [f"x {_span(series.x)}", f"y {_span(series.y)}"]
        facts += [f"ends at {number(series.y[-1])}"] * series.is_line
    return f"{name}: {', '.join(facts)}"


def _columns(values: Any, name: str) -> Array:
    """The values as a matrix with a row for each point."""
    array = as_array(values, name)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} is complex. Plot its .real, its .imag or its abs()")
    if array.size > _MAX_POINTS:
        message = f"{name} has {array.size:,} values, and a plot takes {_MAX_POINTS:,}. Slice it"
        raise ValueError(message)
    if array.ndim > 2:
        raise ValueError(f"{name} must have one or two dims, but its shape is {array.shape}")
    return as_floats(array if array.ndim == 2 else array.reshape(-1, 1))


def _vector(values: Any, name: str, count: int | None = None) -> Array:
    columns = _columns(values, name)
    if 1 not in columns.shape:
        raise ValueError(f"{name} must be a vector, but its shape is {columns.shape}")
    if count is not None and columns.size != count:
        raise ValueError(
            f"x and y must be equally long, but have {columns.size} and {count} values"
        )
    return columns.ravel()


def plot(
    x: Any,
    y: Any = None,
    *,
    label: str = "",
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    log: bool = False,
) -> Chart:
    """Draw lines: `plot(y)` or `plot(x, y)`. `log` makes the y axis logarithmic.

    y is a vector, a matrix with a line in each column, or a dict from labels to vectors.
    """
    x, y = (None, x) if y is None else (x, y)
    if isinstance(y, Mapping):
        lines = [(str(name), _vector(values, "y")) for name, values in y.items()]
    else:
        columns = _columns(y, "y")
        columns = columns if len(columns) == 1 else columns.T  # a single row is one line too
        is_single = len(columns) == 1
        lines = [
            (label if is_single else f"{label} {index}".lstrip(), column)
            for index, column in enumerate(columns)
        ]
    series = [
        Series(
            _html.label(name, 40),
            np.arange(len(values), dtype=float) if x is None else _vector(x, "x", len(values)),
            values,
            is_line=True,
        )
        for name, values in lines
    ]
    return Chart(series, title, xlabel, ylabel, log)


def scatter(
    x: Any,
    y: Any,
    groups: Any = None,
    *,
    label: str = "",
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    log: bool = False,
) -> Chart:
    """Draw a dot at each (x, y). `groups` gives each dot's class, which picks its colour."""
    ys = _vector(y, "y")
    xs = _vector(x, "x", len(ys))
    if groups is None:
        return Chart([Series(_html.label(label, 40), xs, ys, False)], title, xlabel, ylabel, log)
    has_tensors = next(tensors_in(groups, depth=1), None) is not None
    classes = as_array(groups, "groups") if has_tensors else np.asarray(groups)
    if classes.size != len(xs):
        raise ValueError(f"groups must have {len(xs)} items, but has {classes.size}")
    distinct, member = np.unique(classes.ravel(), return_inverse=True)
    if len(distinct) > MAX_SERIES:
        raise ValueError(f"groups may have {MAX_SERIES} classes, but has {len(distinct):,}")
    names = as_labels(distinct, len(distinct), "groups", slice(None), 40)
    series = [
        Series(_html.label(f"{label} {name}".lstrip()), xs[member == i], ys[member == i], False)
        for i, name in enumerate(names)
    ]
    return Chart(series, title, xlabel, ylabel, log)
