"""Checks one notebook or script: its cells, its magics, and the functions that nothing called."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from borch_kernel.check.findings import Finding
from borch_kernel.check.imports import Imports, unreadable
from borch_kernel.check.sources import Place, Source, parse_cell
from borch_kernel.check.values import Call, Class, Constant, Function, Module, text_of
from borch_kernel.notebook_files import UnreadableFile, is_script, read_plain_notebook

_WRAP_PYTHON = ("capture", "prun", "time", "timeit")
_SHELL_CELLS = ("bash", "sh", "script", "cmd", "system", "sx", "!", "python", "python3")
_SHELL_LINES = "pip uv conda mamba micromamba cat cp ls mkdir mv rm rmdir"
_TIMING_OPTIONS = re.compile(r"(-[nrplsTD] *\S+\s+|-[tcqo]\s+)*")


class Lesson(Imports):
    def check(self) -> list[Finding]:
        main = self.scope
        assert isinstance(main, Module)
        try:
            if is_script(main.path):
                self.read_file(main.path, main)
            else:
                self._read_cells(read_plain_notebook(main.path))
        except UnreadableFile as error:
            self.recorder.report(unreadable(error.cause), Place(self.source, None))
        self._read_remaining_functions()
        return self.recorder.findings()

    def _read_cells(self, notebook: dict[str, Any]) -> None:
        spec = notebook["metadata"].get("kernelspec")
        language = spec.get("language") if isinstance(spec, dict) else None
        if isinstance(language, str) and not re.match(r"(?i)i?python|$", language):
            raise UnreadableFile(self.source.path, f"it is in {language}, not Python")
        for number, cell in enumerate(notebook["cells"], 1):
            if cell["cell_type"] != "code":
                continue
            self.source = Source(self.source.path, number, cell["source"])
            tags = cell["metadata"].get("tags", ())
            if "raises-exception" in tags:
                with self.recorder.muted():
                    self.read(parse_cell, cell["source"])
            elif "skip-execution" not in tags:
                self.read(parse_cell, cell["source"])

    def _doubt_about(self, function: Function) -> bool | None:
        """Whether a function that nothing was seen to call may never run. None if it is not used."""
        users: list[Function | Class] = [function]
        scope = function.instance
        while scope is not None:
            users += [scope] if isinstance(scope, Class) else []
            scope = scope.parent
        doubts = [self.used[each] for each in users if each in self.used]
        return all(doubts) if doubts else None

    def _read_remaining_functions(self) -> None:
        """Methods such as `forward` are called by libraries, and the unused ones by learners."""
        while waiting := [
            (doubt is not False, function)
            for function in self.functions
            if not function.visits
            and (
                (doubt := self._doubt_about(function)) is not None
                or function.source.path == self.recorder.lesson
            )
        ]:
            least_doubt = min(doubt for doubt, _ in waiting)
            for in_doubt, function in waiting:
                if in_doubt == least_doubt and not function.visits:
                    with self.recorder.within(doubt=in_doubt), contextlib.suppress(RecursionError):
                        self.visit(function)

    def shell_call(self, call: Call, place: Place) -> None:
        """What IPython makes of `!command`, `%magic` and `%%magic`."""
        name, line, body = (text_of(call.argument(position)) or "" for position in range(3))
        if call.method in ("system", "getoutput"):
            self.recorder.report(self.outside.command(name), place)
        elif call.method == "run_line_magic":
            self._line_magic(name, line, place)
        elif call.method == "run_cell_magic":
            self._cell_magic(name, line, body, place)

    def _line_magic(self, name: str, line: str, place: Place) -> None:
        words = [
            word.strip("\"'")
            for word in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", line)
            if word[0] != "-"
        ]
        if name in _WRAP_PYTHON:
            self.read(parse_cell, _TIMING_OPTIONS.sub("", line, count=1), (place.line or 1) - 1)
        elif name in _SHELL_LINES.split():
            self.recorder.report(self.outside.command(f"{name} {line}"), place)
        elif name in ("sx", "system"):
            self.recorder.report(self.outside.command(line), place)
        elif name in ("matplotlib", "pylab"):
            self.import_module("matplotlib", place)
        elif (
            name in ("load_ext", "reload_ext")
            and words
            and words[0] not in ("autoreload", "storemagic")
        ):
            self.import_module(words[0], place)
        elif name == "cd":
            self.outside.may_have_any_file = True
            self.search_path += [self.outside.folder / word for word in words[:1]]
        elif name == "run" and words and self.is_file(path := self.outside.folder / words[0]):
            self._run(path)

    def _run(self, path: Path) -> None:
        if is_script(path) and (key := f"%run {os.path.realpath(path)}") not in self.modules:
            self.modules[key] = Module(names={"__name__": Constant("__main__")}, path=path)
            self.read_file(path, self.modules[key])
            self.scope.names |= self.modules[key].names

    def _cell_magic(self, name: str, line: str, body: str, place: Place) -> None:
        if name in _WRAP_PYTHON:
            self.read(parse_cell, body, place.line or 1)
        elif name in _SHELL_CELLS and line.split()[:1] != ["false"]:
            self.outside.command(body)  # for what it installs
            self.recorder.report(self.outside.command(f"%%{name} {body}"), place)
        elif name in ("writefile", "file"):
            target = re.sub(r"^(-a|--append)\s+", "", line.strip()).strip("\"'")
            self.outside.will_write(target)
            text = "\n" * (place.line or 1) + body
            self.written[os.path.abspath(self.outside.folder / target)] = self.source, text
