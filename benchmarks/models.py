"""Writes the large models of the benchmarks: python benchmarks/models.py KIND SIZE PATH [EDIT]

EDIT makes the other side of a diff: `edited` changes 1 part in 100, and `renamed` also gives
every value another name.
"""

import random
import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node

WIDTH = 8


def typed(name, *shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape or ("batch", WIDTH))


def line(nodes, weights=(), value_info=(), width=WIDTH):
    """From the first node's first input to the last node's output."""
    ends = ([typed(name, "batch", width)] for name in (nodes[0].input[0], nodes[-1].output[0]))
    return helper.make_graph(nodes, "g", *ends, weights, value_info=value_info)


def chain(count, _edit):
    return line([make_node("Neg", [f"v{i}"], [f"v{i + 1}"], f"n{i}") for i in range(count)])


def matrices(count, _edit, width=2048):
    """16 MiB each."""
    chance = np.random.default_rng(0)
    names = [f"w{i}" for i in range(count)]
    weights = [numpy_helper.from_array(chance.random((width, width), np.float32), n) for n in names]
    nodes = [make_node("MatMul", [f"v{i}", names[i]], [f"v{i + 1}"], f"n{i}") for i in range(count)]
    return line(nodes, weights, width=width)


def blocks(count, edit):
    """Residual blocks of four nodes, all alike."""
    chance, nodes, last = random.Random(0), [], "x"
    for block in range(count // 4):
        p, q, r, s = (f"{'v' if edit == 'renamed' else 'h'}{block}{part}" for part in "pqrs")
        change = chance.choice(("attribute", "operator")) if edit and block % 25 == 12 else None
        nodes += [
            make_node("Mul", [last, "scale"], [p]),
            make_node("Softmax", [p], [q], axis=0 if change == "attribute" else 1),
            make_node("Tanh" if change == "operator" else "Relu", [q], [r]),
            make_node("Add", [last, r], [s]),
        ]
        last = s
    nodes[-1].output[0] = "y"
    return line(nodes, [numpy_helper.from_array(np.float32(2), "scale")])


def layers(count, _edit):
    """As an exporter writes them: mixed operators, long names, weights and value_info."""
    chance, nodes, weights, last = np.random.default_rng(0), [], [], "x"

    def weight(name, *shape):
        weights.append(numpy_helper.from_array(chance.random(shape, np.float32), name))
        return name

    def add(op_type, *others, **attributes):
        name = f"/layers.{layer}/{op_type}_{len(nodes) % 10}"
        source = nodes[-1].output[0] if nodes else last
        nodes.append(make_node(op_type, [source, *others], [f"{name}_0"], name, **attributes))

    for layer in range(count // 10):
        add("LayerNormalization", weight(f"layers.{layer}.norm", WIDTH), axis=-1)
        add("MatMul", weight(f"layers.{layer}.weight", WIDTH, WIDTH))
        add("Add", weight(f"layers.{layer}.bias", WIDTH))
        add("LeakyRelu", alpha=0.1)
        add("Transpose", perm=[1, 0])
        add("Softmax", axis=0)
        add("Transpose", perm=[1, 0])
        add("Mul", last)
        add("Tanh")
        add("Add", last)
        last = nodes[-1].output[0]
    shapes = {"Transpose_4": (WIDTH, "batch"), "Softmax_5": (WIDTH, "batch")}
    declared = [typed(n.output[0], *shapes.get(n.name.split("/")[-1], ())) for n in nodes[:-1]]
    return line(nodes, weights, declared)


def initializers(count, edit):
    values = np.random.default_rng(0).random((count, WIDTH), np.float32)
    values[50::100] += bool(edit)
    weights = [numpy_helper.from_array(row, f"w{i}") for i, row in enumerate(values)]
    return line(
        [make_node("Add", [f"v{i}", f"w{i}"], [f"v{i + 1}"]) for i in range(count)], weights
    )


def ensemble(count, edit, depth=10, features=100):
    """Full binary trees, each stored level by level."""
    chance, size = np.random.default_rng(0), 2**depth - 1
    trees, ids = np.divmod(np.arange(-(-count // size) * size), size)
    is_leaf = ids >= size // 2
    thresholds = chance.random(len(ids))
    thresholds[50::100] += bool(edit)
    lists = {
        "nodes_treeids": trees,
        "nodes_nodeids": ids,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": chance.integers(features, size=len(ids)) * ~is_leaf,
        "nodes_values": thresholds * ~is_leaf,
        "nodes_truenodeids": (2 * ids + 1) * ~is_leaf,
        "nodes_falsenodeids": (2 * ids + 2) * ~is_leaf,
        "target_treeids": trees[is_leaf],
        "target_nodeids": ids[is_leaf],
        "target_ids": 0 * ids[is_leaf],
        "target_weights": chance.random(is_leaf.sum()),
    }
    stated = {name: values.tolist() for name, values in lists.items()}
    node = make_node("TreeEnsembleRegressor", ["x"], ["y"], "trees", None, "ai.onnx.ml", **stated)
    node.attribute.append(helper.make_attribute("n_targets", 1))
    return helper.make_graph([node], "g", [typed("x", "batch", features)], [typed("y", "batch", 1)])


def concat(count, _edit):
    inputs = [typed(f"x{i}", f"n{i}", WIDTH) for i in range(count)]
    node = make_node("Concat", [given.name for given in inputs], ["y"], axis=0)
    return helper.make_graph([node], "g", inputs, [typed("y", "total", WIDTH)])


def logarithm(count, edit):
    """Near the end stands a Log, whose operand is positive unless the model is edited."""
    kinds = [("Tanh", "Neg", "Sin", "Asinh")[i % 4] for i in range(count - 10)]
    kinds += ["Exp", "Neg" if edit else "Abs", "Log", *["Tanh"] * 7]
    return line([make_node(k, [f"v{i}"], [f"v{i + 1}"], f"n{i}") for i, k in enumerate(kinds)])


KINDS = (chain, matrices, blocks, layers, initializers, ensemble, concat, logarithm)

if __name__ == "__main__":
    kind, size, path, *edit = sys.argv[1:]
    graph = {make.__name__: make for make in KINDS}[kind](int(size), "".join(edit))
    versions = {"": 21, "ai.onnx.ml": 3}
    opsets = [helper.make_opsetid(d, versions[d]) for d in {""} | {n.domain for n in graph.node}]
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=opsets), path)
