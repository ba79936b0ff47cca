from support.oracle import cases, errors

_SETUP = "w = torch.hann_window(8); z = lambda *s: leaf(*s, dtype=torch.cfloat); "

test_short_time = cases(
    *[
        _SETUP + each
        for each in (
            "torch.stft(leaf(20), 8, window=w, return_complex=True)",
            "leaf(2, 20).stft(8, 3, 6, leaf(6), pad_mode='circular', return_complex=False)",
            "torch.stft(z(20), 8, normalized=True, pad_mode='constant')",
            "torch.stft(leaf(20), 8, 2, 4, center=False, return_complex=True, align_to_window=True)",
            "torch.istft(z(5, 6), 8, window=w), torch.istft(z(2, 5, 6), 8, 3, window=w, length=30)",
            "torch.istft(z(2, 8, 6), 8, center=False, normalized=True, return_complex=True)",
            "torch.istft(z(5, 6), 8, 2, 6, leaf(6).abs() + 1, length=9)",
        )
    ]
)
test_windows = cases(
    *[
        f"f = torch.{name}_window; f(0), f(1), f(6), f(5, False, dtype=torch.double, requires_grad=True)"
        for name in ("hann", "hamming", "blackman", "bartlett", "kaiser")
    ],
    "torch.hamming_window(5, True, 0.6, 0.3), torch.kaiser_window(5, beta=2.0, periodic=True)",
    "print(torch.blackman_window(4), torch.hann_window(4, dtype=torch.half))",
)
test_mistakes = errors(
    *[
        _SETUP + each
        for each in (
            "torch.stft(data(20), 8, window=w)",
            "torch.stft(ints(5, 20), 8, return_complex=True)",
            "torch.stft(data(2, 2, 20), 8, return_complex=True)",
            "torch.stft(data(4), 8, return_complex=True)",
            "torch.stft(data(4), 8, center=False, return_complex=True)",
            "torch.stft(data(20), 7, window=w, return_complex=True)",
            "torch.stft(z(20), 8, onesided=True)",
            "torch.istft(data(5, 6, 2), 8)",
            "torch.istft(z(4, 6), 8)",
            "torch.istft(z(5, 6), 8, 9)",
            "torch.istft(z(5, 6), 8, window=w, center=False)",
            "torch.istft(z(5, 6), 8, return_complex=True)",
            "torch.hann_window(-1)",
        )
    ]
)
