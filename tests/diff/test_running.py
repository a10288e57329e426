import numpy as np
import pytest
from onnx import numpy_helper

from onnxdoctor.diff.running import measuring
from tests.diff.edits import disguised
from tests.support import SHARED, needs_shared, parse

NET = """g (float[N,8] x) => (float[N,8] y) {
    [one] a = MatMul (x, w1)
    [act] b = Tanh (a)
    [two] c = MatMul (b, w2)
    [soft] d = Softmax <axis = 1> (c)
    [three] y = MatMul (d, w3)
}"""
DIV_MUL = """g (int64[1] a, int64[1] z) => (int64[1] y) <int64 one = {1}> {
    [abs] x = Abs (a)
    [div] r = Div (one, x)
    [mul] m = Mul (r, z)
    [neg] y = Neg (m)
}"""
LEVELS = ("--optimization", "none", "--optimization", "all")


def net(graph=NET, **noise):
    model, chance = parse(graph), np.random.default_rng(0)
    for name in ("w1", "w2", "w3"):
        weight = chance.normal(size=(8, 8)) / 2 + noise.get(name, 0) * chance.normal(size=(8, 8))
        model.graph.initializer.append(numpy_helper.from_array(weight.astype(np.float32), name))
    return model


def first(report, side="a"):
    return report["first_divergence"][side]["node"]


def test_the_same_inputs_go_to_both_with_sizes_above_one(diff):
    report = diff(net(), disguised(net()), "--run")
    assert (report["status"], report["first_divergence"]) == (0, None)
    assert report["inputs"]["x"]["shape"][0] > 1
    assert report["outputs"]["y"]["match"] is True
    assert report["outputs"]["y"]["cosine_similarity"] == pytest.approx(1)


def test_the_first_altered_node_is_the_first_divergence(diff):
    report = diff(net(), disguised(net(NET.replace("axis = 1", "axis = 0"), w2=0.001)), "--run")
    assert (report["status"], first(report)) == (1, "two")
    assert [source["a"]["node"] for source in report["error_sources"]] == ["soft", "two"]


@pytest.mark.parametrize("batch", [measuring.BATCH, 1])
def test_error_is_ranked_by_what_is_introduced_not_by_what_is_inherited(diff, monkeypatch, batch):
    monkeypatch.setattr(measuring, "BATCH", batch)
    large, small = diff(net(), net(w1=0.2, w3=0.005), "--run")["error_sources"]
    assert (large["a"]["node"], small["a"]["node"]) == ("one", "three")
    assert (large["inherited"], large["introduced"]) == (0, pytest.approx(large["error"]))
    assert small["introduced"] < 0.03 < small["inherited"]


def test_tolerances_can_be_given(diff):
    assert diff(net(), net(w3=0.005), "--run", "--atol", "0.1")["status"] == 0
    assert diff(net(), net(w3=1e-6), "--run")["status"] == 0
    assert diff(net(), net(w3=1e-6), "--run", "--rtol", "0")["status"] == 1


def test_a_harmless_fusion_passes_and_a_wrong_one_is_found(diff):
    plain = """g (float[N,6] x) => (float[N,6] y) <int64[1] last = {-1}, float eps = {1e-5}> {
        [in] h = Sin (x) m = ReduceMean (h, last) d = Sub (h, m) s = Mul (d, d)
        v = ReduceMean (s, last) e = Add (v, eps) r = Sqrt (e)
        [div] n = Div (d, r) y = Tanh (n) }"""
    fused = """g (float[N,6] x) => (float[N,6] y) <float[6] k = {1, 1, 1, 1, 1, 1}> {
        p = Sin (x) [norm] q = LayerNormalization <epsilon = 1e-5> (p, k) y = Tanh (q) }"""
    assert diff(plain, fused, "--run")["status"] == 0
    report = diff(plain, fused.replace("1e-5", "0.1"), "--run")
    assert (first(report), first(report, "b")) == ("div", "norm")


@pytest.mark.parametrize(
    ("edit", "nodes"),
    [
        ("[act] t = Tanh (a) [extra] b = Neg (t)", ("act", "extra")),
        ("[act] b = Sigmoid (a)", ("act", "act")),
        ("[act] b = Tanh (x)", ("act", "act")),
    ],
)
def test_an_added_replaced_or_rewired_node_is_blamed(diff, edit, nodes):
    report = diff(net(), net(NET.replace("[act] b = Tanh (a)", edit)), "--run")
    assert (first(report), first(report, "b")) == nodes
    assert first(diff(net(NET.replace("[act] b = Tanh (a)", edit)), net(), "--run")) == nodes[1]


def test_a_change_of_shape_is_blamed_on_its_node(diff):
    graph = """g (float[2,3,4] x) => (float[?,?,?] y) {
        a = Abs (x) [swap] b = Transpose <perm = [1, 0, 2]> (a) y = Neg (b) }"""
    report = diff(graph, graph.replace("1, 0, 2", "0, 2, 1"), "--run")
    assert first(report) == "swap"
    assert "has shape [2, 4, 3], not [3, 2, 4]" in report["outputs"]["y"]["reason"]


def test_a_difference_that_is_undone_is_not_blamed(diff):
    graph = """g (float[4] x) => (float[4] y) <float k = {2}, float m = {%s}, float b = {%s}> {
        [scale] p = Mul (x, m) [back] q = Div (p, m) [shift] y = Add (q, b) }"""
    assert first(diff(graph % (2, 1), graph % (4, 3), "--run")) == "shift"


