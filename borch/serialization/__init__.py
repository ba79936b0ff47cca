"""`save` and `load`, in PyTorch's file formats. docs/checkpoints.md describes them."""

from __future__ import annotations

import contextlib
import os
import pickle
from collections.abc import Iterable, Iterator
from typing import IO, Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake, type_name, unsupported

__getattr__ = module_getattr(__name__)

DEFAULT_PROTOCOL = 2
FileLike = str | os.PathLike[str] | IO[bytes]

_safe_globals: list[Any] = []


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `load(weights_only=True)` use these classes and functions, or `(object, path)` pairs."""
    _safe_globals.extend([each for each in safe_globals if each not in _safe_globals])


def get_safe_globals() -> list[Any]:
    """Return what `add_safe_globals` has allowed."""
    return list(_safe_globals)


def clear_safe_globals() -> None:
    """Take back what `add_safe_globals` has allowed."""
    _safe_globals.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """`add_safe_globals` for the length of a `with` block."""
    added = [each for each in safe_globals if each not in _safe_globals]
    add_safe_globals(added)
    try:
        yield
    finally:
        _safe_globals[:] = [each for each in _safe_globals if each not in added]


def _check_pickle_module(pickle_module: Any) -> None:
    if pickle_module not in (None, pickle):
        raise unsupported("A pickle_module other than pickle", instead="Leave the argument out.")


def save(
    obj: object,
    f: FileLike,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write tensors, or anything that holds them, to a file that PyTorch can load too.

    A path is replaced only once the new file is complete.
    """
    from borch.serialization import _files, _formats

    _check_pickle_module(pickle_module)
    if not isinstance(f, str | os.PathLike) and not hasattr(f, "write"):
        message = "expected 'f' to be string, path, or a file-like object with a 'write' attribute"
        raise mistake(
            AttributeError,
            message,
            "argument.type",
            parameter="f",
            expected="path",
            found=type_name(f),
        )
    write = _formats.write_zip if _use_new_zipfile_serialization else _formats.write_legacy
    with _files.opened_for_saving(f) as file:
        write(obj, file, pickle_protocol)


def load(
    f: FileLike,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read what `save` wrote, here or in PyTorch.

    By default only tensors and plain containers are read, and no code from the file runs. Pass
    `weights_only=False` for whole modules, and only if you trust the file. A file from a GPU needs
    `map_location="cpu"`. With `mmap` the file is still read whole.
    """
    from borch.serialization import _files, _formats, _unpickling

    _check_pickle_module(pickle_module)
    if weights_only and pickle_module is not None:
        raise mistake(
            RuntimeError, "Can not safely load weights when explicit pickle_module is specified"
        )
    restricted = pickle_module is None if weights_only is None else bool(weights_only)
    options = _unpickling.Options(
        map_location,
        get_safe_globals() if restricted else None,
        {"encoding": "utf-8"} | pickle_load_args,
    )
    with _files.opened_for_loading(f) as file:
        return _formats.read(file, options)
