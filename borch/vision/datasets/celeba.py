"""CelebA: photographs of faces, with 40 attributes each."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

import borch
from borch._core.dtypes import Array
from borch._core.errors import mistake, unsupported
from borch.vision._picture import require_pillow
from borch.vision.datasets import utils
from borch.vision.datasets.utils import Path
from borch.vision.datasets.vision import Step, VisionDataset, transformed

_SPLITS = ("train", "valid", "test", "all")
_PHOTOS, _PARTITION = "img_align_celeba", "list_eval_partition.txt"
# By target type: the file, and the number of lines above its rows.
_TABLES = {
    "attr": ("list_attr_celeba.txt", 2),
    "identity": ("identity_CelebA.txt", 0),
    "bbox": ("list_bbox_celeba.txt", 2),
    "landmarks": ("list_landmarks_align_celeba.txt", 2),
}


def _read_table(path: str, heading: int) -> tuple[list[str], list[str], Array]:
    """The names of the columns, the file name that starts each row, and the numbers."""
    with open(path, encoding="utf-8-sig") as file:
        lines = [line.split() for line in file if line.strip()]
    try:
        values = np.array([list(map(int, row[1:])) for row in lines[heading:]], np.int64)
        return lines[1] if heading else [], [row[0] for row in lines[heading:]], values
    except (ValueError, IndexError):
        raise utils.damaged(path, "it is not a table of file names and integers") from None


class CelebA(VisionDataset):
    """Read from `root/celeba`. An item is an image and its targets of the types asked for."""

    base_folder = "celeba"

    def __init__(
        self,
        root: Path,
        split: str = "train",
        target_type: str | list[str] = "attr",
        transform: Step = None,
        target_transform: Step = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.split = split
        self.target_type = target_type if isinstance(target_type, list) else [target_type]
        part = _SPLITS.index(utils.verify_str_arg(split.lower(), "split", _SPLITS))
        for unknown in set(self.target_type) - set(_TABLES):
            raise mistake(ValueError, f'Target type "{unknown}" is not recognized.')
        needed = [_PHOTOS, _PARTITION, *(name for name, _ in _TABLES.values())]
        if missing := utils.absent_among(map(self._path, needed)):
            if download:
                advice = f"Get it yourself, and put these in place: {', '.join(missing)}"
                raise unsupported("Downloading CelebA", "It is kept on Google Drive.", advice)
            raise utils.not_found("Dataset not found or corrupted", missing)
        _, photos, parts = _read_table(self._path(_PARTITION), 0)
        chosen = np.flatnonzero((parts.ravel() == part) | (_SPLITS[part] == "all"))
        self.filename = [photos[row] for row in chosen]
        columns, tables = {}, {}
        for kind, (name, heading) in _TABLES.items():
            columns[kind], rows, values = _read_table(self._path(name), heading)
            if rows != photos:
                raise utils.damaged(self._path(name), f"its rows are not those of {_PARTITION}")
            tables[kind] = borch.from_numpy(values[chosen])
        self.attr = (tables["attr"] > 0).long()
        self.attr_names = [*columns["attr"], ""]  # torchvision reads a name after the last space
        self.identity, self.bbox = tables["identity"], tables["bbox"]
        self.landmarks_align = tables["landmarks"]

    def _path(self, *names: str) -> str:
        return os.path.join(self.root, self.base_folder, *names)

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        image = require_pillow("CelebA").open(self._path(_PHOTOS, self.filename[index]))
        tables = zip(
            _TABLES, (self.attr, self.identity[:, 0], self.bbox, self.landmarks_align), strict=True
        )
        by_type = {kind: table[index] for kind, table in tables}
        targets = tuple(by_type[kind] for kind in self.target_type)
        target = targets[0] if len(targets) == 1 else targets or None
        return transformed(self, image, target)

    def __len__(self) -> int:
        return len(self.attr)

    def extra_repr(self) -> str:
        return f"Target type: {self.target_type}\nSplit: {self.split}"
