"""The two containers of a checkpoint: a zip archive, and the stream of pickles before it."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import struct
import sys
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from borch._core.dtypes import Array
from borch._core.errors import facts_of, mistake, unsupported
from borch.serialization._pickling import Pickler
from borch.serialization._unpickling import Options, unpickler

_ALIGNMENT = 64
_CHUNK = 1 << 24
_LEGACY_MAGIC, _LEGACY_VERSION = 0x1950A86A20F9469CFC6C, 1001
_LEGACY_SYSTEM = {
    "protocol_version": _LEGACY_VERSION,
    "little_endian": True,
    "type_sizes": {"short": 2, "int": 4, "long": 4},
}
_LOOKALIKES = (
    (b"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"),
    (b"<", "a web page; download the file itself"),
    (b"\x93NUMPY", "a numpy array; read it with numpy.load"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x1f\x8b", "compressed with gzip; unpack it first"),
    (b"\x80", "a plain pickle; read it with pickle.load"),
)


def _pickled(obj: object, protocol: int, *, legacy: bool) -> tuple[bytes, dict[str, Any]]:
    buffer = io.BytesIO()
    pickler = Pickler(buffer, protocol, legacy=legacy)
    pickler.dump(obj)
    return buffer.getvalue(), dict(pickler.storages.values())


class _Counting:
    """Lets the archive start at offset 0 in any stream, seekable or not."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.position = file, 0

    def write(self, data: Any) -> int:
        self.file.write(data)
        self.position += len(data)
        return len(data)

    def tell(self) -> int:
        return self.position

    def flush(self) -> None:
        getattr(self.file, "flush", lambda: None)()


def write_zip(obj: object, file: IO[bytes], protocol: int) -> None:
    data, storages = _pickled(obj, protocol, legacy=False)
    records = {"data.pkl": data, "byteorder": sys.byteorder.encode()}
    records |= {f"data/{key}": storage._bytes.data for key, storage in storages.items()}
    stream: Any = _Counting(file)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in (records | {"version": b"3\n"}).items():
            info, is_large = zipfile.ZipInfo(f"archive/{name}"), len(content) >= 2**30
            # Padding in the header aligns the data, which lets PyTorch map the file.
            header = 30 + len(info.filename) + 4 + 20 * is_large
            padding = -(stream.tell() + header) % _ALIGNMENT
            info.extra = struct.pack("<2sH", b"FB", padding) + b"Z" * padding
            with archive.open(info, "w", force_zip64=is_large) as record:
                record.write(content)


def write_legacy(obj: object, file: IO[bytes], protocol: int) -> None:
    data, storages = _pickled(obj, protocol, legacy=True)
    for part in (_LEGACY_MAGIC, _LEGACY_VERSION, _LEGACY_SYSTEM):
        pickle.dump(part, file, protocol)
    file.write(data)
    pickle.dump(list(storages), file, protocol)
    for storage in storages.values():
        file.write(struct.pack("<q", len(storage)))
        file.write(storage._bytes.data)


def _damaged(cause: object) -> RuntimeError:
    message = f"The checkpoint file is truncated or damaged: {cause}. Save or download it again."
    return mistake(RuntimeError, message, "checkpoint.damaged", cause=str(cause))


@contextlib.contextmanager
def _reporting_damage(options: Options) -> Iterator[None]:
    """With `weights_only=False` most errors come from the user's classes, and stay as they are."""
    try:
        yield
    except (
        pickle.UnpicklingError,
        EOFError,
        struct.error,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        if facts_of(error):
            raise
        raise _damaged(str(error) or "it ends too early") from None
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError) as error:
        if options.safe_globals is None or facts_of(error):
            raise
        raise _damaged(f"{type(error).__name__}: {error}") from None


def _memory_limit() -> int:
    with contextlib.suppress(AttributeError, ValueError, OSError):
        return min(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), sys.maxsize)
    return sys.maxsize


