"""Cases for what the operator tests do not reach."""

from collections.abc import Iterator

import numpy as np
import onnx

from scripts.targets.case import Case

_HEAD = '<ir_version: 7, opset_import: ["" : {}, "com.microsoft" : 1]>\n'
_ATTENTION = """g (float[1,2,{0}] q, float[1,2,{1}] k, int32[1] l) => (y, a, b) <int32 t = {{2}}> {{
    y, a, b = com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 1>
        (q, k, k, , , l, t)
}}"""
_GRAPHS = (
    *(_ATTENTION.format(2 * size, size) for size in (4, 8, 12, 16)),
    "g (float[2] x) => (y) { s = Shape (x) y = ConstantOfShape <value = float[1] {1}> (s) }",
    "g (int64[2] x) => (y) { y = ConstantOfShape <value = float {1}> (x) }",
    """g (uint8[1,1,2,2] x, uint8 z) => (y) <uint8[1,1,1,1] w = {1}, uint8 zero = {1}> {
        y = ConvInteger (x, w, z, zero)
    }""",
    "g (int32[2] x) => (y) <float s = {2}, int32 z = {0}> { y = DequantizeLinear (x, s, z) }",
    "g (float[2] x) => (y) { h = Cast <to = 16> (x) d = Dropout (h) y = Cast <to = 1> (d) }",
    """g (double[2] x) => (y) <bool yes = {1}> { y = If (yes) <
        then_branch = t () => (double[2] a) { a = Neg (x) },
        else_branch = e () => (double[2] b) { b = Elu (x) }
    > }""",
    *(
        f'g (float[3] x) => (y) <int64[2] p = {{{n},1}}> {{ y = Pad <mode = "reflect"> (x, p) }}'
        for n in (2, 3, 5)
    ),
    "g (float[2,3] x) => (y) <int64 i = {1}> { s = SplitToSequence (x) y = SequenceAt (s, i) }",
    "g (float[2] x) => (y) <int64 i = {1}> { s = SequenceConstruct (x, x) y = SequenceAt (s, i) }",
    "g (float[2] x) => (y) { s = SequenceConstruct (x, x) y = ConcatFromSequence <axis = 0> (s) }",
    "g (float[2] x) => (y) { s = SequenceConstruct (x, x) y = SequenceLength (s) }",
    """g (float[2] x) => (y) {
        e = SequenceEmpty () s = SequenceInsert (e, x) y = ConcatFromSequence <axis = 0> (s)
    }""",
)
_OPSETS = (11, 13, 19, 21, 23, 25)


def cases() -> Iterator[Case]:
    for number, graph in enumerate(_GRAPHS):
        for opset in _OPSETS:
            model = onnx.parser.parse_model(_HEAD.format(opset) + graph)
            feeds = {value.name: _ones(value.type.tensor_type) for value in model.graph.input}
            yield Case(f"written_{number}/opset={opset}", model.SerializeToString(), feeds)


def _ones(kind: onnx.TypeProto.Tensor) -> np.ndarray:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
    return np.ones([dim.dim_value for dim in kind.shape.dim], dtype)
