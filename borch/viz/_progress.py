"""A progress bar, with curves that grow while a loop runs."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sized
from typing import Any, Generic, TypeVar

import numpy as np

from borch.viz import _html
from borch.viz._canvas import Series
from borch.viz._charts import Chart
from borch.viz._picture import Picture, notebook_display
from borch.viz._values import as_array, as_floats, number

Item = TypeVar("Item")

_REDRAW_SECONDS = 0.3
_MAX_SHARE_OF_TIME = 0.03


class Progress(Generic[Item]):
    """Iterate over it, and call `record` in the loop. `history` holds what was recorded."""

    def __init__(self, items: Iterable[Item], title: str, xlabel: str, log: bool) -> None:
        self._items, self._title, self._xlabel, self._log = items, _html.label(title), xlabel, log
        try:
            self._total = len(items) if isinstance(items, Sized) else None
        except TypeError:  # a DataLoader over a stream has the method, and no length
            self._total = None
        self._reset()

    def _reset(self) -> None:
        self.history: dict[str, list[float]] = {}
        self._rounds: dict[str, list[int]] = {}
        self._done = 0

    def record(self, **values: Any) -> None:
        """Add a point to each named curve, as in `record(loss=loss)`. No graph is kept alive."""
        for name, value in values.items():
            array = as_array(value, name)
            if array.size != 1 or array.dtype.kind == "c":
                message = (
                    f"{name} must be one real number, not {array.dtype} of shape {array.shape}"
                )
                raise ValueError(message)
            self.history.setdefault(name, []).append(float(array.item()))
            self._rounds.setdefault(name, []).append(self._done)

    def _series(self, name: str) -> Series:
        rounds = np.array(self._rounds[name])
        # Points of one round, such as an epoch's batches, share it evenly and end at its end.
        first, after = (np.searchsorted(rounds, rounds, side) for side in ("left", "right"))
        x = rounds + (np.arange(len(rounds)) - first + 1) / (after - first)
        return Series(_html.label(name, 40), x, as_floats(np.array(self.history[name])), True)

    def _status(self) -> str:
        count = f"{self._done:,}" + ("" if self._total is None else f"/{self._total:,}")
        latest = (f"{name} {number(values[-1])}" for name, values in self.history.items())
        return _html.label(", ".join([f"{self._xlabel} {count}".lstrip(), *latest]), 200)

    def picture(self) -> Picture:
        """The bar and the curves as they are now."""
        status = self._status()
        body = _html.tag("span", _html.MONO, _html.text(status))
        if self._total:
            style = "width:120px;margin-right:8px;vertical-align:middle"
            amounts = f'value="{self._done}" max="{self._total}" title="progress"'
            body = f'<progress {amounts} style="{style}"></progress>{body}'
        if self.history:
            series = [self._series(name) for name in self.history]
            body += Chart(series, "", self._xlabel, "", self._log).html
        return Picture(_html.figure(self._title, body), _html.lines(self._title, status))

    def __iter__(self) -> Iterator[Item]:
        self._reset()
        display = notebook_display()
        handle = display and display(self.picture(), display_id=True)
        due = time.monotonic() + _REDRAW_SECONDS
        try:
            for item in self._items:
                yield item
                self._done += 1
                if handle and (start := time.monotonic()) >= due:
                    handle.update(self.picture())
                    spent = time.monotonic() - start
                    due = start + max(_REDRAW_SECONDS, spent / _MAX_SHARE_OF_TIME)
        finally:  # also after a `break`, an error or an interrupt
            if handle:
                handle.update(self.picture())
            else:
                print(_html.lines(self._title, self._status()))


def progress(
    items: Iterable[Item], *, title: str = "", xlabel: str = "step", log: bool = False
) -> Progress[Item]:
    """Wrap what a loop runs over, to show a bar and the curves that the loop records.

    steps = viz.progress(range(100))
    for step in steps:
        ...
        steps.record(loss=loss)
    """
    if not isinstance(items, Iterable) and not hasattr(items, "__getitem__"):
        raise TypeError(f"progress takes what a loop runs over, such as range(100), not {items!r}")
    return Progress(items, title, xlabel, log)
