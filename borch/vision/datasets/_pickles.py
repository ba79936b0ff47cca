"""Reading pickles that hold only containers, text, numbers and arrays of bytes.

No name in the file is ever imported. numpy's are answered by stand-ins, so that its constructors,
which trust their arguments, never see the file's.
"""

from __future__ import annotations

import io
import pickle
from typing import Any

import numpy as np

from borch.vision.datasets.utils import damaged


class _Parts:
    """The arguments and the state from which numpy would build an array or a dtype."""

    def __init__(self, *args: Any) -> None:
        self.args, self.state = args, None

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def array(self) -> Any:
        if self.state is None:  # protocol 5
            data, dtype, shape, order = self.args
        else:
            _, shape, dtype, fortran, data = self.state
            order = "F" if fortran else "C"
        if dtype.args[0] != "u1":
            raise pickle.UnpicklingError(f"it has an array of {dtype.args[0]}, not of bytes")
        return np.frombuffer(_latin1(data), np.uint8).reshape(shape, order=order)


def _latin1(text: Any) -> bytes:
    return text.encode("latin1") if isinstance(text, str) else text


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Fresh callables, because a pickle can set attributes on whatever it is given.
        if module.partition(".")[0] == "numpy" and name in (
            "_reconstruct",
            "_frombuffer",
            "ndarray",
            "dtype",
        ):
            return lambda *args: _Parts(*args)
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 stores bytes
            return lambda text, encoding: _latin1(text)
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which was refused")


def load_plain(path: str) -> dict[str, Any]:
    """A pickled dict, with its keys as text and the arrays among its values rebuilt."""
    with open(path, "rb") as file:
        data = file.read()
    try:
        entries = _Unpickler(io.BytesIO(data), encoding="latin1").load()
        return {
            key.decode() if isinstance(key, bytes) else key: value.array()
            if isinstance(value, _Parts)
            else value
            for key, value in entries.items()
        }
    except Exception as error:  # a broken pickle can fail in any way
        raise damaged(path, error) from None
