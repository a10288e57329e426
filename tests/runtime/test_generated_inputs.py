import numpy as np
import pytest

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.model.reader import read
from onnxdoctor.runtime.inputs.choose import choose
from onnxdoctor.runtime.options import InputSource
from tests.support import SHARED, needs_recent_oracle, needs_shared, parse

CACHE = """g (float[batch,seq,4] x, int64[batch,%s] attention_mask, int64[batch,seq] position_ids,
    float[batch,past,4] past_key) => (float[batch,?,4] present) {
  present = Concat <axis = 1> (past_key, x)
}"""


def generated(graph, **source):
    return choose(analyse(read(parse(graph))), InputSource(**source)).values


def test_sizes_are_above_1_and_distinct_and_floats_have_both_signs():
    x = generated("g (float[batch,a,b] x) => (float[batch,a,b] y) { y = Relu (x) }")["x"]
    assert min(x.shape) > 1
    assert len(set(x.shape)) == 3
    assert x.min() < 0 < x.max()


def test_the_seed_alone_decides_an_input():
    graph = "g (float[9] a, float[9] b) => (float[9] y) { y = Add (a, b) }"
    first = generated(graph)
    assert not np.array_equal(first["a"], first["b"])
    assert np.array_equal(first["b"], generated(graph, named=(f"a={[0] * 9}",))["b"])
    assert not np.array_equal(first["b"], generated(graph, seed=1)["b"])


@pytest.mark.parametrize(
    ("target", "holds"),
    [
        ("{-1, 37}", lambda n: n % 37 == 0),
        ("{1000, 3}", lambda n: n == 3000),
        ("{1, 1}", lambda n: n == 1),
    ],
)
def test_sizes_meet_the_constraints(target, holds):
    graph = "g (float[n] x) => (float[?,?] y) <int64[2] s = %s> { y = Reshape (x, s) }"
    size = generated(graph % target)["x"].size
    assert size > 0
    assert holds(size)


def test_unnamed_sizes_that_must_agree_do_so_above_1():
    found = generated("g (float[?,?] a, float[?,?] b) => (float[?,?] y) { y = MatMul (a, b) }")
    assert found["a"].shape[1] == found["b"].shape[0] > 1


@pytest.mark.parametrize(
    "label", ["total", pytest.param('"past + seq"', marks=needs_recent_oracle)]
)
def test_a_mask_covers_the_cache_and_the_tokens(label):
    found = generated(CACHE % label)
    past, seq = found["past_key"].shape[1], found["x"].shape[1]
    assert found["attention_mask"].shape[1] == past + seq
    assert found["attention_mask"].all()
    assert found["position_ids"][0].tolist() == list(range(past, past + seq))


def test_a_given_mask_decides_the_cache():
    found = generated(CACHE % "total", named=(f"attention_mask={[[1] * 20]}",))
    assert found["past_key"].shape[1] + found["x"].shape[1] == 20
    assert len(found["x"]) == 1


def test_indices_fill_their_table_even_through_a_function():
    ids = generated("""g (int32[500] ids, float[11,2] table) => (float[500,2] y) {
      wide = Cast <to = 7> (ids)
      y = local.Embed (table, wide)
    }
    <domain: "local", opset_import: ["" : 21]>
    Embed (t, i) => (y) { y = Gather (t, i) }""")["ids"]
    assert set(ids.tolist()) == set(range(11))


def test_lengths_match_their_sequence():
    found = generated("""g (float[batch,steps] x, int64[batch] x_lengths) => (int64[batch] y) {
      y = Identity (x_lengths)
    }""")
    assert set(found["x_lengths"].tolist()) == {found["x"].shape[1]}


@pytest.mark.parametrize(
    "graph",
    [
        "g (float[2,3,4] x, int64[2] s) => (float[?,?] y) { y = Reshape (x, s) }",
        "g (float[2,3,4] x, int64[2] s) => (float[8,3] y) { y = Reshape (x, s) }",
        "g (float[3,1] x, int64[3] s) => (float[?,?,?] y) { y = Expand (x, s) }",
        "g (float[5] x, int64[2] s) => (float[?] a, float[?] b) { a, b = Split (x, s) }",
        "g (float[2] x, int64[1] k) => (float[?] y, int64[?] i) { y, i = TopK (x, k) }",
        "g (float[3,1] x, int64[1] axes) => (float[?] y) { y = Squeeze (x, axes) }",
        "g (int64[40] a, int64[40] b) => (int64[40] y) { y = Div (a, b) }",
        "g (string[3] x) => (float[3] y) { y = Cast <to = 1> (x) }",
        "g (seq(float[?,4]) s, int64 at) => (float[?,4] y) { y = SequenceAt (s, at) }",
        "g (optional(float[2]) x) => (float[2] y) { y = OptionalGetElement (x) }",
        """g (map(string,float) m) => (float[1,2] y) {
          y = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (m) }""",
        "g (bfloat16[3] x) => (float[3] y) { y = Cast <to = 1> (x) }",
        "g (float8e4m3fn[3] x) => (float[3] y) { y = Cast <to = 1> (x) }",
        "g (int4[3] x, float scale) => (float[3] y) { y = DequantizeLinear (x, scale) }",
    ],
)
def test_an_awkward_input_needs_no_option(run, graph):
    entry = run(graph)
    assert (entry["status"], entry["found"]) == ("ok", [])
    assert entry["generated"].keys() == entry["inputs"].keys()


def test_pins_are_kept(run):
    graph = "g (float[n,m] x) => (float[n,m] y) { y = Relu (x) }"
    assert run(graph, "--dim", "n=0", "--dim", "m=9")["outputs"]["y"]["shape"] == [0, 9]
    assert run(graph, "--input-shape", "x=1x4")["outputs"]["y"]["shape"] == [1, 4]
    assert run(graph, "--input-shape", "x=4")["found"] == [("pinned-shape", None)]


def test_other_inputs_are_tried_before_the_model_is_blamed(run):
    entry = run(
        """g (float[batch,3] x) => (float[3] y) <int64[1] three = {3}> {
      flat = Flatten <axis = 0> (x)
      size = Abs (flat)
      zero = Constant <value = float {-1}> ()
      all = Greater (size, zero)
      mask = Squeeze (all)
      kept = Compress (flat, mask)
      [fold] y = Reshape (kept, three)
    }""",
        "--no-probes",
        "--ignore",
        "suspect",
    )
    assert (entry["status"], entry["found"]) == ("ok", [("generated-inputs", "fold")])
    assert "batch = 2" in entry["diagnostics"][0]["message"]
    assert entry["inputs"]["x"]["shape"] == [1, 3]


def test_an_input_too_large_to_make_is_a_finding(run):
    entry = run("g (float[100000,100000] x) => (float[?,?] y) { y = Relu (x) }")
    assert entry["status"] == "failed"
    assert "cannot be generated" in entry["diagnostics"][0]["message"]


@needs_shared
@needs_recent_oracle
def test_every_model_of_the_zoo_runs_with_no_option(run):
    entries = {path.name: run(path) for path in (SHARED / "zoo").glob("*.onnx")}
    assert entries
    assert [name for name, entry in entries.items() if entry["status"] != "ok"] == [
        "gpt2_kv_dynamo.onnx"
    ]
    # It has no `position_ids`, so padding on the left moves its logits by 76%.
    assert [
        d["rule"] for d in entries["gpt2_kv_dynamo.onnx"]["diagnostics"] if d["severity"] == "error"
    ] == ["left-padding"]
