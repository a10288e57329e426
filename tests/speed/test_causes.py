"""`run --profile` names what makes a model slow, at the user's own nodes."""

import json

import numpy as np
import pytest

from onnxdoctor.commands.common import subject_of
from onnxdoctor.core.settings import Settings
from onnxdoctor.examination.speed import causes
from onnxdoctor.inference.kernels import Kernel
from onnxdoctor.model import reader
from onnxdoctor.runtime.backend import backend_named
from tests.speed import networks
from tests.speed.networks import CELLS, feeds, layer_norm, quantised, recurrent, residual, weighted
from tests.support import check, needs_recent_oracle, parse

pytestmark = needs_recent_oracle
PICTURE = (1, 8, 12, 12)


@pytest.fixture
def profile(run, any_share):
    def findings(model, *options):
        entry = run(
            model, "--profile", "--no-probes", "--select", "speed,subnormal-weight", *options
        )
        return entry["found"], json.dumps(entry["diagnostics"])

    return findings


def slow(model, **options):
    found = check(model, select="speed", **options).diagnostics
    return [(d.rule, d.location.node) for d in found]


def test_the_profile_adds_up_to_the_run_and_gives_a_loop_its_body(run, doctor):
    found = run(recurrent(CELLS["lstm"][2], 4), "--profile", "--dim", "T=50")["profile"]
    assert sum(node["seconds"] for node in found["nodes"]) == pytest.approx(found["seconds"]["p50"])
    (loop,) = [node for node in found["nodes"] if node["op_type"] == "Loop"]
    inner = [n for n in found["nodes"] if (n["location"] or {}).get("graph") == "main/loop/body"]
    assert {"Sigmoid", "Tanh"} <= {node["op_type"] for node in inner}
    assert loop["body_seconds"] == pytest.approx(sum(node["seconds"] for node in inner))
    assert "with the nodes inside it" in doctor("run", "model.onnx", "--profile").stdout


def test_fused_kernels_are_mapped_back_to_the_users_nodes(run):
    nodes = run(residual(), "--profile")["profile"]["nodes"]
    assert {n["name"] for n in nodes if "Conv" in n["op_type"]} == {"stem", "inner", "head"}


def test_signed_activations_with_two_readers_fall_back_and_unsigned_ones_do_not(profile):
    found, said = profile(quantised(residual(), feeds(PICTURE)))
    assert "float-fallback" in dict(found)
    assert "signed activation" in said
    assert "QUInt8" in said
    unsigned = quantised(residual(), feeds(PICTURE), activation_type="QUInt8")
    assert "float-fallback" not in dict(profile(unsigned)[0])


@pytest.mark.parametrize(
    ("options", "arguments", "cause"),
    [
        ({"activation_type": "QUInt16"}, (), "not 8-bit"),
        ({"activation_type": "QUInt8"}, ("--optimization", "basic"), "level of optimisation"),
        (
            {
                "activation_type": "QUInt8",
                "extra_options": {"OpTypesToExcludeOutputQuantization": ["Conv"]},
            },
            (),
            "used in float",
        ),
    ],
)
def test_each_cause_of_a_fall_back_is_named(profile, options, arguments, cause):
    assert cause in profile(quantised(residual(), feeds(PICTURE), **options), *arguments)[1]


def test_dynamic_convolutions_are_found_with_and_without_a_run(profile):
    path = quantised(residual())
    assert slow(path) == [("dynamic-convolution", "stem_quant")]
    found, said = profile(path)
    assert found == [("dynamic-convolution", "stem_quant")]
    assert "% of the time" in said
    assert slow(quantised(networks.perceptron())) == []


@pytest.mark.parametrize(
    ("options", "blocker"),
    [
        ({}, None),
        ({"square": "Mul (d, d)"}, "squares with Mul"),
        ({"normalise": "i = Reciprocal (s)  n = Mul (d, i)"}, "inverse root"),
        ({"outputs": ", float[N,1] v"}, "`v` is an output too"),
    ],
)
def test_a_layer_norm_that_is_left_unfused_is_told_with_its_blocker(profile, options, blocker):
    found, said = profile(layer_norm(**options))
    assert found == ([("unfused", "variance")] if blocker else [])
    assert (blocker or "") in said


ATTENTION = """g (float[1,2,S,8] q, float[1,2,8,S] k, float[1,2,S,8] v) => (float[1,2,S,8] y) {
    scores = MatMul (q, k)  [softmax] weights = Softmax (scores)  y = MatMul (weights, v)
}"""


def test_gelu_and_attention_are_seen_only_where_they_were_not_fused(profile):
    assert profile(networks.GELU.format(""))[0] == []
    assert profile(networks.GELU.format(", float[N,16] c"))[0] == [("unfused", "erf")]
    found, said = profile(ATTENTION)
    assert found == [("unfused", "softmax")]
    assert '"info"' in said


