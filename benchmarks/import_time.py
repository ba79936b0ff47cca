"""What importing borch as torch takes once numpy is loaded, against importing PyTorch.

    python benchmarks/import_time.py

Each sample is a new process. Both libraries read compiled bytecode, as they do once installed.
"""

import compileall
import subprocess
import sys
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]
SAMPLES = 9
TARGET = 0.1


def seconds(statement: str) -> float:
    source = f"from time import perf_counter as now; import numpy; start = now(); {statement}"
    command = [sys.executable, "-c", f"{source}; print(now() - start)"]
    return float(subprocess.check_output(command, cwd=ROOT))


def main() -> int:
    compileall.compile_dir(ROOT / "borch", quiet=1)
    pairs = [
        (seconds("import borch; borch.install(); import torch.nn"), seconds("import torch.nn"))
        for _ in range(SAMPLES)
    ]
    ours, theirs = map(median, zip(*pairs, strict=True))
    print(f"borch {ours * 1e3:.0f} ms, PyTorch {theirs * 1e3:.0f} ms")
    print(f"ratio {ours / theirs:.3f} (target {TARGET})")
    return int(ours / theirs > TARGET)


if __name__ == "__main__":
    sys.exit(main())
