"""Fetching a file so that it arrives whole and checked, or not at all."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import time
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import URLError
from urllib.request import Request, urlopen

from borch._core.errors import mistake
from borch.serialization._files import replacing

TIMEOUT_SECONDS = 30
_CHUNK = 2**18


class DownloadError(URLError, RuntimeError):
    """A file could not be fetched. PyTorch and torchvision raise either base, depending on the call."""

    def __str__(self) -> str:
        return str(self.reason)


class Checksum(NamedTuple):
    """A hash function's name, and the start of the file's digest in hexadecimal."""

    algorithm: str
    digest: str

    def start(self) -> Any:
        return hashlib.new(self.algorithm, usedforsecurity=False)


def _with_progress(response: Any, total: int) -> Iterator[bytes]:
    done, shown_at = 0, 0.0
    try:
        while True:
            chunk = response.read(_CHUNK)
            done += len(chunk)
            if not chunk or time.monotonic() - shown_at > 0.25:
                share = f" of {total / 1e6:.1f} MB ({done / total:.0%})" if total else " MB"
                print(f"\r{done / 1e6:.1f}{share}", end="", file=sys.stderr, flush=True)
                shown_at = time.monotonic()
            if not chunk:
                return
            yield chunk
    finally:
        print(file=sys.stderr)


def _fetch(url: str, target: str, checksum: Checksum | None, progress: bool) -> None:
    try:
        response = urlopen(Request(url, headers={"User-Agent": "borch"}), timeout=TIMEOUT_SECONDS)
    except Exception as error:  # a browser reports a blocked request in types of its own
        raise DownloadError(
            getattr(error, "msg", None) or getattr(error, "reason", error)
        ) from None
    with contextlib.closing(response), replacing(target) as file:
        total, hashed = (
            int(response.headers.get("Content-Length") or 0),
            checksum and checksum.start(),
        )
        quietly = iter(lambda: response.read(_CHUNK), b"")
        try:
            for chunk in _with_progress(response, total) if progress else quietly:
                file.write(chunk)
                if hashed:
                    hashed.update(chunk)
        except (HTTPException, ConnectionError, TimeoutError) as error:
            raise DownloadError(f"the connection broke: {error}") from None
        if file.tell() < total:
            raise DownloadError(f"the connection closed after {file.tell()} of {total} bytes")
        if checksum and not (found := hashed.hexdigest()).startswith(checksum.digest):  # type: ignore[union-attr]
            raise DownloadError(f'invalid hash value (expected "{checksum.digest}", got "{found}")')


def download(
    urls: Sequence[str], target: str, checksum: Checksum | None = None, *, progress: bool = True
) -> None:
    """Save the first of the mirrors `urls` that answers with the right file."""
    failures = []
    for url in urls:
        try:
            return _fetch(url, target, checksum, progress)
        except DownloadError as error:
            failures.append(f"Tried {url}: {error}")
    path = os.path.abspath(target)
    headline = f"Could not download {os.path.basename(target)}."
    advice = f"Get the file on a machine that can reach it, put it at {path}, and run this again."
    message = "\n".join([headline, *failures, advice])
    raise mistake(DownloadError, message, "download", urls=tuple(urls), path=path)
