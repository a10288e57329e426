"""Training mode, counts, scales, and what only the right outputs can settle."""

import numpy as np
import pytest

from tests.support import parse

X = np.float32([[1, 2, 3, 4], [5, 6, 7, 8]])
MASKED = """g (float[batch,4] x) => (float[batch,4] y)
  <float keep = {0.8}, float drop = {0.2}, float zero = {0}> { %s }"""
NORMALISED = """g (float[batch,2] x) => (float[batch,2] y)
  <float[2] g = {1,1}, float[2] b = {0,0}, float[2] mean = {%s}, float[2] var = {%s}> {
  y, m, v = BatchNormalization <training_mode = 1, epsilon = 0.0> (x, g, b, mean, var) }"""


@pytest.mark.parametrize(
    "nodes",
    [
        "on = Constant <value = bool {1}> () y = Dropout (x, drop, on)",
        "r = RandomUniformLike (x) a = Add (r, keep) m = Floor (a) k = "
        "Mul (x, m) y = Div (k, keep)",
        "r = RandomUniformLike (x) a = Less (r, keep) m = Cast <to = 1> (a) k "
        "= Mul (x, m) y = Div (k, keep)",
        "r = RandomUniformLike (x) a = Greater (r, drop) k = Div (x, keep) y = Where (a, k, zero)",
        "r = RandomUniformLike (x) a = Less (r, drop) n = Not (a) k = Div "
        "(x, keep) y = Where (n, k, zero)",
        "s = Shape (x) p = Expand (keep, s) m = Bernoulli (p) k = Mul (x, m) y = Div (k, keep)",
    ],
)
def test_a_random_mask_leaves_its_operand_as_it_is(repair, nodes):
    done = repair(MASKED % nodes)
    assert done.run(x=X)[0] == pytest.approx(X, rel=1e-6)
    assert not any(name.startswith(("Random", "Bernoulli")) for name in done.operators)


def test_randomness_that_is_ignored_stays(repair):
    nodes = "on = Constant <value = bool {1}> () y = Dropout (x, drop, on)"
    assert repair(MASKED % nodes, "--ignore", "training-mode,repeat,rows").outcome == "healthy"


def test_running_statistics_are_used(repair):
    done = repair(NORMALISED % ("3,-2", "4,9"))
    assert done.run(x=np.float32([[5, 1]]))[0].tolist() == [[1, 1]]


def test_running_statistics_that_are_gone_are_refused(repair):
    done = repair(NORMALISED % ("0,0", "1,1"))
    assert done.exit == 1
    assert "every mean is 0 and every variance 1" in done.said


def test_running_statistics_that_a_trace_has_moved_are_written_only_when_asked(repair):
    model = parse(NORMALISED % ("3,-2", "4,9"))
    model.producer_name = "pytorch"
    assert "no longer the trained ones" in repair(model).said
    done = repair(model, "--best-effort")
    assert (done.exit, done.run(x=np.float32([[5, 1]]))[0].tolist()) == (1, [[1, 1]])


def test_topk_takes_what_there_is(repair):
    done = repair("""g (float[40] x) => (float[?] best, int64[?] at)
      <float floor = {0}, int64[1] k = {3}> {
      passes = Greater (x, floor) kept = Compress (x, passes) best, at = TopK (kept, k) }""")
    assert done.run(x=np.arange(-37, 3, dtype=np.float32))[0].tolist() == [2, 1]


def test_scores_are_not_rounded_away_beside_boxes(repair):
    done = repair("""g (float[1,4] boxes, float[1,1] logit) => (float[1,5] y)
      <float s = {2.5}, uint8 z = {0}> {
      score = Sigmoid (logit) all = Concat <axis = 1> (boxes, score)
      q = QuantizeLinear (all, s, z) y = DequantizeLinear (q, s, z) }""")
    assert done.run(boxes=X[:1], logit=np.float32([[0]]))[0][0, 4] == 0.5


TREE = """g (float[n,1] x) => (float[n,1] y) { y = ai.onnx.ml.TreeEnsembleRegressor <n_targets = 1,
  nodes_treeids = [0,0,0], nodes_nodeids = [0,1,2], nodes_featureids = [0,0,0],
  nodes_modes = ["BRANCH_LEQ","LEAF","LEAF"], nodes_values = [0.1,0.0,0.0],
  nodes_truenodeids = [1,0,0], nodes_falsenodeids = [2,0,0], target_treeids = [0,0],
  target_nodeids = [1,2], target_ids = [0,0], target_weights = [10.0,50.0]> (x) }"""
RESIZED = """<ir_version: 5, opset_import: ["" : 10]> g (float[1,1,1,2] x) => (float[1,1,1,4] y)
  <float[4] scales = {1,1,1,2}> { y = Resize <mode = "linear"> (x, scales) }"""
CUBE = np.arange(8, dtype=np.float32).reshape(2, 2, 2)


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (
            "g (int32[2] x) => (int32[2] y) <int32 k = {4}> { y = Div (x, k) }",
            np.int32([-5, 5]),
            np.int32([-2, 1]),
        ),
        (
            "g (int32[2] x) => (int32[2] y) <int32 k = {4}> { y = Mod <fmod = 1> (x, k) }",
            np.int32([-5, 5]),
            np.int32([3, 1]),
        ),
        (
            "g (float[2,2,2] x) => (float[2,2,2] y) { y = Transpose <perm = [1,0,2]> (x) }",
            CUBE,
            CUBE.transpose(2, 0, 1),
        ),
        (TREE, np.float32([[0.1], [0.09]]), np.float32([[50], [10]])),
        (RESIZED, np.float32([[[[0, 4]]]]), np.float32([[[[0, 1, 3, 4]]]])),
    ],
)
def test_the_expected_outputs_settle_what_was_meant(repair, model, x, y):
    np.savez("in.npz", x=x)
    np.savez("right.npz", y=y)
    done = repair(model, "--inputs", "in.npz", "--expect", "right.npz")
    assert done.outcome == "repaired"
    assert done.run(x=x)[0].tolist() == y.tolist()


def test_an_old_meaning_is_not_changed_on_a_guess(repair, save):
    assert "--expect or --reference can tell" in repair(RESIZED).said
    assert repair(RESIZED, "--reference", save(parse(RESIZED), "same.onnx")).outcome == "healthy"


def test_a_model_that_is_not_its_reference_is_refused(repair, save):
    scaled = "g (float[3] x) => (float[3] y) <float k = {%s}> { y = Mul (x, k) }"
    done = repair(scaled % 1.5, "--reference", save(parse(scaled % 1), "right.onnx"))
    assert (done.exit, done.left) == (1, ["unexpected-output"])


def test_what_is_illegal_gets_the_fix_of_its_rule(repair):
    done = repair("g (float[2] x) => (float[2] y) { y = Neg (h) h = Relu (x) }")
    assert ([step["rule"] for step in done.steps], done.operators) == (
        ["node-order"],
        ["Relu", "Neg"],
    )


def test_an_output_is_still_compared_where_its_reference_is_a_number(repair, save):
    model = "g (float[8] x) => (float[8] a, float[8] y) { a = Neg (x) y = %s (x) }"
    right = save(parse(model % "Sqrt"), "right.onnx")
    assert "for `y`" in repair(model % "Exp", "--reference", right, "--max-error", 0.01).said


def test_a_fault_of_the_input_is_not_laid_on_the_export(repair):
    done = repair("g (float[2] x) => (float[2] y) { y = Neg (x) }", "--input", "x=[NaN,2]")
    assert (done.exit, done.left) == (1, ["non-finite-output"])
    assert "no edit of the model is known to cure this" in done.said
