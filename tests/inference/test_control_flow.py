"""If, Loop, Scan, SequenceMap and functions."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import onnx.parser
import pytest

import onnxdoctor
from onnxdoctor import TensorType
from tests.support import check, errors, infer

LOCAL = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'


def shapes(source, *names):
    result = infer(source)
    assert result.errors == []
    return [str(result.values[name]) for name in names]


def test_a_known_condition_takes_its_branch_and_the_other_cannot_fail():
    model = """g (float[N,3] x) => (float[N,3] y) <int64[1] one = {1}> {
        width = Shape <start = 1> (x)
        thin = Equal (width, one)
        y = If (thin) <then_branch = t () => (a) { a = Squeeze (x, one) },
                       else_branch = e () => (b) { b = Identity (x) }>
    }"""
    assert shapes(model, "y") == ["float32[N, 3]"]
    assert [(d.rule, d.severity) for d in check(model).diagnostics] == [("dead-branch", "warning")]


def test_branches_on_a_size_join_exactly():
    assert shapes(
        """g (float[N] x) => (y) <int64[1] zero = {0}, int64[1] eight = {8}> {
        n = Shape (x)
        long = Greater (n, eight)
        y = If (long) <then_branch = t () => (a) { a = Slice (x, zero, eight) },
                       else_branch = e () => (b) { b = Identity (x) }>
    }""",
        "y",
    ) == ["float32[min(N, 8)]"]


def test_what_a_branch_learns_of_a_size_does_not_leave_it():
    assert shapes(
        """g (bool c, float[N] x, float[8] limit) => (z) <int64[1] zero = {0}, int64[1] eight = {8}> {
        y = If (c) <then_branch = t () => (a) { n = Shape (x) k, i = TopK (limit, n) a = Abs (x) },
                    else_branch = e () => (b) { b = Identity (x) }>
        z = Slice (y, zero, eight)
    }""",
        "z",
    ) == ["float32[min(N, 8)]"]


def test_a_fault_in_a_branch_that_data_chooses_is_an_error_with_its_path():
    (found,) = check("""g (bool c, float[2] x, float[3] w) => (y) {
        [choose] y = If (c) <then_branch = t () => (a) { [bad] a = Add (x, w) },
                             else_branch = e () => (b) { b = Identity (x) }>
    }""").errors
    assert (found.location.graph, found.location.node) == ("main/choose/then_branch", "bad")


LOOP = """g (float[T,4] x, bool keep) => (grown, stacked, items) <bool yes = {1}, int64[1] first = {0}> {
    shape = Shape <end = 1> (x)
    trips = Squeeze (shape)
    start = ReduceSum (x, first)
    empty = SequenceEmpty ()
    [loop] grown, items, stacked = Loop (trips, yes, start, empty) <body = b (int64 i, bool go, s, l) => (more, t, m, row) {
        more = Identity (CONDITION)
        row = Gather (x, i)
        t = Concat <axis = 0> (s, start)
        m = SequenceInsert (l, row)
    }>
}"""


def test_a_loops_outputs_follow_the_trip_count():
    assert shapes(LOOP.replace("CONDITION", "go"), "grown", "stacked", "items") == [
        "float32[T + 1, 4]",
        "float32[T, 4]",
        "sequence<float32[4]> of T",
    ]


def test_a_loop_that_may_stop_early_has_one_name_for_its_trips():
    result = infer(LOOP.replace("CONDITION", "keep"))
    trips = result.values["stacked"].shape[0]
    assert trips.startswith("_")
    assert result.values["grown"].shape == (f"{trips} + 1", 4)
    assert result.subgraphs["main/loop/body"]["row"] == TensorType("float32", (4,))


def test_a_fault_of_the_first_iteration_survives_widening():
    assert errors("""g (int64 n, float[2] x, float[3] w) => (y) {
        y = Loop (n, , x) <body = b (int64 i, bool go, s) => (more, t) {
            more = Identity (go)
            [bad] u = Add (s, w)
            t = Concat <axis = 0> (u, u)
        }>
    }""") == [("broadcast", "bad")]


def test_a_fault_of_the_last_iteration_is_found():
    model = """g (float[4] x) => (y) <int64 n = {TRIPS}> {
        y = Loop (n, "") <body = b (int64 i, bool go) => (more, t) { more = Identity (go) [pick] t = Gather (x, i) }>
    }"""
    assert errors(model.replace("TRIPS", "4")) == []
    assert errors(model.replace("TRIPS", "5")) == [("index-range", "pick")]


@pytest.mark.parametrize(
    "node",
    [
        "y, z = Loop (n, , x) <body = b (int64 i, bool go, s) => (more, t, "
        "o) { more = Identity (go) t = Concat <axis = 0> (s, x) o = Abs (t) }>",
        "y = Scan (x, rows) <num_scan_inputs = 1, body = b (s, "
        "r) => (t) { t = Concat <axis = 0> (s, r) }>",
    ],
)
def test_what_is_stacked_or_scanned_cannot_change_shape(node):
    model = f"g (float[2] x, float[3,2] rows) => (y) <int64 n = {{3}}> {{ [n] {node} }}"
    assert errors(model) == [("subgraph-signature", "n")]


def test_scan_moves_its_axes():
    assert shapes(
        """g (float[3] s, float[3,T] x) => (last, all) {
        last, all = Scan (s, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [-1],
            body = b (p, q) => (r, o) { r = Add (p, q) o = Concat <axis = 0> (r, r) }>
    }""",
        "last",
        "all",
    ) == ["float32[3]", "float32[6, T]"]


def test_a_body_that_declares_another_type_is_one_error_at_its_node():
    assert errors("""g (float[3] s, int32[T,3] x) => (last) {
        [scan] last = Scan (s, x) <num_scan_inputs = 1, body = b (float[3] p, float[3] q) => (r) { r = Add (p, q) }>
    }""") == [("declared-type", "scan")]


WRAP = (
    f"{LOCAL} Wrap <kind> (t) => (s) "
    f"{{ [init] e = SequenceEmpty <dtype: int = @kind> () [put] s = SequenceInsert (e, t) }}"
)


@pytest.mark.parametrize(
    "model",
    [
        "g (double[2] x) => (seq(double[2]) s) "
        "{ [init] e = SequenceEmpty () [put] s = SequenceInsert (e, x) }",
        "g (double[2] x) => (s) <seq(double[2]) e> "
        "{ [init] e = SequenceEmpty () [put] s = SequenceInsert (e, x) }",
        """g (int64 n, double[2] x) => (seq(double[2]) s) { [init] e = SequenceEmpty ()
            s = Loop (n, , e) <body = b (int64 i, bool go, seq(double[2]) l) => (more, seq(double[2]) m) {
                more = Identity (go) [put] m = SequenceInsert (l, x) }> }""",
        """g (bool c, double[2] x) => (s) { [init] e = SequenceEmpty ()
            k = If (c) <then_branch = t () => (a) { a = Identity (e) }, else_branch = f () => (b) { b = Identity (e) }>
            [put] s = SequenceInsert (k, x) }""",
        """g (seq(double[2]) xs) => (s) { [init] e = SequenceEmpty ()
            s = SequenceMap (xs) <body = b (x) => (y) { [put] m = SequenceInsert (e, x) y = SequenceLength (m) }> }""",
        f"g (double[2] x) => (s) {{ s = local.Wrap <kind = 1> (x) }} {WRAP}",
        f"g (double[2] x) => (s, t) {{ s = local.Wrap (x) t = local.Wrap (x) }} {WRAP}",
    ],
    ids=["direct", "annotated", "loop", "if", "map", "linked", "unset"],
)
def test_a_wrong_insert_is_traced_back_to_the_empty_sequence(model):
    (found,) = check(model).errors
    assert (found.rule, found.location.node) == ("sequence-elem-type", "put")
    assert found.message == "cannot insert float64 into a sequence of float32"
    assert found.related[0].location.node == "init"


def test_a_function_is_inferred_for_each_call():
    assert shapes(
        f"""g (float[N,3] x, int64[2,5] n) => (a, b) {{
        a = local.Twice (x)
        b = local.Twice <along = 1> (n)
    }} {LOCAL} Twice <along: int = 0> (t) => (u) {{ u = Concat <axis: int = @along> (t, t) }}""",
        "a",
        "b",
    ) == ["float32[2*N, 3]", "int64[2, 10]"]


def test_an_input_that_a_call_leaves_out_is_absent():
    quantize = f"{LOCAL} Q (t, scale, zero) => (q) {{ q = QuantizeLinear (t, scale, zero) }}"
    model = (
        "g (float[2] x, float s, int8 z) => (a, "
        f"b) {{ a = local.Q (x, s) b = local.Q (x, s, z) }} {quantize}"
    )
    assert shapes(model, "a", "b") == ["uint8[2]", "int8[2]"]


def test_two_calls_do_not_share_a_size_that_data_decides():
    first, second = shapes(
        f"""g (float[4] x, float[4] y) => (a, b) {{ a = local.Find (x) b = local.Find (y) }}
        {LOCAL} Find (t) => (u) {{ u = NonZero (t) }}""",
        "a",
        "b",
    )
    assert first != second


def test_calls_that_double_at_each_level_are_not_inlined():
    levels = "".join(
        f"{LOCAL} F{n + 1} (a) => (c) {{ b = local.F{n} (a) c = local.F{n} (b) }}"
        for n in range(40)
    )
    model = (
        f"g (float[N] x) => (y) {{ y = local.F40 (x) }} {LOCAL} F0 (a) => (b) {{ b = Neg (a) }} "
        f"{levels}"
    )
    assert shapes(model, "y") == ["float32[N]"]


def test_a_function_that_nothing_calls_is_checked_too():
    unused = f"{LOCAL} F (a) => (b) {{ [bad] b = Transpose <perm = [0, 0]> (a) }}"
    assert errors(f"g (float[2] x) => (y) {{ y = Abs (x) }} {unused}") == [
        ("transpose-perm", "bad")
    ]


def test_one_function_can_be_inferred_from_types_and_attributes():
    function = onnx.parser.parse_function(
        f"{LOCAL} F <to> (x, low) => (y) {{ c = Clip (x, low) y = Cast <to: int = @to> (c) }}"
    )
    result = onnxdoctor.infer_function(function, [TensorType("float32", ("N", 2)), None], {"to": 7})
    assert [result.values[name] for name in result.outputs] == [TensorType("int64", ("N", 2))]
    wrong = onnxdoctor.infer_function(function, [TensorType("string", (2,))], {"to": 7})
    assert [d.rule for d in wrong.errors] == ["type-constraint"]
