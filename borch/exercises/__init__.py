"""Exercises that check themselves, on borch and on real PyTorch.

An answer is compared with what the teacher's solution gives on the learner's own data.
"""

from borch.exercises._sheet import Exercises
from borch.exercises._verdict import Verdict

__all__ = ["Exercises", "Verdict"]
