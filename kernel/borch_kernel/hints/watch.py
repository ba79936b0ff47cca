"""The observers that run inside the learner's loops, and so must cost next to nothing.

A loop makes its mistake in every round. So the watch counts the calls at each place in the code,
and passes only the first few on to the detectors, which are imported when first needed.
"""

from __future__ import annotations

import ast
import functools
import logging
import math
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any

from IPython.core.interactiveshell import InteractiveShell

from borch import _observers
from borch._core.graph import Edge, Node, next_order, node_observers
from borch._core.parameter import PLAIN_TYPES
from borch._core.state import mode, transforms
from borch._core.tensor import Tensor
from borch_kernel.hints.place import Place, has_nan

if TYPE_CHECKING:
    from borch_kernel.hints.inquiry import Inquiry

_log = logging.getLogger(__name__)

# How many calls at one place are examined in one cell. A healthy loop is let go sooner.
_BACKWARD_PASSES, _STEPS, _LOSSES, _TRAINING_OPS = 40, 4, 2, 60
ANY_OPTIMIZER = 0  # in the place of an id
_NODES = 2000  # per round
_NOTED_NODES = frozenset(
    f"{op}Backward0"
    for op in (
        *("Softmax", "LogSoftmax", "Sigmoid", "Sub", "Mul", "Mean", "Sum", "Div", "Reciprocal"),
        *("Log", "Log2", "Log10", "Log1P", "Sqrt", "Rsqrt", "Pow", "Exp", "Acos", "Asin"),
        *("Std", "Var", "Round", "Sign"),
    )
)


def _guarded(observe: Callable[..., None], depth: int = 3) -> Callable[..., None]:
    """Give an observer the frame that called the library, and keep its faults to itself.

    The search starts `depth` frames up: past the library's call and, by default, one of ours.
    """

    def guarded(*args: Any) -> None:
        if transforms:
            return
        try:
            frame: Any = sys._getframe(depth)
            while frame.f_globals.get("__name__", "").startswith("borch."):
                frame = frame.f_back
            observe(frame, *args)
        except Exception:
            _log.debug("a hint's observer failed", exc_info=True)

    return guarded


