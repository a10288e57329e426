import json
import platform
import shlex
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onnxdoctor.reduce.minimising import minimise
from tests.support import SHARED, needs_shared, parse

AROUND = """g (float[N,3,4] x) => (float[?,?,?] y, float[N,3,4] other) {
    a = Abs (x)
    b = Neg (a)
    %s
    d = Tanh (c)
    y = Neg (d)
    other = Sin (x)
}"""
SPOILED = AROUND % "[bad] c = Transpose <perm = [0, 1, 1]> (b)"
HEALTHY = AROUND % "c = Cos (b)"


@pytest.fixture
def reduce(doctor, save):
    """Reduces, holds the printed command to its word, and gives the report with the operators."""

    def run(model, *options):
        path = save(model) if not isinstance(model, str) or "=>" in model else model
        done = doctor("reduce", path, "-o", "small.onnx", *options, "--output-format", "json")
        assert done.exit_code == 0, done.output
        found = json.loads(done.stdout)["reduction"]
        program, *arguments = shlex.split(found["command"])
        if program == "onnxdoctor":
            assert doctor(*arguments).exit_code == 1
        return found | {"ops": [node.op_type for node in onnx.load("small.onnx").graph.node]}

    return run


@given(st.integers(1, 60), st.data())
def test_minimising_keeps_exactly_what_matters(count, data):
    needed = data.draw(st.sets(st.integers(0, count - 1), max_size=4))
    assert minimise(range(count), lambda kept: needed <= {*kept}) == sorted(needed)


def test_a_check_error_is_cut_out_with_its_real_operand(reduce):
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    found = reduce(SPOILED, "--input", f"x={x.tolist()}")
    assert (found["ops"], found["fault"]["rule"]) == (["Transpose"], "transpose-perm")
    assert "Transpose <perm: ints = [0, 1, 1]> (b)" in found["text"]
    np.testing.assert_array_equal(np.load(found["inputs"])["b"], -x)


def test_the_fault_that_was_chosen_is_the_one_that_is_kept(reduce):
    two = SPOILED.replace("Sin (x)", "Softmax <axis = 7> (x)")
    assert reduce(two)["ops"] == ["Transpose"]
    assert reduce(two, "--rule", "axis")["ops"] == ["Softmax"]


def test_a_nan_is_kept_where_it_is_made_not_where_it_is_passed_on(reduce):
    found = reduce(AROUND % "[bad] c = Log (b)")
    assert (found["ops"], found["fault"]["kind"]) == (["Log"], "run")


def test_a_failed_run(reduce):
    graph = """g (float[4] x, int64[1] i) => (float[1] y) {
        j = Mul (i, i) a = Relu (x) [pick] b = Gather (a, j) y = Neg (b) }"""
    found = reduce(graph, "--input", "i=[3]")
    assert (found["ops"], np.load(found["inputs"])["j"].tolist()) == (["Gather"], [9])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there does this division trap")
def test_a_crash(reduce):
    graph = """g (int64[1] x, int64[1] k) => (int64[1] y) {
        a = Identity (x) b = Neg (k) [div] c = Div (a, b) y = Abs (c) }"""
    found = reduce(graph, "--input", f"x=[{-(2**63)}]", "--input", "k=[1]")
    assert (found["ops"], found["fault"]["rule"]) == (["Div"], "crashed")


def test_an_optimiser_fault_keeps_the_nodes_that_are_fused(reduce):
    graph = """g (int64[1] a, int64[1] b, float[2] f) => (int64[1] y, float[2] h) {
        x = Abs (a) z = Add (b, b) one = Constant <value = int64 {1}> ()
        r = Div (one, x) m = Mul (r, z) s = Sub (m, b) y = Neg (s) e = Relu (f) h = Tanh (e) }"""
    levels = ("--optimization", "none", "--optimization", "all")
    found = reduce(graph, *levels, "--input", "a=[-2]", "--input", "b=[5]")
    assert found["ops"] == ["Div", "Mul"]
    assert "it is 5, not 0; they agree with DivMulFusion" in found["fault"]["message"]


def test_a_disagreement_of_two_backends(reduce):
    model = parse(AROUND % "c = Softmax (b)", 11)
    assert reduce(model, "--backend", "onnxruntime", "--backend", "reference")["ops"] == ["Softmax"]


