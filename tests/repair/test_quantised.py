"""What onnxruntime's quantiser spoilt, in each of its forms."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnxdoctor.repair.search import cheapest
from tests.support import needs_recent_oracle, parse, session

pytestmark = needs_recent_oracle
RANDOM = np.random.default_rng(0)
WIDTH = 64
DENSE = """g (float[batch,64] x) => (float[batch,64] logits) {
  [first] a = MatMul (x, w0) b = Relu (a) [second] c = MatMul (b, w1) d = Relu (c)
  [third] logits = Gemm (d, w2, bias) }"""
CONVOLVED = """g (float[batch,64,2,2] x) => (float[batch,64,2,2] logits) {
  [first] a = Conv (x, w0, bias) b = Relu (a) [second] c = Conv (b, w1) d = Relu (c)
  [third] logits = Conv (d, w2) }"""


def network(text, *, outlier):
    """One channel of the first layer is large, and the second layer reads little of it."""
    weights = [RANDOM.standard_normal((WIDTH, WIDTH), np.float32) / 6 for _ in range(3)]
    weights[0][:, 0] *= outlier
    weights[1][0] /= outlier
    if text is CONVOLVED:
        weights = [w.T.reshape(WIDTH, WIDTH, 1, 1).copy() for w in weights]
    arrays = {f"w{n}": w for n, w in enumerate(weights)} | {"bias": np.full(WIDTH, 0.1, np.float32)}
    model = parse(text, 17)
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in arrays.items())
    onnx.save(model, "float.onnx")
    shape = (32, WIDTH, 2, 2) if text is CONVOLVED else (32, WIDTH)
    return [{"x": RANDOM.standard_normal(shape, np.float32)} for _ in range(7)]


def quantise(form, inputs):
    from onnxruntime import quantization as q

    unsigned = {"weight_type": q.QuantType.QUInt8}
    if form == "dynamic":
        q.quantize_dynamic("float.onnx", "int8.onnx", **unsigned)
    else:
        batches = iter(inputs)
        reader = SimpleNamespace(get_next=lambda: next(batches, None))
        q.quantize_static(
            "float.onnx",
            "int8.onnx",
            reader,
            q.QuantFormat[form],
            activation_type=q.QuantType.QUInt8,
            **unsigned,
        )
    return Path("int8.onnx")


def error(model, feeds):
    ours, theirs = (session(m).run(None, feeds)[0] for m in (model, "float.onnx"))
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize("text", [DENSE, CONVOLVED], ids=["dense", "convolved"])
@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
def test_the_gate_is_met_and_the_sound_layer_stays_in_integers(repair, samples, text, form):
    *given, unseen = network(text, outlier=100)
    spoilt = quantise(form, given)
    assert error(spoilt, unseen) > 0.3
    done = repair(spoilt, "--reference", "float.onnx", "--max-error", 0.06, *samples(given))
    assert error(done.model, unseen) < 0.06
    assert done.after["integer_share"] >= 0.33
    assert done.after["size"] < 0.65 * Path("float.onnx").stat().st_size
    assert done.after["held_out"]["logits"]["match"]


@pytest.mark.parametrize("form", ["dynamic", "QDQ"])
def test_scales_per_channel_come_first_and_keep_all_integer_arithmetic(repair, samples, form):
    *given, unseen = network(DENSE, outlier=1)
    model = onnx.load("float.onnx")
    weight = numpy_helper.to_array(model.graph.initializer[0]).copy()
    weight[:, 0] = -100 * abs(weight[:, 0])  # the Relu hides this channel, but not its scale
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(weight, "w0"))
    onnx.save(model, "float.onnx")
    given, unseen = [{"x": abs(feeds["x"])} for feeds in given], {"x": abs(unseen["x"])}
    done = repair(
        quantise(form, given), "--reference", "float.onnx", "--max-error", 0.06, *samples(given)
    )
    assert done.before["outputs"]["logits"]["relative_error"] > 0.2
    assert (done.after["integer_share"], done.steps[0]["nodes"]) == (1, [])
    assert error(done.model, unseen) < 0.06


def test_a_table_is_quantised_by_rows_and_never_made_floats_whole(repair):
    table = RANDOM.standard_normal((200, WIDTH), np.float32)
    table[199] *= 1000
    model = parse("g (int64[n] ids) => (float[n,64] y) { y = Gather (table, ids) }", 17)
    model.graph.initializer.append(numpy_helper.from_array(table, "table"))
    onnx.save(model, "float.onnx")
    done = repair(quantise("dynamic", ()), "--reference", "float.onnx", "--input", "ids=[1,2,3]")
    assert done.operators == ["Gather", "Gather", "Cast", "Mul"]
    assert error(done.model, {"ids": np.arange(199)}) < 0.01


def test_a_model_that_meets_its_gate_needs_nothing(repair, samples):
    given = network(DENSE, outlier=1)
    done = repair(
        quantise("dynamic", given), "--reference", "float.onnx", "--min-top1", 0.8, *samples(given)
    )
    assert (done.outcome, done.before["outputs"]["logits"]["match"]) == ("healthy", True)


def test_a_reference_that_differs_in_more_than_precision_gives_the_best_figure(repair, samples):
    given = network(DENSE.replace("d = Relu", "d = Abs"), outlier=1)
    spoilt = quantise("dynamic", given)
    model = onnx.load("float.onnx")
    model.graph.node[3].op_type = "Neg"
    onnx.save(model, "float.onnx")
    done = repair(spoilt, "--reference", "float.onnx", "--max-error", 0.01, *samples(given))
    assert (done.exit, done.left) == (1, ["not-repaired"])
    assert "the gate is not met: for `logits`, the error is" in done.said


def test_the_search_takes_the_most_harm_away_for_its_cost():
    harms = [(8, 7.9, 0), (8, 1, 0), (4, 0), (0.1, 0)]
    costs = [(0, 0, 5), (0, 0, 5), (0, 1), (0, 1)]

    def harm(choice):
        return sum(ladder[rung] for ladder, rung in zip(harms, choice, strict=True))

    def first(limit):
        ladders = SimpleNamespace(
            costs=costs, harm=harm, holds=lambda choice: harm(choice) <= limit
        )
        return next(cheapest(ladders, lambda _: None))

    assert [first(21), first(14), first(10), first(6)] == [
        (0, 0, 0, 0),
        (0, 1, 0, 0),
        (0, 1, 1, 0),
        (2, 1, 0, 0),
    ]


def test_a_weight_that_is_transposed_after_it_is_dequantised(repair):
    weight = (
        RANDOM.standard_normal((WIDTH, WIDTH), np.float32)
        * np.float32(np.logspace(-3, 0, WIDTH))[:, None]
    )
    text, scale = (
        "g (float[n,64] x) => (float[n,64] y) { %s t = Transpose (w) y = MatMul (x, t) }",
        abs(weight).max() / 127,
    )
    right, model = parse(text % ""), parse(text % "w = DequantizeLinear (q, s)")
    right.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    stored = {"q": np.rint(weight / scale).astype(np.int8), "s": np.float32(scale)}
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in stored.items())
    onnx.save(right, "float.onnx")
    done = repair(
        model, "--reference", "float.onnx", "--max-error", 0.015, "--optimization", "none"
    )
    assert "1 to per-channel scales" in done.steps[0]["change"]
