"""Detection and segmentation rest on few tuned numbers, and each has a name and a description."""

import ast
from itertools import pairwise
from pathlib import Path

import rigmatte

PACKAGE = Path(rigmatte.__file__).parent
MODULES = {
    path.name: ast.parse(path.read_text(encoding="utf-8"))
    for folder in ("detection", "segmentation")
    for path in sorted((PACKAGE / folder).glob("[!_]*.py"))
}
PLAIN = {0, 0.5, 1, 2, 3, 255, 256}
"""Halves, doubles, thirds, axes and the range of a byte."""


def numbers_in(node):
    found = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return [value for value in found if type(value) in (int, float)]


def test_there_are_at_most_120():
    named = [statement for module in MODULES.values() for statement in module.body if isinstance(statement, ast.Assign)]
    assert 0 < sum(len(numbers_in(statement)) for statement in named) <= 120


def test_none_stands_in_a_function_or_class():
    """Numbers of a millionth or less only keep a divisor from 0."""
    inline = {
        (name, value)
        for name, module in MODULES.items()
        for statement in module.body
        if not isinstance(statement, ast.Assign)
        for value in numbers_in(statement)
        if value not in PLAIN and value > 1e-6
    }
    assert not inline


def test_each_is_described():
    bare = [
        (name, statement.lineno)
        for name, module in MODULES.items()
        for statement, following in pairwise(module.body)
        if isinstance(statement, ast.Assign) and numbers_in(statement) and not isinstance(following, ast.Expr)
    ]
    assert not bare
