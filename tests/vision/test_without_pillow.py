"""An offline site in a browser has no Pillow."""

import sys

import numpy as np
import pytest
from PIL import Image

import borch
from borch.vision import datasets, io, utils
from borch.vision import transforms as T
from borch.vision.transforms import v2
from vision import files


def hide_pillow(monkeypatch):
    for name in [name for name in sys.modules if name.partition(".")[0] == "PIL"]:
        monkeypatch.setitem(sys.modules, name, None)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("make", [files.mnist, files.cifar10, files.image_folder])
@pytest.mark.parametrize(
    ("steps", "levels"),
    [
        ([], 0),
        ([T.RandomCrop(6, 3), T.RandomHorizontalFlip(0.9), T.Pad(1, padding_mode="reflect")], 0),
        (
            [
                T.Grayscale(),
                T.ToTensor(),
                T.ToPILImage(),
                T.Resize(12, T.InterpolationMode.NEAREST),
            ],
            0,
        ),
        ([v2.RGB(), v2.Pad(1, (1, 2, 3)), v2.RandomErasing(1), v2.RandomInvert(1)], 0),
        ([T.Resize(40)], 1),
        ([v2.RandomResizedCrop(5)], 1),
        ([T.ColorJitter(0.5, 0.5)], 2),
    ],
)
def test_a_pipeline_gives_what_it_gives_with_pillow(monkeypatch, make, steps, levels):
    dataset = make(borch.vision, transform=T.Compose([*steps, T.ToTensor()]))
    borch.manual_seed(0)
    want = dataset[1][0]
    hide_pillow(monkeypatch)
    borch.manual_seed(0)
    borch.testing.assert_close(dataset[1][0], want, rtol=0, atol=(levels + 0.01) / 255)


def test_png_files_are_written_and_read(monkeypatch):
    batch = borch.rand(3, 1, 4, 5)
    with monkeypatch.context() as patch:
        hide_pillow(patch)
        utils.save_image(batch, "grid.png")
        read = io.read_image("grid.png")
    assert read.equal((utils.make_grid(batch) * 255).round().byte())
    np.testing.assert_array_equal(Image.open("grid.png"), read.permute(1, 2, 0))


def test_an_item_can_be_plotted_and_the_rest_names_pillow(monkeypatch):
    Image.new("RGB", (2, 2)).save("a.jpg")
    hide_pillow(monkeypatch)
    image, _ = datasets.FakeData(1, (1, 4, 5))[0]
    assert (image.size, image.mode, np.array(image).shape) == ((5, 4), "L", (4, 5))
    assert image._repr_png_().startswith(b"\x89PNG")
    for call in (lambda: image.filter, lambda: image.save("b.jpg"), lambda: io.read_image("a.jpg")):
        with pytest.raises(borch.BorchError, match="pip install pillow"):
            call()
