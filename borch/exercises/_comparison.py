"""Says how an answer differs from the solution's, without giving the solution's values away."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from borch.viz._html import label
from borch.viz._values import as_array, is_tensor, number

_NUMBER_KINDS = {
    "b": "True and False",
    "i": "whole numbers",
    "u": "whole numbers",
    "f": "floating-point numbers",
    "c": "complex numbers",
}


def _kind(value: Any) -> str:
    if is_tensor(value):
        return "a tensor"
    for kinds, name in (
        (np.ndarray, "a numpy array"),
        (bool | np.bool_, "True or False"),
        (Number, "a Python number"),
        (list | tuple, "a tuple or list"),
        (Mapping, "a dict"),
        (str, "a string"),
        (type(None), "None"),
    ):
        if isinstance(value, kinds):
            return name
    return f"of type {type(value).__name__}"


def _numbers_differ(answer: Any, expected: Any, tolerance: float) -> str | None:
    ours, theirs = as_array(answer, "the answer"), as_array(expected, "the solution")
    if ours.shape != theirs.shape:
        return f"has shape {ours.shape}, and should have shape {theirs.shape}"
    held, wanted = _NUMBER_KINDS[ours.dtype.kind], _NUMBER_KINDS[theirs.dtype.kind]
    if held != wanted and not isinstance(expected, Number):
        return f"holds {held}, and should hold {wanted}"
    if theirs.dtype.kind in "fc":
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0) or 1
        with np.errstate(all="ignore"):
            is_right = np.isclose(ours, theirs, tolerance, tolerance * scale / 10, equal_nan=True)
    else:
        is_right = ours == theirs
    if is_right.all():
        return None
    if ours.size == 1:
        return f"is {number(ours.flat[0])}, which is not the right value"
    wrong = f"{np.count_nonzero(~is_right):,} of its {ours.size:,} values"
    first = [int(each) for each in np.argwhere(~is_right)[0]]
    return f"has the right shape, but is wrong in {wrong}, first at {first}"


def difference(answer: Any, expected: Any, tolerance: float) -> str | None:
    """The end of a sentence about the answer, or None if it matches."""
    if _kind(answer) != _kind(expected):
        return f"is {_kind(answer)}, and should be {_kind(expected)}"
    if is_tensor(expected) or isinstance(expected, np.ndarray | Number):
        return _numbers_differ(answer, expected, tolerance)
    if isinstance(expected, Mapping):
        if answer.keys() != expected.keys():
            return f"should have the keys {label(list(expected), 200)}"
        places = list(expected)
    elif isinstance(expected, list | tuple):
        if len(answer) != len(expected):
            return f"has length {len(answer)}, and should have length {len(expected)}"
        places = list(range(len(expected)))
    else:
        return None if answer == expected else f"is {label(repr(answer))}, which is not right"
    for place in places:
        if found := difference(answer[place], expected[place], tolerance):
            return f"has an item [{place!r}] that {found}"
    return None
