"""Vector and pixel images, as `<img>` elements.

A sanitiser strips an inline `<svg>` and keeps an `<img>`. An image cannot see the page's colours,
so its ink is a grey that reads on both white and black.
"""

from __future__ import annotations

import base64
import struct
import zlib
from collections.abc import Iterable
from html import escape

import numpy as np

from borch.viz._values import Array

INK = "#7a7a7a"
# A wider image scrolls, since its text would shrink too far to read.
_WIDEST_FITTED = 1000


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _attribute(value: str | float) -> str:
    return escape(value) if isinstance(value, str) else f"{value:.5g}"


def element(name: str, content: str = "", **attributes: str | float) -> str:
    """An SVG element. An underscore in an attribute's name stands for a hyphen."""
    written = "".join(
        f' {key.replace("_", "-")}="{_attribute(value)}"' for key, value in attributes.items()
    )
    return f"<{name}{written}>{content}</{name}>"


def words(text: str, x: float, y: float, anchor: str = "middle", **attributes: str | float) -> str:
    return element("text", escape(text), x=x, y=y, text_anchor=anchor, **attributes)


def image(parts: Iterable[str], width: int, height: int, alt: str) -> str:
    svg = element(
        "svg",
        "".join(parts),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        font_family="system-ui,Helvetica,Arial,sans-serif",
        font_size=12,
        fill=INK,
    )
    source = _data_url("svg+xml", svg.encode())
    limit = "100%" if width <= _WIDEST_FITTED else "none"
    style = f"display:block;max-width:{limit};height:auto;margin:0;background:transparent"
    size = f'width="{width}" height="{height}"'
    return f'<img alt="{escape(alt)}" {size} style="{style}" src="{source}">'


def _png(pixels: Array) -> bytes:
    height, width, channels = pixels.shape
    color_type = {1: 0, 3: 2, 4: 6}[channels]
    unfiltered_rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, color_type, 0, 0, 0),
        b"IDAT" + zlib.compress(unfiltered_rows.tobytes()),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def bitmap(pixels: Array, width: int, height: int, alt: str) -> str:
    """Bytes of shape (rows, columns, 1, 3 or 4), stretched to a size and framed."""
    # The sanitiser drops `image-rendering` from HTML, so the sharp edges are asked for in SVG.
    picture = element(
        "image",
        href=_data_url("png", _png(pixels)),
        width=width,
        height=height,
        preserveAspectRatio="none",
        style="image-rendering:pixelated",
    )
    frame = element("rect", width=width, height=height, fill="none", stroke=INK)
    return image([picture, frame], width, height, alt)