def test_float16_passes_at_its_own_tolerance_until_it_overflows(diff):
    single = (
        "g (float[64] x) => (float[64] y) <float k = {%s}> { [grow] p = Mul (x, k) y = Abs (p) }"
    )
    half = """g (float[64] x) => (float[64] y) <float k = {%s}> {
        h = Cast <to = 10> (x) j = Cast <to = 10> (k) [grow] p = Mul (h, j) q = Abs (p)
        y = Cast <to = 1> (q) }"""
    report = diff(single % 3.3, half % 3.3, "--run")
    assert (report["status"], report["outputs"]["y"]["rtol"]) == (0, 0.01)
    overflowing = half.replace("y = Cast", "s = Identity (q) y = Cast").replace("(q) }", "(s) }")
    whole = overflowing.replace("=> (float[64] y)", "=> (float16[64] s)")
    assert first(diff(single.replace("y", "s") % 60000, whole % 60000, "--run")) == "grow"


def test_a_divergence_is_followed_into_a_loop_and_a_function(diff):
    graph = """g (float[4] x) => (float[4] y) <int64 n = {3}> {
        a = Neg (x)
        [loop] y = Loop (n, "", a) <body = b (int64 i, bool c, float[4] v) => (bool d, float[4] w) {
            d = Identity (c) u = Sin (v) [call] w = local.F (u) }>
    }
    <domain: "local", opset_import: ["" : 21]>
    F (p) => (r) { q = Neg (p) [leak] r = LeakyRelu <alpha = 0.5> (q) }"""
    at = diff(graph, graph.replace("0.5", "0.1"), "--run")["first_divergence"]["a"]
    assert (at["graph"], at["node"]) == ("local.F", "leak")


def test_a_random_output_is_not_comparable_and_nothing_compared_fails(diff):
    graph = "g (float[4] x) => (%s) { [dice] r = RandomNormalLike (x) y = Add (x, r) z = Abs (x) }"
    both = graph % "float[4] y, float[4] z"
    report = diff(both, both, "--run")
    assert [output["match"] for output in report["outputs"].values()] == [None, True]
    assert "RandomNormalLike `dice`" in report["outputs"]["y"]["reason"]
    assert report["status"] == 0
    assert diff(graph % "float[4] y", graph % "float[4] y", "--run")["status"] == 1


@pytest.mark.parametrize(("training", "match"), [(0, True), (1, None)])
def test_dropout_is_random_only_in_training(diff, training, match):
    graph = f"""g (float[4] x) => (float[4] y) <float p = {{0.5}}, bool t = {{{training}}}> {{
        y = Dropout (x, p, t) }}"""
    assert diff(graph, graph, "--run")["outputs"]["y"]["match"] is match


def test_outputs_that_are_all_nan_prove_nothing(diff):
    graph = "g (float[2] x) => (float[2] y) { y = Sqrt (x) }"
    report = diff(graph, graph, "--run", "--input", "x=[-1,-2]")
    assert (report["status"], report["outputs"]["y"]["match"]) == (1, None)


def test_empty_sequences_of_different_element_types_differ(diff):
    graph = "g () => (seq(%s) y) { y = SequenceEmpty <dtype = %d> () }"
    single, double = graph % ("float", 1), graph % ("double", 11)
    assert diff(single, single, "--run")["status"] == 0
    assert diff(single, double, "--run")["outputs"]["y"]["match"] is False


def test_sizes_that_the_second_model_fixes_are_used(diff):
    report = diff(net(), net(NET.replace("N,", "5,")), "--run", "--fail-on", "outputs")
    assert (report["status"], report["inputs"]["x"]["shape"]) == (0, [5, 8])


def test_a_side_that_fails_is_a_finding_at_its_node(diff):
    graph = "g (float[4] x, int64[1] i) => (float[1] y) { j = %s (i) [pick] y = Gather (x, j) }"
    report = diff(graph % "Neg", graph % "Abs", "--run", "--input", "i=[4]")
    assert [model["status"] for model in report["models"]] == ["ok", "failed"]
    assert report["models"][1]["diagnostics"][0]["location"]["node"] == "pick"
    assert (report["status"], report["outputs"]["y"]["match"]) == (1, None)


def test_an_optimiser_pass_is_named_with_its_node(diff):
    report = diff(DIV_MUL, None, *LEVELS, "--input", "a=[2]", "--input", "z=[10]")
    assert (report["status"], report["outputs"]["y"]["max_abs_error"]) == (1, 5)
    assert (report["optimizer_passes"], first(report)) == (["DivMulFusion"], "mul")
    assert diff(net(), None, *LEVELS)["status"] == 0


def test_two_backends_part_at_their_node(diff):
    graph = (
        "g (float[2,3,4] x) => (float[2,3,4] y) { a = Abs (x) [soft] b = Softmax (a) y = Neg (b) }"
    )
    backends = ("--backend", "onnxruntime", "--backend", "reference")
    report = diff(parse(graph, 11), None, *backends)
    assert (report["status"], first(report), report["optimizer_passes"]) == (1, "soft", [])
    assert diff(parse(graph, 13), None, *backends)["status"] == 0


@needs_shared
def test_real_rewrites_of_one_model(doctor):
    zoo = SHARED / "zoo"
    for harmless in ("bert_ortopt.onnx", "bert_fp16.onnx"):
        assert doctor("diff", zoo / "bert_ts.onnx", zoo / harmless, "--run").exit_code == 0
    quantised = ("diff", zoo / "bert_ts.onnx", zoo / "bert_dynquant.onnx", "--run")
    assert doctor(*quantised).exit_code == 0
    done = doctor(*quantised, "--max-error", 0.001)
    assert "first at Gather `/model/embeddings/word_embeddings/Gather`" in done.stdout
    assert len(done.stdout.splitlines()) <= 56
