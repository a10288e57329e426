"""`infer --cost` on small models, against counts made by hand."""

import pytest

from onnxdoctor.commands.infer import infer
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.cost.macs import macs_of
from onnxdoctor.model.reader import read
from onnxdoctor.support.records import to_json
from tests.support import needs_recent_oracle, parse, single

MS = "com.microsoft."
ZERO, SCALE = "uint8 = {0}", "float = {1}"


def cost(model, **dims):
    result = infer(
        parse(model) if isinstance(model, str) else model, Settings(dims=dims), cost=True
    )
    assert result.errors == []
    return result.cost


@needs_recent_oracle
@pytest.mark.parametrize(
    ("call", "operands", "macs"),
    [
        ("MatMul", ["float[b,5,3]", "float[3,7]"], "105*b"),
        ("MatMul", ["float[3]", "float[2,3,7]"], 42),
        ("MatMul", ["float[2,1,5,3]", "float[4,3,7]"], 840),
        ("Gemm <transA = 1, transB = 1>", ["float[3,5]", "float[7,3]", "float[7]"], 105),
        ("Add", ["float[3,5]", "float[3,5]"], 0),
        ("Conv <group = 2>", ["float[1,4,8,8]", "float[6,2,3,3]"], 6 * 36 * 18),
        ("ConvTranspose <strides = [2]>", ["float[1,4,8]", "float[4,5,3]"], 32 * 15),
        ("ConvInteger", ["uint8[1,2,5]", "uint8[3,2,2]"], 3 * 4 * 4),
        ("QLinearConv", ["uint8[1,2,5]", SCALE, ZERO, "uint8[3,2,2]", *[SCALE, ZERO] * 2], 48),
        ("QLinearMatMul", ["uint8[5,3]", SCALE, ZERO, "uint8[3,7]", *[SCALE, ZERO] * 2], 105),
        ('Einsum <equation = "bij,bjk->bik">', ["float[2,3,5]", "float[2,5,7]"], 210),
        ('Einsum <equation = "...ij,...kj">', ["float[2,1,3,5]", "float[4,7,5]"], 840),
        ('Einsum <equation = "ij,jk,kl->il">', ["float[2,3]", "float[3,5]", "float[5,7]"], 100),
        ('Einsum <equation = "ij,ij->ij">', ["float[2,3]", "float[2,3]"], 0),
        ('Einsum <equation = "ij->ji">', ["float[2,3]"], 0),
        ("GRU <hidden_size = 2>", ["float[t,3,5]", "float[1,6,5]", "float[1,6,2]"], "126*t"),
        (f"{MS}FusedConv", ["float[1,2,5]", "float[3,2,2]"], 48),
        (f"{MS}NhwcConv", ["float[1,5,5,2]", "float[3,2,2,2]"], 3 * 16 * 8),
        (f"{MS}FusedMatMul <transB = 1>", ["float[2,5,3]", "float[2,7,3]"], 210),
        (f"{MS}FusedMatMul <transBatchB = 1>", ["float[2,5,3]", "float[3,2,7]"], 210),
        (f"{MS}QGemm", ["uint8[5,3]", SCALE, ZERO, "uint8[3,7]", SCALE, ZERO], 105),
        (f"{MS}DynamicQuantizeMatMul", ["float[5,3]", "uint8[3,7]", SCALE], 105),
        (
            f"{MS}MatMulNBits <K = 32, N = 3, block_size = 16>",
            ["float[n,32]", "uint8[3,2,8]", "float[6]"],
            "96*n",
        ),
        (  # the projection, and two products over 3 + 5 keys
            f"{MS}Attention <num_heads = 2>",
            ["float[1,5,4]", "float[4,12]", "float[12]", "", "float[2,1,2,3,2]"],
            5 * 48 + 2 * 5 * 8 * 4,
        ),
        (
            f"{MS}MultiHeadAttention <num_heads = 2>",
            ["float[1,5,4]", "float[1,7,4]", "float[1,7,6]"],
            5 * 7 * 4 + 5 * 7 * 6,
        ),
        (f"{MS}MultiHeadAttention <num_heads = 2>", ["float[1,5,2,3,4]"], 2 * 25 * 8),
        (
            f"{MS}GroupQueryAttention <num_heads = 2, kv_num_heads = 1>",
            [
                "float[1,5,16]",
                *["float[1,5,8]"] * 2,
                *["float[1,1,64,8]"] * 2,
                "int32[1]",
                "int32 = {9}",
            ],
            2 * 5 * 9 * 16,
        ),
        (  # two of four experts
            f"{MS}MoE <k = 2>",
            ["float[n,8]", "float[n,4]", "float[4,6,8]", "", "float[4,8,6]"],
            "192*n",
        ),
        (
            f"{MS}QMoE <k = 2>",
            [
                "float[n,8]",
                "float[n,4]",
                "uint8[4,6,4]",
                "float[4,6]",
                "",
                "uint8[4,8,3]",
                "float[4,8]",
            ],
            "192*n",
        ),
        ("ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0, 3.0]>", ["float[n,3]"], "3*n"),
    ],
)
def test_an_operator(call, operands, macs):
    assert cost(single(call, *operands)).macs == macs


