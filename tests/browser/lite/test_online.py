"""A site built without Node.js, whose packages load from a stand-in on another loopback port."""

import contextlib
import shutil
import sys

import pytest

from borch_kernel.lite import pins, serve
from support.classroom import CACHE, Tab, build, serving, write_lesson
from support.distribution import write_distribution, write_wheel

pytestmark = pytest.mark.xdist_group("lite")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("online")


@pytest.fixture(scope="module")
def asked():
    """The wheels that were asked of any server. Each lets other origins in, as Pyodide's does."""
    names, end_headers = [], serve._Handler.end_headers

    def noting(handler):
        if handler.path.endswith(".whl"):
            names.append(handler.path.rpartition("/")[2].partition("-")[0])
        handler.send_header("Access-Control-Allow-Origin", "*")
        end_headers(handler)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(serve._Handler, "end_headers", noting)
        yield names


@pytest.fixture(scope="module")
def tab(visitor, folder, asked):
    write_lesson(folder / "lessons/a.ipynb", "1")
    (folder / "lessons/helper.py").write_text("def draw():\n    import plotter\n    return plotter")
    write_distribution(folder / "full")
    shutil.copytree(CACHE / "lite/downloads", folder / "cache/lite/downloads")
    (folder / "cache/lite/application").symlink_to(CACHE / "lite/application")
    (CACHE / "lite/application").mkdir(exist_ok=True)
    with contextlib.ExitStack() as stack:
        options = ["--pyodide", stack.enter_context(serving(folder / "full"))]
        options += ["--with", write_wheel(folder, "course", ["torch"])]
        printed = build(
            folder / "lessons", folder / "site", *options, BORCH_CACHE_DIR=folder / "cache", PATH=""
        )
        can_compile = sys.version.startswith(f"{pins.PYTHON}.")
        assert ("no bytecode, because neither Node.js" in printed) != can_compile
        asked.clear()
        yield Tab(visitor, stack.enter_context(serving(folder / "site")), "a.ipynb")


def test_starting_needs_no_package_and_one_put_in_the_site_loads(tab, asked):
    assert tab.run("import numpy; torch.from_numpy(numpy.ones(1))").text.startswith("tensor([1.]")
    assert asked == []
    assert tab.run("import course; course.torch is torch").text == "True"
    assert asked == ["course"]


def test_a_package_loads_for_a_module_beside_the_lesson(tab, asked):
    assert tab.run("%pwd\nimport helper\nhelper.draw().palette.NAME").text == "'palette'"
    assert {"plotter", "palette"} <= set(asked) and not {"numpy", "tabler"} & set(asked)


def test_an_import_that_cannot_be_foreseen_works_too(tab):
    assert tab.run("%%capture\nimport tabler").text == ""
    assert tab.run("import importlib.metadata as m; m.version('sounds')").text == "'1.0'"


def test_a_failed_download_is_explained_and_can_be_tried_again(tab, folder):
    (wheel,) = (folder / "full").glob("maps-*")
    hidden = wheel.rename(folder / "hidden")
    assert [card["id"] for card in tab.run("import maps").cards] == ["package-download"]
    hidden.rename(wheel)
    assert tab.run("import maps; maps.NAME").text == "'maps'"
