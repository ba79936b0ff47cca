"""Rebuild `kernels.wasm` with clang and lld: `python -m borch._kernels.simd.build`."""

from __future__ import annotations

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from borch._kernels.simd import MODULE_PATH

SOURCES = Path(__file__).with_name("src")
IN_BOTH_PRECISIONS = ("convolution.c", "matrix_product.c", "tiles.c")

COMPILE = (
    *("--target=wasm32-unknown-emscripten", "-std=gnu11", "-ffreestanding", "-nostdlib"),
    *("-O2", "-msimd128", "-mbulk-memory", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra"),
    *("-ffp-contract=off", "-fno-strict-aliasing", "-fno-vectorize", "-fno-unroll-loops"),
    # Strength reduction turns the constant offsets of loads into additions, which cost a sixth.
    *("-mllvm", "-disable-lsr"),
)
LINK = ("--shared", "--experimental-pic", "--allow-undefined", "--strip-debug")


def fingerprint(sources: Path = SOURCES) -> str:
    """A hash of all that decides the module except the compiler. Each build holds its own."""
    digest = hashlib.sha256(repr((COMPILE, LINK, IN_BOTH_PRECISIONS)).encode())
    for path in sorted(sources.glob("*.[ch]")):
        digest.update(f"{path.name}\0{path.read_text()}\0".encode())
    return digest.hexdigest()


def missing_tools() -> list[str]:
    return [tool for tool in ("clang", "wasm-ld") if not shutil.which(tool)]


def build(target: Path) -> None:
    """Compile and link the module. A failure leaves `target` as it was."""
    units = [(path, "float") for path in sorted(SOURCES.glob("*.c"))]
    units += [(SOURCES / name, "double") for name in IN_BOTH_PRECISIONS]
    stamp = f'-DFINGERPRINT="{fingerprint()}"'
    with tempfile.TemporaryDirectory() as scratch:
        objects = [f"{path.stem}.{precision}.o" for path, precision in units]
        for (path, precision), name in zip(units, objects, strict=True):
            command = ["clang", *COMPILE, stamp, f"-DREAL={precision}", "-c", str(path), "-o", name]
            subprocess.run(command, cwd=scratch, check=True)
        subprocess.run(["wasm-ld", *LINK, *objects, "-o", "kernels.wasm"], cwd=scratch, check=True)
        shutil.copyfile(Path(scratch, "kernels.wasm"), target)


def main() -> None:
    if missing := missing_tools():
        sys.exit(f"Cannot find {' or '.join(missing)}. On Debian: apt install clang lld")
    try:
        build(Path(MODULE_PATH))
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed, and {MODULE_PATH} is unchanged.")
    print(f"Wrote {MODULE_PATH}")


if __name__ == "__main__":
    main()
