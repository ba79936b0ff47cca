"""Checks the answers that a notebook holds."""

from __future__ import annotations

import dis
import inspect
import os
import random
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from borch.exercises._comparison import difference
from borch.exercises._definition import Exercise, load
from borch.exercises._verdict import Verdict, listing
from borch.viz import Picture
from borch.viz._html import label
from borch.viz._values import libraries, random_streams_kept

Namespace = dict[str, Any]


class _Failure(Exception):
    """The learner's code raised. The message says where and what."""


def _seed() -> None:
    random.seed(0)
    np.random.seed(0)
    for library in libraries():
        library.default_generator.manual_seed(0)


def _value(expression: str, namespace: Namespace) -> Any:
    _seed()
    return eval(compile(expression, "<exercise>", "eval"), namespace)


def _attempt(expression: str, namespace: Namespace) -> Any:
    try:
        return _value(expression, namespace)
    except Exception as error:
        message = label(str(error).partition("\n")[0], 200)
        raise _Failure(f"`{expression}` raised {type(error).__name__}: {message}") from None


def _results_of(code: str, exercise: Exercise, namespace: Namespace) -> list[Any]:
    """What the comparisons give if the teacher's `code` stands in for the learner's answer."""
    namespace = dict(namespace)
    del namespace[exercise.name]
    with warnings.catch_warnings(action="ignore"):
        _seed()
        exec(compile(code, "<exercise>", "exec"), namespace)
        return [_value(each, namespace) for each in exercise.compare]


def _first_difference(exercise: Exercise, answers: list[Any], expected: list[Any]) -> str | None:
    for expression, answer, wanted in zip(exercise.compare, answers, expected, strict=True):
        if found := difference(answer, wanted, exercise.tolerance):
            return f"`{expression}` {found}."
    return None


def _nudge(exercise: Exercise, answers: list[Any], namespace: Namespace) -> str:
    """The words for the known mistake that gives these answers, or else the general ones."""
    for mistake in exercise.mistakes:
        try:
            results = _results_of(mistake.code, exercise, namespace)
        except Exception:  # on this learner's data it fails, so it is not what they wrote
            continue
        if _first_difference(exercise, answers, results) is None:
            return mistake.nudge
    return exercise.nudge


def _is_blank(value: Any) -> bool:
    """Whether it is `...`, or a function or class that has a `return ...`."""
    if isinstance(value, type):
        return any(_is_blank(each) for each in vars(value).values() if inspect.isfunction(each))
    if not inspect.isfunction(value):
        return value is ...
    steps = list(dis.get_instructions(inspect.unwrap(value)))
    return any(
        step.argval is ... and "RETURN_" in f"{step.opname} {following.opname}"
        for step, following in zip(steps, [*steps[1:], steps[-1]], strict=True)
    )


def _judged(exercise: Exercise, namespace: Namespace) -> Verdict:
    name, solution = exercise.name, exercise.solution
    if name not in namespace:
        return Verdict("blank", f"Define `{name}`, then run this cell again.")
    if _is_blank(namespace[name]):
        return Verdict("blank", "Put your code in place of `...`, then run this cell again.")
    answers = [_attempt(each, namespace) for each in exercise.compare]
    if answers:
        try:
            expected = _results_of(solution, exercise, namespace)
        except Exception as error:
            error.add_note(
                f"The solution of {name!r} failed, so the answer was not checked. "
                "It uses the notebook's variables: run the cells above again."
            )
            raise
        if found := _first_difference(exercise, answers, expected):
            return Verdict("wrong", found, _nudge(exercise, answers, namespace), solution=solution)
    for condition in exercise.require:
        if not _attempt(condition.code, namespace):
            return Verdict("wrong", condition.nudge, solution=solution)
    return Verdict("correct", solution=solution)


class Exercises:
    """The exercises of one notebook, from a TOML file or from a dict of the same form."""

    def __init__(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        self.definitions = load(source)

    def _named(self, name: str) -> Exercise:
        if not isinstance(name, str) or name not in self.definitions:
            known = ", ".join(map(repr, self.definitions)) or "none"
            given = repr(name) if isinstance(name, str) else f"a {type(name).__name__}"
            raise ValueError(f"Give an exercise's name in quotes, not {given}. There are: {known}")
        return self.definitions[name]

    def check(self, name: str, namespace: Mapping[str, Any] | None = None) -> Verdict:
        """Judge the caller's variable or function `name`. A blank or wrong one raises nothing."""
        exercise = self._named(name)
        if namespace is None:
            caller = sys._getframe(1)
            namespace = {**caller.f_globals, **caller.f_locals}
        with random_streams_kept():
            try:
                return _judged(exercise, dict(namespace))
            except _Failure as failure:
                advice = "Run that in a cell of its own to see the whole error."
                return Verdict(
                    "wrong", str(failure), advice, exercise.nudge, solution=exercise.solution
                )

    def solution(self, name: str) -> Picture:
        """Show the teacher's solution."""
        return listing(self._named(name).solution)
