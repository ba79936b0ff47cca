from support.oracle import cases, errors

_OPTIONS = {
    "bartlett": "", "blackman": "", "cosine": "", "hamming": "", "hann": "", "nuttall": "",
    "exponential": "tau=2.0", "gaussian": "std=2.0", "kaiser": "beta=5.0",
    "general_cosine": "a=[0.5, 0.3, 0.2]", "general_hamming": "alpha=0.6",
}  # fmt: skip

test_windows = cases(
    *[
        f"[torch.signal.windows.{name}(M, sym=sym, {options}) for M in (0, 1, 2, 7) for sym in (True, False)]"
        for name, options in _OPTIONS.items()
    ],
    "torch.signal.windows.exponential(4, center=1, sym=False, dtype=torch.double)",
)
test_mistakes = errors(
    "torch.signal.windows.hann(-1)",
    "torch.signal.windows.hann(3, layout=torch.sparse_coo)",
    "torch.signal.windows.cosine(3, dtype=torch.half)",
    "torch.signal.windows.exponential(3, tau=0)",
    "torch.signal.windows.exponential(3, center=1)",
    "torch.signal.windows.gaussian(3, std=0)",
    "torch.signal.windows.kaiser(3, beta=-1)",
    "torch.signal.windows.general_cosine(3, a=[])",
    "torch.signal.windows.general_cosine(3, a=3)",
)
