import numpy as np
import pytest

from onnxdoctor.comparison.judge import compare
from onnxdoctor.model.reader import read
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.stepper import Stepper
from tests.support import parse

ATTENTION = """g (float[2,2] x, bool[2,2] open) => (float[2,2] y)
<float fill = {-inf}, float nine = {9}> {
  [mask] masked = Where (open, x, fill)
  [soft] weights = Softmax (masked)
  %s
}"""
OPEN = ("--input", "open=[[true,false],[true,true]]")


def notes(entry):
    return " ".join(note["message"] for note in entry["diagnostics"][0]["related"])


def test_a_failure_is_at_the_users_node_with_its_operands(run, backend):
    graph = """g (float[a,b] x, float[c,d] w, float[d] bias) => (float[a,d] y) {
      [product] p = MatMul (x, w)
      y = Add (p, bias)
    }"""
    entry = run(graph, *backend, "--input", "x=[[1,2]]", "--input", "w=[[1],[2],[3]]")
    assert entry["found"] == [("run-failed", "product")]
    (found,) = entry["diagnostics"]
    assert "the inner sizes are 2 and 3" in found["message"]
    assert [o["type"] for o in found["operands"]] == [
        "float32[1, 2] = [1, 2]",
        "float32[3, 1] = [1, 2, 3]",
    ]
    assert "::" not in notes(entry)


def test_a_model_that_does_not_load_gets_the_static_cause(run):
    entry = run("g (float[2,3] x) => (y) { [swap] y = Transpose <perm = [0, 0]> (x) }")
    assert entry["found"] == [("transpose-perm", "swap")]


def test_a_selection_for_check_does_not_hide_a_failed_run(run, folder):
    (folder / "onnxdoctor.toml").write_text('select = ["hygiene"]')
    entry = run("g (float[1] x) => (float[1] y) { y = Log (x) }", "--input", "x=[-1]")
    assert entry["status"] == "failed"
    (folder / "onnxdoctor.toml").write_text('ignore = ["non-finite-output"]')
    assert run(folder / "model.onnxtxt", "--input", "x=[-1]")["found"] == []


def test_a_fault_that_the_backend_lets_pass_is_a_warning(run):
    graph = "g (int64[2] a, int32[2] b) => (int64[4] y) { [join] y = Concat <axis = 0> (a, b) }"
    assert run(graph, "--backend", "reference")["found"] == [("tolerated-fault", "join")]


def test_a_nan_behind_a_mask_is_blamed_on_its_own_node(run, backend):
    planted = "low = Sub (weights, nine) [root] bad = Sqrt (low) y = Neg (bad)"
    entry = run(ATTENTION % planted, *backend, *OPEN)
    assert entry["found"] == [("non-finite-output", "root")]
    assert entry["diagnostics"][0]["message"].startswith("Sqrt(-8) gives NaN")
    assert entry["statistics"]["y"]["nan"] == 4


def test_a_mask_is_no_finding_even_in_an_output(run):
    assert run(ATTENTION % "y = Neg (weights)", *OPEN)["found"] == []
    entry = run(ATTENTION % "y = Div (masked, nine)", *OPEN)
    assert (entry["found"], entry["statistics"]["y"]["inf"]) == ([], 1)


def test_a_row_that_is_all_masked_is_blamed_on_the_softmax(run):
    entry = run(ATTENTION % "y = Neg (weights)", "--input", "open=[[false,false],[true,true]]")
    assert entry["found"] == [("non-finite-output", "soft")]
    assert "looks like a mask" in notes(entry)


def test_an_overflow_beside_a_mask_is_blamed_for_the_nan_that_follows(run):
    entry = run(
        """g (float[2] x) => (float[2] y) <float[2] mask = {0, -inf}> {
      [grow] big = Exp (x)
      scores = Add (mask, big)
      [soft] y = Softmax (scores)
    }""",
        "--input",
        "x=[100,1]",
    )
    assert entry["found"] == [("non-finite-output", "grow")]
    assert "`soft` turns the Inf into NaN" in notes(entry)


def test_a_nan_that_is_not_selected_is_not_blamed(run):
    entry = run(
        """g (float[2] x) => (float[2] y) <float zero = {0}> {
      [harmless] a = Sqrt (x)
      [guilty] b = Log (x)
      good = Greater (x, zero)
      y = Where (good, a, b)
    }""",
        "--input",
        "x=[4,-1]",
    )
    assert entry["found"] == [("non-finite-output", "guilty")]


def test_a_nan_is_followed_into_a_loop_an_if_and_a_function(run, backend):
    entry = run(
        """g (float[1] x) => (float[?,1] rows) <int64 n = {5}, bool yes = {1}, float one = {1}> {
      [count] last, rows = Loop (n, yes, x) <body = b (int64 i, bool go, float[1] a)
          => (bool more, float[1] less, float[1] row) {
        more = Identity (go)
        less = Sub (a, one)
        row = If (go) <then_branch = t () => (float[1] r) { [call] r = local.Root (less) },
                       else_branch = e () => (float[1] s) { s = Identity (less) }>
      }>
    }
    <domain: "local", opset_import: ["" : 21]>
    Root (v) => (w) { [root] w = Sqrt (v) }""",
        *backend,
        "--input",
        "x=[2.5]",
    )
    assert entry["found"] == [("non-finite-output", "root")]
    assert notes(entry) == "in iteration 2 of Loop `count` in the call by Root `call`"


