"""Downloads, from a server on loopback."""

import gzip
import hashlib
import io
import os
import re
import tarfile
from pathlib import Path

import pytest
import torch

import borch
from borch import hub
from borch.vision import datasets, models
from vision import files


def everything():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def md5(data):
    return hashlib.md5(data).hexdigest()


@pytest.fixture
def mnist(server, monkeypatch):
    packed = {f"{name}.gz": gzip.compress(data) for name, data in files.mnist_files().items()}
    server.files |= packed
    monkeypatch.setattr(datasets.MNIST, "mirrors", [f"{server.url}gone/", server.url])
    monkeypatch.setattr(datasets.MNIST, "resources", [(name, md5(packed[name])) for name in packed])
    return packed


def test_mnist_comes_from_the_second_mirror_and_only_once(server, mnist, capsys):
    assert len(datasets.MNIST("data", download=True)) == 6
    assert "(100%)" in capsys.readouterr().err
    assert len(datasets.MNIST("data", train=False, download=True)) == 3
    assert (len(server.requests), len(everything())) == (8, 8)


@pytest.mark.parametrize(
    ("fault", "words"), [("changed", "invalid hash"), ("cut", "closed after 9 of")]
)
def test_a_bad_download_leaves_nothing(server, mnist, fault, words):
    if fault == "cut":
        server.cut_after = 9
    else:
        server.files["train-images-idx3-ubyte.gz"] += b"!"
    with pytest.raises(RuntimeError, match=words):
        datasets.MNIST("data", download=True)
    assert everything() == []


def test_an_interrupted_download_keeps_the_old_file(server, monkeypatch):
    def interrupted(*args):
        yield b"half"
        raise KeyboardInterrupt

    server.files["a"] = b"new"
    Path("a").write_text("old")
    monkeypatch.setattr(borch._download, "_with_progress", interrupted)
    with pytest.raises(KeyboardInterrupt):
        hub.download_url_to_file(f"{server.url}a", "a")
    assert (everything(), Path("a").read_text()) == (["a"], "old")


def test_with_no_network_the_error_says_what_to_put_where(server, mnist):
    server.shutdown()
    server.server_close()
    with pytest.raises(RuntimeError, match="refused") as caught:
        datasets.MNIST("data", download=True)
    first = Path(re.search(r"put it at (\S+),", str(caught.value))[1])
    for name in [first.name, *re.findall(r"[\w-]+\.gz", caught.value.__notes__[0])]:
        first.with_name(name).write_bytes(mnist[name])
    assert len(datasets.MNIST("data", download=True)) == 6


def test_cifar_is_unpacked(server, monkeypatch):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.cifar_files(datasets.CIFAR10).items():
            member = tarfile.TarInfo(f"cifar-10-batches-py/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    server.files["cifar"] = buffer.getvalue()
    monkeypatch.setattr(datasets.CIFAR10, "url", f"{server.url}cifar")
    monkeypatch.setattr(datasets.CIFAR10, "tgz_md5", md5(buffer.getvalue()))
    with pytest.warns(UserWarning, match="differs from the published CIFAR10 file"):
        assert len(datasets.CIFAR10("data", download=True)) == 10
    assert sorted(os.listdir("data")) == ["cifar-10-batches-py", "cifar-10-python.tar.gz"]


def publish(server, monkeypatch, weights, state, digest=None):
    torch.save(
        {key: torch.tensor(value.numpy()) for key, value in state.items()}, file := io.BytesIO()
    )
    name = f"net-{digest or hashlib.sha256(file.getvalue()).hexdigest()[:8]}.pth"
    server.files[name] = file.getvalue()
    monkeypatch.setattr(weights.value, "url", server.url + name)
    return name


def test_weights_are_cached_and_can_be_asked_for_in_every_way(server, monkeypatch):
    weights, state = models.SqueezeNet1_1_Weights.DEFAULT, models.squeezenet1_1().state_dict()
    name = publish(server, monkeypatch, weights, state)
    with pytest.warns(UserWarning, match="'pretrained' is deprecated"):
        built = [
            models.squeezenet1_1(weights=weights),
            models.get_model("squeezenet1_1", weights="IMAGENET1K_V1"),
            models.squeezenet1_1(True),
            hub.load("pytorch/vision:v0.10.0", "squeezenet1_1", pretrained=True),
        ]
    assert all(model.features[0].weight.equal(state["features.0.weight"]) for model in built)
    assert (len(server.requests), everything()) == (1, [f"cache/hub/checkpoints/{name}"])


def test_weights_with_the_wrong_digest_are_not_kept(server, monkeypatch):
    publish(server, monkeypatch, models.ResNet18_Weights.DEFAULT, {}, "0123abcd")
    with pytest.raises(
        RuntimeError, match=r'expected "0123abcd"(?s:.*)checkpoints/net-0123abcd.pth'
    ):
        models.resnet18(weights="DEFAULT")
    assert everything() == []


def test_old_key_names_in_published_files_load(server, monkeypatch):
    state = models.densenet121().state_dict()
    old = {
        re.sub(r"(norm|conv)([12])\.", r"\1.\2.", key): state[key]
        for key in state
        if "num_b" not in key
    }
    publish(server, monkeypatch, models.DenseNet121_Weights.DEFAULT, old)
    key = "features.denseblock2.denselayer1.conv2.weight"
    assert models.densenet121(weights="DEFAULT").state_dict()[key].equal(state[key])
    first, second = (models.VisionTransformer(8, 4, 1, 1, 4, 4) for _ in range(2))
    state = first.state_dict()
    second.load_state_dict(
        {k.replace("p.0", "p.linear_1").replace("p.3", "p.linear_2"): state[k] for k in state}
    )
    assert all(map(borch.equal, first.parameters(), second.parameters()))


def test_other_repositories_and_absent_models_are_refused():
    with pytest.raises(borch.BorchError, match="would run that repository's code"):
        hub.load("someone/else", "resnet18")
    with pytest.raises(borch.BorchError, match="swin_t"):
        hub.load("pytorch/vision", "swin_t")
