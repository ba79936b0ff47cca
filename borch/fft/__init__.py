"""Discrete Fourier transforms."""

from borch._core.absent import module_getattr
from borch.fft._frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from borch.fft._transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    hfft2,
    hfftn,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    ihfft2,
    ihfftn,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__getattr__ = module_getattr(__name__)
