"""Merged decoders and fused attention, healthy and not."""

import numpy as np
import pytest
from onnx import numpy_helper

import onnxdoctor
from tests.support import needs_recent_oracle, parse

pytestmark = needs_recent_oracle
MERGED = """g (int64[batch,new] input_ids, float[batch,frames,4] encoder_hidden_states,
   float[batch,past,4] "past_key_values.0.decoder.key",
   float[batch,frames,4] "past_key_values.0.encoder.key", bool[1] use_cache_branch)
=> (float[batch,new,4] logits, float[batch,total,4] "present.0.decoder.key",
    float[batch,frames,4] "present.0.encoder.key")
<int64 zero = {0}, int64 one = {1}, int64[1] axis = {1}> {
  sizes = Shape (input_ids) count = Gather (sizes, one) words = Gather (vocabulary, input_ids)
  logits, "present.0.decoder.key", "present.0.encoder.key" = If (use_cache_branch) <
    then_branch = later () => (a, b, c) {
      cached = Shape ("past_key_values.0.decoder.key") start = Gather (cached, one)
      end = Add (start, count) at = Range (POSITIONS, one) places = Gather (table, at)
      x = Add (words, places) b = Concat <axis = 1> ("past_key_values.0.decoder.key", x)
      heard = ReduceMean ("past_key_values.0.encoder.key", axis) a = Add (x, heard)
      [same] c = Constant <value = float[0,1,4] {}> () [same] idle = Constant <value_int = 1> () },
    else_branch = first () => (d, e, f) {
      from = Range (zero, count, one) starts = Gather (table, from) e = Add (words, starts)
      f = Tanh (encoder_hidden_states) mean = ReduceMean (f, axis) d = Add (e, mean) }>
}"""
GROUPED = """g (int64[batch,new] input_ids, int32[batch] seqlens_k, int32 total_sequence_length,
   float[batch,1,past,kv_cache_dim] "past.0.key", float[batch,1,past,kv_cache_dim] "past.0.value")
=> (float[batch,new,16] logits, float[batch,1,total,kv_cache_dim] "present.0.key",
    float[batch,1,total,kv_cache_dim] "present.0.value") {
  qkv = Gather (vocabulary, input_ids)
  logits, "present.0.key", "present.0.value" = com.microsoft.GroupQueryAttention
    <num_heads = 2, kv_num_heads = 1>
    (qkv, , , "past.0.key", "past.0.value", seqlens_k, total_sequence_length)
}"""


def built(text, **shapes):
    model, random = parse(text), np.random.default_rng(0)
    for name, shape in shapes.items():
        model.graph.initializer.append(
            numpy_helper.from_array(random.normal(size=shape).astype("f"), name)
        )
    return model


def alarms(result):
    return [d.rule for d in result.diagnostics if d.severity != "info" and d.rule != "dead-node"]


def merged(positions):
    return built(MERGED.replace("POSITIONS", positions), vocabulary=(9, 4), table=(99, 4))


def test_a_healthy_merged_decoder_raises_no_alarm():
    result = onnxdoctor.run(model := merged("start, end"))
    assert alarms(result) == alarms(onnxdoctor.check(model)) == []
    assert {probe.name: probe.state for probe in result.probes}["cache"] == "held"


def test_a_merged_decoder_whose_positions_ignore_the_cache_is_an_error():
    (found,) = onnxdoctor.run(merged("zero, count")).errors
    assert (found.rule, found.location.graph[-11:]) == ("rigid-cache", "then_branch")


def test_grouped_attention_is_fed_within_the_limits_of_its_kernel():
    assert alarms(onnxdoctor.run(built(GROUPED, vocabulary=(9, 32)))) == []


@pytest.mark.parametrize(
    ("graph", "rules"),
    [
        (
            "g (float[1,c,4] x) => (float[1,1,4] y) <float[1,3,1] w = {1,2,3}> { y = Conv (x, w) }",
            [],
        ),
        (
            """g (float[1,1,n] x) => (float[1,1,4] y)
              <float[1,1,1] w = {2}, float[4] p = {0,1,2,3}> {
              c = Conv <strides = [4]> (x, w) y = Add (c, p) }""",
            ["baked-in-size"],
        ),
        (
            """g (float[1,4,h,w] x) => (float[1,1,H,W] y) <int64[4] image = {-1,1,12,16}> {
              y = Reshape (x, image) }""",
            ["baked-in-size"],
        ),
        ("g () => (int64[2] y) { y = Constant <value = int64[2] {4,2}> () }", ["constant-output"]),
        (
            """g (float[2,3] d, int64[1,1] i) => (float[?] y) {
              y = GatherND <batch_dims = 1> (d, i) }""",
            ["index-shape"],
        ),
        (
            """g (float[1,1,4] x, float[1,1,3] w) => (float[?,?,?] y) {
              y = ConvTranspose <output_shape = [7]> (x, w) }""",
            ["window"],
        ),
    ],
)
def test_sizes_that_weights_fix_are_told_from_those_that_a_trace_left(graph, rules):
    found = alarms(onnxdoctor.check(parse(graph), ignore=["portability"]))
    assert found == rules
