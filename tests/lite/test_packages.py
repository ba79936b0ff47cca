"""Downloads, `--pyodide` and `--with`, against stand-ins on loopback."""

import dataclasses
import hashlib
import json
import shutil
import tarfile

import pytest

from borch_kernel.lite import BuildError, downloads
from borch_kernel.lite.distribution import LOCK, find_distribution
from borch_kernel.lite.packages import Packages
from support.classroom import serving
from support.distribution import PACKAGES, write_wheel

pytestmark = [pytest.mark.xdist_group("lite"), pytest.mark.usefixtures("empty_cache")]


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder of wheels, which is all that pip's settings let it see."""
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    return tmp_path / "index"


def added(distribution, folder, *requests, offline=True):
    packages = Packages(distribution, preloaded=set(distribution.packages) - set(PACKAGES))
    packages.add_all(requests)
    lock = packages.write(folder / "packages", offline)
    return lock, {path.name.partition("-")[0] for path in (folder / "packages").iterdir()}


def test_a_url_is_read_once_and_its_other_packages_stay_there(stand_in, tmp_path):
    with serving(stand_in.parent) as url:
        added(find_distribution(f"{url}full"), tmp_path / "first", "Plotter")
    lock, files = added(find_distribution(f"{url}full/"), tmp_path, "Plotter", offline=False)
    assert files == {"plotter", "palette"}
    assert lock["plotter"]["file_name"] == "plotter-1.0-py3-none-any.whl"
    assert lock["plotter"]["depends"] == ["palette"]
    assert lock["tabler"]["file_name"] == f"{url}full/tabler-1.0-py3-none-any.whl"


def test_a_folder_gives_all_its_packages_unless_offline(stand_in, tmp_path):
    distribution = find_distribution(str(stand_in))
    lock, files = added(distribution, tmp_path / "online", offline=False)
    assert set(lock) == files == set(PACKAGES)
    lock, files = added(distribution, tmp_path / "offline", "tabler")
    assert set(lock) == files == {"tabler"}


def test_a_release_archive_serves_as_a_folder(stand_in, tmp_path):
    with tarfile.open(tmp_path / "pyodide.tar", "w") as archive:
        archive.add(stand_in, "pyodide")
    assert added(find_distribution(str(tmp_path / "pyodide.tar")), tmp_path, "maps")[1] == {"maps"}


def test_a_changed_package_or_another_python_is_refused(stand_in, tmp_path):
    copy = shutil.copytree(stand_in, tmp_path / "copy")
    write_wheel(copy, "tabler", ["palette"])
    with serving(copy) as url:
        for source in (url, str(copy)):
            with pytest.raises(BuildError, match=r"tabler-1\.0.* is not the expected file"):
                added(find_distribution(source), tmp_path, "tabler")
    lock = json.loads((copy / LOCK).read_text())
    lock["info"] |= {"python": "3.12.7", "abi_version": "2024_0"}
    (copy / LOCK).write_text(json.dumps(lock))
    with pytest.raises(BuildError, match=r"for Python 3\.12\.7, and the kernel needs Pyodide 314"):
        find_distribution(str(copy))


def test_other_packages_come_from_the_index_with_what_a_browser_needs(stand_in, index, tmp_path):
    needs = ["torch>=2", "plotter", "helper<2", "windows; os_name == 'nt'", "docs; extra == 'all'"]
    write_wheel(index, "summary", needs)
    write_wheel(index, "helper", version="1.5")
    write_wheel(index, "helper", version="2.0")
    own = write_wheel(tmp_path, "course", ["summary"])
    lock, files = added(find_distribution(str(stand_in)), tmp_path, str(own))
    assert files == {"course", "summary", "helper", "plotter", "palette"}
    assert (lock["helper"]["version"], lock["helper"]["imports"]) == ("1.5", ["helper"])
    assert lock["summary"]["depends"] == ["plotter", "helper"]


def test_the_index_stands_in_for_an_unreachable_official_distribution(stand_in, index, tmp_path):
    write_wheel(index, "maps")
    with serving(index) as url:
        official = dataclasses.replace(find_distribution(str(stand_in)), url=url, is_full=False)
    assert added(official, tmp_path, "maps")[1] == {"maps"}


def test_what_cannot_run_in_a_browser_is_refused(stand_in, index, tmp_path):
    native = write_wheel(index, "native", tag="cp314-cp314-manylinux2014_x86_64")
    distribution = find_distribution(str(stand_in))
    with pytest.raises(BuildError, match="wheel of native that runs in a browser"):
        added(distribution, tmp_path, "native")
    with pytest.raises(BuildError, match="built for another platform"):
        added(distribution, tmp_path, str(native))


def test_npm_is_not_needed_and_its_registry_setting_is_used(tmp_path, monkeypatch):
    (tmp_path / "registry/part/-").mkdir(parents=True)
    (tmp_path / "registry/part/-/part-1.0.tgz").write_bytes(b"packed")
    expected = hashlib.sha256(b"packed").hexdigest()
    monkeypatch.setenv("PATH", "")
    with serving(tmp_path / "registry") as url:
        monkeypatch.delenv("NPM_CONFIG_REGISTRY", raising=False)
        monkeypatch.setenv("npm_config_registry", url)
        with pytest.raises(BuildError, match="is not the expected file"):
            downloads.from_npm("part", "1.0", "0" * 64)
        downloads.from_npm("part", "1.0", expected).write_bytes(b"damaged in the cache")
        assert downloads.from_npm("part", "1.0", expected).read_bytes() == b"packed"
