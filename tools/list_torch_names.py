"""Rewrites one package's lines of borch/_core/torch_names.txt: one line per public module.

python tools/list_torch_names.py               with the PyTorch that the tests use
python tools/list_torch_names.py torchvision   in an environment that has torchvision
"""

from __future__ import annotations

import importlib
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

TARGET = Path(__file__).parents[1] / "borch" / "_core" / "torch_names.txt"
# Private by name, but imported by courses.
SEMI_PUBLIC = {"torch._dynamo", "torch._C", "torch._utils", "torch._tensor"}
# Private by name, but shown by `type(x)` and stored in pickles.
CLASS_HOMES = (
    "torchvision.models._api",
    "torchvision.transforms._presets",
    "torchvision.transforms.v2._",
    "torchvision.tv_tensors._",
)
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


def is_own(name: str, value: object, package: str) -> bool:
    """Whether a module's attribute is the package's, rather than something that it imported."""
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return not name.startswith("_") and (not isinstance(home, str) or home.startswith(package))


def walk(name: str) -> Iterator[tuple[str, set[str]]]:
    try:
        module = None if name.startswith(NOT_IMPORTED) else importlib.import_module(name)
    except ImportError:  # it needs an optional package
        module = None
    package, members = name.partition(".")[0], vars(module) if module else {}
    names = {key for key, value in members.items() if is_own(key, value, package)}
    names |= {key for key in getattr(module, "__all__", ()) if not key.startswith("_")}
    descends = name not in SEMI_PUBLIC and not (name.startswith(SHALLOW) and name.count(".") > 1)
    for child in pkgutil.iter_modules(members.get("__path__", []) if descends else []):
        path = f"{name}.{child.name}"
        if path.startswith(CLASS_HOMES):
            yield path, set()
        elif not child.name.startswith("_") or path in SEMI_PUBLIC:
            names.add(child.name)
            yield from walk(path)
    yield name, names


def main(package: str = "torch") -> None:
    warnings.simplefilter("ignore")
    top = importlib.import_module(package)
    listing = dict(walk(package))
    if package == "torch":
        members = dir(top.Tensor)
        listing["torch.Tensor"] = {name for name in members if not name.startswith("_")}
    own = (f"{package}.", f"{package}:")
    kept = [line for line in TARGET.read_text().splitlines() if not line.startswith(own)]
    lines = [f"{owner}:{' '.join(sorted(names))}" for owner, names in listing.items()]
    TARGET.write_text("\n".join(sorted(lines + kept)) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
