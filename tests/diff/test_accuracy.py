"""Whether a smaller model is still good, and which of its nodes spoil it."""

import json
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pytest
from onnx import helper, numpy_helper

from tests.support import parse

LAYERS, WIDTH = 6, 32
SCALED = "g (float[n,3] x) => (float[n,3] logits) <float[3] k = {%s}> { logits = Mul (x, k) }"
SAMPLES = {"easy": [[9, 1, 1], [1, 1, 9]], "hard": [[3, 2, 1], [9, 1, 1]]}


@pytest.fixture
def report(doctor, save):
    def run(a, b, *options):
        paths = (
            m if isinstance(m, Path) else save(m, f"{n}.onnx")
            for n, m in zip("ab", (a, b), strict=True)
        )
        done = doctor("diff", *paths, "--run", *options, "--output-format", "json")
        assert done.exit_code in (0, 1), done.output
        return json.loads(done.stdout) | {"exit": done.exit_code}

    return run


@pytest.fixture
def scaled(report, folder):
    """The second class is doubled, which tips one position of the four."""
    Path("samples").mkdir()
    for name, rows in SAMPLES.items():
        np.savez(f"samples/{name}.npz", x=np.float32(rows))
    models = parse(SCALED % "1, 1, 1"), parse(SCALED % "1, 2, 1")
    return lambda *options: report(*models, "--samples", "samples", *options)


def test_the_measures_over_samples(scaled):
    found = scaled()["outputs"]["logits"]
    x = np.float64([*SAMPLES.values()]).reshape(4, 3)
    p, q = (np.exp(v) / np.exp(v).sum(1, keepdims=True) for v in (x, x * [1, 2, 1]))
    assert (found["top1_agreement"], found["top5_agreement"]) == (0.75, 1)
    assert found["kl_divergence"] == pytest.approx((p * np.log(p / q)).sum(1).mean(), rel=1e-4)
    assert found["samples"] == {
        "count": 2,
        "worst": "hard.npz",
        "worst_error": pytest.approx((5 / 97) ** 0.5),
        "mean_error": pytest.approx(((5 / 97) ** 0.5 + (2 / 166) ** 0.5) / 2),
    }


@pytest.mark.parametrize(
    ("gate", "passing", "failing"),
    [("--min-top1", 0.75, 0.76), ("--max-error", 0.23, 0.22), ("--min-cosine", 0.97, 0.99)],
)
def test_a_gate_decides_in_the_place_of_the_tolerance(scaled, gate, passing, failing):
    assert [scaled(gate, limit)["exit"] for limit in (passing, failing)] == [0, 1]


def test_configuration_gates_an_output_and_the_command_line_wins(scaled):
    Path("onnxdoctor.toml").write_text("[gates]\nlogits = {min-top1 = 0.7}\n")
    assert [scaled()["exit"], scaled("--min-top1", 0.8)["exit"]] == [0, 1]


def test_a_gate_that_applies_to_nothing_is_no_pass(report):
    model = parse("g (int64[2] x) => (int64[2] y) { y = Neg (x) }")
    assert report(model, model, "--min-top1", 0.5)["exit"] == 1


def test_junit_has_a_case_for_each_output(scaled, doctor):
    scaled()
    text = doctor("diff", "a.onnx", "b.onnx", "--run", "--output-format", "junit").stdout
    cases = {case.get("name"): len(case) for case in ET.fromstring(text).iter("testcase")}
    assert cases == {"interface": 0, "output logits": 1}


def test_float16_is_rounded_between_nodes(report):
    square = "g ({0}[2] x) => ({0}[2] y) {{ [n] s = Mul (x, x)  y = Div (s, x) }}"
    models = [parse(square.format(dtype)) for dtype in ("float", "float16")]
    assert report(*models, "--input", "x=[100,2]", "--fail-on", "outputs")["exit"] == 0
    found = report(*models, "--input", "x=[1000,2]", "--fail-on", "outputs")
    assert (
        found["first_divergence"]["a"]["node"] == found["sensitivity"][0]["location"]["node"] == "n"
    )


def test_a_mask_of_another_size_is_not_blamed(report):
    model = """g (float[3] x, float[3] pad) => (float[3] y) <float big = {%s}, float k = {%s}> {
        bias = Mul (pad, big)  [cause] scores = Mul (x, k)  s = Add (scores, bias)
        y = Softmax (s) }"""
    models = parse(model % ("-3.4e38", "1.0")), parse(model % ("-10000.0", "1.05"))
    found = report(*models, "--input", "x=[1,2,3]", "--input", "pad=[0,0,1]")
    assert found["first_divergence"]["a"]["node"] == "cause"


