"""The checks of `borch doctor`."""
