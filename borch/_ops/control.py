"""Control flow and arithmetic that PyTorch offers for its compiler. Run eagerly, they are plain Python."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from borch._core.public import function


@function()
def cond(
    pred: Any,
    true_fn: Callable[..., Any],
    false_fn: Callable[..., Any],
    operands: Sequence[Any] = (),
) -> Any:
    """Call `true_fn(*operands)` if `pred` holds, and `false_fn(*operands)` if not."""
    return (true_fn if pred else false_fn)(*operands)


def _extreme(choose: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def extreme(a: Any, b: Any) -> Any:
        """Like Python's function of this name, but a float if either number is one."""
        chosen = choose(a, b)
        return float(chosen) if isinstance(a, float) or isinstance(b, float) else chosen

    return extreme


function(name="sym_max")(_extreme(max))
function(name="sym_min")(_extreme(min))
for _name, _plain in {
    "sym_int": lambda a: int(a),
    "sym_float": lambda a: float(a),
    "sym_not": lambda a: not a,
    "sym_sqrt": lambda a: math.sqrt(a),
}.items():
    _plain.__doc__ = f"Python's `{_name.removeprefix('sym_')}` of a number."
    function(name=_name)(_plain)
