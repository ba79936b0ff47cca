"""Datasets with a folder for each class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch.vision import _png
from borch.vision._picture import Picture, needs_pillow, pillow
from borch.vision.datasets.utils import Path
from borch.vision.datasets.vision import Step, VisionDataset, transformed

__getattr__ = module_getattr(__name__)

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
Extensions = str | Iterable[str]
Filter = Callable[[str], bool] | None


def has_file_allowed_extension(filename: str, extensions: Extensions) -> bool:
    """Whether a name ends in one of the lower-case extensions."""
    return filename.lower().endswith(
        extensions if isinstance(extensions, str) else tuple(extensions)
    )


def is_image_file(filename: str) -> bool:
    """Whether a name ends as an image file's does."""
    return has_file_allowed_extension(filename, IMG_EXTENSIONS)


def pil_loader(path: Path) -> Any:
    """Open an image file in RGB. Without Pillow it must be a PNG file."""
    with open(path, "rb") as file:
        if (module := pillow()) is not None:
            return module.open(file).convert("RGB")
        data = file.read()
    if not data.startswith(_png.SIGNATURE):
        raise needs_pillow(f"Opening {os.fspath(path)}, which is not a PNG file,")
    return Picture(_png.decode(data).colors).convert("RGB")


default_loader = pil_loader


def find_classes(directory: Path) -> tuple[list[str], dict[str, int]]:
    """Return the sorted names of the subfolders, and their numbers by name."""
    with os.scandir(directory) as entries:
        names = sorted(entry.name for entry in entries if entry.is_dir())
    if not names:
        message = f"Couldn't find any class folder in {directory}."
        raise mistake(FileNotFoundError, message, "vision.class_folders", root=str(directory))
    return names, {name: number for number, name in enumerate(names)}


def _files_under(folder: str) -> list[str]:
    walked = sorted(os.walk(folder, followlinks=True))
    return [os.path.join(parent, name) for parent, _, names in walked for name in sorted(names)]


def make_dataset(
    directory: Path,
    class_to_idx: dict[str, int] | None = None,
    extensions: Extensions | None = None,
    is_valid_file: Filter = None,
    allow_empty: bool = False,
) -> list[tuple[str, int]]:
    """List the path and class number of each file that has one of the extensions, or is valid."""
    directory = os.path.expanduser(directory)
    numbers = find_classes(directory)[1] if class_to_idx is None else class_to_idx
    if (extensions is None) == (is_valid_file is None):
        message = "Both extensions and is_valid_file cannot be None or not None at the same time"
        raise mistake(ValueError, message)
    wanted = is_valid_file or (lambda path: has_file_allowed_extension(path, extensions or ()))
    files = {
        name: list(filter(wanted, _files_under(os.path.join(directory, name))))
        for name in sorted(numbers)
    }
    if (empty := [name for name in files if not files[name]]) and not allow_empty:
        message = f"Found no valid file for the classes {', '.join(empty)}. "
        if extensions is not None:
            listed = extensions if isinstance(extensions, str) else ", ".join(extensions)
            message += f"Supported extensions are: {listed}"
        raise mistake(FileNotFoundError, message, "vision.empty_class", classes=tuple(empty))
    return [(path, numbers[name]) for name, paths in files.items() for path in paths]


class DatasetFolder(VisionDataset):
    """The files `root/<class>/...`, read by `loader`. An item is a sample and its class number."""

    make_dataset = staticmethod(make_dataset)

    def __init__(
        self,
        root: Path,
        loader: Callable[[str], Any],
        extensions: Extensions | None = None,
        transform: Step = None,
        target_transform: Step = None,
        is_valid_file: Filter = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.loader, self.extensions = loader, extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        self.samples = self.make_dataset(
            self.root, self.class_to_idx, extensions, is_valid_file, allow_empty
        )
        self.targets = [target for _, target in self.samples]

    def find_classes(self, directory: Path) -> tuple[list[str], dict[str, int]]:
        """Return the names of the classes, and their numbers by name. Override it to choose others."""
        return find_classes(directory)

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        path, target = self.samples[index]
        return transformed(self, self.loader(path), target)

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(DatasetFolder):
    """The images `root/<class>/...`. An item is an RGB image and its class number."""

    def __init__(
        self,
        root: Path,
        transform: Step = None,
        target_transform: Step = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Filter = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = None if is_valid_file else IMG_EXTENSIONS
        super().__init__(
            root, loader, extensions, transform, target_transform, is_valid_file, allow_empty
        )
        self.imgs = self.samples
