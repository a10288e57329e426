import random

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

from onnxdoctor.diff.static import compare
from onnxdoctor.model.reader import read
from tests.diff.edits import disguised
from tests.support import SHARED, needs_shared, parse

CHAIN = """g (float[2,3] x) => (float[2,3] y) {
    [first] a = Relu (x)
    [soft] b = Softmax <axis = 0> (a)
    [second] c = Relu (b)
    [sum] y = Add (c, a)
}"""
NESTED = """g (float[2] x, bool c) => (float[2] y) {
    [outer] a = Abs (x)
    [call] b = local.Scale <by = 2.0> (a)
    [branch] y = If (c) <
        then_branch = t () => (float[2] p) { [leak] p = LeakyRelu <alpha = 0.5> (b) },
        else_branch = e () => (float[2] q) { [both] q = Add (a, b) }>
}
<domain: "local", opset_import: ["" : 21]>
Scale <by> (v) => (w) { k = Constant <value_float: float = @by> () [times] w = Mul (v, k) }"""


def real(a, b):
    return [change for change in compare(read(a), read(b)).changes if change.level != "names"]


def test_a_model_does_not_differ_from_itself(diff):
    report = diff(NESTED, NESTED)
    assert (report["status"], report["changes"]) == (0, [])
    assert report["outputs"] is report["first_divergence"] is None


@pytest.mark.parametrize("graph", [CHAIN, NESTED])
def test_other_names_and_another_order_are_only_names(diff, graph):
    report = diff(parse(graph), disguised(parse(graph)))
    assert (report["status"], {c["level"] for c in report["changes"]}) == (0, {"names"})
    assert diff(parse(graph), disguised(parse(graph)), "--fail-on", "names")["status"] == 1


@pytest.mark.parametrize(
    ("old", "new", "kind", "message"),
    [
        ("axis = 0", "axis = 1", "changed", "Softmax `soft`: axis: 0 -> 1"),
        ("<axis = 0> ", "", "changed", "Softmax `soft`: axis: 0 -> -1"),
        ("c = Relu", "c = Tanh", "changed", "Relu `second` became Tanh"),
        (
            "[second] c = Relu (b)",
            "[new] n = Neg (b) [second] c = Relu (n)",
            "added",
            "Neg `new` was added",
        ),
        (
            "[second] c = Relu (b)\n    [sum] y = Add (c,",
            "[sum] y = Add (b,",
            "removed",
            "Relu `second` was removed",
        ),
        (
            "Add (c, a)",
            "Add (c, b)",
            "changed",
            "Add `sum` was rewired: input 1 is `b`, and was `a`",
        ),
    ],
)
def test_one_edit_is_one_change(changes, old, new, kind, message):
    assert changes(CHAIN, CHAIN.replace(old, new)) == [("structure", kind, message)]


@pytest.mark.parametrize(
    ("old", "new", "graph", "node"),
    [
        ("alpha = 0.5", "alpha = 0.25", "main/branch/then_branch", "leak"),
        ("Add (a, b)", "Add (b, b)", "main/branch/else_branch", "both"),
        ("Mul (v, k)", "Div (v, k)", "local.Scale", "times"),
        ("by = 2.0", "by = 3.0", "main", "call"),
    ],
)
def test_an_edit_inside_a_body_is_reported_there(old, new, graph, node):
    [change] = real(parse(NESTED), disguised(parse(NESTED.replace(old, new))))
    assert (change.a.graph, change.a.node) == (graph, node)


def test_a_renamed_function_is_only_a_name(changes):
    assert changes(NESTED, NESTED.replace("Scale", "Stretch")) == []


@pytest.mark.parametrize(
    "spelled",
    [
        '<group = 1, auto_pad = "NOTSET">',
        "<strides = [1], dilations = [1], pads = [0, 0], kernel_shape = [2]>",
    ],
)
def test_a_default_that_is_spelled_out_is_no_change(changes, spelled):
    conv = "g (float[1,1,4] x) => (float[1,1,3] y) <float[1,1,2] w = {1, 2}> { y = Conv %s (x, w) }"
    assert changes(conv % "", conv % spelled) == []


