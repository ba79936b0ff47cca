"""Each transform in its three forms: along one dimension, along two and along any number."""

from __future__ import annotations

from typing import Any

from borch._core.public import Public, namespaced
from borch._core.shapes import Ints
from borch._core.tensor import Tensor
from borch._ops._lazy.fourier import along_many, along_one

_OPTIONS = """

The signal is first cut or padded with zeros to the length `{}`. `norm` says which direction is
divided by that length: "backward" (the default), "forward", or with "ortho" each by its root.
"""


def _forms(name: str, summary: str) -> list[Public]:
    def one(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Any:
        return along_one(name, input, n, dim, norm)

    def two(
        input: Tensor, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
    ) -> Any:
        return along_many(name, input, s, dim, norm)

    def many(
        input: Tensor, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
    ) -> Any:
        return along_many(name, input, s, dim, norm)

    one.__doc__ = f"{summary}, along one dimension.{_OPTIONS.format('n')}"
    two.__doc__ = f"{summary}, along two dimensions.{_OPTIONS.format('s')}"
    many.__doc__ = f"{summary}, along `dim` or all dimensions.{_OPTIONS.format('s')}"
    forms: dict[str, Public] = {"": one, "2": two, "n": many}
    return [namespaced(name=f"fft_{name}{end}", out="cast")(form) for end, form in forms.items()]


fft, fft2, fftn = _forms("fft", "The spectrum of a signal")
ifft, ifft2, ifftn = _forms("ifft", "The signal that has this spectrum")
rfft, rfft2, rfftn = _forms("rfft", "A real signal's spectrum without its negative frequencies")
irfft, irfft2, irfftn = _forms("irfft", "The real signal that has this half of a spectrum")
hfft, hfft2, hfftn = _forms("hfft", "The real spectrum of a Hermitian signal, given by its half")
ihfft, ihfft2, ihfftn = _forms("ihfft", "Half of the Hermitian signal that has this real spectrum")
