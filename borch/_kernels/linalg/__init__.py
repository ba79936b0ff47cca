"""Factorisations of stacks of matrices. An `info` is 0, or the 1-based step that failed."""
