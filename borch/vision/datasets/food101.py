"""Food-101: photographs of 101 dishes."""

from __future__ import annotations

import json
import pathlib
from collections.abc import Callable
from typing import Any

from borch.vision.datasets import utils
from borch.vision.datasets.folder import default_loader
from borch.vision.datasets.utils import Path
from borch.vision.datasets.vision import Step, VisionDataset, transformed


class Food101(VisionDataset):
    """Read from `root/food-101`. An item is an image and its class."""

    _URL = "http://data.vision.ee.ethz.ch/cvl/food-101.tar.gz"
    _MD5 = "85eeb15f3717b99a5da872d97d918f87"

    def __init__(
        self,
        root: Path,
        split: str = "train",
        transform: Step = None,
        target_transform: Step = None,
        download: bool = False,
        loader: Callable[[Any], Any] = default_loader,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self._split, self.loader = utils.verify_str_arg(split, "split", ("train", "test")), loader
        folder = pathlib.Path(self.root, "food-101")
        index, images = folder / "meta" / f"{split}.json", folder / "images"
        if download and not (index.exists() and images.exists()):
            utils.download_and_extract_archive(self._URL, self.root, md5=self._MD5)
        if missing := utils.absent_among([str(index), str(images)]):
            raise utils.not_found("Dataset not found", missing)
        by_class = json.loads(index.read_bytes())
        self.classes = sorted(by_class)
        self.class_to_idx = {name: number for number, name in enumerate(self.classes)}
        self._image_files = [
            images / f"{stem}.jpg" for stems in by_class.values() for stem in stems
        ]
        self._labels = [self.class_to_idx[name] for name, stems in by_class.items() for _ in stems]

    def __getitem__(self, idx: Any) -> tuple[Any, Any]:
        return transformed(self, self.loader(self._image_files[idx]), self._labels[idx])

    def __len__(self) -> int:
        return len(self._labels)

    def extra_repr(self) -> str:
        return f"split={self._split}"
