import json
import shutil
import sys

import pytest

from borch_kernel import KERNEL_NAME
from borch_kernel.cli import main
from borch_kernel.health import extras, finding, labextension
from borch_kernel.health.kernel import check_kernel
from support.browser import built_extension


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The only folder in which Jupyter looks for kernels and extensions."""
    for module in ("jupyter_client.kernelspec", "borch_kernel.health.labextension"):
        monkeypatch.setattr(f"{module}.jupyter_path", lambda kind: [str(tmp_path / kind)])
    return tmp_path


def test_a_missing_kernel_is_a_problem(data, capsys):
    assert main(["doctor"]) == 1
    printed = capsys.readouterr().out
    assert "problem  Jupyter does not list the kernel pytorch-lite" in printed
    assert "--force-reinstall" in printed


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("{", "kernel.json is damaged"),
        (json.dumps({"argv": [sys.executable, "-c", "exit('no numpy')"]}), "start: no numpy"),
    ],
)
def test_a_broken_kernel(data, spec, cause):
    (data / "kernels" / KERNEL_NAME).mkdir(parents=True)
    (data / "kernels" / KERNEL_NAME / "kernel.json").write_text(spec)
    *_, last = check_kernel()
    assert last.status == "problem" and cause in last.text


def test_the_extension(data, monkeypatch):
    folder = data / "labextensions" / labextension.NAME
    built = built_extension()
    assert "does not list the extension" in labextension.check_extension().text
    shutil.copytree(built, folder)
    assert labextension.check_extension().status == "ok"

    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(data))
    (data / "labconfig").mkdir()
    config = {"disabledExtensions": {labextension.NAME: True}}
    (data / "labconfig/page_config.json").write_text(json.dumps(config))
    assert "labextension enable" in labextension.check_extension().remedy

    monkeypatch.setattr(labextension, "version_of", {"jupyterlab": "3.6.8"}.get)
    assert "3.6.8 is too old" in labextension.check_extension().text

    (folder / "package.json").write_text("{}")
    assert f"{folder} is from another build" in labextension.check_extension().text


def test_optional_parts_name_the_version_that_they_need(monkeypatch):
    monkeypatch.setattr(extras, "_pins", lambda: {"jupyterlite-core": "2"})
    monkeypatch.setattr(extras, "version_of", lambda name: None if name == "pillow" else "1")
    remedies = [each.remedy for each in extras.check_extras() if each.status == "optional"]
    assert [each.split()[-1] for each in remedies] == ["jupyterlite-core==2", "pillow"]


@pytest.mark.parametrize(
    ("origin", "ending"),
    [
        ({"url": "file:///my%20work", "dir_info": {"editable": True}}, "-e '/my work'"),
        (
            {"url": "https://example.org/b", "vcs_info": {"vcs": "git", "commit_id": "c0"}},
            "git+https://example.org/b@c0",
        ),
    ],
)
def test_reinstalling_keeps_the_origin(monkeypatch, origin, ending):
    records = {"direct_url.json": json.dumps(origin), "INSTALLER": "pip"}
    monkeypatch.setattr(finding, "_record", records.get)
    assert finding.reinstall().endswith(ending)
