"""The packages that load when first imported: those put into the site, and those left outside."""

from __future__ import annotations

import email
import shutil
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from borch_kernel.lite import BuildError, downloads, pins, report
from borch_kernel.lite.distribution import Distribution, Entry

_PROVIDED_BY_BORCH = ("torch", "torchvision", "borch-kernel")
_BROWSER = {
    "implementation_name": "cpython",
    "os_name": "posix",
    "platform_machine": "wasm32",
    "platform_python_implementation": "CPython",
    "platform_system": "Emscripten",
    "python_full_version": f"{pins.PYTHON}.0",
    "python_version": pins.PYTHON,
    "sys_platform": "emscripten",
}


def _describe(wheel: Path, extras: Collection[str]) -> tuple[Entry, list[Requirement]]:
    """A wheel's entry for the lock file, and what it needs in a browser."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            names = archive.namelist()
            record = next(name for name in names if name.endswith(".dist-info/METADATA"))
            metadata = email.message_from_bytes(archive.read(record))
    except (zipfile.BadZipFile, StopIteration):
        raise BuildError(f"{wheel} is not a wheel") from None
    needs = [
        need
        for need in map(Requirement, metadata.get_all("Requires-Dist", []))
        if need.marker is None
        or any(need.marker.evaluate(_BROWSER | {"extra": extra}) for extra in ("", *extras))
    ]
    tops = {name.partition("/")[0] for name in names if name.endswith((".py", ".so"))}
    entry = {
        "name": canonicalize_name(metadata["Name"]),
        "version": metadata["Version"],
        "file_name": wheel.name,
        "sha256": downloads.sha256(wheel),
        "install_dir": "site",
        "package_type": "package",
        "imports": sorted(filter(str.isidentifier, {top.partition(".")[0] for top in tops})),
        "depends": [canonicalize_name(need.name) for need in needs],
    }
    return entry, needs


class Packages:
    """Collects the packages that go into a site, each with all that it depends on."""

    def __init__(self, distribution: Distribution, preloaded: Collection[str]) -> None:
        self._distribution = distribution
        self._preloaded = {*preloaded, *_PROVIDED_BY_BORCH}
        self._entries: dict[str, Entry] = {}
        self.files: list[Path] = []

    def add_all(self, requests: Sequence[str]) -> None:
        """Add what `--with` names: requirements, or the paths of wheels."""
        # Wheels first, since the user's own build of a package outranks any other.
        wheels = [Path(each).expanduser() for each in requests if each.endswith(".whl")]
        needs = [need for wheel in wheels for need in self._add_wheel(wheel, ())]
        for request in requests:
            if not request.endswith(".whl"):
                try:
                    self._add(Requirement(request), is_named=True)
                except InvalidRequirement:
                    raise BuildError(f"--with {request!r} is not a package's name") from None
        for need in needs:
            self._add(need)

    def _add(self, wanted: Requirement, is_named: bool = False) -> None:
        name = canonicalize_name(wanted.name)
        if name in self._preloaded:
            if is_named:
                report(f"  {name} is in every site already, in the kernel's own version")
            return
        if name in self._entries:
            version = self._entries[name]["version"]
            if not wanted.specifier.contains(version, prereleases=True):
                raise BuildError(f"{wanted} is needed, and the site already has {name} {version}")
            return
        if self._distribution.has(name):
            entry = self._distribution.packages[name]
            if wanted.specifier.contains(entry["version"], prereleases=True):
                self._add_stock(name, entry)
                return
        wheel = downloads.from_pypi(f"{name}{wanted.specifier}")
        for need in self._add_wheel(wheel, wanted.extras):
            self._add(need)

    def _add_stock(self, name: str, entry: Entry) -> None:
        try:
            file = self._distribution.fetch(name)
        except downloads.UnreachableError as error:
            if self._distribution.is_full:
                raise
            report(f"  {error}; trying the package index")
            is_pure = entry["file_name"].endswith("-none-any.whl")
            file = downloads.from_pypi(f"{name}=={entry['version']}" if is_pure else name)
            entry = entry | {"version": _describe(file, ())[0]["version"]}
        self._entries[name] = entry | {"file_name": file.name, "sha256": downloads.sha256(file)}
        self.files.append(file)
        for need in entry["depends"]:
            self._add(Requirement(need))

    def _add_wheel(self, wheel: Path, extras: Collection[str]) -> list[Requirement]:
        if not wheel.name.endswith(("-any.whl", f"{pins.ABI}_wasm32.whl")):
            raise BuildError(f"{wheel.name} is built for another platform than {pins.PLATFORM}")
        entry, needs = _describe(wheel, extras)
        if entry["name"] in self._preloaded:
            raise BuildError(f"{wheel.name} cannot replace the kernel's own {entry['name']}")
        self._entries[entry["name"]] = entry
        self.files.append(wheel)
        return needs

    def write(self, folder: Path, offline: bool) -> dict[str, Entry]:
        """Copy the packages to a folder, and return the lock file's entries for them."""
        entries, files = dict(self._entries), list(self.files)
        stock = self._distribution
        for name, entry in stock.packages.items():
            if offline or name in entries or name in self._preloaded or not stock.has(name):
                continue
            if address := stock.address(name):
                entries[name] = entry | {"file_name": address}
            elif not name.endswith("-tests"):  # a folder has no address that students could reach
                files.append(stock.fetch(name))
                entries[name] = entry | {"file_name": files[-1].name}
        folder.mkdir(parents=True)
        for file in files:
            shutil.copyfile(file, folder / file.name)
        # What is preloaded is in no lock entry, so nothing can load a second copy over it.
        return {
            name: entry | {"depends": [need for need in entry["depends"] if need in entries]}
            for name, entry in entries.items()
        }
