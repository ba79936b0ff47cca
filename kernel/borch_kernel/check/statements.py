"""Reads statements in the order in which they would run, and skips those that would not."""

from __future__ import annotations

import abc
import ast
import builtins
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from borch_kernel.check.devices import DEVICE_WORDS, needs_gpu
from borch_kernel.check.expressions import Expressions, names_bound_in, remembered
from borch_kernel.check.packages import Site
from borch_kernel.check.values import (
    Class,
    Constant,
    Function,
    Named,
    Scope,
    Value,
    either,
    text_of,
    truth,
)

Branch = Callable[[], bool]


def _caught_by(clause: ast.expr | None) -> tuple[type[BaseException], ...]:
    """The built-in exceptions that an `except` clause names."""
    if clause is None:
        return (BaseException,)
    names = [each.id for each in ast.walk(clause) if isinstance(each, ast.Name)]
    kinds = [getattr(builtins, name, None) for name in names]
    return tuple(k for k in kinds if isinstance(k, type) and issubclass(k, BaseException))


def _gives_up(block: Sequence[ast.stmt]) -> bool:
    match block[-1:]:
        case [ast.Raise()]:
            return True
        case [ast.Expr(ast.Call(function))]:
            return ast.unparse(function) in ("sys.exit", "exit", "quit")
    return False


