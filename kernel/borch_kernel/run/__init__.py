"""Executes notebooks and scripts for `borch run` and `borch check --against-torch`."""
