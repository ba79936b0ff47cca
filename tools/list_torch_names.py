"""Rewrites borch/_core/torch_names.txt from the installed PyTorch: one line per public module."""

from __future__ import annotations

import importlib
import pkgutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import torch

TARGET = Path(__file__).parents[1] / "borch" / "_core" / "torch_names.txt"
# Private by name, but imported by courses.
SEMI_PUBLIC = {"torch._dynamo", "torch._C", "torch._utils", "torch._tensor"}
# Refused whole, so the names deep inside them would only add weight.
SHALLOW = (
    "torch.ao",
    "torch.distributed",
    "torch.fx",
    "torch.onnx",
    "torch.export",
    "torch.package",
)
NOT_IMPORTED = (
    "torch.utils.model_dump",
    "torch.utils.benchmark.",
    "torch.utils.hipify",
    "torch.backends.xeon",
)


def is_own(name: str, value: object) -> bool:
    """Whether a module's attribute is PyTorch's, rather than something that it imported."""
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return not name.startswith("_") and (not isinstance(home, str) or home.startswith("torch"))


def walk(name: str) -> Iterator[tuple[str, set[str]]]:
    try:
        module = None if name.startswith(NOT_IMPORTED) else importlib.import_module(name)
    except ImportError:  # it needs an optional package
        module = None
    names = {key for key, value in vars(module).items() if is_own(key, value)} if module else set()
    names |= {key for key in getattr(module, "__all__", ()) if not key.startswith("_")}
    descends = name not in SEMI_PUBLIC and not (name.startswith(SHALLOW) and name.count(".") > 1)
    for child in pkgutil.iter_modules(
        vars(module).get("__path__", []) if module and descends else []
    ):
        if not child.name.startswith("_") or f"{name}.{child.name}" in SEMI_PUBLIC:
            names.add(child.name)
            yield from walk(f"{name}.{child.name}")
    yield name, names


def main() -> None:
    warnings.simplefilter("ignore")
    listing = dict(walk("torch"))
    listing["torch.Tensor"] = {name for name in dir(torch.Tensor) if not name.startswith("_")}
    # The lines for torchvision come from another environment, so they are kept.
    kept = [line for line in TARGET.read_text().splitlines() if line.startswith("torchvision")]
    lines = [f"{owner}:{' '.join(sorted(names))}" for owner, names in listing.items()]
    TARGET.write_text("\n".join(sorted(lines + kept)) + "\n")


if __name__ == "__main__":
    main()