def _check_fits(size: int) -> None:
    if sys.platform == "emscripten" and size < 2**31:  # sysconf there gives only the heap so far
        return
    if size > _memory_limit():
        message = (
            f"The checkpoint holds {size / 1e9:.1f} GB, which is more than this machine's memory."
        )
        raise mistake(RuntimeError, message, "memory", size=size, shape=())


def _read_into(array: Array, source: IO[bytes]) -> Array:
    for start in range(0, array.size, _CHUNK):
        part = array[start : start + _CHUNK]
        data = source.read(part.size)
        if len(data) < part.size:
            raise EOFError
        part[...] = np.frombuffer(data, np.uint8)
    return array


def _read_zip(file: IO[bytes], options: Options) -> Any:
    with zipfile.ZipFile(file) as archive:
        records = {info.filename.partition("/")[2]: info for info in archive.infolist()}
        if "constants.pkl" in records:
            raise unsupported(
                "Loading a TorchScript archive", instead="Save the model's state_dict in PyTorch."
            )
        if "data.pkl" not in records:
            raise _foreign("a zip archive of other files")
        _check_fits(sum(info.file_size for info in records.values()))
        for info in records.values():
            if not info.CRC:  # PyTorch can be told to leave checksums out
                del info.CRC
        if "byteorder" in records and archive.read(records["byteorder"]) != sys.byteorder.encode():
            raise unsupported("Loading a checkpoint from a big-endian machine")

        def fetch(key: str, size: int) -> Array:
            info = records.get(f"data/{key}")
            if info is None or info.file_size != size:
                raise _damaged(f"record data/{key} should hold {size} bytes")
            with archive.open(info) as record:
                return _read_into(np.empty(size, np.uint8), record)

        return unpickler(io.BytesIO(archive.read(records["data.pkl"])), options, fetch).load()


def _read_legacy(file: IO[bytes], options: Options) -> Any:
    start = file.tell()
    room = file.seek(0, os.SEEK_END) - start
    file.seek(start)
    _check_fits(room)

    def reserve(key: str, size: int) -> Array:
        nonlocal room
        room -= size
        if room < 0 or size < 0:
            raise _damaged("its tensors are larger than the file")
        return np.zeros(size, np.uint8)

    plain = options._replace(safe_globals=[])
    _, version, _ = (unpickler(file, plain, reserve).load() for _ in range(3))
    if version != _LEGACY_VERSION:
        raise _damaged(f"unknown format version {version}")
    reader = unpickler(file, options, reserve)
    result = reader.load()
    for key in unpickler(file, plain, reserve).load():  # the elements follow the pickle
        storage = reader.storages[key]
        if struct.unpack("<q", file.read(8))[0] != len(storage):
            raise _damaged(f"storage {key} has the wrong size")
        _read_into(storage._bytes, file)
    return result


def _foreign(what: str) -> RuntimeError:
    message = f"This is not a PyTorch checkpoint: it is {what}."
    return mistake(RuntimeError, message, "checkpoint.foreign", found=what)


def read(file: IO[bytes], options: Options) -> Any:
    start = file.tell()
    head = file.read(32)
    file.seek(start)
    if not head:
        raise mistake(
            EOFError,
            "Ran out of input: the checkpoint file is empty.",
            "checkpoint.damaged",
            cause="it is empty",
        )
    is_zip = head.startswith(b"PK\x03\x04")
    if is_zip or _LEGACY_MAGIC.to_bytes(10, "little") in head:
        with _reporting_damage(options):
            return (_read_zip if is_zip else _read_legacy)(file, options)
    if head[8:10] == b'{"':
        raise _foreign("a safetensors file; read it with safetensors.torch.load_file")
    raise _foreign(
        next(
            (what for mark, what in _LOOKALIKES if head.lstrip().startswith(mark)),
            "some other kind of file",
        )
    )