@pytest.mark.parametrize(
    "wrapper",
    [
        """t = Constant <value = bool {1}> () c = If (t) <
            then_branch = p () => (float[N,3,4] q) { u = Sin (b) v = Log (b) q = Add (u, v) },
            else_branch = r () => (float[N,3,4] s) { s = Cos (b) }>""",
        """n = Constant <value = int64 {2}> () c = Loop (n, "", b) <body =
            l (int64 i, bool go, float[N,3,4] v) => (bool on, float[N,3,4] w) {
                on = Identity (go) u = Log (v) w = Neg (u) }>""",
        """c = Scan (b) <num_scan_inputs = 1, body =
            s (float[3,4] row) => (float[3,4] w) { u = Log (row) w = Neg (u) }>""",
        "c = local.F <alpha = 0.5> (b)",
    ],
)
def test_a_fault_is_lifted_out_of_its_body(reduce, wrapper):
    function = """<domain: "local", opset_import: ["" : 21]>
        F <alpha> (p) => (y) { a = Elu <alpha: float = @alpha> (p) b = Log (a) y = Neg (b) }"""
    found = reduce(AROUND % wrapper + (function if "local" in wrapper else ""))
    assert (found["ops"], found["nodes_after"]) == (["Log"], 1)


def test_a_loop_that_fails_late_is_thinned_out(reduce):
    graph = """g (float[2] x) => (float[?] y) <int64 n = {5}> {
        y = Loop (n, "") <body = l (int64 i, bool go) => (bool on, float w) {
            on = Identity (go) a = Sin (x) b = Cos (a) [pick] c = Gather (b, i) w = Neg (c) }> }"""
    found = reduce(graph)
    assert (found["ops"], found["nodes_after"]) == (["Loop"], 4)


def test_a_command_of_the_users(reduce, save):
    script = save(
        b"import sys\n"
        b"data = open(sys.argv[1], 'rb').read()\n"
        b"if b'Tanh' not in data: sys.exit('some other trouble')\n"
        b"if b'Cos' in data: sys.exit('cannot lower Cos')\n",
        "my test.py",
    )
    command = shlex.join([sys.executable, "-S", str(script)])
    found = reduce(HEALTHY, "--test", command, "--match", "cannot lower")
    assert found["ops"] == ["Cos", "Tanh"]
    assert found["command"] == f"{command} small.onnx"


def test_external_weights_move_into_the_reduced_model(reduce, folder):
    model = parse(AROUND % "[bad] c = MatMul (b, w)")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((5, 900), "f"), "w"))
    onnx.save(model, "large.onnx", save_as_external_data=True, location="large.data")
    reduce("large.onnx")
    (folder / "large.data").unlink()
    assert onnx.numpy_helper.to_array(onnx.load("small.onnx").graph.initializer[0]).sum() == 4500


def test_a_file_beside_the_output_is_not_overwritten(reduce, save):
    mine = save(b"mine", "small.inputs.npz")
    assert reduce(SPOILED)["inputs"] == reduce(SPOILED)["inputs"] == "small.inputs-2.npz"
    assert mine.read_bytes() == b"mine"


def test_the_report_at_a_terminal(doctor, save):
    lines = doctor("reduce", save(SPOILED), "-o", "my small.onnx").stdout.splitlines()
    assert lines[0].startswith("model.onnxtxt: 6 nodes → 1")
    assert "  reproduce: onnxdoctor check 'my small.onnx'" in lines


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "there is no fault to keep"),
        (["--optimization", "none", "--optimization", "all"], "the two agree"),
        (["--test", shlex.join([sys.executable, "-S", "-c", ""])], "exits 0 on this model"),
        (["--test", "./no-such-program"], "cannot be run"),
        (["--test", "x", "--match", "("], "not a regular expression"),
        (["--test", "x", "--fault", "run"], "choose one fault"),
        (["--rule", "transpose-prem"], "did you mean `transpose-perm`"),
        (["--dim", "M=2"], "no dimension named `M`"),
        (["-o", "model.onnxtxt"], "choose another name"),
        (["-o", "nowhere/small.onnx"], "folder does not exist"),
    ],
)
def test_a_refusal_writes_nothing(doctor, save, folder, options, said):
    done = doctor("reduce", save(HEALTHY), "-o", "small.onnx", *options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in " ".join(done.stderr.split())
    assert [path.name for path in folder.iterdir()] == ["model.onnxtxt"]


def test_a_file_that_is_no_model_is_a_finding(doctor, save):
    done = doctor("reduce", save(b"<html></html>"), "-o", "small.onnx")
    assert done.exit_code == 1
    assert "unreadable-model" in done.stdout


@needs_shared
def test_a_spoiled_transpose_in_a_real_export(reduce):
    model = onnx.load(SHARED / "zoo" / "bert_ts.onnx")
    [*_, node] = (node for node in model.graph.node if node.op_type == "Transpose")
    node.attribute[0].ints[0] = node.attribute[0].ints[1]
    assert reduce(model)["ops"] == ["Transpose"]