@pytest.mark.parametrize(("x", "blamed"), [('["NaN",1,2]', "x"), ("[0,1,2]", "w")])
def test_a_nan_that_was_given_is_blamed_on_no_node(run, x, blamed):
    weight = "{1, 2, 3}" if blamed == "x" else "{1, 2, nan}"
    graph = f"g (float[3] x) => (float[3] y) <float[3] w = {weight}> {{ y = Add (x, w) }}"
    (found,) = run(graph, "--input", f"x={x}")["diagnostics"]
    assert (found["location"]["op_type"], found["location"]["value"]) == (None, blamed)


def test_a_nan_of_negative_generated_inputs_is_a_warning(run):
    graph = "g (float[30] x) => (float[30] y) { [log] y = Log (x) }"
    assert run(graph)["found"] == [("generated-inputs", "log")]


NORM = """g (float16[1,2] x) => (float16[1,2] y) {
  [square] s = Mul (x, x)
  [mean] m = ReduceMean (s)
  [root] r = Sqrt (m)
  [scale] y = Div (x, r)
}"""


def test_a_hidden_float16_overflow_names_the_nodes_to_keep(run):
    entry = run(NORM, "--input", "x=[[600,-500]]")
    assert (entry["status"], entry["found"]) == ("ok", [("float16-overflow", "square")])
    assert entry["statistics"]["y"]["max"] == 0  # as on a GPU; the CPU provider hides it
    keep = "keep Mul `square`, ReduceMean `mean` and Sqrt `root` in float32"
    assert entry["diagnostics"][0]["help"] == keep
    assert run(NORM, "--input", "x=[[6,-5]]")["found"] == []


def test_a_float16_mask_that_overflows_is_harmless(run):
    graph = """g (float16[2] x, float16[2] bias) => (float16[2] y) {
      s = Add (x, bias)
      y = Softmax (s)
    }"""
    assert run(graph, "--input", "x=[1,-50]", "--input", "bias=[0,-65504]")["found"] == []


def test_an_output_is_held_to_its_declaration(run):
    graph = "g (float[6] x, int64[2] s) => (float[2,3] y) { [fold] y = Reshape (x, s) }"
    assert run(graph, "--input", "s=[3,2]")["found"] == [("output-type", "fold")]
    graph = "g (float[n] x) => (float[n] y) { [join] y = Concat <axis = 0> (x, x) }"
    assert run(graph)["found"] == [("output-shape", "join")]


def test_an_output_is_held_to_inference(run, folder):
    (folder / "ops.py").write_text(
        "from onnx.reference.op_run import OpRun\n"
        "class Neg(OpRun):\n    def _run(self, x):\n        return (x[1:],)"
    )
    graph = "g (float[n] x) => (float[?] y) { y = Neg (x) }"
    (found,) = run(graph, "--backend", "reference", "--custom-ops", "ops.py")["diagnostics"]
    assert "by inference" in found["message"]


@pytest.mark.parametrize("rows", [0, 3])
def test_stepping_gives_what_a_whole_run_gives(rows):
    model = read(
        parse("""g (float[2,3] x, float[2] start, int64 n) => (sum, sums, last, all) {
      sum, sums = Scan <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
          scan_output_axes = [1], body = s (float[2] a, float[2] b) => (float[2] c, float[2] d) {
        c = Add (a, b)
        d = Mul (c, start)
      }> (start, x)
      last, all = Loop (n, "", sum) <body = l (int64 i, bool go, float[2] v)
          => (bool more, float[2] w, int64 j) {
        more = Identity (go)
        w = Add (v, start)
        j = Identity (i)
      }>
    }""")
    )
    feeds = {
        "x": np.float32([[1, 2, 3], [4, 5, 6]]),
        "start": np.float32([2, 3]),
        "n": np.array(rows),
    }
    with Runner(model) as runner:
        whole, stepper = runner.run(feeds).values, Stepper(runner)
        assert sum(1 for _ in stepper.steps(feeds)) == 2 + 2 * 3 + 3 * rows
    assert len(whole) == 4
    for name, value in whole.items():
        assert compare(stepper.outputs[name].value, value).detail == "", name


def test_a_fault_that_has_a_fix_is_reported_when_the_model_does_not_load(doctor, save):
    path = save("g (float[2, 3] x) => (float[1, 3] y) { y = ReduceMean <axes = [0]> (x) }")
    outcome = doctor("run", path, "--output-format", "concise")
    assert outcome.exit_code == 1 and "error[attribute-became-input]" in outcome.stdout


def test_a_cast_does_not_hide_a_collapsed_output(run):
    model = """g (float[8] x) => (float[8] y) <float scale = {100}, int8 zero = {0}> {
        q = QuantizeLinear (x, scale, zero)  [n] y = Cast <to = 1> (q) }"""
    assert run(model, "--select", "collapsed-output")["found"] == [("collapsed-output", "n")]
