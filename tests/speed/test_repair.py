"""`repair --speed` writes the fastest candidate that is verified. A price list is the clock."""

import numpy as np
import onnx
import pytest

from onnxdoctor.repair.speed import planning
from onnxdoctor.repair.speed.candidate import Candidate, NotMadeError
from onnxdoctor.repair.speed.libraries import Libraries
from onnxdoctor.rewrite.draft import Draft
from tests.speed import networks
from tests.speed.networks import CELLS, feeds, layer_norm, quantised, recurrent, residual, weighted
from tests.support import SHARED, needs_recent_oracle, needs_shared, parse, session

pytestmark = needs_recent_oracle
PICTURE = (1, 8, 12, 12)


@pytest.fixture
def own_rewrites_only(monkeypatch):
    """The libraries take a second to import."""

    def refuse(*_):
        raise NotMadeError("left out")

    monkeypatch.setattr(Libraries, "apply", refuse)


def results(done):
    return {entry["name"]: entry["result"] for entry in done.tried}


def assert_same(done, model, tolerance=1e-5, **given):
    for got, wanted in zip(done.run(**given), session(model).run(None, given), strict=True):
        np.testing.assert_allclose(got, wanted, atol=tolerance * np.abs(wanted).max())


@pytest.mark.usefixtures("own_rewrites_only")
@pytest.mark.parametrize(
    ("name", "form"), [*((name, "Loop") for name in CELLS), ("lstm", "Scan"), ("gru", "Scan")]
)
@pytest.mark.slow
def test_a_loop_over_a_cell_becomes_one_operator(repair, clock, name, form):
    clock(Loop=9, Scan=9)
    op_type, gates, body = CELLS[name]
    done = repair(model := recurrent(body, gates, form), "--speed")
    assert op_type in done.operators
    assert form not in done.operators
    random, states = np.random.default_rng(5), ["h0", "c0"][: 1 + (op_type == "LSTM")]
    given = {name: random.normal(size=(3, networks.H)).astype("f") for name in states}
    assert_same(done, model, x=random.normal(size=(3, 11, networks.WIDTH)).astype("f"), **given)
    *lasts, _ = done.run(x=np.zeros((3, 0, networks.WIDTH), "f"), **given)
    np.testing.assert_array_equal(lasts, [*given.values()])


TOTAL = """g (float[T,4] x, float[4] start) => (float[4] total, float[T,4] sums) {
    total, sums = Scan <num_scan_inputs = 1, body = step
        (float[4] sum, float[4] row) => (float[4] more, float[4] each) {
        more = Add (row, sum)  each = Identity (more)
    }> (start, x)
}"""
ROW_WISE = """g (float[T,4] x, float[4] start) => (float[T,4] y) <int64 zero = {0}> {
    shape = Shape (x)  count = Gather (shape, zero)
    y = Loop (count, "") <body = step (int64 t, bool go) => (bool more, float[4] each) {
        more = Identity (go)  row = Gather (x, t)  a = Mul (row, start)  each = Tanh (a)
    }>
}"""


@pytest.mark.usefixtures("own_rewrites_only")
@pytest.mark.parametrize("text", [TOTAL, ROW_WISE])
def test_a_total_and_a_map_lose_their_loop(repair, clock, text):
    clock(Loop=9, Scan=9)
    done = repair(text, "--speed")
    assert not {"Loop", "Scan"} & {*done.operators}
    assert_same(done, parse(text), x=feeds((9, 4))[0]["x"], start=np.arange(4, dtype="f"))


@pytest.mark.usefixtures("own_rewrites_only")
@pytest.mark.parametrize(
    "options",
    [{"square": "Mul (d, d)"}, {"normalise": "i = Reciprocal (s)  n = Mul (d, i)"}],
)
def test_a_layer_norm_is_fused(repair, clock, options):
    clock(Sqrt=1)
    done = repair(model := layer_norm(**options), "--speed")
    assert done.operators == ["LayerNormalization"]
    assert_same(done, model, **feeds((5, 16))[0])


