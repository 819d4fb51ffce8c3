"""The library speaks to Python callers. Only `cli` knows of flags."""

import ast
import re
from pathlib import Path

import nedelsky as nd

LIBRARY = Path(nd.__file__).parent
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*|(?<= )--$")


def test_no_string_outside_the_command_line_names_a_flag():
    """A string that ends in a space and two hyphens counts, as the start of an f-string's flag."""
    paths = [path for path in sorted(LIBRARY.rglob("*.py")) if not path.is_relative_to(LIBRARY / "cli")]
    found = [
        f"{path.relative_to(LIBRARY)}:{node.lineno}: {flag}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in FLAG.findall(node.value)
    ]
    assert LIBRARY / "errors.py" in paths
    assert not found, "\n".join(found)
