"""Rewrites answers.json from real torchvision, in an environment that also has Pillow and SciPy:

PYTHONPATH=tests python -m vision.record
"""

import json
from pathlib import Path

import torch
import torchvision

from vision.running import answer, digest
from vision.snippets import GROUPS

lines = [
    f'"{digest(source)}":{json.dumps(answer(torch, torchvision, source)[0], separators=",:")}'
    for group in GROUPS.values()
    for source in group
]
lines.insert(0, f'"torchvision":"{torchvision.__version__}"')
Path(__file__).with_name("answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