@pytest.mark.usefixtures("own_rewrites_only")
def test_transposes_that_undo_each_other_go(repair, clock):
    clock(Transpose=1)
    text = """g (float[1,4,6,5] x) => (float[1,4,6,5] y) <float two = {2}> {
        a = Transpose <perm = [0,2,3,1]> (x)  b = Mul (a, two)  c = Relu (b)
        y = Transpose <perm = [0,3,1,2]> (c)
    }"""
    done = repair(text, "--speed")
    assert "Transpose" not in done.operators
    assert_same(done, parse(text), **feeds((1, 4, 6, 5))[0])


@pytest.mark.usefixtures("own_rewrites_only")
def test_weights_leave_the_inputs_only_when_that_is_asked_for(repair, clock):
    clock()
    text = (
        "g (float[N,8] x, float[8,8] w) => (float[N,8] y) { t = Transpose (w)  y = MatMul (x, t) }"
    )
    model = weighted(text, w=(8, 8))
    careful, unsafe = (repair(model, "--speed", *more) for more in ((), ["--unsafe-fixes"]))
    assert "weights that are no inputs" not in results(careful)
    assert "--unsafe-fixes takes them out" in " ".join(careful.notes)
    assert results(unsafe)["weights that are no inputs"].startswith("no faster")


@pytest.mark.usefixtures("own_rewrites_only")
def test_signed_activations_become_unsigned_and_the_work_in_integers_is_what_ran(repair, clock):
    clock(Constant=-0.03)  # the new zero points
    done = repair(path := quantised(residual(), feeds(PICTURE)), "--speed")
    assert results(done)["unsigned activations"] == "verified"
    assert done.before["integer_share"] < 0.6
    assert done.after["integer_share"] == 1
    assert_same(done, path, 0, **feeds(PICTURE, seed=9)[0])


@pytest.mark.usefixtures("own_rewrites_only")
def test_dynamic_convolutions_go_back_to_float_with_their_small_weights(repair, clock):
    clock(ConvInteger=3)
    done = repair(quantised(residual()), "--speed")
    assert done.operators.count("Conv") == 3
    assert {t.data_type for t in done.model.graph.initializer if len(t.dims) == 4} <= {2, 3}
    assert_same(done, residual(), 0.03, **feeds(PICTURE)[0])


def test_with_a_reference_and_samples_it_quantises_statically(repair, samples, clock):
    clock(ConvInteger=9, Relu=3)  # the static quantiser absorbs the Relu
    path = quantised(residual())
    done = repair(path, "--speed", "--reference", "float.onnx", *samples(feeds(PICTURE)))
    assert results(done)["static int8"] == "verified"
    assert len(done.steps) == 1
    assert done.after["integer_share"] == 1
    assert {role: speed["verdict"] for role, speed in done.speed.items()} == {
        "original": "faster",
        "reference": "faster",
    }
    assert_same(done, residual(), 0.1, **feeds(PICTURE, seed=9)[0])


def test_int8_is_made_from_a_float_model_and_keeps_its_metadata(repair, samples, clock):
    clock()
    model = networks.perceptron()
    onnx.helper.set_model_props(model, {"labels": "a,b"})
    done = repair(model, "--precision", "int8", *samples(feeds((3, 32))))
    assert done.operators.count("MatMulInteger") == 2
    assert done.model.metadata_props == model.metadata_props
    assert (done.model.graph.input, done.model.graph.output) == (
        model.graph.input,
        model.graph.output,
    )
    assert_same(done, model, 0.05, **feeds((7, 32), seed=9)[0])


@pytest.mark.slow
def test_int8_that_cannot_meet_the_gate_is_refused(repair, samples, clock):
    clock()
    done = repair(
        networks.perceptron(), "--precision", "int8", "--max-error", 1e-6, *samples(feeds((3, 32)))
    )
    assert done.model is None
    assert "no int8 model was found" in done.said


@pytest.mark.slow
def test_nothing_faster_is_said_and_the_model_is_copied(repair, doctor, clock):
    clock()
    done = repair(model := networks.perceptron(), "--speed")
    assert (done.outcome, done.model, [*results(done)]) == ("healthy", model, ["onnxslim"])
    assert "Nothing was faster" in doctor("repair", "model.onnx", "--speed", "-o", "b.onnx").stdout


