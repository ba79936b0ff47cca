"""A script for the browser's version of Python: compiles each zip of sources into a zip of bytecode.

A member's name is the path that its source will have in the browser.
"""

import importlib.util
import marshal
import sys
import warnings
import zipfile
from pathlib import Path

# Hash-based and unchecked (PEP 552), so that importing never reads the source.
_UNCHECKED = (1).to_bytes(4, "little")


def compile_archive(sources: Path, target: Path) -> None:
    with zipfile.ZipFile(sources) as archive, zipfile.ZipFile(target, "w") as compiled:
        for name in archive.namelist():
            source = archive.read(name)
            code = compile(source, f"/{name}", "exec", dont_inherit=True, optimize=0)
            header = importlib.util.MAGIC_NUMBER + _UNCHECKED + importlib.util.source_hash(source)
            compiled.writestr(name, header + marshal.dumps(code))


if __name__ == "__main__":
    warnings.simplefilter("ignore", SyntaxWarning)
    for sources in Path(sys.argv[1]).glob("*.sources"):
        compile_archive(sources, sources.with_suffix(".compiled"))