class Watch:
    """Observes the library for as long as a cell runs."""

    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.passes = 0  # of backward, in all cells
        # Nodes are numbered downwards: one with a lower number is newer than these moments.
        self.order_at_backward = self.order_at_start = next_order()
        self.stepped: set[int] = set()  # the ids of the optimizers that stepped in this cell
        self.last_step: dict[int, int] = {}  # by optimizer, the passes before its latest step
        self.suspects: set[int] = set()  # optimizers of which every step is examined
        self._statements: Sequence[ast.stmt] = ()
        self._places: dict[tuple[int, int], Place] = {}
        self._steps: dict[tuple[int, int], Place] = {}
        self._forwards: dict[tuple[int, int], Place] = {}
        self._nodes_left = self._mode_changes = 0
        self._is_examining = False
        # Even finding the place is too slow for each round of a loop that has been let go. So the
        # optimizers and the loss of such a loop are known by their identity, and its `backward` by
        # one look at the caller.
        self._routine_place: Place | None = None
        self._routine_optimizers: set[int] = set()
        self._routine_loss: object = None
        self._expected_loss: object = None
        self._noted_backward = _guarded(self._backward)
        self._noted_node, self._compared = _guarded(self._node), _guarded(self._comparison)
        self._noted_step, self._noted_loss = _guarded(self._step), _guarded(self._loss)
        self._observers: list[tuple[_observers.Observers, Callable[..., None]]] = [
            (_observers.before_backward, self._before_backward),
            (_observers.after_backward, self._after_backward),
            (_observers.before_step, self._before_step),
            (_observers.after_functional, self._after_functional),
            (_observers.before_equality, self._before_equality),
            (_observers.before_training_op, _guarded(self._before_training_op, 2)),
            (_observers.on_mode_set, self._on_mode_set),
            (_observers.on_grad_of_non_leaf, _guarded(self._on_grad_of_non_leaf, 2)),
        ]

    @functools.cached_property
    def inquiry(self) -> Inquiry:
        from borch_kernel.hints.inquiry import Inquiry

        return Inquiry(self)

    def start_cell(self, statements: Sequence[ast.stmt]) -> None:
        self._statements, self.order_at_start, self._mode_changes = statements, next_order(), 0
        for observers, observer in self._observers:
            observers.append(observer)
        self._watch_nodes(True)

    def finish_cell(self) -> None:
        """Show the hints. No fault here may change the cell's outcome."""
        try:
            names = (n for each in self._statements for n in ast.walk(each) if type(n) is ast.Name)
            assigned = dict.fromkeys(n.id for n in names if type(n.ctx) is ast.Store)
            values = self.shell.user_ns
            if holders := [each for each in assigned if has_nan(values.get(each), "loss" in each)]:
                self.inquiry.tell("nan_variables", holders)
            if "inquiry" in vars(self):
                self.inquiry.show()
        except (Exception, KeyboardInterrupt):
            _log.debug("could not show the hints", exc_info=True)

    def detach(self) -> None:
        for observers, observer in self._observers:
            if observer in observers:
                observers.remove(observer)
        self._watch_nodes(False)
        self._statements = ()
        self._routine_place = self._routine_loss = self._expected_loss = None
        self._routine_optimizers.clear()
        for table in (self._places, self._steps, self._forwards, self.stepped, self.suspects):
            table.clear()
        if "inquiry" in vars(self):
            self.inquiry.forget_cell()

    def _watch_nodes(self, on: bool) -> None:
        self._nodes_left = _NODES * on
        if on != (self._on_node in node_observers):
            (node_observers.append if on else node_observers.remove)(self._on_node)

    def _on_node(self, node: Node) -> None:
        self._nodes_left -= 1
        if self._nodes_left < 0:
            if node_observers[-1] == self._on_node:  # or the loop over them would skip the next
                self._watch_nodes(False)
        elif node._label in _NOTED_NODES:
            self._noted_node(node)

    def _node(self, frame: FrameType, node: Node) -> None:
        if mode.backward_pass is None:
            self.inquiry.note_node(frame, node)

    @staticmethod
    def _visit(places: dict[tuple[int, int], Place], frame: FrameType, allowance: int) -> Place:
        key = id(frame.f_code), frame.f_lasti
        place = places.get(key) or places.setdefault(key, Place(frame, allowance))
        place.calls += 1
        return place

    def _before_backward(self, loss: Any, roots: Sequence[Edge]) -> None:
        self.passes += 1
        self.order_at_backward = next_order()
        place = self._routine_place
        if place is not None and type(loss) is Tensor:
            caller, array = sys._getframe(3), loss._array  # the caller of `Tensor.backward`
            if caller.f_code is place.code and caller.f_lasti == place.offset and array.size == 1:
                value = array.item()
                if type(value) is float and math.isfinite(value) and place.rises < 3:
                    place.calls += 1
                    place.note_loss(value)  # too few rises for an explosion
                    self._expected_loss = self._routine_loss
                    return
        self._noted_backward(loss, roots)

    def _backward(self, frame: FrameType, loss: Any, roots: Sequence[Edge]) -> None:
        if mode.backward_pass is not None:
            return
        place = self._visit(self._places, frame, _BACKWARD_PASSES)
        if place.calls <= place.allowance:
            self._watch_nodes(place.calls == 1)
            self._routine_optimizers.clear()
            self._is_examining = self.inquiry.before_backward(frame, place, roots)
        else:
            self._routine_place, self._expected_loss = place, self._routine_loss
        if type(loss) is not Tensor or loss._array.size != 1 or place.is_broken:
            return
        value = loss._array.item()
        if not math.isfinite(value):
            place.is_broken = True
            self.inquiry.tell_from(frame, "loss_not_finite", place, loss)
        elif place.note_loss(value):
            self.inquiry.tell_from(frame, "loss_exploding", place)

    def _after_backward(self) -> None:
        if self._is_examining and mode.backward_pass is None:
            self._is_examining = False
            _guarded(self.inquiry.after_backward)()

    def _before_step(self, optimizer: Any, has_closure: bool) -> None:
        if id(optimizer) not in self._routine_optimizers:
            self._noted_step(optimizer, has_closure)

    def _step(self, frame: FrameType, optimizer: Any, has_closure: bool) -> None:
        self.stepped.add(id(optimizer))
        self.last_step[id(optimizer)] = self.last_step[ANY_OPTIMIZER] = self.passes
        place = self._visit(self._steps, frame, _STEPS)
        if place.calls <= place.allowance:
            self.inquiry.tell_from(frame, "before_step", place, optimizer, has_closure)
        elif id(optimizer) in self.suspects:
            self.inquiry.tell("later_step", optimizer)
        else:
            self._routine_optimizers.add(id(optimizer))

    def _after_functional(self, function: Any, args: Any, kwargs: Any) -> None:
        if function is self._expected_loss and mode.recording:
            self._expected_loss = None
        elif not function.__name__.endswith("norm"):
            self._noted_loss(function, args, kwargs)

    def _loss(self, frame: FrameType, function: Any, args: Any, kwargs: Any) -> None:
        if self._visit(self._places, frame, _LOSSES).calls > _LOSSES:
            self._routine_loss = function
        else:
            given = dict(zip(("input", "target"), args, strict=False)) | kwargs
            input, target = given.get("input"), given.get("target")
            if type(input) in PLAIN_TYPES and type(target) in PLAIN_TYPES:
                self.inquiry.tell_from(frame, "after_loss", function.__name__, input, target)

    def _before_equality(self, left: Any, right: Any) -> None:
        if type(right) is Tensor and left.ndim + right.ndim == 3:
            self._compared(left, right)

    def _comparison(self, frame: FrameType, left: Tensor, right: Tensor) -> None:
        if self._visit(self._places, frame, 1).calls == 1:
            self.inquiry.tell_from(frame, "comparison", left, right)

    def _before_training_op(self, frame: FrameType, op: str) -> None:
        call = sys.modules["borch.nn.modules.module"].Module.__call__.__code__
        calls, each = [], sys._getframe()
        while each.f_back is not None and each.f_code.co_name != "<module>":
            if each.f_code is call:
                calls.append(each)
            each = each.f_back
        if calls and (caller := calls[-1].f_back):
            place = self._visit(self._forwards, caller, _TRAINING_OPS)
            if place.calls <= (1 if mode.recording else place.allowance):
                self.inquiry.tell_from(caller, "training_op", frame, calls, op)

    def _on_mode_set(self, module: Any, training: bool) -> None:
        frame = sys._getframe(1).f_back
        if frame is None or frame.f_code.co_name != "train" or "borch." not in _name(frame):
            _guarded(self._mode_set)(module, training)

    def _mode_set(self, frame: FrameType, module: Any, training: bool) -> None:
        self._mode_changes += 1
        if self._mode_changes <= 8:  # the first epochs: look again at how the model is used
            self._routine_optimizers.clear()
            self._steps.clear()
            self._forwards.clear()
        self.inquiry.tell("mode_set", frame, module, training)

    def _on_grad_of_non_leaf(self, frame: FrameType, tensor: Tensor) -> None:
        if self._visit(self._places, frame, 1).calls == 1:
            self.inquiry.tell_from(frame, "grad_of_non_leaf", tensor)


def _name(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