def test_the_runtimes_own_operators_are_named_and_kept_from_other_targets(
    doctor, save, repair, clock
):
    clock(Erf=5)
    model = parse(networks.GELU.format(""), 17)
    done = doctor("repair", save(model), "--speed", "-o", "fast.onnx")
    assert "needs onnxruntime's own `Gelu`" in " ".join(done.stdout.split())
    kept = repair(model, "--speed", "--target", "tensorrt")
    assert "Erf" in kept.operators
    assert "Gelu" in results(kept)["onnxruntime's transformer optimiser"]


@pytest.mark.usefixtures("own_rewrites_only")
def test_a_faster_candidate_that_changes_a_result_is_not_taken(repair, monkeypatch, clock):
    clock(Relu=5)

    def wrong(_workspace, best):
        draft = Draft(best().model)
        draft.node(best().model.main.nodes[1]).op_type = "Identity"
        yield Candidate("no Relu", "", draft.done)

    monkeypatch.setattr(planning, "rewrites", wrong)
    done = repair(networks.perceptron(), "--speed")
    assert results(done)["no Relu"].startswith("it would change `y`")
    assert (done.outcome, "Relu" in done.operators) == ("healthy", True)


@pytest.mark.usefixtures("own_rewrites_only")
def test_a_size_that_the_source_has_baked_in_does_not_block_a_speed_up(repair, clock):
    clock(Transpose=1)
    text = """g (float[N,S,4] x) => (float[N,S,4] y) {
        a = Transpose <perm = [0,2,1]> (x)  b = Transpose <perm = [0,2,1]> (a)  y = Add (b, table)
    }"""
    done = repair(weighted(text, table=(1, 7, 4)), "--speed")
    assert (done.outcome, done.left) == ("repaired", ["baked-in-size"])


def test_no_repair_is_silently_slower(repair, clock):
    clock(Cast=1)
    done = repair(networks.perceptron(), "--precision", "float16")
    assert (done.outcome, done.left) == ("repaired", ["slower-model"])
    assert done.speed["original"]["ratio"] == pytest.approx(3)


def test_a_slow_model_is_not_said_to_need_nothing(doctor, clock):
    clock(ConvInteger=1)
    said = doctor(
        "repair", quantised(residual()), "--reference", "float.onnx", "-o", "out.onnx"
    ).stdout
    assert "the model is slower than the reference" in said
    assert "--speed may make it faster" in said


def test_an_accuracy_repair_prefers_the_faster_form(repair, samples, clock):
    clock(DequantizeLinear=2)
    spiky = [{"x": given["x"] * np.r_[300, np.ones(31)].astype("f")} for given in feeds((8, 32))]
    model = networks.perceptron()
    first = onnx.numpy_helper.to_array(model.graph.initializer[0]).copy()
    first[0] = 0  # the large input only spoils the scale of the others
    model.graph.initializer[0].raw_data = first.tobytes()
    done = repair(quantised(model), "--reference", "float.onnx", *samples(spiky))
    assert [step["rule"] for step in done.steps] == ["quantization", "speed"]
    assert "DequantizeLinear" not in done.operators
    assert_same(done, model, 0.05, **spiky[0])


@needs_shared
@pytest.mark.slow
def test_fused_attention_stays_right_with_padding_on_the_left(doctor, clock):
    clock(Softmax=5)
    source = SHARED / "zoo/bert_ts.onnx"
    assert doctor("repair", source, "--speed", "-o", "fast.onnx").exit_code == 0
    assert "Attention" in {node.op_type for node in onnx.load("fast.onnx").graph.node}
    ids = np.array([[3, 4, 5, 6]])
    given = {
        "input_ids": ids,
        "attention_mask": np.array([[0, 0, 1, 1]]),
        "token_type_ids": 0 * ids,
    }
    fast, right = (session(path).run(None, given)[0] for path in ("fast.onnx", source))
    np.testing.assert_allclose(fast, right, atol=1e-5)
