import pytest

from borch_kernel.tutorials import copy_tutorials
from support.browser import chromium, visit
from support.classroom import DATA, Tab, build, serving, write_lesson


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The URL of an offline site under a sub-path, with the tutorials and a folder `week 1`."""
    folder = tmp_path_factory.mktemp("classroom")
    lessons = folder / "lessons"
    copy_tutorials(lessons)
    write_lesson(lessons / "week 1/trial.ipynb", "print(open('table.csv', 'rb').read())")
    for name, content in DATA.items():
        (lessons / "week 1" / name).parent.mkdir(exist_ok=True)
        (lessons / "week 1" / name).write_bytes(content)
    build(lessons, folder / "host/my course/2030", "--offline")
    with serving(folder / "host") as url:
        yield f"{url}my%20course/2030/"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def visitor(browser):
    with visit(browser) as visitor:
        yield visitor
        assert visitor.blocked == []


@pytest.fixture(scope="module")
def tab(visitor, site):
    return Tab(visitor, site, "week 1/trial.ipynb")
