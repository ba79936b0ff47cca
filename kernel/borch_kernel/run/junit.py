"""The JUnit XML report that CI systems display."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from borch_kernel.run.jobs import Job
from borch_kernel.run.outputs import plain


def write_junit(jobs: Sequence[Job], path: Path) -> None:
    totals = {
        "tests": str(len(jobs)),
        "failures": str(sum(job.failure is not None for job in jobs)),
        "errors": "0",
        "time": f"{sum(job.seconds for job in jobs):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="borch run")
    for job in jobs:
        name = plain(job.path.as_posix())
        labels = {"classname": "borch run", "name": name, "file": name}
        case = ElementTree.SubElement(suite, "testcase", labels, time=f"{job.seconds:.3f}")
        if job.failure:
            failure = ElementTree.SubElement(case, "failure", message=plain(job.failure.summary))
            failure.text = plain(job.failure.details)
    ElementTree.indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
