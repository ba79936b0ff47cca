"""Unpacking archives: only plain files, only inside the folder given, and only if all can be read."""

from __future__ import annotations

import gzip
import os
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import IO, Any

from borch._core.errors import mistake

Members = Iterator[tuple[str, IO[bytes] | None]]  # a folder has no contents

_TAR_ENDINGS = (".tar", ".tgz", ".tar.gz", ".tbz", ".tbz2", ".tar.bz2", ".tar.xz")


class _Refused(Exception):
    pass


def _tar_members(path: str) -> Members:
    with tarfile.open(path) as archive:
        for member in archive:
            if not member.isfile() and not member.isdir():
                raise _Refused(f"{member.name!r} is a link or a device")
            yield member.name, archive.extractfile(member)


def _zip_members(path: str) -> Members:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if stat.S_ISLNK(member.external_attr >> 16):
                raise _Refused(f"{member.filename!r} is a link")
            yield member.filename, None if member.is_dir() else archive.open(member)


def _gzip_members(path: str) -> Members:
    contents: Any = gzip.open(path)  # noqa: SIM115
    with contents:
        yield os.path.basename(path).removesuffix(".gz"), contents


def _members(path: str) -> Members:
    if path.endswith(_TAR_ENDINGS):
        return _tar_members(path)
    if path.endswith((".zip", ".gz")):
        return _zip_members(path) if path.endswith(".zip") else _gzip_members(path)
    raise mistake(RuntimeError, f"Unknown compression or archive type: {path!r}.")


def _write(folder: str, name: str, contents: IO[bytes] | None) -> None:
    parts = PureWindowsPath(name)  # the stricter reading: it splits at both slashes, and has drives
    if parts.anchor or ".." in parts.parts:
        raise _Refused(f"{name!r} would be written outside the folder")
    target = os.path.join(folder, *parts.parts)
    os.makedirs(target if contents is None else os.path.dirname(target), exist_ok=True)
    if contents is not None:
        with open(target, "wb") as file:
            shutil.copyfileobj(contents, file)


def _move_into(source: str, folder: str) -> None:
    for name in os.listdir(source):
        old, new = os.path.join(source, name), os.path.join(folder, name)
        if os.path.isdir(old) and os.path.isdir(new) and not os.path.islink(new):
            _move_into(old, new)
        else:
            os.replace(old, new)


def unpack(path: str, folder: str) -> None:
    members = _members(path)
    os.stat(path)  # a missing archive is not a damaged one
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(".part", dir=folder) as scratch:
        try:
            for name, contents in members:
                _write(scratch, name, contents)
        except (
            _Refused,
            tarfile.TarError,
            zipfile.BadZipFile,
            gzip.BadGzipFile,
            zlib.error,
            EOFError,
        ) as error:
            raise mistake(RuntimeError, f"Cannot unpack {path}: {error}") from None
        _move_into(scratch, folder)
