"""Each operator's result, as a formula over the names of its input sizes."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import pytest

from tests.support import infer, single

END = 2**63 - 1

# fmt: off
CASES = [
    ("Add", ["float[N,1,3]", "float[M,1]"], "float32[N, M, 3]"),
    ("Add", ["float[N]", "float[M]"], "float32[broadcast(N, M)]"),
    ("Add", ["float[0]", "float[1]"], "float32[0]"),
    ("Add", ["float[-1,3]", "float[5,3]"], "float32[5, 3]"),
    ("Concat <axis = 0>", ["float[N,2]", "float[N,2]"], "float32[2*N, 2]"),
    ("Reshape", ["float[N,3,4]", [-1, 6]], "float32[2*N, 6]"),
    ("Reshape", ["float[N,3,4]", [0, -1]], "float32[N, 12]"),
    ("Reshape", ["float[N,3]", "int64[2]"], "float32[_n, _n2]"),
    ("Flatten <axis = 2>", ["float[N,C,H,W]"], "float32[N*C, H*W]"),
    ("Slice", ["float[N]", [0], [512]], "float32[min(N, 512)]"),
    ("Slice", ["float[N]", [1], [END]], "float32[max(N - 1, 0)]"),
    ("Slice", ["float[N]", [-3], [END]], "float32[min(N, 3)]"),
    ("Slice", ["float[N]", [0], [END], [0], [2]], "float32[(N + 1)//2]"),
    ("Slice", ["float[N]", [-1], [-END], [0], [-1]], "float32[N]"),
    ("Slice", ["float[3]", [-9], [-99], [0], [-1]], "float32[1]"),
    ("Pad", ["float[N,4]", [1, 0, 2, 0]], "float32[N + 3, 4]"),
    ("Tile", ["float[N,4]", [3, 2]], "float32[3*N, 8]"),
    ("Expand", ["float[N,1]", [2, 1, 5]], "float32[2, N, 5]"),
    ("Conv <strides = [2], pads = [1, 1]>", ["float[N,3,H]", "float[8,3,3]"], "float32[N, 8, (H + 1)//2]"),
    ('Conv <strides = [3], auto_pad = "SAME_UPPER">', ["float[N,3,H]", "float[8,3,3]"], "float32[N, 8, (H + 2)//3]"),
    ("ConvTranspose <strides = [2], group = 2>", ["float[N,4,H]", "float[4,3,2]"], "float32[N, 6, 2*H]"),
    ("MaxPool <kernel_shape = [2], strides = [2], ceil_mode = 1>", ["float[N,3,H]"], "float32[N, 3, (H + 1)//2]"),
    ("Resize", ["float[H,W]", "", "float[2] = {2, 0.5}"], "float32[2*H, W//2]"),
    ("Resize", ["float[H]", "", "float[1] = {0.7}"], "float32[?]"),
    ("DepthToSpace <blocksize = 2>", ["float[N,8,H,W]"], "float32[N, 2, 2*H, 2*W]"),
    ('Einsum <equation = "...qd,...kd->...qk">', ["float[B,Q,8]", "float[B,K,8]"], "float32[B, Q, K]"),
    ("MatMul", ["float[4]", "float[B,4,M]"], "float32[B, M]"),
    ("STFT", ["float[B,T,1]", 4, "", 16], "float32[B, T//4 - 3, 9, 2]"),
    ("DFT <onesided = 1>", ["float[B,T,1]"], "float32[B, T//2 + 1, 2]"),
    ('GRU <hidden_size = 2, direction = "bidirectional">', ["float[T,B,3]", "float[2,6,3]", "float[2,6,2]"], "float32[T, 2, B, 2]"),
    ("NonZero", ["float[N,3]"], "int64[2, _n]"),
    ("Squeeze", ["float[N,1]"], "float32[…]"),
    ("QuantizeLinear", ["float[N]", "float", ""], "uint8[N]"),
    ("StringSplit", ["string[N]"], "string[N, _n]"),
    ("SequenceEmpty <dtype = 11>", [], "sequence<float64[…]> of 0"),
    ("SplitToSequence <keepdims = 0>", ["float[N,3]"], "sequence<float32[3]> of N"),
    ("Optional", ["float[N]"], "optional<float32[N]>"),
    ("ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0]>", ["float[N,2]"], "float32[N, 1]"),
    ("ai.onnx.ml.ArrayFeatureExtractor", ["float[3]", "int64[N,1]"], "float32[1, N]"),
    ("ai.onnx.ml.ZipMap <classlabels_int64s = [1, 2]>", ["float[N,2]"], "sequence<map<int64, float32[]>> of N"),
]
# fmt: on


@pytest.mark.parametrize(("call", "operands", "expected"), CASES)
def test_the_first_output(call, operands, expected):
    result = infer(single(call, *operands, outputs=1 + (call == "StringSplit")))
    assert result.errors == []
    assert str(result.values["o0"]) == expected


def test_attention_grows_its_cache():
    new, old = "float[B,2,S,8]", "float[B,2,P,8]"
    result = infer(
        single("Attention", "float[B,4,S,8]", new, new, "", old, old, opset=23, outputs=3)
    )
    assert result.values["o1"].shape == ("B", 2, "S + P", 8)


def test_a_size_that_onnx_leaves_open_stays_open():
    result = infer(single("Unpack <bits = 3>", "uint8[3]", "int64", opset=29))
    assert result.values["o0"].shape == (None,)


def test_an_operator_with_only_a_function_body_has_its_shape():
    result = infer(single("GreaterOrEqual", "float[N,1]", "float[3]", opset=12))
    assert str(result.values["o0"]) == "bool[N, 3]"


def test_placeholder_labels_are_unrelated_sizes():
    result = infer("g (float[None] a, float[None] b) => (c) { c = Concat <axis = 0> (a, b) }")
    assert (result.values["a"].shape, result.values["c"].shape) == ((None,), (None,))


def test_pytorch_builds_pad_amounts_from_a_small_matrix():
    result = infer("""g (float[N,L] x) => (y)
        <int64[1] one = {1}, int64[1] zero = {0}, int64[2] zeros = {0, 0}, int64[2] pairs = {-1, 2},
         int64[1] back = {-1}, int64[1] front = {-9223372036854775807}> {
        length = Shape <start = 1> (x)
        listed = Concat <axis = 0> (one, length, zeros)
        matrix = Reshape (listed, pairs)
        reversed = Slice (matrix, back, front, zero, back)
        turned = Transpose <perm = [1, 0]> (reversed)
        amounts = Reshape (turned, back)
        y = Pad (x, amounts)
    }""")
    assert result.values["y"].shape == ("N", "2*L + 1")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (
            "f = Cast <to = 1> (n) q = Div (f, three) c = Ceil (q) size = Cast <to = 7> (c)",
            "(N + 2)//3",
        ),
        (
            "f = Cast <to = 1> (n) q = Div (f, three) p = Mul (q, three) size = Cast <to = 7> (p)",
            None,
        ),
        ("m = Neg (n) q = Div (m, two) size = Neg (q)", "N//2"),
        ("size = Mod (n, two)", "N - 2*(N//2)"),
        ("b = Cast <to = 2> (n) size = Cast <to = 7> (b)", None),
        ("both = Concat <axis = 0> (n, two) size = ReduceProd (both)", "2*N"),
        ("m = Neg (two) is = Equal (n, m) size = Where (is, two, n)", "N"),
    ],
)
def test_arithmetic_on_sizes_is_exact_or_unknown(steps, expected):
    result = infer(f"""g (float[N] x) => (y) <int64[1] two = {{2}}, float three = {{3}}> {{
        n = Shape (x) {steps} y = ConstantOfShape (size)
    }}""")
    assert result.values["y"].shape == (expected,)


def test_a_size_that_depends_on_data_has_one_name_and_bounds():
    result = infer("""g (float[6] x) => (y, again) {
        [find] at = NonZero (x)
        y = Concat <axis = 1> (at, at)
        again = NonZero (x)
    }""")
    assert (result.values["y"].shape, result.values["again"].shape) == ((1, "2*_n"), (1, "_n"))
    (origin,) = result.origins
    assert (origin.size, origin.bounds, origin.location.node) == ("_n", (0, 6), "find")


def test_a_sequence_keeps_each_item():
    result = infer("""g (float[N,2] a, float[5,2] b) => (last, joined, count) <int64 end = {-1}> {
        one = SequenceConstruct (a)
        two = SequenceInsert (one, b)
        last = SequenceAt (two, end)
        joined = ConcatFromSequence <axis = 0> (two)
        count = SequenceLength (two)
    }""")
    assert str(result.values["two"]) == "sequence<float32[?, 2]> of 2"
    assert (result.values["last"].shape, result.values["joined"].shape) == ((5, 2), ("N + 5", 2))
