"""Seeded properties of the SIMD kernels. They run inside Pyodide, which has no pytest."""

import importlib
import json
import traceback
import zlib

import numpy as np

from simd_checks import harness

FAMILIES = ("elementwise", "products", "layers", "interface")


def run(module_path=None, rounds=150):
    """Print, as JSON, each failed property with its round, and the twins that were exercised."""
    harness.use(module_path)
    failures = {}
    for family in FAMILIES:
        for name, check in vars(importlib.import_module(f"simd_checks.{family}")).items():
            if not name.startswith("check_"):
                continue
            for seed in range(min(rounds, getattr(check, "rounds", rounds))):
                try:
                    with np.errstate(all="ignore"):
                        check(harness.Draw(zlib.crc32(name.encode()) + seed))
                except Exception:
                    failures[name] = f"round {seed}: {traceback.format_exc(-3)}"
                    break
    print(json.dumps({"failures": failures, "served": sorted(harness.served)}))
