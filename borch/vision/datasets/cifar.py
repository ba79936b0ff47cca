"""CIFAR-10 and CIFAR-100: 32x32 colour images in pickles, which are read without running code."""

# ruff: noqa: RUF012

from __future__ import annotations

import os
from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._core.errors import warn
from borch.vision._picture import picture_of
from borch.vision.datasets import utils
from borch.vision.datasets._pickles import load_plain
from borch.vision.datasets.utils import Path
from borch.vision.datasets.vision import Step, VisionDataset, transformed


class CIFAR10(VisionDataset):
    """Ten classes, read from `root/cifar-10-batches-py`. An item is an image and its class."""

    base_folder = "cifar-10-batches-py"
    url = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    filename = "cifar-10-python.tar.gz"
    tgz_md5 = "c58f30108f718f92721af3b95e74349a"
    train_list = [
        ["data_batch_1", "c99cafc152244af753f735de768cd75f"],
        ["data_batch_2", "d4bba439e000b95fd0a9bffe97cbabec"],
        ["data_batch_3", "54ebc095f3ab1f0389bbae665268c751"],
        ["data_batch_4", "634d18415352ddfa80567beed471001a"],
        ["data_batch_5", "482c414d41f54cd18b22e5b47cb7c3cb"],
    ]
    test_list = [["test_batch", "40351d587109b95175f43aff81a1287e"]]
    meta = {
        "filename": "batches.meta",
        "key": "label_names",
        "md5": "5ff9c542aee3614f3951f8cda6e48888",
    }

    def __init__(
        self,
        root: Path,
        train: bool = True,
        transform: Step = None,
        target_transform: Step = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        if download:
            self.download()
        if missing := utils.absent_among(self._files()):
            raise utils.not_found("Dataset not found or corrupted", missing)
        *batch_files, meta_file = files = self._files()
        batches = [self._read_batch(path) for path in batch_files]
        planes = np.concatenate([images for images, _ in batches]).reshape(-1, 3, 32, 32)
        self.data = planes.transpose(0, 2, 3, 1)
        self.targets = [label for _, labels in batches for label in labels]
        self.classes = load_plain(meta_file).get(self.meta["key"])
        if not isinstance(self.classes, list):
            raise utils.damaged(meta_file, "it has no class names")
        self.class_to_idx = {name: index for index, name in enumerate(self.classes)}
        # A teacher may hand out a smaller set, so a file that can be read is not refused.
        if changed := [path for path, md5 in files.items() if not utils.check_integrity(path, md5)]:
            warn(f"{changed[0]} differs from the published {type(self).__name__} file.")

    def _files(self) -> dict[str, str]:
        """The paths and digests of this split's batches, and then of the class names."""
        listed = [
            *(self.train_list if self.train else self.test_list),
            [self.meta["filename"], self.meta["md5"]],
        ]
        return {os.path.join(self.root, self.base_folder, name): md5 for name, md5 in listed}

    @staticmethod
    def _read_batch(path: str) -> tuple[Array, list[int]]:
        batch = load_plain(path)
        images, labels = batch.get("data", ()), batch.get("labels", batch.get("fine_labels"))
        if not isinstance(labels, list) or getattr(images, "shape", ()) != (len(labels), 3072):
            raise utils.damaged(path, "it does not hold 32x32 images with a label each")
        return images, labels

    def download(self) -> None:
        """Fetch and unpack the archive if files are missing."""
        if utils.absent_among(self._files()):
            utils.download_and_extract_archive(
                self.url, self.root, None, self.filename, self.tgz_md5
            )

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        return transformed(self, picture_of(self.data[index]), self.targets[index])

    def __len__(self) -> int:
        return len(self.data)

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train is True else 'Test'}"


class CIFAR100(CIFAR10):
    """A hundred classes, read from `root/cifar-100-python`."""

    base_folder = "cifar-100-python"
    url = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    filename = "cifar-100-python.tar.gz"
    tgz_md5 = "eb9058c3a382ffc7106e4002c42a8d85"
    train_list = [["train", "16019d7e3df5f24257cddd939b257f8d"]]
    test_list = [["test", "f0ef6b0ae62326f3e7ffdfab6717acfc"]]
    meta = {
        "filename": "meta",
        "key": "fine_label_names",
        "md5": "7973b15100ade9c7d40fb424638fde48",
    }