class Statements(Expressions):
    """Each method that reads statements returns whether the code can go on past them."""

    def __init__(self, path: Path, site: Site | None) -> None:
        super().__init__(path, site)
        self.functions: list[Function] = []
        self.returned: list[Value] = []

    @abc.abstractmethod
    def import_names(self, node: ast.Import | ast.ImportFrom) -> None: ...

    @abc.abstractmethod
    def apply(self, decorator: ast.expr) -> None: ...

    def block(self, statements: Sequence[ast.stmt]) -> bool:
        return all(self._statement(each) for each in statements)

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Import() | ast.ImportFrom():
                self.import_names(node)
            case ast.Assign(targets, value):
                assigned = self.evaluate(value)
                for target in targets:
                    self._assign(target, assigned)
            case ast.AnnAssign(target, _, value):
                self._assign(target, self.evaluate(value))
            case ast.AugAssign(target, _, value):
                self.evaluate(value)
                self._assign(target, None)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define_function(node)
            case ast.ClassDef():
                self._define_class(node)
            case ast.If():
                return self._if(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case ast.With() | ast.AsyncWith():
                return self._with(node)
            case ast.Match(subject, cases):
                self.evaluate(subject)
                with self.guarded_by(subject):
                    self._any_of(
                        lambda: True, *(functools.partial(self.block, c.body) for c in cases)
                    )
            case ast.Assert(test):
                if truth(self.evaluate(test)) is False:
                    self._insists(test, AssertionError)
            case ast.Global(names):
                for name in names:
                    self.scope.outermost.names[name] = remembered(
                        self.scope.outermost.names.get(name)
                    )
            case ast.Return(value):
                self.returned.append(self.evaluate(value) if value else Constant(None))
            case _:
                self.evaluate(node)
        return not isinstance(node, ast.Return | ast.Raise | ast.Break | ast.Continue)

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.scope.names[name] = (
                    remembered(value) if isinstance(self.scope, Class) else value
                )
            case ast.Attribute(owner, name):
                whole = self.evaluate(owner)
                if isinstance(whole, Scope):
                    whole.names[name] = remembered(value)
                elif isinstance(whole, Named):
                    self.patched.add(f"{whole.name}.{name}")
            case ast.Subscript(owner, key):
                whole, item = self.evaluate(owner), text_of(self.evaluate(key))
                if isinstance(whole, Scope) and item:
                    whole.names[item] = remembered(value)
            case _:
                self.scope.names.update(dict.fromkeys(names_bound_in(target)))

    def _define_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        spec = node.args
        positional = reversed([*spec.posonlyargs, *spec.args])
        given = [
            *zip(positional, reversed(spec.defaults), strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.evaluate(default) for parameter, default in given}
        for decorator in node.decorator_list:
            self.apply(decorator)
        self.functions.append(Function(node, self.scope, self.source, defaults))
        self.scope.names[node.name] = self.functions[-1]

    def _define_class(self, node: ast.ClassDef) -> None:
        outer, first_method = self.scope, len(self.functions)
        bases = [self.evaluate(base) for base in node.bases]
        self.scope = made = Class(
            outer, name=node.name, library_bases=[b.name for b in bases if isinstance(b, Named)]
        )
        try:
            self.block(node.body)
        finally:
            self.scope = outer
        for method in self.functions[first_method:]:
            if method.scope is made:
                method.scope, method.instance = outer, made
        made.parent = next((base for base in bases if isinstance(base, Class)), None)
        outer.names[node.name] = made

    def _any_of(self, *branches: Branch) -> bool:
        """Read branches of which one runs, and keep what is true after each."""
        before, outcomes = self.scope.names, []
        self.spend(len(before) // 4)
        for branch in branches:
            self.scope.names = dict(before)
            if branch():
                outcomes.append(self.scope.names)
        self.scope.names = {
            name: functools.reduce(either, [each[name] for each in outcomes if name in each])
            for name in set().union(*outcomes)
        } or before
        return bool(outcomes)

    def _insists(self, test: ast.expr, raises: type[BaseException]) -> bool:
        """Report a test that stops the lesson, if it is a test for a GPU."""
        if is_about_gpu := bool(DEVICE_WORDS.search(ast.unparse(test))):
            obstacle = needs_gpu("This test", raises, "Let the lesson go on with the CPU.")
            self.recorder.report(obstacle, self.place(test))
        return is_about_gpu

    def _if(self, node: ast.If) -> bool:
        holds = truth(self.evaluate(node.test))
        if holds is None:
            with self.guarded_by(node.test):
                return self._any_of(lambda: self.block(node.body), lambda: self.block(node.orelse))
        taken, skipped = (node.body, node.orelse) if holds else (node.orelse, node.body)
        self.skip(*skipped)
        return self.block(taken) if not _gives_up(taken) else self._insists(node.test, Exception)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        if not isinstance(node, ast.While):
            if truth(self.evaluate(node.iter)) is False:  # as over the GPUs
                self.skip(*node.body)
                return
            self._assign(node.target, None)
        for name in names_bound_in(node):  # a later round may see another value
            if isinstance(self.scope.names.get(name), Constant):
                self.scope.names[name] = None
        if isinstance(node, ast.While):
            self.evaluate(node.test)
        self._any_of(lambda: True, lambda: self.block(node.body) or True)
        self.block(node.orelse)

    def _attempt(
        self, body: Sequence[ast.stmt], catches: Sequence[type[BaseException]]
    ) -> tuple[bool, type[BaseException] | None]:
        """Read up to the first obstacle that is caught, and return its exception too."""
        with self.recorder.attempting(*catches) as attempt:
            goes_on = all(self._statement(each) and not attempt.raised for each in body)
        return goes_on, attempt.raised

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        fallbacks = [each for each in node.handlers if not _gives_up(each.body)]
        goes_on, raised = self._attempt(
            node.body, [k for each in fallbacks for k in _caught_by(each.type)]
        )
        if raised:
            goes_on = self._handle(
                next(h for h in fallbacks if issubclass(raised, _caught_by(h.type)))
            )
        else:
            goes_on = goes_on and self.block(node.orelse)
            if not any(isinstance(each, ast.Import | ast.ImportFrom) for each in node.body):
                handlers = (functools.partial(self._handle, each) for each in node.handlers)
                with self.recorder.within(doubt=True):
                    goes_on = self._any_of(lambda: goes_on, *handlers)
        return self.block(node.finalbody) and goes_on

    def _handle(self, handler: ast.ExceptHandler) -> bool:
        if handler.name:
            self.scope.names[handler.name] = None
        return self.block(handler.body)

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        catches: list[type[BaseException]] = []
        for item in node.items:
            self.evaluate(item.context_expr)
            match item.context_expr:
                case ast.Call(
                    ast.Name("suppress") | ast.Attribute(_, "suppress" | "raises"), kinds
                ):
                    catches += _caught_by(ast.Tuple(kinds, ast.Load()))
            if item.optional_vars:
                self._assign(item.optional_vars, None)
        goes_on, _ = self._attempt(node.body, catches)
        return goes_on or bool(catches)
