"""Gradients that are computed round after round, while the weights stay as they are."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from borch_kernel.explain import edits, flow
from borch_kernel.explain.source import enclosing, excerpt, loop_around, text_of
from borch_kernel.hints.hint import Detector, Hint
from borch_kernel.hints.scene import (
    Scene,
    calls_named,
    held_by,
    is_optimizer,
    receiver,
    uncalled,
    words_in,
)
from borch_kernel.hints.trails import Round, Trail

# The gradients themselves are the goal, or the time that they take.
_OTHER_USES = re.compile(r"\bgrads?\b|hook|_grad_norm|\btime|perf_counter|profil")


def _any_moves(trails: list[Trail]) -> Callable[[], bool]:
    before = [each.moves for each in trails]
    return lambda: any(t.has_moved or t.moves > n for t, n in zip(trails, before, strict=True))


def _lost_update(statement: ast.AST) -> tuple[ast.expr, ast.expr] | None:
    """The weight and the step of an update whose result reaches no weight."""
    match statement:
        case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(old) as weight, ast.Sub(), step)):
            loop = enclosing(statement, ast.For)
            is_loop_variable = loop is not None and name in words_in(loop.target).split()
            is_read_again = loop is not None and any(
                each.id == name and each.lineno > statement.lineno and ".grad" not in text_of(user)
                for each in flow.names_in(loop)
                if (user := enclosing(each, ast.stmt))
            )
            return (
                (weight, step) if name == old and is_loop_variable and not is_read_again else None
            )
        case ast.Expr(ast.BinOp(ast.Name() | ast.Attribute() as weight, ast.Sub(), step)):
            return weight, step
    return None


class MissingUpdates(Detector):
    def new_cell(self) -> None:
        self._idle_rounds: dict[tuple[object, Trail], int] = {}

    def before_backward(self, scene: Scene, round: Round) -> None:
        idle = []
        for trail in round.trails:
            key = round.place, trail
            self._idle_rounds[key] = 0 if trail.was_updated else self._idle_rounds.get(key, 0) + 1
            if self._idle_rounds[key] == 3 == round.place.calls:
                idle.append(trail)
        if idle and not self._discarded(scene, idle):
            self._no_step(scene, idle, is_whole=len(idle) == len(round.trails))

    def _discarded(self, scene: Scene, idle: list[Trail]) -> bool:
        loop = scene.node and loop_around(scene.node)
        for statement in ast.walk(loop) if loop else ():
            update = _lost_update(statement)
            if update and ".grad" in text_of(update[1]) and isinstance(statement, ast.stmt):
                name, in_place = text_of(update[0]), " -= ".join(map(text_of, update))
                is_unrecorded = flow.unrecorded_block(statement) or name.endswith(".data")
                text = in_place if is_unrecorded else edits.under_no_grad(in_place)
                hint = Hint(
                    "update_discarded",
                    statement,
                    "This update never reaches the weights",
                    f"`{name} - ...` makes a new tensor. The model goes on using the old one, so the loss cannot fall.",
                    f"Change the weight in place, under `torch.no_grad()`: `{in_place}`.",
                    edits.restate([statement], text),
                    unless=_any_moves(idle),
                )
                self.report(hint)
                return True
        return False

    def _no_step(self, scene: Scene, idle: list[Trail], *, is_whole: bool) -> None:
        cleared = {id(each.leaf()): each for each in idle if each.was_cleared}
        trees = [each.site.cell.tree for each in scene.callers()] if cleared else []
        if not trees or any(_OTHER_USES.search(words_in(tree)) for tree in trees):
            return

        def is_called(method: str, name: str) -> bool:
            return any(receiver(c) == name for tree in trees for c in calls_named(tree, method))

        for name, value in scene.names():
            held = held_by(value).keys() & cleared.keys() if is_optimizer(value) else ()
            if held and not is_called("step", name) and (is_whole or is_called("zero_grad", name)):
                self.report(self._hint(scene, name, id(value), [cleared[key] for key in held]))
                return

    def _hint(self, scene: Scene, name: str, identity: int, trails: list[Trail]) -> Hint:
        has_moved, stepped = _any_moves(trails), self.watch.stepped
        hint = Hint(
            "no_step",
            scene.node,
            f"The weights never change, because `{name}.step()` is missing",
            "`backward` only computes the gradients. They are thrown away unused in each round, so the loss never moves.",
            f"Call `{name}.step()` after `backward`.",
            unless=lambda: identity in stepped or has_moved(),
        )
        loop = scene.node and loop_around(scene.node)
        if forgotten := uncalled(scene.site.cell.tree, "step"):
            hint.cause = excerpt(forgotten, "without brackets, this calls nothing")
            hint.edits = edits.append(forgotten, "()")
        elif len(calls_named(loop, "backward")) == 1:
            hint.edits = edits.insert_after(scene.statement, f"{name}.step()")
        return hint
