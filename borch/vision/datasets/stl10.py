"""STL-10: 96x96 colour images in raw files, most of them without labels."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._core.errors import mistake
from borch.vision._picture import picture_of
from borch.vision.datasets import utils
from borch.vision.datasets.utils import Path
from borch.vision.datasets.vision import Step, VisionDataset, transformed


class STL10(VisionDataset):
    """Read from `root/stl10_binary`. An item is an image and its class, or -1 if it has none."""

    base_folder = "stl10_binary"
    url = "http://ai.stanford.edu/~acoates/stl10/stl10_binary.tar.gz"
    filename = "stl10_binary.tar.gz"
    tgz_md5 = "91f7769df0f17e558f3565bffb0c7dfb"
    splits = ("train", "train+unlabeled", "unlabeled", "test")

    def __init__(
        self,
        root: Path,
        split: str = "train",
        folds: int | None = None,
        transform: Step = None,
        target_transform: Step = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.split, self.folds = utils.verify_str_arg(split, "split", self.splits), folds
        if folds not in (None, *range(10)):
            message = f"Value for argument folds should be in the range [0, 10), but got {folds}."
            raise mistake(ValueError, message)
        if download:
            self.download()
        if missing := self._missing():
            raise utils.not_found("Dataset not found or corrupted", missing)
        images, labels = zip(*map(self._read, split.split("+")), strict=True)
        self.data, self.labels = np.concatenate(images), np.concatenate(labels)
        self.classes = self._lines("class_names.txt")

    def _path(self, name: str) -> str:
        return os.path.join(self.root, self.base_folder, name)

    def _lines(self, name: str) -> list[str]:
        with open(self._path(name), encoding="utf-8") as file:
            return file.read().splitlines()

    def _missing(self) -> list[str]:
        names = [f"{part}_{kind}.bin" for part in self.split.split("+") for kind in "Xy"]
        names = [name for name in names if name != "unlabeled_y.bin"]
        return utils.absent_among(map(self._path, [*names, "class_names.txt"]))

    def _read(self, part: str) -> tuple[Array, Array]:
        path = self._path(f"{part}_X.bin")
        values = np.fromfile(path, np.uint8)
        if part == "unlabeled":
            labels: Array = np.full(values.size // (3 * 96 * 96), -1, np.int64)
        else:
            labels = np.fromfile(self._path(f"{part}_y.bin"), np.uint8) - 1
        if values.size != labels.size * 3 * 96 * 96:
            raise utils.damaged(path, f"it does not hold {labels.size} images")
        images = values.reshape(-1, 3, 96, 96).swapaxes(2, 3)
        if part != "train" or self.folds is None:
            return images, labels
        chosen = list(map(int, self._lines("fold_indices.txt")[self.folds].split()))
        return images[chosen], labels[chosen]

    def download(self) -> None:
        """Fetch and unpack the archive if files are missing."""
        if self._missing():
            utils.download_and_extract_archive(
                self.url, self.root, None, self.filename, self.tgz_md5
            )

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        image = picture_of(self.data[index].transpose(1, 2, 0))
        return transformed(self, image, int(self.labels[index]))

    def __len__(self) -> int:
        return len(self.data)

    def extra_repr(self) -> str:
        return f"Split: {self.split}"
