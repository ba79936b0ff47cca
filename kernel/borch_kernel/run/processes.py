"""Ends a process with everything that it started, on any operating system."""

from __future__ import annotations

import contextlib
import os
import signal
import sys

import psutil


class ProcessTree:
    """Call `note` often: once a process has died, its children can no longer be traced to it."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._members: set[psutil.Process] = set()
        with contextlib.suppress(psutil.Error):
            self._members.add(psutil.Process(pid))

    def note(self) -> None:
        running = {each for each in self._members if each.is_running()}
        traced: set[psutil.Process] = set()
        for member in sorted(running, key=lambda each: each.pid != self._pid):
            if member not in traced:
                with contextlib.suppress(psutil.Error):
                    traced.update(member.children(recursive=True))
        self._members = running | traced

    def kill(self) -> None:
        self.note()
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                member.kill()
        if sys.platform != "win32":
            # The group that it led, if it led one, holds the orphans that were never noted.
            with contextlib.suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)


def how_it_ended(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    return f"{name}, which often means that memory ran out" if name == "SIGKILL" else name
