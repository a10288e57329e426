"""The short cuts for large models must give what the long way would."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxdoctor
from onnxdoctor.model import wire
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.reader import read
from onnxdoctor.symbolic import symbol, total
from tests.support import check, parse

CHAIN = """g (float[2] x) => (float[2] y) {
  [first] a = Neg (x)  [second] b = Abs (a)  [third] y = Relu (b)
}"""


def test_tensors_are_found_among_short_fields_of_every_length_and_beside_long_lists():
    model = parse(CHAIN)
    for length in (*range(100, 140), *range(4070, 4110), 20_000):
        model.graph.node.add(doc_string="d" * length)
        if length % 10 == 0:
            weight = numpy_helper.from_array(np.full(2000, length, np.float32))
            model.graph.node.append(helper.make_node("Constant", [], ["c"], value=weight))
    model.graph.node.append(helper.make_node("Op", [], [], ids=range(9000), weight=weight))
    blob = Extent.of(model.SerializeToString())
    skeleton = wire.strip(blob)
    attributes = [a for node in onnx.load_from_string(skeleton).graph.node for a in node.attribute]
    assert [bool(wire.placeholder(a.t.raw_data)) for a in attributes] == [True] * 9 + [False, True]
    assert b"".join(piece.read() for piece in wire.restore(skeleton, blob)) == blob.read()


@pytest.mark.parametrize("name", [b"first", b"second", b"third"])
def test_a_name_that_is_not_utf8_is_found_in_any_node(name):
    content = parse(CHAIN).SerializeToString().replace(name, b"\xff" + name[1:])
    assert [d.rule for d in onnxdoctor.check(content).errors] == ["invalid-utf8"]


def test_a_node_of_a_copy_keeps_its_protobuf_when_those_before_it_go():
    copy = read(parse(CHAIN).SerializeToString()).copy()
    del copy.proto.graph.node[0]
    assert [node.name for node in copy.main.nodes[1:]] == ["second", "third"]


def test_a_total_is_the_sum():
    sizes = [symbol("a"), 3, symbol("b") * symbol("a"), -symbol("a"), symbol("c") + 1]
    assert total(sizes) == sum(sizes) == symbol("a") * symbol("b") + symbol("c") + 4
    assert (total([]), total([symbol("a"), 2, -symbol("a")])) == (0, 2)


def forest(**changed):
    """Two stumps, whose nodes alternate. Only the second has a node 7."""
    lists = {
        "nodes_treeids": [0, 1, 0, 1, 0, 1],
        "nodes_nodeids": [0, 0, 1, 1, 2, 7],
        "nodes_modes": ["BRANCH_LEQ"] * 2 + ["LEAF"] * 4,
        "nodes_featureids": [0, 2, 9, 9, 9, 9],
        "nodes_values": [0.5] * 6,
        "nodes_truenodeids": [1, 1, 5, 5, 5, 5],
        "nodes_falsenodeids": [2, 7, 5, 5, 5, 5],
        "target_treeids": [0, 0, 1, 1],
        "target_nodeids": [1, 2, 1, 7],
        "target_ids": [0] * 4,
        "target_weights": [1.0] * 4,
        "n_targets": 1,
    }
    model = parse("g (float[N,3] x) => (float[N,1] y) { y = ai.onnx.ml.TreeEnsembleRegressor (x) }")
    stated = (helper.make_attribute(*entry) for entry in (lists | changed).items())
    model.graph.node[0].attribute.extend(stated)
    return model


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({}, []),
        (
            {"nodes_falsenodeids": [7, 7, 0, 0, 0, 0]},
            ["tree 0 branches to node 7, which it does not have"],
        ),
        ({"nodes_modes": ["BRANCH_LT", "UP", *["LEAF"] * 4]}, ["`UP` is not a node mode"]),
        (
            {"nodes_featureids": [0, 3, 0, 0, 0, 0]},
            ["the trees read feature 3, but the input has 3"],
        ),
        ({"target_ids": [0, 0, 2, 1]}, ["`target_ids` has 2, but the targets are 0 to 0"]),
    ],
)
def test_each_tree_is_checked_by_itself_wherever_its_nodes_lie(changed, expected):
    assert [d.message for d in check(forest(**changed)).errors] == expected
