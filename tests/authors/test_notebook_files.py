import json
import re
import warnings

import nbformat
import pytest

from borch_kernel.notebook_files import (
    MAX_BYTES,
    UnreadableFile,
    find_lessons,
    read_notebook,
    write_notebook,
)
from support.notebooks import code, markdown, notebook, save

SOURCE = "%time größe = 2\nprint('张量', größe)"
CLEAN = notebook(markdown("# Größe"), code(SOURCE, "raises-exception"))
TEXT = json.dumps(CLEAN, indent=1, ensure_ascii=False)


def changed(cell=(), **top):
    cells = [CLEAN["cells"][0], CLEAN["cells"][1] | dict(cell)]
    return json.dumps(CLEAN | {"cells": cells} | top).encode()


VERSION_3 = {
    "nbformat": 3,
    "metadata": {"name": "old"},
    "worksheets": [
        {"cells": [{"cell_type": "heading", "level": 1, "source": ["Größe"]}]},
        {
            "cells": [
                {
                    "cell_type": "code",
                    "input": SOURCE.splitlines(True),
                    "language": "python",
                    "metadata": {"tags": ["raises-exception"]},
                    "outputs": [{"output_type": "pyout", "prompt_number": 1, "text": ["2"]}],
                }
            ]
        },
    ],
}
SAVED_FORMS = {
    "clean": TEXT.encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "crlf in the file": TEXT.replace("\n", "\r\n").encode(),
    "crlf in the cells": changed({"source": SOURCE.replace("\n", "\r\n")}),
    "version 3": json.dumps(VERSION_3).encode(),
    "no metadata": changed(metadata=None, nbformat_minor=None),
    "half a kernelspec": changed(metadata={"kernelspec": {"name": "python3"}}),
    "a bad id": changed({"id": "a b"}, nbformat_minor=5),
    "a repeated id": changed({"id": "cell-1"}, nbformat_minor=5),
    "no outputs": changed({"outputs": None, "execution_count": "*"}),
    "a tag as text": changed({"metadata": {"tags": "raises-exception"}}),
    "colab": changed(
        {
            "metadata": {"id": "x-Y", "colab": {}, "collapsed": "no", "tags": ["raises-exception"]},
            "outputs": [{"output_type": "stream", "text": "2", "metadata": {"tags": None}}],
        },
        metadata={"colab": {"provenance": []}, "accelerator": "GPU"},
        nbformat_minor=0,
    ),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_reads_as_the_same_valid_notebook(form, tmp_path):
    path = tmp_path / "my lesson é.ipynb"
    path.write_bytes(SAVED_FORMS[form])
    read = read_notebook(path)
    assert [(cell.cell_type, cell.source) for cell in read.cells] == [
        ("markdown", "# Größe"),
        ("code", SOURCE),
    ]
    assert read.cells[1].metadata.tags == ["raises-exception"]
    assert read == read_notebook(path)
    with warnings.catch_warnings(action="error"):
        nbformat.validate(read)


def test_sound_outputs_and_metadata_survive_a_round_trip(tmp_path):
    output = {"output_type": "stream", "name": "stdout", "text": ["a\n", "half \ud83d"]}
    (tmp_path / "a.ipynb").write_bytes(changed({"outputs": [output, 3], "id": "mine"}))
    write_notebook(read_notebook(tmp_path / "a.ipynb"), tmp_path / "new" / "b.ipynb")
    read = read_notebook(tmp_path / "new" / "b.ipynb")
    assert read.metadata == CLEAN["metadata"]
    assert read.cells[1].id == "mine"
    assert read.cells[1].outputs == [output | {"text": "a\nhalf \ud83d"}]


BROKEN = {
    "the file is empty": b" \n",
    "cut short at line": TEXT.encode()[:150],
    "JSON is broken at line 2, column 10": TEXT.replace('"cells":', '"cells"').encode(),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
    "web page": b"\n<!DOCTYPE html>\n<html>",
    "merge conflict at line 2": TEXT.replace("\n", "\n<<<<<<< HEAD\n", 1).encode(),
    "line 6 is not UTF-8 (byte 0xf6)": TEXT.encode("cp1252", "replace"),
    "binary file": b"PK\x03\x04\x00\x00\xff\xfe",
    "a notebook is a JSON object": b"import torch\n",
    "no list of cells": b'{"name": "package"}',
    "notebook format 5": changed(nbformat=5),
    "cell 2 has the type 'sql'": changed({"cell_type": "sql"}),
    "cell 2 has no text": changed({"source": [1]}),
    "worksheets are damaged": b'{"nbformat": 3, "worksheets": [1]}',
    "nested too deeply": b"[" * 200_000,
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_its_cause(cause, tmp_path):
    path = tmp_path / "broken.ipynb"
    path.write_bytes(BROKEN[cause])
    with pytest.raises(UnreadableFile, match=rf"broken\.ipynb: .*{re.escape(cause)}"):
        read_notebook(path)


def test_a_huge_file_is_refused_by_its_size(tmp_path):
    with open(tmp_path / "huge.ipynb", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(UnreadableFile, match="101 MB and the limit is 100 MB"):
        read_notebook(tmp_path / "huge.ipynb")


def test_a_folder_gives_its_notebooks_in_order_without_hidden_copies(tmp_path):
    wanted = [save(tmp_path / name) for name in ("a/1.ipynb", "b.IPYNB")]
    for name in (".ipynb_checkpoints/b.ipynb", "._b.ipynb", "env/site-packages/c.ipynb", "d.py"):
        save(tmp_path / name)
    assert find_lessons([tmp_path, wanted[0]]) == wanted
    with pytest.raises(UnreadableFile, match="gone: there is no such file"):
        find_lessons([tmp_path / "gone"])
    with pytest.raises(UnreadableFile, match="env: there are no notebooks"):
        find_lessons([tmp_path / "env"])
