"""What import-linter cannot hold."""

import grimp

from onnxdoctor.support.ordering import find_cycles


def test_no_modules_import_one_another_even_for_types():
    graph = grimp.build_graph("onnxdoctor", cache_dir=None)
    assert len(graph.modules) > 300
    assert find_cycles(sorted(graph.modules), graph.find_modules_directly_imported_by) == []
