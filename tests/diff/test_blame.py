"""The blame for a loss of precision goes inside If and Loop, and across the files of a folder."""

import numpy as np
import pytest

import onnxdoctor
from onnxdoctor.diff.accuracy import sensitivity
from onnxdoctor.model.reader import read
from onnxdoctor.rewrite.unroll import unrolled
from tests.pipeline import folders
from tests.pipeline.folders import graph, write
from tests.support import session

RANDOM = np.random.default_rng(0)
WEIGHTS = {name: RANDOM.normal(0, 0.4, (6, 6)) for name in "uv"}
X = RANDOM.normal(size=(3, 6)).astype(np.float32)


def layers(x, y, is_quantised):
    """The second is rounded far more coarsely than the first."""

    def weight(name):
        rounding = (
            f"{y}q{name} = QuantizeLinear ({name}, step_{name}, zero) {y}d{name} = DequantizeLinear"
        )
        return (
            (f"{rounding} ({y}q{name}, step_{name}, zero)", f"{y}d{name}")
            if is_quantised
            else ("", name)
        )

    (make_u, u), (make_v, v) = weight("u"), weight("v")
    return f"""{make_u} {make_v} ["/net/fc1/MatMul"] {y}a = MatMul ({x}, {u})  {y}t = Tanh ({y}a)
               ["/net/layers.1/fc2/MatMul"] {y} = MatMul ({y}t, {v})"""


def built(nodes, outputs="float[3,6] y"):
    steps = {"step_u": 0.02, "step_v": 0.4, "zero": np.int8(0), "trips": 3}
    return graph(f"g (float[3,6] x, bool go) => ({outputs}) {{ {nodes} }}", **WEIGHTS, **steps)


def branching(is_quantised):
    return built(f"""[choose] y = If (go) <
        then_branch = a () => (float[3,6] p) {{ {layers("x", "p", is_quantised)} }},
        else_branch = b () => (float[3,6] q) {{ {layers("x", "q", False)} }}>""")


def looping(is_quantised):
    nodes = f"""[repeat] y, all = Loop (trips, go, x) <body = b (int64 i, bool c, float[3,6] h)
        => (bool d, float[3,6] n, float[3,6] row) {{
        d = Identity (c) {layers("h", "n", is_quantised)} row = Identity (n) }}>"""
    return built(nodes, "float[3,6] y, float[3,3,6] all")


@pytest.mark.parametrize(
    ("build", "inside"), [(branching, "choose/then_branch"), (looping, "repeat/body")]
)
def test_the_node_inside_is_blamed_once_with_its_module(build, inside):
    # onnxruntime's optimiser refuses a scale that lies outside its node's subgraph.
    how = {"inputs": {"x": X, "go": True}, "optimization": "none"}
    result = onnxdoctor.diff(build(False), build(True), run=True, **how)
    first, second = result.sensitivity.costs
    assert (first.module, second.module) == ("net.layers.1.fc2", "net.fc1")
    assert (first.location.graph, first.share > 0.9) == (f"main/{inside}", True)


@pytest.mark.parametrize(("seconds", "runs"), [(1e9, 9), (0, 3)])
def test_a_slow_model_is_ranked_on_fewer_samples(monkeypatch, seconds, runs):
    monkeypatch.setattr(sensitivity, "SECONDS", seconds)
    models = (built(layers("x", "y", is_quantised)) for is_quantised in (False, True))
    samples = [{"x": X * n, "go": True} for n in (1, 2, 3)]
    found = onnxdoctor.diff(*models, run=True, samples=samples).sensitivity
    assert (found.runs, found.costs[0].module) == (runs, "net.layers.1.fc2")


@pytest.mark.parametrize(
    ("build", "way", "go"), [(branching, 1, True), (branching, 0, False), (looping, 3, True)]
)
def test_a_model_laid_out_flat_gives_the_same(build, way, go):
    model, feeds = read(build(True)), {"x": X, "go": np.array(go)}
    flat, _ = unrolled(model, dict.fromkeys(model.main.owners, way))
    assert not flat.main.owners
    for ours, theirs in zip(
        *(session(m.proto).run(None, feeds) for m in (flat, model)), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("culprit", ["encoder_model", "decoder_model"])
def test_the_files_of_a_folder_share_one_ranking(folder, culprit):
    def half(name, is_quantised):
        step = 0.4 if name == culprit else 0.02
        rounding = "q = QuantizeLinear (w, step, zero) d = DequantizeLinear (q, step, zero)"
        before, weight = (rounding, "d") if is_quantised else ("", "w")
        product = f'{before} ["/{name}/MatMul"] p = MatMul (e, {weight})'
        text = {
            "encoder_model": f"""g (int64[b,n] input_ids) => (float[b,n,6] last_hidden_state) {{
                e = Gather (table, input_ids) {product} last_hidden_state = Tanh (p) }}""",
            "decoder_model": f"""g (int64[b,n] input_ids, float[b,m,6] encoder_hidden_states)
                => (float[b,n,{folders.V}] logits) {{
                g = Gather (table, input_ids)  c = ReduceMean (encoder_hidden_states, one)
                e = Add (g, c) {product} logits = MatMul (p, head) }}""",
        }[name]
        table = np.random.default_rng(1).normal(size=(folders.V, 6))
        return graph(
            text, table=table, head=table.T, w=WEIGHTS["u"], step=step, zero=np.int8(0), one=[1]
        )

    files = {
        f"{n}{'_q' * q}.onnx": half(n, q)
        for n in ("encoder_model", "decoder_model")
        for q in (False, True)
    }
    write(folders.translator("m", ["first"]), files | {"../lines.txt": "a b\nc d e"})
    result = onnxdoctor.diff("m", variant=["plain", "q"], samples="lines.txt", max_new_tokens=4)
    first, second = result.sensitivity.costs
    assert first.location.graph == f"{culprit}.onnx/main"
    assert first.share + second.share == pytest.approx(1)
    assert first.share > 0.8