def test_one_visit():
    analysis = analyse(
        read(
            parse("""g (float[5,3] x, float[3,7] w) => (y) {
            p = MatMul (x, w)  r = Relu (p)  y = acme.Secret (r)
        }""")
        )
    )
    assert [macs_of(analysis, visit) for visit in analysis.visits()] == [105, 0, None]


def test_each_call_of_a_function_counts_and_its_weight_once():
    found = cost("""g (float[n,2] x) => (y) <float[2,2] w = {1, 2, 3, 4}> {
        a = local.Dense (x, w)  b = local.Dense (a, w)  c = Concat <axis = 0> (a, b)
        y = local.Dense (c, w)
    }
    <domain: "local", opset_import: ["" : 21]> Dense (x, w) => (y) { y = MatMul (x, w) }""")
    assert (found.macs, found.parameters) == ("16*n", 4)
    assert [(p.name, p.parameters, p.macs) for p in found.operators] == [("MatMul", 4, "16*n")]


def test_calls_that_double_at_each_level_are_not_walked_one_by_one():
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    levels = "".join(
        f"{header} F{n} (x) => (y) {{ t = local.F{n - 1} (x) y = local.F{n - 1} (t) }}"
        for n in range(1, 41)
    )
    first = f"{header} F0 (x) => (y) {{ y = MatMul (x, x) }}"
    assert cost(f"g (float[2,2] x) => (y) {{ y = local.F40 (x) }} {first} {levels}").macs == 8 << 40


BRANCHES = """g (float[n,4] x, float[4,4] w, bool flag) => (y) <int64[1] nine = {9}> {
    rows = Shape <end = 1> (x)  long = Greater (rows, nine)
    y = If (%s) <
        then_branch = t () => (b) { a = MatMul (x, w)  b = MatMul (a, w) },
        else_branch = e () => (c) { c = MatMul (x, w) }
    >
}"""


def test_a_branch_that_data_chooses_counts_as_the_costlier():
    found = cost(BRANCHES % "flag")
    assert found.macs == "32*n"
    assert "costlier branch" in found.notes[0]


@pytest.mark.parametrize(("n", "macs"), [(9, 9 * 16), (10, 10 * 32)])
def test_a_branch_that_sizes_choose_is_exact(n, macs):
    assert cost(BRANCHES % "long", n=n).macs == macs
    assert eval(cost(BRANCHES % "long").macs, {"n": n}) == macs


LOOP = """g (float[n,4] x, float[4,4] w, int64 asked) => (y)
    <int64 five = {5}, int64[1] zero = {0}, int64 first = {0}> {
    dims = Shape (x)  rows = Gather (dims, first)
    y = Loop (%s, "", x) <body = b (int64 i, bool on, h) => (bool again, next) {
        again = Identity (on)
        %s
    }>
}"""
STEP = "next = MatMul (h, w)"
PREFIX = """end = Unsqueeze (i, zero)  seen = Slice (x, zero, end, zero)  p = MatMul (seen, w)
    s = ReduceSum (p, zero)  next = Add (h, s)"""


def test_a_loop_counts_once_for_each_iteration():
    assert cost(LOOP % ("five", STEP)).macs == "80*n"
    assert cost(LOOP % ("rows", STEP)).macs == "16*n*n"
    asked = cost(LOOP % ("asked", STEP))
    assert asked.macs == "16*n*_n2"
    assert "`_n2` depends on data" in asked.notes[0]


def test_work_that_grows_with_the_iteration_is_summed():
    assert cost(LOOP % ("rows", PREFIX), n=6).macs == 16 * (0 + 1 + 2 + 3 + 4 + 5)
    assert eval(cost(LOOP % ("rows", PREFIX)).macs, {"n": 6}) == 240


def test_work_that_data_changes_in_each_iteration_is_not_multiplied():
    body = "z = NonZero (h)  f = Cast <to = 1> (z)  t = Transpose (f)  p = MatMul (f, t)"
    found = cost(LOOP % ("five", f"{body}  {STEP}"))
    assert found.macs is None
    assert "from one iteration to the next" in found.uncounted[0].reason


