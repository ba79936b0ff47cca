"""PNG files on numpy and zlib alone, because an offline site in a browser has no Pillow."""

from __future__ import annotations

import struct
import sys
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from borch._core.dtypes import Array
from borch._core.errors import unsupported

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_PIXELS = 2**27
_PALETTE = 3
_CHANNELS = {0: 1, 2: 3, _PALETTE: 1, 4: 2, 6: 4}  # by colour type
# The first column and row of each interlaced pass, and its steps across and down.
_ADAM7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))  # fmt: skip


class Decoded(NamedTuple):
    """`samples` is (height, width, channels) as stored; `colors` has the palette looked up."""

    samples: Array
    colors: Array
    alpha: Array | None
    chunks: dict[bytes, bytes]


def _damaged(problem: str) -> Exception:
    return RuntimeError(f"The PNG file is damaged: {problem}.")


def _chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def encode(pixels: Array, level: int = 6) -> bytes:
    """The file for (height, width, channels) bytes."""
    height, width, channels = pixels.shape
    header = struct.pack(">IIBB3x", width, height, 8, {1: 0, 2: 4, 3: 2, 4: 6}[channels])
    rows = np.diff(pixels.reshape(height, -1), axis=0, prepend=np.uint8(0))
    body = zlib.compress(np.insert(rows, 0, 2, axis=1).tobytes(), level)  # filter 2 is "up"
    return SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", body) + _chunk(b"IEND", b"")


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = len(SIGNATURE)
    while start < len(data) and data[start + 4 : start + 8] != b"IEND":
        end = start + 8 + int.from_bytes(data[start : start + 4])
        if end + 4 > len(data):
            raise _damaged("it ends early")
        kind = data[start + 4 : start + 8]
        if zlib.crc32(data[start + 4 : end]).to_bytes(4) == data[end : end + 4]:
            yield kind, data[start + 8 : end]
        elif kind[:1].isupper():  # the others are optional
            raise _damaged("a checksum does not match")
        start = end + 4


def _unfilter(rows: Array, stride: int) -> Array:
    """Undo each row's prediction of a byte from the pixels to its left, above, and above left."""
    filters, height = rows[:, 0], len(rows)
    if filters.max() > 4:
        raise _damaged("a row has an unknown filter")
    cells = rows[:, 1:].reshape(height, -1, stride)
    width = cells.shape[1]
    framed = np.zeros((height + 1, width + 1, stride), np.int16)
    framed[1:, 1:] = cells
    if filters.max() <= 2:
        for y, kind in enumerate(filters.tolist(), 1):
            if kind:
                framed[y] = (framed[y].cumsum(0) if kind == 1 else framed[y] + framed[y - 1]) & 255
        return framed[1:, 1:].astype(np.uint8).reshape(height, -1)
    # A pixel depends only on earlier diagonals, and a diagonal is one slice of the flat array.
    flat, kinds = framed.reshape(-1, stride), filters[:, None]
    for diagonal in range(height + width - 1):
        top, bottom = max(0, diagonal - width + 1), min(height, diagonal + 1)
        start = top * width + diagonal
        corner, above, left, here = (
            flat[start + shift :: width][: bottom - top] for shift in (0, 1, width + 1, width + 2)
        )
        to_left, to_above = abs(above - corner), abs(left - corner)
        to_corner = abs(above + left - 2 * corner)
        paeth = np.where(to_above <= to_corner, above, corner)
        paeth = np.where(to_left <= np.minimum(to_above, to_corner), left, paeth)
        here += kinds[top:bottom].choose((np.int16(0), left, above, (left + above) >> 1, paeth))
        here &= 255
    return framed[1:, 1:].astype(np.uint8).reshape(height, -1)


def _samples(packed: bytes, shape: tuple[int, int, int], depth: int, interlaced: bool) -> Array:
    inflater, channels = zlib.decompressobj(), shape[2]
    samples = np.empty(shape, np.uint8)
    for x, y, across, down in _ADAM7 if interlaced else ((0, 0, 1, 1),):
        part = samples[y::down, x::across]
        if not part.size:
            continue
        height, width = part.shape[:2]
        size = height * (1 + (width * channels * depth + 7) // 8)
        try:
            raw = inflater.decompress(packed, min(size, sys.maxsize))
        except zlib.error as error:
            raise _damaged("its pixels cannot be decompressed") from error
        if len(raw) < size:
            raise _damaged("it has too few pixels")
        packed = inflater.unconsumed_tail
        rows = _unfilter(np.frombuffer(raw, np.uint8).reshape(height, -1), channels)
        if depth < 8:
            shifts = np.arange(8 - depth, -1, -depth, dtype=np.uint8)
            rows = ((rows[..., None] >> shifts) & (2**depth - 1)).reshape(height, -1)[:, :width]
        part[...] = rows.reshape(part.shape)
    return samples


def decode(data: bytes) -> Decoded:
    if not data.startswith(SIGNATURE):
        raise RuntimeError("Content is not png!")
    found = list(_chunks(data))
    chunks = dict(found)
    if len(chunks.get(b"IHDR", b"")) != 13:
        raise _damaged("it has no header")
    width, height, depth, kind, interlaced = struct.unpack(">IIBB2x?", chunks[b"IHDR"])
    if depth == 16:
        raise unsupported("A 16-bit PNG file", "borch has no uint16.", "Open it with Pillow.")
    depths = (1, 2, 4, 8) if _CHANNELS.get(kind) == 1 else (8,)
    if kind not in _CHANNELS or depth not in depths or not width * height:
        raise _damaged("its header is invalid")
    if width * height > MAX_PIXELS:
        raise RuntimeError(
            f"The PNG image is {width}x{height}, over the limit of {MAX_PIXELS} pixels."
        )
    packed = b"".join(body for name, body in found if name == b"IDAT")
    samples = _samples(packed, (height, width, _CHANNELS[kind]), depth, interlaced)
    if kind == _PALETTE:
        if b"PLTE" not in chunks:
            raise _damaged("it has no palette")
        palette = np.frombuffer(chunks[b"PLTE"].ljust(768, b"\0")[:768], np.uint8).reshape(256, 3)
        opacity = np.frombuffer(chunks.get(b"tRNS", b"").ljust(256, b"\xff"), np.uint8)
        return Decoded(samples, palette[samples[..., 0]], opacity[samples], chunks)
    if kind in (4, 6):
        return Decoded(samples, samples[..., :-1], samples[..., -1:], chunks)
    samples *= 255 // (2**depth - 1)
    return Decoded(samples, samples, None, chunks)
