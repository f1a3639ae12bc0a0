"""Runs a Python test file for aios, so that one which tries nothing cannot pass."""

from __future__ import annotations

import sys

# `python -c` puts the project first on the path, where a `json.py` would displace the real one.
sys.path.sort(key=lambda folder: folder == "")

import ast
import os
import runpy

DECLARATIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)


def is_a_program(tree: ast.Module) -> bool:
    """Whether running it does something, and leaves none of its test functions uncalled."""
    top = [node for it in tree.body if not isinstance(it, DECLARATIONS) for node in ast.walk(it)]
    acts = any(isinstance(node, (ast.Call, ast.Assert, ast.Raise)) for node in top)
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    functions = [it for it in nodes if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef))]
    tests = {function.name for function in functions if function.name.startswith("test")}
    # `unittest.main()` and `pytest.main()` find the tests themselves.
    return acts and (tests <= used or "main" in used)


def main(path: str) -> None:
    with open(path, "rb") as source:
        tree = ast.parse(source.read(), path)
    sys.dont_write_bytecode = True
    sys.path.insert(0, os.path.dirname(path))
    if is_a_program(tree):
        sys.argv = [path]
        runpy.run_path(path, run_name="__main__")
    else:
        sys.argv = ["pytest", "-qs", "-p", "no:cacheprovider", path]
        runpy.run_module("pytest", run_name="__main__")


main(sys.argv[1])
