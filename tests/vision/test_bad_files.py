"""Damaged or hostile files get a clear error, run no code, and write nowhere else."""

import contextlib
import io
import os
import pickle
import tarfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import borch
from borch.vision import _png, datasets
from borch.vision.datasets.utils import extract_archive
from borch.vision.io import decode_image
from vision import files


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _tar(name, kind=tarfile.REGTYPE):
    with tarfile.open("a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("fine"))
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, ".."
        archive.addfile(member)
    return "a.tar"


def _zip(name):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(name, "text")
    return "a.zip"


def _cut_gzip():
    Path("a.gz").write_bytes(zlib.compress(files.noise(999).tobytes(), wbits=31)[:500])
    return "a.gz"


@pytest.mark.parametrize(
    "make",
    [
        lambda: _tar("../../outside"),
        lambda: _tar(os.path.abspath("outside")),
        lambda: _tar("link", tarfile.SYMTYPE),
        lambda: _tar("link", tarfile.LNKTYPE),
        lambda: _zip("a/../../../outside"),
        lambda: _zip("..\\..\\outside"),
        _cut_gzip,
    ],
)
def test_a_bad_archive_unpacks_nothing(make):
    archive = make()
    with pytest.raises(RuntimeError, match=f"Cannot unpack {archive}"):
        extract_archive(archive, "root")
    assert sorted(map(str, Path().rglob("*"))) == [archive, "root"]


class _MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def cifar_with_batch(data):
    for name, contents in (files.cifar_files(datasets.CIFAR10) | {"test_batch": data}).items():
        files.write(f"cifar-10-batches-py/{name}", contents)
    return datasets.CIFAR10(".", train=False)


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        (pickle.dumps({"data": _MakesFolder()}), "asks to run .*mkdir"),
        (pickle.dumps({"data": np.array([None])}), "not of bytes"),
        (pickle.dumps({"data": files.noise(2, 3072), "labels": [1]}), "with a label each"),
        (pickle.dumps({"data": files.noise(2, 3072)})[:99], "truncated"),
        (b"", "Ran out of input"),
    ],
    ids=["code", "objects", "labels", "cut", "empty"],
)
def test_a_bad_cifar_batch(batch, words):
    with pytest.raises(RuntimeError, match=f"test_batch is damaged: .*{words}"):
        cifar_with_batch(batch)
    assert not os.path.exists("ran")


def test_a_cifar_batch_as_python_2_wrote_it():
    pixels = files.noise(3072)
    batch = (
        b"\x80\x02}(U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01K\x01M\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xff"
        b"J\xff\xff\xff\xffK\x00tb\x89T\x00\x0c\x00\x00"
        + pixels.tobytes()
        + b"tbU\x06labels]K\x02au."
    )
    with pytest.warns(UserWarning, match="differs"):
        image, label = cifar_with_batch(batch)[0]
    assert (np.array(image).transpose(2, 0, 1).tobytes(), label) == (pixels.tobytes(), 2)


@pytest.mark.parametrize(
    "data",
    [b"", b"<html>", files.idx(files.noise(6, 28, 28))[:-1], files.idx(files.noise(5, 28, 28))],
    ids=["empty", "page", "cut", "count"],
)
def test_a_bad_mnist_file(data):
    files.mnist(borch.vision)
    files.write("data/MNIST/raw/train-images-idx3-ubyte", data)
    with pytest.raises(RuntimeError, match="ubyte is damaged"):
        datasets.MNIST("data")


def test_a_missing_dataset_names_its_files():
    with pytest.raises(
        RuntimeError, match=os.path.abspath("data/KMNIST/raw/t10k-labels-idx1-ubyte")
    ):
        datasets.KMNIST("data", train=False)


def png(width, height, rows, interlaced=0):
    header = width.to_bytes(4) + height.to_bytes(4) + bytes([8, 2, 0, 0, interlaced])
    return _png.SIGNATURE + _png._chunk(b"IHDR", header) + _png._chunk(b"IDAT", zlib.compress(rows))


@pytest.mark.parametrize("interlaced", [0, 1])
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (13, 11), (3, 20)])
def test_every_png_filter_decodes_as_in_pillow(size, interlaced):
    rng, rows = np.random.default_rng(0), b""
    for x, y, across, down in _png._ADAM7 if interlaced else [(0, 0, 1, 1)]:
        if width := len(range(x, size[0], across)):
            for _ in range(y, size[1], down):
                rows += bytes([rng.integers(5)]) + rng.bytes(3 * width)
    data = png(*size, rows, interlaced)
    np.testing.assert_array_equal(_png.decode(data).samples, Image.open(io.BytesIO(data)))


def test_a_damaged_png_is_always_a_runtime_error():
    whole, rng = _png.encode(files.noise(5, 5, 3)), np.random.default_rng(0)
    for end in range(9, len(whole) - 12):
        with pytest.raises(RuntimeError, match="damaged"):
            decode_image(borch.tensor(list(whole[:end]), dtype=borch.uint8))
    chunks = list(_png._chunks(whole))
    for _ in range(300):
        changed = [
            (kind, bytes(rng.integers(9) if rng.random() < 0.03 else b for b in body))
            for kind, body in chunks
        ]
        with contextlib.suppress(RuntimeError):
            _png.decode(_png.SIGNATURE + b"".join(_png._chunk(*chunk) for chunk in changed))
    with pytest.raises(RuntimeError, match="over the limit"):
        _png.decode(png(2**20, 2**20, b""))
