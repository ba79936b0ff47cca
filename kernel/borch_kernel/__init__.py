"""The "PyTorch (lite)" kernel: an IPython extension that preloads borch as `torch`."""
