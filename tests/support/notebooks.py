import json


def code(source, *tags):
    metadata = {"tags": list(tags)} if tags else {}
    cell = {"cell_type": "code", "metadata": metadata, "source": source.splitlines(True)}
    return cell | {"execution_count": None, "outputs": []}


def markdown(source):
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def notebook(*cells):
    """A notebook saved for the stock Python kernel. A string is a code cell."""
    spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {
        "cells": [code(cell) if isinstance(cell, str) else cell for cell in cells],
        "metadata": {"kernelspec": spec},
        "nbformat": 4,
        "nbformat_minor": 4,
    }


def save(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook(*cells), indent=1), encoding="utf-8")
    return path
