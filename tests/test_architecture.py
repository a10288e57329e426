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


def test_a_class_name_means_one_thing():
    names = Counter(
        node.name
        for path in (ROOT / "onnxdoctor").rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
