"""What import-linter cannot hold."""

import ast
from collections import Counter

import grimp

from onnxdoctor.support.ordering import find_cycles
from tests.support import ROOT


def test_no_modules_import_one_another_even_for_types():
    graph = grimp.build_graph("onnxdoctor", cache_dir=None)
    assert len(graph.modules) > 300
    assert find_cycles(sorted(graph.modules), graph.find_modules_directly_imported_by) == []


def is_public_form(path, node):
    """The result of a command, as the Python interface hands it out."""
    return path.parent.name == "api" and node.name.endswith("Result")


def test_a_class_name_means_one_thing():
    names = Counter(
        node.name
        for path in (ROOT / "onnxdoctor").rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef) and not is_public_form(path, node)
    )
    assert [name for name, count in names.items() if count > 1] == []
