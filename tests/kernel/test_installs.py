import json
import shlex
import sys
import zipfile

import pytest

from borch_kernel.installs.commands import rewrite
from borch_kernel.installs.requirements import Filter

INDEX = "https://download.pytorch.org/whl/cpu"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pip install torch torchvision torchaudio", ""),
        (f"pip3 install -q -U torch --index-url {INDEX}", ""),
        ("pip install torch > /dev/null 2>&1", ""),
        ("pip install torch>/dev/null", ""),
        ("pip install torch # and numpy", ""),
        ("pip install torch numpy", "pip install numpy"),
        ("pip install Torch==2.1.0+cu118 tqdm", "pip install tqdm"),
        ("pip install torch>=2.0,<3 'numpy >= 2'", "pip install 'numpy >= 2'"),
        ("pip install \"torch[opt]~=2.1; python_version>'3'\" a[b]", "pip install a[b]"),
        ("pip install 'torch @ https://example.org/t.zip' a", "pip install a"),
        ("pip install ./torch-2.1.0-cp311-none-any.whl a", "pip install a"),
        (f"pip install torch a --index-url={INDEX}", "pip install a"),
        (f"pip install -f {INDEX} torch a -i https://x.org", "pip install a -i https://x.org"),
        ("pip install --target torch torch a", "pip install --target torch a"),
        ("pip install torch -e .", "pip install -e ."),
        ("pip -q --retries 2 install torch a", "pip -q --retries 2 install a"),
        ("python3.12 -u -m pip install torch a", "python3.12 -u -m pip install a"),
        ("'/my env/python' -m pip install torch a", "'/my env/python' -m pip install a"),
        ("uv pip install --system torch a", "uv pip install --system a"),
        ("python -m uv pip install torch a", "python -m uv pip install a"),
        ("A=/b sudo pip install torch a", "A=/b sudo pip install a"),
        ("pip install torch && pip install a | tail", "cd . && pip install a | tail"),
        ("pip install torch a  '$(b);'  2>&1", "pip install a  '$(b);'  2>&1"),
    ],
)
def test_provided_packages_are_cut_from_a_line(line, expected, tmp_path):
    assert rewrite(line, Filter(tmp_path)) == expected


@pytest.mark.parametrize(
    "line",
    [
        "pip install torchinfo torch-geometric torch_optimizer ./torch torch.tar.gz",
        f"pip install triton --index-url {INDEX}",
        "pip show torch",
        "pip uninstall torch",
        "echo pip install torch",
        "echo 'a; pip install torch'",
        "pip install -r missing.txt",
        "pip install 'unclosed",
        "pip install",
    ],
)
def test_other_lines_stay_as_typed(line, tmp_path):
    requirements = Filter(tmp_path)
    assert (rewrite(line, requirements), requirements.notice()) == (line, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("option", ["-r ", "-r", "--requirement=", "-qr "])
def test_requirement_files_are_filtered_in_a_copy(tmp_path, encoding, option):
    course = tmp_path / "my course"
    course.mkdir()
    text = f"torch>=2 \\\r\n --hash=sha256:0\r\n-i {INDEX}\r\ntqdm # bars\r\n-r more.txt\r\n-c pins.txt"
    (course / "all.txt").write_bytes(text.encode(encoding))
    (course / "more.txt").write_text("torchvision\n-r all.txt")
    (course / "pins.txt").touch()
    line = rewrite(f"cd '{course}' && pip install {option}all.txt", Filter(tmp_path))
    with open(shlex.split(line)[-1]) as copy:
        assert copy.read() == f'tqdm\n-c "{course}/pins.txt"\n'
    assert (course / "all.txt").read_bytes() == text.encode(encoding)


@pytest.fixture
def stand_in_pip(kernel, tmp_path):
    """`pip` and `python -m pip` only print their arguments."""
    script = "import json, sys; print(json.dumps(sys.argv[1:]))"
    (tmp_path / "pip.py").write_text(script)
    (tmp_path / "pip").write_text(f"#!{sys.executable}\n{script}")
    (tmp_path / "pip").chmod(0o755)
    kernel.run(f"import os, sys; os.environ['PATH'] = {str(tmp_path)!r} + ':' + os.environ['PATH']")
    yield
    kernel.run("os.environ['PATH'] = os.environ['PATH'].partition(':')[2]")


@pytest.mark.usefixtures("stand_in_pip")
@pytest.mark.parametrize("pip", ["%pip", "!pip", "!{sys.executable} -m pip"])
def test_the_kernel_installs_only_the_rest(kernel, pip):
    lines = kernel.run("name = 'torch'", f"{pip} install {{name}} torchvision 'a>=1'").text.split(
        "\n"
    )
    assert lines[0].startswith("torch 2.13.0+lite is provided")
    assert lines[1].startswith("torchvision 0.28.0+lite is provided")
    assert json.loads(lines[2]) == ["install", "a>=1"]
    outcome = kernel.run(f"{pip} install torch")
    assert (outcome.status, "[" in outcome.text) == ("ok", False)


@pytest.mark.usefixtures("stand_in_pip")
def test_captured_output_is_filtered_too(kernel):
    outcome = kernel.run("lines = !pip install torch a", "lines")
    assert outcome.text == repr(['["install", "a"]'])


def test_other_commands_see_local_names_and_expand_them_once(kernel):
    outcome = kernel.run("def f(text):\n    !echo '{text}'\nf('{1 + 1}')")
    assert outcome.text == "{1 + 1}\n"


def test_a_package_that_depends_on_torch_does_not_fetch_it(kernel, tmp_path):
    with zipfile.ZipFile(tmp_path / "addon-1-py3-none-any.whl", "w") as wheel:
        metadata = (
            "Metadata-Version: 2.1\nName: addon\nVersion: 1\nRequires-Dist: torchvision>=0.20\n"
        )
        wheel.writestr("addon-1.dist-info/METADATA", metadata)
        wheel.writestr("addon-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr("addon-1.dist-info/RECORD", "")
    text = kernel.run("%pip install --dry-run --no-index addon-1-py3-none-any.whl").text
    assert "Would install addon-1\n" in text
    assert "0.28.0+lite" in text