def network(form=None, spoilt=None, layers=LAYERS):
    """Layers in one of the forms of lower precision. The spoilt one has far coarser weights."""
    random, nodes, stored = np.random.default_rng(0), [], {"zero": np.int8(0)}

    def add(operator, *inputs, name=None, outputs=1, **settings):
        made = [f"{name or len(nodes)}_{n}" for n in range(outputs)]
        nodes.append(helper.make_node(operator, inputs, made, name, **settings))
        return made[0] if outputs == 1 else made

    x = "x"
    for n in range(layers):
        w, name = np.float32(np.linalg.qr(random.normal(size=(WIDTH, WIDTH)))[0]), f"layer{n}"
        rough = np.round(w * 4) / 4 if n == spoilt else w
        step = np.abs(rough).max() / 127
        stored |= {
            f"q{n}": np.int8(np.round(rough / step)),
            f"s{n}": step,
            "wide": np.float32(0.04),
        }
        if form is None:
            stored[f"w{n}"] = w
            y = add("MatMul", x, f"w{n}", name=name)
        elif form == "float16":
            stored[f"w{n}"] = np.float16(rough)
            y = add("Cast", add("MatMul", add("Cast", x, to=10), f"w{n}", name=name), to=1)
        elif form == "qdq":
            x = add("DequantizeLinear", add("QuantizeLinear", x, "wide", "zero"), "wide", "zero")
            y = add("MatMul", x, add("DequantizeLinear", f"q{n}", f"s{n}"), name=name)
        elif form == "qoperator":
            q, scaled = add("QuantizeLinear", x, "wide", "zero"), ("wide", "zero")
            q = add(
                "QLinearMatMul", q, *scaled, f"q{n}", f"s{n}", "zero", *scaled, name=f"{name}_q"
            )
            y = add("DequantizeLinear", q, *scaled)
        elif form == "dynamic":
            q, scale, zero = add("DynamicQuantizeLinear", x, outputs=3)
            whole = add("Cast", add("MatMulInteger", q, f"q{n}", zero, name=f"{name}_q"), to=1)
            y = add("Mul", whole, add("Mul", scale, f"s{n}"))
        else:
            steps = np.abs(rough).max(0) / 7
            levels = np.uint8(np.round(rough / steps).T + 8)
            stored |= {f"q{n}": (levels[:, ::2] | levels[:, 1::2] << 4)[:, None], f"s{n}": steps}
            sizes = {"K": WIDTH, "N": WIDTH, "bits": 4, "block_size": WIDTH}
            y = add(
                "MatMulNBits",
                x,
                f"q{n}",
                f"s{n}",
                name=f"{name}_q",
                domain="com.microsoft",
                **sizes,
            )
        x = add("LeakyRelu", y, name=f"bend{n}", alpha=0.9)
    ends = [helper.make_tensor_value_info(name, 1, [16, WIDTH]) for name in ("x", x)]
    read = {name for node in nodes for name in node.input}
    weights = [numpy_helper.from_array(np.asarray(v), k) for k, v in stored.items() if k in read]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "g", ends[:1], ends[1:], weights)
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


@pytest.mark.parametrize("form", ["float16", "qdq", "qoperator", "dynamic", "nbits"])
@pytest.mark.parametrize("spoilt", range(LAYERS))
def test_the_spoilt_node_is_ranked_first(report, form, spoilt):
    costs = report(network(), network(form, spoilt))["sensitivity"]
    assert costs[0]["location"]["node"] == f"layer{spoilt}"
    assert sum(cost["share"] for cost in costs) == pytest.approx(1)


def test_repair_is_suggested_once_the_loss_is_shown_on_real_inputs(doctor, save):
    models = save(network(), "a.onnx"), save(network("qdq", 2), "b.onnx")
    np.savez("x.npz", x=np.random.default_rng(0).standard_normal((16, WIDTH), np.float32))
    assert "onnxdoctor repair" in doctor("diff", *models, "--run", "--inputs", "x.npz").stdout
    assert "onnxdoctor repair" not in doctor("diff", *models, "--run").stdout


@pytest.mark.parametrize("spoilt", range(LAYERS))
def test_a_chain_of_integer_nodes_is_told_apart(report, save, spoilt):
    quantization = pytest.importorskip("onnxruntime.quantization")
    model, x = network(), np.random.default_rng(0).standard_normal((16, WIDTH), np.float32)

    class Reader(quantization.CalibrationDataReader):
        samples = iter([{"x": x}])

        def get_next(self):
            return next(self.samples, None)

    np.save("x.npy", x)
    reference, form = save(model, "a.onnx"), quantization.QuantFormat.QOperator
    weight = model.graph.initializer[spoilt]
    weight.CopyFrom(
        numpy_helper.from_array(np.round(numpy_helper.to_array(weight) * 4) / 4, weight.name)
    )
    types = dict.fromkeys(("activation_type", "weight_type"), quantization.QuantType.QUInt8)
    quantization.quantize_static(save(model), "b.onnx", Reader(), form, **types)
    costs = report(reference, Path("b.onnx"), "--inputs", "x.npy")["sensitivity"]
    assert (costs[0]["location"]["node"], costs[0]["b"]["op_type"]) == (
        f"layer{spoilt}",
        "QLinearMatMul",
    )


def test_many_nodes_are_searched_by_groups(report):
    found = report(network(layers=150), network("float16", 97, layers=150))
    assert found["sensitivity"][0]["location"]["node"] == "layer97"
    assert found["sensitivity_runs"] < 150


JOINED = """g (float[4,8] x) => (float[4,16] y) <float far = {640}, float s = {%s}, int8 z = {0}> {
    near = Sigmoid (x)  wide = Mul (near, far)  [join] %s = Concat <axis = 1> (wide, near) %s }"""
PLAIN = (
    "g (float[4,8] x) => (float[4,8] y) <float[8] k = {%s}, float s = {%s}, "
    "int8 z = {0}> { %s = Mul (x, k) %s }"
)
PAIR = "[q] i = QuantizeLinear (j, s, z)  y = DequantizeLinear (i, s, z)"
ONES, OUTLIER = ",".join("1" * 8), "1,1,1,1,1,1,1,200"


@pytest.mark.parametrize(
    ("template", "settings", "said"),
    [
        (JOINED, (5.1,), "`near`, which stays below"),
        (PLAIN, (ONES, 0.002), "are clipped"),
        (PLAIN, (OUTLIER, 4.0), "channel 7"),
        (PLAIN, (ONES, 0.0), "scale is 0"),
    ],
)
def test_the_cause_is_named(report, template, settings, said):
    a, b = (parse(template % (*settings, *rest)) for rest in (("y", ""), ("j", PAIR)))
    (found,) = report(a, b)["models"][1]["diagnostics"]
    assert (found["rule"], found["location"]["node"]) == ("quantization-loss", "q")
    assert said in found["message"]
