"""The `borch` command. A subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import sys


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="borch", description='Tools for the "PyTorch (lite)" Jupyter kernel.'
    )
    commands = parser.add_subparsers(dest="command", required=True)
    names = [each.name for each in pkgutil.iter_modules(__path__) if not each.name.startswith("_")]
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    for name, module in modules.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
    words = sys.argv[1:] if argv is None else argv
    # What follows -- belongs to the program that a subcommand starts.
    cut = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:cut], argparse.Namespace(passed_on=words[cut + 1 :]))
    try:
        return modules[arguments.command].run(arguments)
    except OSError as error:
        sys.exit(f"borch {arguments.command}: {error}")
