"""Mixed precision, judged by the reference evaluator: numpy rounds every float16 result."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.repair.reference import Reference
from onnxdoctor.repair.search import cheapest
from onnxdoctor.repair.workspace import OutOfTimeError, Workspace
from tests.support import parse

RANDOM = np.random.default_rng(0)
HALF = ("--precision", "float16")
NORMED = """g (float[batch,64] x) => (float[batch,64] y)
  <float eps = {1e-12}, int64[1] last = {-1}> {
  [first] h = MatMul (x, w) [square] s = Mul (h, h) [mean] m = ReduceMean (s, last)
  [shift] e = Add (m, eps) [root] r = Sqrt (e) [divide] n = Div (h, r)
  [second] y = MatMul (n, w) }"""


def with_weights(model, **arrays):
    model = parse(model)
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in arrays.items())
    return model


def normed():
    return with_weights(NORMED, w=RANDOM.standard_normal((64, 64), np.float32))


def rows(scale, count=3):
    return [{"x": scale * RANDOM.standard_normal((2, 64), np.float32)} for _ in range(count)]


def error(a, b, feeds):
    with np.errstate(all="ignore"):
        ours, theirs = (np.float64(ReferenceEvaluator(m).run(None, feeds)[0]) for m in (a, b))
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def kept(done):
    return [place["node"] for place in done.steps[-1]["nodes"]]


def test_only_the_nodes_that_overflow_stay_in_float32(repair, samples):
    done = repair(model := normed(), *HALF, *samples(rows(100)))
    assert kept(done) == ["square", "mean", "shift", "root"]
    assert error(done.model, model, rows(100)[0]) < 0.005
    assert done.after["float16_share"] == 1
    assert done.after["size"] < 0.56 * done.before["size"]
    assert (done.standard["searched"], done.standard["held_out"]) == (2, 1)
    assert [done.model.graph.input, done.model.graph.output] == [
        model.graph.input,
        model.graph.output,
    ]


def test_nothing_is_kept_where_all_fits_and_an_epsilon_stays_above_zero(repair, samples):
    done = repair(normed(), *HALF, *samples(rows(1)))
    assert (kept(done), done.operators.count("Cast")) == ([], 2)
    assert (
        not ReferenceEvaluator(done.model).run(None, {"x": np.zeros((1, 64), np.float32)})[0].any()
    )


def test_there_is_headroom_for_other_inputs(repair):
    model = "g (float[1] x) => (float[1] y) { [square] s = Mul (x, x) [root] y = Sqrt (s) }"
    assert kept(repair(model, *HALF, "--input", "x=[200]")) == ["square", "root"]
    assert kept(repair(model, *HALF, "--input", "x=[100]")) == []


def test_a_spoilt_model_is_mended_and_a_sound_one_is_left(repair, samples):
    spoilt = repair(model := normed(), *HALF, "--input", f"x={rows(1)[0]['x'].tolist()}").model
    assert repair(spoilt).outcome == "healthy"
    large = rows(100)
    assert error(spoilt, model, large[0]) > 0.9
    done = repair(spoilt, *samples(large))
    assert error(done.model, model, large[0]) < 0.005
    assert done.before["outputs"]["y"]["relative_error"] > 0.9


def test_a_mask_is_clamped_and_keeps_nothing_in_float32(repair):
    model = parse("""g (float[2,4] x, bool[2,4] hidden) => (float[2,4] y)
      <float low = {-3.4e38}, float none = {0}> {
      bias = Where (hidden, low, none) masked = Add (x, bias) y = Softmax (masked) }""")
    hidden = [[False, True, True, False]] * 2
    done = repair(model, *HALF, "--input", f"hidden={np.int8(hidden).tolist()}")
    assert kept(done) == []
    assert (
        error(done.model, model, {"x": np.ones((2, 4), np.float32), "hidden": np.array(hidden)})
        < 1e-3
    )


def test_a_large_number_that_is_no_mask_is_not_clamped(repair):
    model = parse("""g (float[4] x) => (float[4] y) <float big = {1e6}, float small = {1e-6}> {
      [up] a = Mul (x, big) [down] b = Mul (a, small) y = Softmax (b) }""")
    done = repair(model, *HALF)
    assert error(done.model, model, {"x": np.float32([0, 1, 2, 3])}) < 0.01


def test_positions_stay_exact_past_what_the_samples_show(repair):
    model = parse("""g (int64[n] position, float[n] x) => (float[n] y) <float rate = {0.5}> {
      p = Cast <to = 1> (position) angle = Mul (p, rate) c = Cos (angle) y = Mul (x, c) }""")
    done = repair(model, *HALF, "--input", "position=[0,1,2]")
    assert (
        error(done.model, model, {"position": np.arange(4001, 4009), "x": np.ones(8, np.float32)})
        < 0.005
    )


def test_nodes_that_lose_by_rounding_are_found_by_trials(repair):
    model = parse("""g (float[8] x) => (float[8] y) <float k = {1000}> {
      [a] r = Tanh (x) [lift] s = Add (r, k) [lower] d = Sub (s, k) [b] y = Sin (d) }""")
    done = repair(model, *HALF)
    assert kept(done) == ["lift", "lower"]
    assert error(done.model, model, {"x": RANDOM.standard_normal(8, np.float32)}) < 0.005


def test_a_gate_that_the_interface_cannot_meet_gives_the_best_figure(repair):
    model = "g (float16[1] x) => (float16[1] y) { y = Mul (x, x) }"
    wide = parse(model.replace("float16", "float"))
    onnx.save(wide, "wide.onnx")
    done = repair(model, "--reference", "wide.onnx", "--max-error", 1e-6, "--input", "x=[1.1]")
    assert (done.exit, done.left) == (1, ["not-repaired"])
    x = np.float16(1.1)
    assert f"the error is {100 * abs(x * x / np.float64(x) ** 2 - 1):.2g}%" in done.said


def test_bodies_and_functions_are_converted_and_keep_their_own_interface(repair):
    model = with_weights(
        """g (float[2,64] x, bool flag) => (float[2,64] y)
          <int64 n = {2}, bool go = {1}> {
          a = Loop (n, go, x)
            <body = b (int64 i, bool c, float[2,64] v) => (bool d, float[2,64] u) {
            d = Identity (c) m = MatMul (v, w) u = Tanh (m) }>
          y = If (flag) <then_branch = t () => (float[2,64] p) { p = local.twice (a) },
                         else_branch = e () => (float[2,64] q) { q = Neg (a) }> }
        <domain: "local", opset_import: ["" : 21]> twice (v) => (u) { u = Add (v, v) }""",
        w=RANDOM.standard_normal((64, 64), np.float32) / 8,
    )
    done = repair(model, *HALF)
    assert done.model.graph.initializer[-1].data_type == TensorProto.FLOAT16
    assert done.after["float16_share"] == 1
    assert 0 < error(done.model, model, rows(1)[0] | {"flag": np.array(True)}) < 0.005


def test_noise_that_is_meant_does_not_keep_a_model_from_being_verified(repair):
    done = repair(
        "g (float[64] x) => (float[64] y) { n = RandomNormalLike (x) s = Add (x, n) y = Tanh (s) }",
        *HALF,
    )
    assert 0 < done.after["outputs"]["y"]["relative_error"] < 0.005
    assert not any(a.name == "seed" for node in done.model.graph.node for a in node.attribute)


def test_a_product_whose_result_is_too_large_is_scaled_and_stays_in_float16(repair, samples):
    done = repair(model := normed(), *HALF, *samples(rows(5000)))
    assert kept(done) == ["first/Mul_2", "square", "mean", "shift", "root", "divide"]
    assert done.after["float16_share"] == 1
    assert error(done.model, model, rows(5000)[0]) < 0.005


def test_a_fault_that_only_a_probe_shows_is_cured_before_the_conversion(repair):
    done = repair(
        "g (float[batch,4,1] x) => (float[batch,4] y) { s = Squeeze (x) y = Tanh (s) }", *HALF
    )
    assert [step["rule"] for step in done.steps] == ["sizes", "float16"]


def test_positions_stay_exact_inside_a_function(repair):
    done = repair(
        """g (int64[n] position) => (float[n] y) { y = local.wave (position) }
      <domain: "local", opset_import: ["" : 21]> wave (p) => (y) {
        f = Cast <to = 1> (p) y = Sin (f) }""",
        *HALF,
    )
    (y,) = ReferenceEvaluator(done.model).run(None, {"position": np.int64([3001])})
    assert y == pytest.approx(np.sin([3001]), abs=1e-3)


def test_a_bucket_that_was_converted_keeps_its_rounding(repair):
    model = parse("""g (int64[2] far, float16[2] x) => (int64[2] bucket, float16[2] y) {
      f = Cast <to = 10> (far) l = Log (f) q = Div (l, base) bucket = Cast <to = 7> (q)
      s = Mul (x, x) y = Div (s, x) }""")
    model.graph.initializer.append(numpy_helper.from_array(np.float16(np.log(2)), "base"))
    done = repair(model, "--input", "far=[2,4]", "--input", "x=[1000,2]")
    feeds = {"far": np.int64([2, 4]), "x": np.float16([1000, 2])}
    assert [out.tolist() for out in ReferenceEvaluator(done.model).run(None, feeds)] == [
        [1, 2],
        [1000, 2],
    ]


def test_an_input_with_a_default_keeps_its_type_and_a_limit_its_value(repair):
    model = with_weights(
        """g (float[2,64] x, float[64,64] w) => (float[2,64] y) <float most = {1e6}> {
          h = MatMul (x, w) y = Clip (h, , most) }""",
        w=np.eye(64, dtype=np.float32),
    )
    done = repair(model, *HALF)
    assert done.model.graph.input == model.graph.input
    assert numpy_helper.to_array(done.model.graph.initializer[0]) == 1e6


@pytest.mark.parametrize(("dtype", "options"), [("float", HALF), ("float16", ())])
def test_nodes_that_the_runtime_fails_on_stay_in_float32(repair, monkeypatch, dtype, options):
    def runs(workspace, model, feeds):
        analysis = analyse(model)
        cosines = (node.outputs[0] for node in model.nodes if node.op_type == "Cos")
        return all(dtype_in(analysis.value(model.main, name)) == "float32" for name in cosines)

    monkeypatch.setattr(Workspace, "runs", runs)
    model = f"""g ({dtype}[4] x) => ({dtype}[4] y) {{ a = Neg (x)  [one] b = Cos (a)  c = Abs (b)
        [two] d = Cos (c)  e = Neg (d)  [three] f = Cos (e)  y = Abs (f) }}"""
    done = repair(model, *options)
    assert kept(done) == ["one", "two", "three"]
    assert "3 that the runtime otherwise fails on" in done.steps[-1]["change"]


def test_the_report_says_a_shared_path_once(doctor, save):
    squares = (f'["/net/block.{n}/Mul"] s{n + 1} = Mul (s{n}, k)' for n in range(5))
    model = save(f"g (float[1] s0) => (float[1] s5) <float k = {{1}}> {{ {' '.join(squares)} }}")
    said = doctor("repair", model, "-o", "out.onnx", *HALF, "--input", "s0=[1e6]").stdout
    assert "in float: under `/net/`: `block.{0..4}/Mul`" in said


@pytest.mark.parametrize(
    ("graph", "ids"),
    [
        (
            """g (float[n,2] x) => (int64[n] y) <int64 one = {1}, float two = {2}> {
              column = Gather <axis = 1> (x, one) id = Mul (column, two)
              y = Cast <to = 7> (id) }""",
            np.float32([[0, 4097], [0, 30001]]),
        ),
        (
            """g (int64[n,1] x) => (float[n,2] y) {
              id = Cast <to = 1> (x) score = Tanh (id) y = Concat <axis = 1> (id, score) }""",
            np.int64([[4097], [30001]]),
        ),
    ],
)
def test_ids_that_travel_in_floats_are_not_rounded(repair, graph, ids):
    done = repair(graph, "--precision", "float16")
    ours, right = (
        ReferenceEvaluator(m).run(None, {"x": ids})[0] for m in (done.model, parse(graph))
    )
    assert ours.tolist() == right.tolist()


def test_a_search_that_runs_out_of_time_gives_the_last_choice_that_held():
    def no_time(_choice):
        raise OutOfTimeError

    ladders = SimpleNamespace(costs=[(0, 1), (0, 1)], holds=all, harm=no_time)
    choices = cheapest(ladders, print)
    assert next(choices) == (1, 1)
    with pytest.raises(OutOfTimeError):
        next(choices)


def test_best_effort_writes_what_there_was_no_time_to_verify(repair, monkeypatch):
    def no_time(*_):
        raise OutOfTimeError

    monkeypatch.setattr(Reference, "accuracy", no_time)
    graph = "g (float[4] x) => (float[4] y) { y = Tanh (x) }"
    done = repair(graph, "--precision", "float16", "--best-effort")
    assert (done.exit, done.steps[0]["evidence"]) == (1, "not verified")
    assert done.operators == ["Cast", "Tanh", "Cast"]
