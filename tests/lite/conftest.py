import pytest

from support.classroom import write_lesson
from support.distribution import write_distribution


@pytest.fixture
def lessons(tmp_path):
    return write_lesson(tmp_path / "lessons/one.ipynb", "torch.ones(2)").parent


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    return write_distribution(tmp_path_factory.mktemp("stand-in") / "full")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BORCH_CACHE_DIR", str(tmp_path / "cache"))