def test_a_scan_counts_once_for_each_step():
    found = cost("""g (float[1,4] h, float[t,4,4] ws) => (y) {
        y = Scan <num_scan_inputs = 1, body = b (s, w) => (n) { n = MatMul (s, w) }> (h, ws)
    }""")
    assert found.macs == "16*t"


def test_what_cannot_be_counted_is_said_and_leaves_no_total():
    found = cost("""g (float[5,3] x, float[3,3] w) => (y) {
        p = MatMul (x, w)  [own] q = acme.Secret (p)  [after] y = MatMul (q, w)
    }""")
    report = to_json(found)
    assert (report["macs"], report["at_least"]["macs"]) == (None, 45)
    assert [(e.location.node, e.reason) for e in found.uncounted if e.figure == "macs"] == [
        ("own", "there is no formula for Secret"),
        ("after", "a shape is not known"),
    ]


@pytest.mark.parametrize(
    ("formula", "macs"), [(", macs=lambda n: 3 * n.result.size", 18), ("", None)]
)
def test_a_custom_operator_is_counted_if_it_says_how(tmp_path, formula, macs):
    (file := tmp_path / "ops.py").write_text(
        f"from onnxdoctor.extend import op\n@op('Blur', domain='acme'{formula})\n"
        "def blur(node, x):\n    return x\n"
    )
    model = single("acme.Blur", "float[2,3]")
    assert infer(model, Settings(custom_ops=(file,)), cost=True).cost.macs == macs


def test_scales_shapes_and_scalars_are_stored_but_are_no_parameters():
    found = cost("""g (float[n,2] x) => (y) <
        int8[2,3] w = {1, 2, 3, 4, 5, 6}, float[3] scale = {1, 1, 1}, int8[3] zero = {0, 0, 0},
        int32[3] bias = {1, 2, 3}, int64[1] flat = {-1}, float half = {0.5}
    > {
        wide = DequantizeLinear (w, scale, zero)  b = DequantizeLinear <axis = 0> (bias, scale)
        p = Gemm (x, wide, b)  q = Mul (p, half)  y = Reshape (q, flat)
    }""")
    assert found.parameters == 9
    assert found.weight_bytes_by_type == {"float32": 16, "int32": 12, "int8": 9, "int64": 8}
    assert found.weight_bytes == 45


def test_packed_weights_count_one_by_one():
    packed = f"uint8[1,1,8] = {{{', '.join('0' * 8)}}}"
    call = f"{MS}MatMulNBits <K = 16, N = 1, bits = 4, block_size = 16>"
    found = cost(single(call, "float[n,16]", packed, "float[1] = {1}"))
    assert (found.parameters, found.weight_bytes) == (16, 12)


def test_the_peak_is_of_what_is_alive_at_once():
    found = cost("""g (float[n,8] x) => (y) <int64[1] flat = {-1}> {
        a = Relu (x)  b = Neg (a)  [wide] c = Concat <axis = 1> (a, b)  y = Reshape (c, flat)
    }""")
    assert (found.peak_activation_bytes, found.peak_at.node) == ("128*n", "wide")


def test_a_peak_that_moves_with_the_sizes_is_a_maximum():
    model = """g (float[n,8] x) => (y) {
        a = Relu (x)  t = Transpose (a)  s = MatMul (a, t)  m = Softmax (s)  y = ReduceMax (m)
    }"""
    assert cost(model).peak_activation_bytes == "n*max(4*n + 64, 8*n)"
    assert [cost(model, n=n).peak_activation_bytes for n in (2, 100)] == [144, 80_000]


@pytest.mark.parametrize("pins", [{}, {"batch": 4}, {"batch": 4, "past": 0, "seq": 9}])
def test_the_cache_per_token_is_for_one_sequence(pins):
    kind = "float16[batch,3,{},8]".format
    found = cost(
        f"""g ({kind("seq")} x, {kind("past")} past_key, {kind("past")} past_value) => (k, v) {{
            k = Concat <axis = 2> (past_key, x)  v = Concat <axis = 2> (past_value, x)
        }}""",
        **pins,
    )
    assert found.cache_bytes_per_token == 2 * 3 * 8 * 2


def test_what_a_mask_fills_with_is_no_parameter():
    model = """g (bool[n,3] keep, float[n,3] x) => (y)
        <float[3] bias = {1, 2, 3}, float[1] lowest = {-10000}> {
        s = Add (x, bias)  y = Where (keep, s, lowest) }"""
    assert cost(model).parameters == 3
