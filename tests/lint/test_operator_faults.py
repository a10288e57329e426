"""One node, one fault: each requirement of the specification, and the rule that reports it."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import pytest

from tests.support import check, errors, single

X, IMAGE, W = "float[2,3,4]", "float[1,4,8,8]", "float[6,4,3,3]"
SEQUENCE = ["float[5,2,3]", "float[1,8,3]", "float[1,8,2]"]
ONE, ZERO = "float = {1}", "uint8 = {0}"
TREE = 'nodes_treeids = [0], nodes_nodeids = [0], nodes_featureids = [{}], nodes_modes = ["{}"], nodes_values = [0.0], nodes_truenodeids = [{}], nodes_falsenodeids = [0], n_targets = 1'

# (rule, operator, operands[, opset[, outputs]])
# fmt: off
CASES = [
    ("broadcast", "Where", ["bool[5]", X, X]),
    ("broadcast", "Sum", [X, X, "float[2,4]"]),
    ("broadcast", "Add", ["float[0]", "float[2]"]),
    ("broadcast", "Expand", [X, [2, 5, 4]]),
    ("broadcast", "MatMul", [X, "float[5,4,2]"]),
    ("broadcast", "PRelu", ["float[2,3]", "float[2]"]),
    ("matmul", "MatMulInteger", ["uint8[2,3]", "uint8[4,2]"]),
    ("matmul", "Gemm <transA = 1>", ["float[2,3]", "float[3,4]"]),
    ("matmul", "Det", [X]),
    ("operand-rank", "MatMul", ["float", X]),
    ("einsum", 'Einsum <equation = "ij->ik">', ["float[2,3]"]),
    ("einsum", 'Einsum <equation = "ij->ii">', ["float[2,3]"]),
    ("einsum", 'Einsum <equation = "ii">', ["float[2,3]"]),
    ("einsum", 'Einsum <equation = "ij">', [X]),
    ("einsum", 'Einsum <equation = "i1j">', [X]),
    ("conv", "Conv <group = 2>", [IMAGE, W]),
    ("conv", "Conv <group = 4>", [IMAGE, "float[6,1,3,3]"]),
    ("conv", "Conv", [IMAGE, W, "float[4]"]),
    ("conv", "ConvTranspose", [IMAGE, W]),
    ("conv", "ConvTranspose <group = 2>", [IMAGE, "float[4,3,3,3]", "float[3]"]),
    ("operand-rank", "Conv", ["float[4,8,8]", W]),
    ("window", "Conv <pads = [1, 1]>", [IMAGE, W]),
    ("window", "Conv <dilations = [4, 4]>", [IMAGE, W]),
    ("window", "ConvTranspose <pads = [5, 5, 5, 5]>", [IMAGE, "float[4,3,3,3]"]),
    ("window", "AveragePool <kernel_shape = [2]>", [IMAGE]),
    ("attribute-value", "Conv <strides = [0, 1]>", [IMAGE, W]),
    ("attribute-value", "Conv <pads = [-1, 0, 0, 0]>", [IMAGE, W]),
    ("attribute-value", 'Conv <auto_pad = "SAME">', [IMAGE, W]),
    ("attribute-value", "ConvTranspose <strides = [2, 2], output_padding = [2, 0]>", [IMAGE, "float[4,3,3,3]"]),
    ("reshape", "Reshape", [X, [-1, -1]]),
    ("reshape", "Reshape", [X, [-1, 5]]),
    ("reshape", "Reshape", [X, [-2, 12]]),
    ("reshape", "Reshape", [X, [2, 3, 4, 0]]),
    ("reshape", "Reshape", ["float[B,S,384]", [0, 0, 13, 32]]),
    ("reshape", "Reshape", ["float[N,6]", [3, 5]]),
    ("reshape", "Reshape <allowzero = 1>", [X, [0, 12]]),
    ("operand-rank", "Reshape", [X, "int64[1,2] = {6, 4}"]),
    ("concat", "Concat <axis = 0>", [X, "float[3,4]"]),
    ("split", "Split", [X, [1, 1, 0]], 21, 2),
    ("split", "Split <axis = 1>", [X], 13, 2),
    ("split", "Split <num_outputs = 3>", [X], 21, 2),
    ("split", "Split <num_outputs = 4>", ["float[5]"], 21, 4),
    ("split", "SplitToSequence", [X, [1, 2]]),
    ("shape-operand", "Split", [X, [3, -1]], 21, 2),
    ("attribute-value", "Split", [X], 21, 2),
    ("axis", "Concat <axis = 3>", [X, X]),
    ("axis", "Flatten <axis = 4>", [X]),
    ("axis", "ReduceSum", [X, [1, -4]]),
    ("axis", "ReduceMax <axes = [3]>", [X], 13),
    ("axis", "Unsqueeze", [X, [4]]),
    ("axis", "Unsqueeze", ["float[]", [1, 1]]),
    ("axis", "ArgMax", ["float[0,3]"]),
    ("axis", "CumSum", [X, 3]),
    ("axis", "LayerNormalization <axis = 3>", [X, "float[4]"]),
    ("axis", "OneHot <axis = 3>", ["int64[2]", 3, "float[2]"]),
    ("axis", "Slice", [X, [0], [1], [3]]),
    ("axis", "ReverseSequence <batch_axis = 0>", [X, "int64[2]"]),
    ("slice", "Slice", [X, [0, 0], [1]]),
    ("transpose-perm", "Transpose <perm = [1, 0]>", [X]),
    ("transpose-perm", "Transpose <perm = [0, -1, 1]>", [X]),
    ("transpose-perm", "Transpose <perm = [0, 2]>", ["float[]"]),
    ("shape-operand", "Pad", [X, [0, 0, -3, 0, 0, -2]]),
    ("shape-operand", "Resize", [IMAGE, "", "float[2] = {2, 2}"]),
    ("shape-operand", "Resize", [IMAGE, "", "float[4] = {1, 1, 0, 2}"]),
    ("shape-operand", "Resize", [IMAGE, "", "float[4] = {1, 1, 2, 2}", [1, 4, 16, 16]]),
    ("shape-operand", "Resize", [IMAGE]),
    ("shape-operand", "Tile", [X, [2, 2]]),
    ("shape-operand", "Tile", [X, [1, -1, 1]]),
    ("shape-operand", "ConstantOfShape", [[2, -1]]),
    ("shape-operand", "TopK", [X, 2], 21, 2),
    ("operand-shape", "Clip", [X, "float[4]"]),
    ("operand-shape", "OneHot", ["int64[2]", 3, "float[3]"]),
    ("operand-shape", "DepthToSpace <blocksize = 3>", [IMAGE]),
    ("operand-shape", "SpaceToDepth <blocksize = 3>", [IMAGE]),
    ("operand-shape", "GridSample", [IMAGE, "float[1,8,8,3]"]),
    ("operand-shape", "RoiAlign", [IMAGE, "float[3,4]", "int64[2]"]),
    ("operand-shape", "SoftmaxCrossEntropyLoss", ["float[2,3]", "int64[3]"]),
    ("operand-shape", "DFT", [X]),
    ("operand-shape", "STFT", ["float[1,64,1]", 4, "float[8]", 16]),
    ("operand-rank", "Trilu", ["float[3]"]),
    ("operand-value", "Range", [0, 5, 0]),
    ("index-range", "Gather <axis = 1>", [X, [0, -4]]),
    ("index-range", "GatherElements", ["float[3]", [3]]),
    ("index-range", "GatherND", [X, [1, 3]]),
    ("index-range", "ScatterND", ["float[3]", "int64[1,1] = {3}", "float[1]"]),
    ("index-range", "SoftmaxCrossEntropyLoss", ["float[2,3]", [0, 3]]),
    ("index-shape", "GatherND", [X, "int64[2,4]"]),
    ("index-shape", "GatherElements", [X, "int64[2,5,4]"]),
    ("index-shape", "ScatterElements", [X, "int64[1,3,4]", X]),
    ("operand-rank", "GatherElements", [X, "int64[2]"]),
    ("norm-parameter", "BatchNormalization", [X, "float[3]", "float[3]", "float[4]", "float[3]"]),
    ("norm-parameter", "GroupNormalization <num_groups = 2>", [X, "float[3]", "float[3]"]),
    ("norm-parameter", "RMSNormalization", [X, "float[3]"], 23),
    ("recurrent", "LSTM <hidden_size = 3>", SEQUENCE),
    ("recurrent", "GRU <hidden_size = 2>", SEQUENCE),
    ("recurrent", 'LSTM <hidden_size = 2, direction = "bidirectional">', SEQUENCE),
    ("recurrent", "LSTM <hidden_size = 2>", [*SEQUENCE, "float[1,8]"]),
    ("recurrent", "LSTM <hidden_size = 2>", [*SEQUENCE, "", "", "float[1,1,2]"]),
    ("recurrent", 'LSTM <hidden_size = 2, activations = ["Tanh"]>', SEQUENCE),
    ("attention", "Attention", [IMAGE, "float[1,3,8,8]", "float[1,3,8,8]"], 23),
    ("attention", "Attention", [IMAGE, IMAGE, "float[1,4,7,8]"], 23),
    ("attention", "Attention", [IMAGE, IMAGE, IMAGE, "bool[8,9]"], 23),
    ("attention", "Attention", [IMAGE, IMAGE, IMAGE, "", IMAGE], 23),
    ("attention", "RotaryEmbedding", [IMAGE, "float[9,8]", "float[9,8]", "int64[1,8]"], 23),
    ("quantization", "QuantizeLinear", [X, "float[3]", "uint8[2]"]),
    ("quantization", "DequantizeLinear <axis = 2, block_size = 2>", ["int8[2,3,4]", "float[2,3,4]"]),
    ("quantization", "QLinearConv", ["uint8[1,4,8,8]", ONE, ZERO, "uint8[6,4,3,3]", "float[4]", ZERO, ONE, ZERO]),
    ("type-constraint", "QuantizeLinear <output_dtype = 3>", [X, ONE, ZERO]),
    ("type-constraint", "Relu", ["int64[2]"], 13),
    ("type-constraint", "Cast <to = 17>", [X], 13),
    ("type-constraint", "SequenceLength", [X]),
    ("type-constraint", "Abs", ["seq(float[2])"]),
    ("attribute-value", "Cast <to = 99>", [X]),
    ("attribute-value", "Mod", [X, X]),
    ("attribute-value", "Constant <value_int = 1, value_float = 1.0>", []),
    ("attribute-value", 'GridSample <mode = "bilinear">', [IMAGE, "float[1,8,8,2]"]),
    ("attribute-value", 'ScatterND <reduction = "max">', ["float[3]", "int64[1,1]", "float[1]"], 16),
    ("attribute-became-input", "Slice <starts = [0], ends = [1]>", [X]),
    ("attribute-became-input", "ReduceMean <axes = [0]>", [X]),
    ("unknown-attribute", "Reshape <allowzero = 1>", [X, [24]], 13),
    ("arity", "Relu", [X], 21, 2),
    ("arity", "Concat <axis = 0>", [X, ""]),
    ("arity", "BatchNormalization", [X, *["float[3]"] * 4], 21, 3),
    ("ml-attribute", "ai.onnx.ml.Scaler <offset = [0.0, 0.0], scale = [1.0, 1.0]>", ["float[N,3]"]),
    ("ml-attribute", "ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0]>", ["float[N,3]"]),
    ("ml-attribute", "ai.onnx.ml.ZipMap <classlabels_int64s = [1, 2]>", ["float[N,3]"]),
    ("ml-attribute", "ai.onnx.ml.OneHotEncoder", ["int64[N]"]),
    ("ml-attribute", f"ai.onnx.ml.TreeEnsembleRegressor <{TREE.format(3, 'BRANCH_LT', 0)}>", ["float[N,3]"]),
    ("ml-attribute", f"ai.onnx.ml.TreeEnsembleRegressor <{TREE.format(0, 'BRANCH_LT', 7)}>", ["float[N,3]"]),
]
# fmt: on


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[1].split()[0]}")
def test_the_fault_is_reported_once_under_its_rule(case):
    rule, call, operands, *rest = case
    model = single(call, *operands, **dict(zip(("opset", "outputs"), rest, strict=False)))
    assert errors(model) == [(rule, "n")]


def test_the_evidence_marks_the_sizes_at_fault():
    (found,) = check(single("MatMul", "float[N,30]", "float[4,5]")).errors
    assert [[o.type[a:b] for a, b in o.marks] for o in found.operands] == [["30"], ["4"]]
    assert [(o.role, o.made_by) for o in found.operands] == [("A", "input"), ("B", "input")]


def test_a_moved_attribute_names_the_opset_and_the_input():
    (found,) = check(single("Squeeze <axes = [0]>", "float[1,2]")).errors
    assert "from opset 13" in found.message
    assert "`axes` as input 2" in found.help


def test_independent_faults_are_all_found_and_nothing_downstream_is_blamed():
    assert errors("""g (float[2,3] x, int64[3] n) => (float[2,3] z) {
        [swap] a = Transpose <perm = [1, 1]> (x)
        [mix]  b = Add (x, n)
        [lost] c = Abs (nowhere)
        [use]  d = MatMul (a, b)
        [end]  z = Add (d, c)
    }""") == [("transpose-perm", "swap"), ("type-constraint", "mix"), ("undefined-value", "lost")]


def test_an_unnamed_node_is_known_by_its_index_and_output():
    (found,) = check("g (float[2] x) => (z) { y = Abs (x) z = Softmax <axis = 4> (y) }").errors
    assert (found.location.node, found.location.node_index) == (None, 1)
    assert found.location.trail == ("Softmax #1 (→ `z`)",)


@pytest.mark.parametrize(
    ("key", "recorded", "expected"),
    [
        (
            "pkg.torch.onnx.stack_trace",
            'File "a/net.py", line 41, in forward\n    y = f(x)\n  File "torch/nn/x.py", line 9, in f',
            "exported from net.py:41, in forward: y = f(x)",
        ),
        (
            "namespace",
            ": Net/head.fc: Linear/linear: aten.linear",
            "exported from the module `head.fc`",
        ),
        (
            None,
            "/lib/torch/nn/x.py(9): f\n/src/net.py(41): forward\n",
            "exported from net.py:41, in forward",
        ),
    ],
)
def test_the_exporters_source_line_is_shown(key, recorded, expected):
    model = single("Softmax <axis = 9>", X)
    if key:
        model.graph.node[0].metadata_props.add(key=key, value=recorded)
    else:
        model.graph.node[0].doc_string = recorded
    assert [note.message for note in check(model).errors[0].related] == [expected]
