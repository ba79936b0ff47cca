"""The `borch` command. A subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import sys

from borch_kernel.cli import doctor, lab

_SUBCOMMANDS = {"lab": lab, "doctor": doctor}


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="borch", description='Tools for the "PyTorch (lite)" Jupyter kernel.'
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _SUBCOMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
    words = sys.argv[1:] if argv is None else argv
    # What follows -- belongs to the program that a subcommand starts.
    cut = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:cut], argparse.Namespace(passed_on=words[cut + 1 :]))
    try:
        return _SUBCOMMANDS[arguments.command].run(arguments)
    except OSError as error:
        sys.exit(f"borch {arguments.command}: {error}")
