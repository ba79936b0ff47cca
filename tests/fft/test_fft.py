from support.oracle import cases, errors

_INPUTS = {"fft": "c", "ifft": "c", "irfft": "c", "hfft": "c", "rfft": "r", "ihfft": "r"}
_SETUP = "r, c = leaf(2, 4, 3), leaf(2, 4, 3, dtype=torch.cfloat); "

test_transforms = cases(
    *[
        f"{_SETUP}torch.fft.{name}{call.format(input)}"
        for name, input in _INPUTS.items()
        for call in (
            "({})",
            "({}, 5, 1, 'ortho')",
            "2({}, norm='forward')",
            "n({}, (3, 4), (1, 0))",
        )
    ],
    "torch.fft.fft(leaf(2, 4), dim=0), torch.fft.ifft(leaf(5)), torch.fft.fft2(leaf(3, 4))",
    "torch.fft.fft(ints(5, 4)), torch.fft.irfft(data(3).double()), torch.fft.fftn(data(), dim=())",
    "x = torch.tensor([1.0, 2, 3, 4]); print(torch.fft.fft(x), torch.fft.ifft(x), torch.fft.rfft(x))",
    "out = torch.empty(0, dtype=torch.cfloat); torch.fft.rfft(data(4), out=out); out",
)
test_frequencies = cases(
    "torch.fft.fftfreq(5, 0.5), torch.fft.rfftfreq(4, dtype=torch.double), torch.fft.fftfreq(0)",
    "torch.fft.fftshift(leaf(3, 4)), torch.fft.ifftshift(leaf(3, 5), 1)",
    "hasattr(torch, 'fftfreq'), hasattr(torch, 'fft_fftfreq')",
)
test_mistakes = errors(
    "torch.fft.fft(data())",
    "torch.fft.fft(data(3), n=0)",
    "torch.fft.fft(data(3), norm='x')",
    "torch.fft.fft(data(3).half())",
    "torch.fft.rfft(data(3, dtype=torch.cfloat))",
    "torch.fft.rfft2(data(3, 3, dtype=torch.cfloat))",
    "torch.fft.irfft(data(1))",
    "torch.fft.fft2(data(3))",
    "torch.fft.fftn(data(3), dim=(0, 0))",
    "torch.fft.fftn(data(3), s=(2, 2))",
    "torch.fft.fftn(data(3), s=(2, 2), dim=0)",
    "torch.fft.rfftn(data(3), dim=())",
    "torch.fft.fftfreq(-1)",
    "torch.fft.fftfreq(4, dtype=torch.long)",
)
