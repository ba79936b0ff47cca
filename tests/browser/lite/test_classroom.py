"""A teacher's update, "reset this lesson", and a student's backup. The tests tell one story."""

import json
import zipfile

import pytest

from support.browser import visit
from support.classroom import Tab, build, serving, write_lesson

pytestmark = pytest.mark.xdist_group("lite")


def read(tab, path):
    script = (
        "([path, format]) => jupyterapp.serviceManager.contents.get(path, {content: true, format})"
    )
    if not path.endswith(".ipynb"):
        return tab.page.evaluate(script, [path, "text"])["content"]
    return "".join(tab.page.evaluate(script, [path, "json"])["content"]["cells"][0]["source"])


def restore(tab, path):
    with tab.page.expect_file_chooser() as chooser:
        tab.choose("File", "Restore My Work")
    chooser.value.set_files(path)
    report = tab.page.locator(".jp-Dialog-body").inner_text()
    tab.page.locator(".jp-Dialog-button").click()
    tab.page.locator(".jp-Dialog").wait_for(state="detached")
    return report


def wait_for_first_cell(tab, source):
    tab.page.locator(".jp-Cell .cm-content", has_text=source).wait_for()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("term")


def publish(folder, edition):
    write_lesson(folder / "lessons/a.ipynb", f"'{edition} edition'")
    write_lesson(folder / "lessons/b.ipynb", "'never changed'")
    (folder / "lessons/data.txt").write_text(f"{edition} data")
    build(folder / "lessons", folder / "site", "--offline")


@pytest.fixture(scope="module")
def site(folder):
    publish(folder, "first")
    with serving(folder / "site") as url:
        yield url


@pytest.fixture(scope="module")
def tab(visitor, site, folder):
    """A student who worked on the first edition, and is back after the second came out."""
    tab = Tab(visitor, site, "a.ipynb")
    tab.run(
        "import pathlib, shutil; shutil.copy('b.ipynb', 'b'); shutil.move('b', 'b.ipynb')\n"
        "pathlib.Path('data.txt').write_text('my data')"
    )
    tab.edit("'my answer'")
    tab.command("docmanager:save")
    assert tab.page.locator(".borch-update").count() == 0
    publish(folder, "second")
    tab.page.goto(f"{site}lab/index.html?path=a.ipynb")
    return tab


def test_an_update_is_offered_and_the_students_copy_is_kept(tab):
    wait_for_first_cell(tab, "my answer")
    tab.page.locator(".borch-update").wait_for()
    tab.edit("'my answer, not yet saved'")
    tab.page.locator(".borch-update").get_by_text("Get the new version").click()
    wait_for_first_cell(tab, "second edition")
    tab.page.locator(".borch-update").wait_for(state="detached")
    assert read(tab, "a (my copy).ipynb") == "'my answer, not yet saved'"


def test_only_what_the_teacher_changed_is_offered(tab):
    offers = tab.page.locator(".Toastify__toast", has_text="hides a newer version")
    assert "data.txt" in offers.inner_text()
    offers.get_by_text("Get the new version").click()
    tab.page.get_by_text("Your work is kept in data (my copy).txt").wait_for()
    assert read(tab, "data (my copy).txt") == "my data"
    tab.open("b.ipynb")
    assert tab.run("open('data.txt').read()").text == "'second data'"
    assert tab.page.locator(".borch-update").count() == 0
    tab.close_notebook()


def test_a_reset_keeps_every_earlier_copy(tab):
    tab.open("a.ipynb")
    tab.edit("'a mess'")
    tab.choose("File", "Reset This Lesson")
    tab.page.get_by_role("button", name="Reset", exact=True).click()
    wait_for_first_cell(tab, "second edition")
    assert read(tab, "a (my copy 2).ipynb") == "'a mess'"
    assert read(tab, "a (my copy).ipynb") == "'my answer, not yet saved'"


def test_work_moves_to_another_browser_and_overwrites_nothing(tab, browser, site, folder):
    tab.run("import os, pathlib; os.mkdir('é'); pathlib.Path('é/b.bin').write_bytes(b'\\xff\\0')")
    tab.run("pathlib.Path('notes.txt').write_text('from school')")
    tab.edit("'unsaved homework'")
    with tab.page.expect_download() as download:
        tab.choose("File", "Download All My Work")
    backup = folder / download.value.suggested_filename
    download.value.save_as(backup)
    with zipfile.ZipFile(backup, "a") as archive:
        assert archive.read("é/b.bin") == b"\xff\0" and "data.txt" not in archive.namelist()
        assert "unsaved homework" in str(json.loads(archive.read("a.ipynb"))["cells"])
        archive.writestr("../<b>outside", "")

    with visit(browser) as visitor:
        home = Tab(visitor, site, "a.ipynb")
        home.run("import pathlib; pathlib.Path('notes.txt').write_text('from home')")
        assert "not a zip file" in restore(home, folder / "lessons/a.ipynb")
        report = restore(home, backup)
        assert (
            "notes.txt: differs from the file here, so restored as notes (restored).txt" in report
        )
        assert "../<b>outside: left out" in report
        wait_for_first_cell(home, "unsaved homework")
        assert read(home, "notes.txt") == "from home"
        assert read(home, "notes (restored).txt") == "from school"
        assert home.run("open('é/b.bin', 'rb').read()").text == r"b'\xff\x00'"
        assert "a.ipynb: already here" in restore(home, backup)
