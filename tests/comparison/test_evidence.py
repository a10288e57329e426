"""What a verdict rests on: the scale of each part, measured rounding, and inputs that cover."""

import numpy as np
import pytest

import onnxdoctor
from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.policy import INT8, Meaning, Policy
from onnxdoctor.core.settings import Gates
from tests.comparison.mutants import WRONG, trial
from tests.support import needs_recent_oracle, parse

pytestmark = needs_recent_oracle


def verdicts(a, b, opset=21, **options):
    result = onnxdoctor.diff(parse(a, opset), parse(b, opset), run=True, **options)
    return [output.match for output in result.outputs.values()]


def edited(text, old, new, **options):
    assert old in text
    return verdicts(text, text.replace(old, new), **options)


DETECTOR = """g (float[n,4] x) => (float[n,8] y) <float pixels = {600}, float sure = {0.01}> {
  boxes = Mul (x, pixels) odds = Sigmoid (x) scores = Mul (odds, sure)
  y = Concat <axis = 1> (boxes, scores) }"""
BRANCHES = """g (float[n] x) => (float[n] y) <float limit = {50}, float k = {2}> {
  top = ReduceMax <keepdims = 0> (x) large = Greater (top, limit)
  y = If (large) <then_branch = t () => (a) { a = Mul (x, k) },
                  else_branch = e () => (b) { b = Neg (x) }> }"""
MASKED = """g (float[batch,n] x, float[batch,n] mask) => (float[batch,n] y)
  <float one = {1}, float low = {-1e4}> {
  hidden = Sub (one, mask) penalty = Mul (hidden, low) s = Add (x, penalty) y = Softmax (s) }"""
NORM = """g (float[n,8] x) => (float[n,8] y)
  <float two = {2}, float eps = {1e-5}, float[8] w = {1,2,3,4,5,6,7,8}> {
  m = ReduceMean <axes = [-1]> (x) d = Sub (x, m) p = Pow (d, two) v = ReduceMean <axes = [-1]> (p)
  e = Add (v, eps) r = Sqrt (e) q = Div (d, r) s = Mul (q, w) y = Add (s, w) }"""


def test_large_boxes_do_not_hide_lost_scores():
    assert edited(DETECTOR, "{0.01}", "{0}") == [False]


def test_an_edit_in_a_branch_that_noise_does_not_take_is_reached():
    assert edited(BRANCHES, "k = {2}", "k = {3}") == [False]


def test_a_lost_mask_shows():
    assert edited(MASKED, "Softmax (s)", "Softmax (x)") == [False]


def test_an_edit_that_the_optimiser_fuses_away_shows():
    assert edited(NORM, "Div (d, r)", "Div (r, d)", opset=17) == [False]


def test_zeros_on_both_sides_are_no_evidence():
    zeros = "g (float[3] x) => (float[3] y) { y = Sub (x, x) }"
    assert verdicts(zeros, zeros) == [None]


def test_a_model_that_gains_randomness_differs():
    plain = "g (float[9] x) => (float[9] y) { r = Abs (x) y = Add (x, r) }"
    assert edited(plain, "Abs", "RandomUniformLike") == [False]


def test_a_model_that_runs_at_fewer_sizes_differs():
    free = "g (float[n] x) => (float[?] y) <int64[1] s = {-1}> { y = Reshape (x, s) }"
    assert edited(free, "{-1}", "{7}") == [False]


@pytest.mark.parametrize("opset", [13, 21, 22, 23])
def test_what_is_left_of_terms_that_cancel_is_rounding(opset):
    text = """g (float[64] x) => (float[64] y) <float k = {3}> {
      a = Div (x, k) b = Mul (a, k) y = Sub (b, x) }"""
    assert edited(
        text, "a = Div (x, k) b = Mul (a, k)", "a = Mul (x, k) b = Div (a, k)", opset=opset
    ) != [False]


def test_a_gate_does_not_hide_a_changed_label():
    text = """g (float[n,4] x) => (float[n,4] s, int64[n] label) {
      s = Softmax (x) label = ArgMax <axis = 1, keepdims = 0> (x) }"""
    assert edited(text, "ArgMax", "ArgMin", min_cosine=0.9) == [True, False]


@pytest.mark.parametrize(
    ("graph", "rule"),
    [
        ("g (float[batch,4] x) => (float[batch,4] y) { y = Softmax <axis = 0> (x) }", "rows"),
        ("g (float[4] x) => (float[4] y) { z = Sub (x, x) y = Div (z, z) }", "non-finite-output"),
    ],
)
def test_wrong_numbers_are_an_error(graph, rule):
    assert [found.rule for found in onnxdoctor.run(parse(graph)).errors] == [rule]


def test_an_image_that_is_named_after_a_mask_is_no_mask():
    model = parse(
        "g (float[1,3,4,4] masked_image) => (float[1,3,4,4] y) { y = Neg (masked_image) }"
    )
    assert len(np.unique(onnxdoctor.run(model).outputs["y"])) == 48


def test_verbose_says_what_is_run(doctor, save):
    done = doctor(
        "diff", *(save(parse(MASKED), name) for name in ("a.onnx", "b.onnx")), "--run", "--verbose"
    )
    assert "comparing the two sides on padding on the left" in done.stderr


@pytest.mark.parametrize(
    ("graph", "opset"), [(DETECTOR, 21), (BRANCHES, 21), (MASKED, 21), (NORM, 17)]
)
def test_no_mutant_is_judged_wrongly(graph, opset):
    found = [(kind, said) for kind, said, _ in trial(parse(graph, opset), 0, 6, inputs=60)]
    assert ("edit", "differs") in found
    assert not WRONG & {*found}


@pytest.mark.parametrize(("factor", "is_kept"), [(0.4, True), (0, False)])
def test_under_a_gate_on_the_answers_a_cache_must_only_not_be_lost(factor, is_kept):
    rules = Policy(INT8, gates=Gates(min_top1=0.5), is_copy=True, meaning=Meaning.CACHE)
    cache = np.float32([[1, -2, 3]])
    assert compare(factor * cache, cache, rules).match is is_kept
