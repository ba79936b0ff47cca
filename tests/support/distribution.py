"""A stand-in for Pyodide's full distribution: the real interpreter, and a few made-up packages."""

import json
import shutil
import zipfile

import pytest

from support.classroom import CACHE

# Each one's dependencies. Importing one imports those, and gives it a NAME.
PACKAGES = {"plotter": ["palette", "numpy"], "palette": [], "tabler": [], "sounds": [], "maps": []}


def write_wheel(folder, name, depends=(), version="1.0", tag="py3-none-any"):
    path = folder / f"{name}-{version}-{tag}.whl"
    imports = "".join(f"import {each}\n" for each in depends if each.isidentifier())
    needs = "".join(f"Requires-Dist: {each}\n" for each in depends)
    record = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", f"{imports}NAME = {name!r}\n")
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        wheel.writestr(f"{record}/METADATA", metadata)
        wheel.writestr(
            f"{record}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
        )
        wheel.writestr(f"{record}/RECORD", "")
    return path


def write_distribution(folder):
    pytest.importorskip("jupyterlite_core")
    from borch_kernel.lite import distribution, downloads

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BORCH_CACHE_DIR", str(CACHE))
        real = distribution.find_distribution(None)
        wheels = real.startup_wheels()
    shutil.copytree(real.core, folder)
    del wheels["comm"]  # as in the real one
    entries = {name: real.packages[name] for name in wheels}
    for name, depends in PACKAGES.items():
        wheels[name] = write_wheel(folder, name, depends)
        made_up = {"name": name, "version": "1.0", "imports": [name], "depends": depends}
        entries[name] = real.packages["six"] | made_up
    for name, wheel in wheels.items():
        if wheel.parent != folder:
            shutil.copy(wheel, folder)
        entries[name] |= {"file_name": wheel.name, "sha256": downloads.sha256(wheel)}
    (folder / distribution.LOCK).write_text(json.dumps({"info": real.info, "packages": entries}))
    return folder
