"""The result of inference as rules and probes see it, and the dataflow pass over it."""

import pytest

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.dataflow import in_main, merged, propagate, random_sources
from onnxdoctor.model.reader import read
from tests.support import parse

TWICE = """g (float[2] a, int64[3] b) => (y, z) { y = local.Same (a) z = local.Same (b) }
<domain: "local", opset_import: ["" : 21]> Same (x) => (out) { out = Identity (x) }"""
SHIFT = """g (int64 n, float[1] a, float[1] b, float[1] c, float[1] d) => (p, q, r, s) {
  p, q, r, s = Loop (n, "", a, b, c) <body = body (int64 i, bool go, x, y, z) => (on, u, v, w, e) {
    on = Identity (go)
    u = Identity (y)
    v = Identity (z)
    w = Identity (z)
    e = Identity (d)
  }>
}"""


def analysed(graph):
    return analyse(read(parse(graph)))


def inputs_behind(graph):
    analysis = analysed(graph)
    labels = propagate(analysis, lambda _, operands: merged(operands), lambda value: [value.name])
    found = in_main(analysis, labels)
    return {name: "".join(sorted(found[name])) for name in analysis.model.main.outputs}


def test_every_call_of_a_function_is_kept():
    analysis = analysed(TWICE)
    inner = [visit for visit in analysis.visits() if visit.node.op_type == "Identity"]
    assert [visit.results[0].fact.dtype for visit in inner] == ["float32", "int64"]
    assert analysis.value(analysis.model.bodies[0], "out").fact.dtype is None


def test_a_loop_keeps_its_trip_count():
    analysis = analysed(
        SHIFT.replace("int64 n, ", "").replace("r, s) {", "r, s) <int64 n = {7}> {")
    )
    assert next(analysis.visits()).trips == 7


def test_labels_stay_apart_in_calls_and_go_round_loops():
    assert inputs_behind(TWICE) == {"y": "a", "z": "b"}
    alike = TWICE.replace("int64[3]", "float[2]")  # the second call is memoised
    assert inputs_behind(alike) == {"y": "a", "z": "b"}
    assert inputs_behind(SHIFT) == {"p": "abcn", "q": "bcn", "r": "cn", "s": "dn"}


def test_a_branch_that_never_runs_passes_nothing_on():
    graph = """g (float[1] a, float[1] b) => (y) <bool k = {1}> {
      y = If (k) <then_branch = t () => (p) { p = Neg (a) },
                  else_branch = e () => (q) { q = Neg (b) }>
    }"""
    assert inputs_behind(graph) == {"y": "ak"}


@pytest.mark.parametrize(
    ("ratio", "training", "random"), [(0.5, 1, True), (0.5, 0, False), (0, 1, False)]
)
def test_dropout_is_random_alike_to_inference_and_to_dataflow(ratio, training, random):
    analysis = analysed(
        f"""g () => (y) <float[1] x = {{1}}, float r = {{{ratio}}}, bool t = {{{training}}}> {{
          d = Dropout (x, r, t)
          y = Neg (d)
        }}"""
    )
    y = analysis.value(analysis.model.main, "y")
    assert (y.from_data, y in random_sources(analysis)) == (random, random)