@pytest.mark.parametrize("form", ["Loop", "Scan"])
@pytest.mark.parametrize("name", CELLS)
def test_a_recurrent_cell_is_named_by_its_operator(name, form):
    op_type, gates, body = CELLS[name]
    (found,) = check(recurrent(body, gates, form), select="speed").diagnostics
    assert (found.rule, found.location.node) == ("needless-loop", "loop")
    assert f"one {op_type} node" in found.message


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Sigmoid (zo)", "Relu (zo)"),
        ("Mul (c, f)", "Mul (h, f)"),
        ("z = Add (a, p)", "z = Mul (a, p)"),
        ("Tanh (c2)", "Tanh (c)"),
    ],
)
def test_a_cell_that_is_no_lstm_is_left_alone(old, new):
    assert slow(recurrent(CELLS["lstm"][2].replace(old, new), 4)) == []


def test_a_loop_that_may_stop_early_is_only_said_to_look_recurrent(profile):
    stops = "top = ReduceMax <keepdims = 0> (h)  more = Less (top, one)"
    model = recurrent(CELLS["lstm"][2], 4, goes_on=stops)
    assert slow(model) == []
    found, said = profile(model)
    assert found == [("needless-loop", "loop")]
    assert "looks like a recurrent layer" in said
    assert '"info"' in said


def test_work_on_weights_is_constant_work_only_if_it_cannot_be_folded(profile):
    text = "g (float[N,256] x{}) => (float[N,256] y) {{ [turn] t = Sqrt (w)  y = MatMul (x, t) }}"
    weight = np.ones((256, 256), "f")
    listed, plain = (weighted(text.format(more), w=weight) for more in (", float[256,256] w", ""))
    assert slow(listed) == profile(listed)[0] == [("constant-work", "turn")]
    assert slow(plain) == profile(plain)[0] == []


def test_transposes_that_undo_each_other_are_a_warning_only_if_they_ran(profile):
    model = """g (float[1,4,6,6] x) => (float[1,4,6,6] y) {
        [there] a = Transpose <perm = [0,2,3,1]> (x)  b = Relu (a)
        [back] y = Transpose <perm = [0,3,1,2]> (b)
    }"""
    assert slow(model) == [("needless-transpose", "back")]
    assert profile(model)[0] == []
    assert "needless-transpose" in dict(profile(model, "--optimization", "none")[0])
    assert slow(model.replace("0,3,1,2", "0,3,2,1")) == []


def test_float16_that_the_cpu_casts_back_is_found(profile):
    model = "g (float16[N,8] x) => (float16[N,8] y) { [wave] y = Erf (x) }"
    assert profile(model)[0] == [("widened-float16", "wave")]


def test_subnormal_weights_are_found_from_one_in_a_hundred(profile):
    def model(count):
        weight = np.ones(400, "f")
        weight[:count] = 1e-40
        text = "g (float[N,20] x) => (float[N,20] y) { [product] y = MatMul (x, w) }"
        return weighted(text, w=weight.reshape(20, 20))

    rules = [[d.rule for d in check(model(n), weights=True).diagnostics] for n in (3, 4)]
    assert rules == [[], ["subnormal-weight"]]
    assert profile(model(100))[0] == [("subnormal-weight", "product")]


def test_a_provider_that_takes_no_node_leaves_all_to_the_cpu(profile):
    """Azure's is in every wheel, and takes only operators of its own."""
    found, said = profile(networks.perceptron(), "--provider", "AzureExecutionProvider")
    assert [rule for rule, _ in found] == ["provider-fallback"]
    assert "not on Azure" in said


def explained(text, kernels, **backend):
    """The findings for kernels of given milliseconds: (node or None, operator, time, provider)."""
    subject = subject_of(reader.read(parse(text)), Settings())
    nodes = {node.name: node for node in subject.model.nodes}
    timed = [Kernel(op, op, ms / 1000, nodes.get(name), where) for name, op, ms, where in kernels]
    return causes(subject, timed, backend_named().tuned(**backend), lambda _: True)


def test_the_copies_between_devices_are_counted_and_work_on_shapes_is_not():
    gpu, cpu = "CUDAExecutionProvider", "CPUExecutionProvider"
    text = """g (float[N,4] x) => (float[N,4] y, int64[2] s) {
        [a] a = Relu (x)  [b] y = Hardmax (a)  [size] s = Shape (x)
    }"""
    kernels = [("a", "Relu", 4, gpu), (None, "MemcpyToHost", 2, gpu), ("b", "Hardmax", 3, cpu)]
    (found,) = explained(text, [*kernels, ("size", "Shape", 1, cpu)], provider=gpu)
    assert found.message == "1 node ran on the CPU, not on CUDA, for 30% of the time (3.00 ms)"
    assert found.notes[-1].message == "1 copy between the devices: 20% of the time (2.00 ms)"
    assert explained(text, [kernels[0], ("size", "Shape", 1, cpu)], provider=gpu) == []


@pytest.mark.parametrize(("converting", "rules"), [(3, ["costly-conversions"]), (1, [])])
def test_conversions_are_costly_where_they_outweigh_the_integer_kernels(converting, rules):
    kernels = [(None, "QuantizeLinear", converting, None), (None, "QLinearAdd", 2, None)]
    found = explained("g (float[4] x) => (float[4] y) { y = Relu (x) }", kernels)
    assert [finding.rule.name for finding in found] == rules