def test_a_default_that_moves_with_the_opset_is_a_change(changes):
    graph = "g (float[2,3,4] x) => (float[2,3,4] y) { [soft] y = Softmax (x) }"
    assert [message for *_, message in changes(parse(graph, 11), parse(graph, 13))] == [
        "the opset of `ai.onnx`: 11 -> 13",
        "Softmax `soft`: axis: 1 -> -1",
    ]


def test_a_repeated_rewrite_is_one_line(doctor, save, diff):
    def model(block):
        nodes = " ".join(
            block.format(i=i, o=i + 1) + f" r{i + 1} = Relu (s{i + 1})" for i in range(5)
        )
        return f"g (float[2] r0) => (float[2] r5) {{ {nodes} }}"

    plain, fused = (
        model("t{o} = Sigmoid (r{i}) s{o} = Mul (r{i}, t{o})"),
        model("s{o} = HardSwish (r{i})"),
    )
    rewrites = [c for c in diff(plain, fused)["changes"] if c["level"] == "structure"]
    assert [(len(c["nodes_a"]), len(c["nodes_b"])) for c in rewrites] == [(2, 1)] * 5
    assert "5 × Mul and Sigmoid became HardSwish" in doctor("diff", "a.onnxtxt", "b.onnxtxt").stdout


def test_metadata_alone_does_not_fail(diff):
    a, b = parse(CHAIN), onnx.shape_inference.infer_shapes(parse(CHAIN))
    b.producer_name = "other"
    helper.set_model_props(b, {"licence": "MIT"})
    report = diff(a, b)
    assert [c["level"] for c in report["changes"]] == ["metadata"] * 5
    assert report["status"] == 0


def random_model(seed):
    """Few operators and many copies of them, which is what misleads an alignment."""
    chance, names, nodes = random.Random(seed), ["x"], []
    for number in range(chance.randint(3, 40)):
        op = chance.choice(["Relu", "Abs", "Add", "Sub"])
        inputs = chance.choices(names[-4:], k=2 if op in ("Add", "Sub") else 1)
        nodes.append(f"v{number} = {op} ({', '.join(inputs)})")
        names.append(f"v{number}")
    ends = [name for name in names if not any(f"{name}{end}" in n for n in nodes for end in ",)")]
    return parse(
        f"g (float[2] x) => (float[2] y) {{ {' '.join(nodes)} y = Sum ({', '.join(ends)}) }}"
    )


@given(st.integers(0, 10**6))
def test_any_graph_aligns_with_its_disguise(seed):
    model = random_model(seed)
    assert real(model, disguised(model, seed)) == []


@given(st.integers(0, 10**6))
def test_an_attribute_edit_in_any_graph_is_one_change(seed):
    model, edited = random_model(seed), random_model(seed)
    random.Random(seed).choice(edited.graph.node).attribute.append(helper.make_attribute("n", 1))
    assert [c.pattern.partition(": ")[2] for c in real(model, disguised(edited))] == [
        "n: unset -> 1"
    ]


@pytest.mark.parametrize(
    "body",
    [
        "a = Relu (b) b = Relu (a) y = Add (a, x)",
        "y = Add (x, nowhere)",
        "y = Relu (x) y = Abs (x)",
        "a = Abs (x) b = Abs (x) c = Neg (b) y = Relu (x)",
    ],
)
def test_malformed_and_dead_nodes_align_too(changes, body):
    graph = f"g (float[2] x) => (float[2] y) {{ {body} }}"
    assert changes(graph, graph) == []
    assert (
        len(changes(graph, graph.replace("y = Add", "y = Sub").replace("y = Relu", "y = Tanh")))
        == 1
    )


@needs_shared
def test_real_exports_align_with_their_disguises():
    for path in sorted((SHARED / "zoo").glob("*.onnx")):
        model = onnx.load(path)
        assert real(model, disguised(model)) == [], path.name
