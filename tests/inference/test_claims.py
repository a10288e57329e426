"""Declared types and defaults: checked, used where they help, and owned up to."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

from tests.support import check, errors, infer, parse

UNKNOWN = """g (float[N,3] x, float[4,2] w) => (y) <float[N,5] t> {
    [mystery] t = acme.Sharpen (x)
    [use] y = MatMul (t, w)
}"""


def test_a_declaration_fills_in_for_an_unknown_operator():
    assert infer(UNKNOWN).values["t"].shape == ("N", 5)
    assert infer(UNKNOWN).declared == ("t",)
    assert infer(UNKNOWN, ignore_declared=True).values["t"] is None


def test_a_fault_that_rests_on_a_declaration_says_so():
    (found,) = check(UNKNOWN).errors
    assert "the declared type of `t`" in found.related[-1].message
    assert errors(UNKNOWN, ignore_declared=True) == []


def test_a_declaration_yields_no_constraint():
    assert infer(UNKNOWN.replace("[N,5]", "[N,N]")).constraints == ()


def test_stale_declarations_with_one_cause_are_one_error():
    (found,) = check("""g (float[2,3] x) => (float[2,4] c) <float[2,4] a, float[2,4] b> {
        [first] a = Relu (x) b = Abs (a) c = Neg (b)
    }""").errors
    assert (found.rule, found.location.node, found.location.value) == (
        "declared-type",
        "first",
        "a",
    )
    assert found.related[0].message == "2 more declarations are wrong with it"


def test_a_node_that_needed_the_declared_type_is_not_blamed():
    (found,) = check("""g (float[2,3] x, float[2,5] w) => (float[3,5] y) <float[3,2] t> {
        [swap] t = Transpose <perm = [0, 1]> (x)
        [use] y = MatMul (t, w)
    }""").errors
    assert (found.location.node, found.related[0].location.node) == ("swap", "use")
    assert not found.fixable


def test_a_true_expression_as_a_label_passes_and_a_false_one_warns():
    model = parse("g (float[N] x) => (float[?] y) { y = Concat <axis = 0> (x, x) }")
    for label, rules in {"N + N": [], "N + 1": ["loose-annotation"]}.items():
        model.graph.output[0].type.tensor_type.shape.dim[0].dim_param = label
        assert [d.rule for d in check(model).diagnostics] == rules


def test_value_info_names_a_size_that_depends_on_data():
    result = infer(
        "g (float[3] x) => (z) <int64[1,hits] y> { y = NonZero (x) z = Concat <axis = 1> (y, y) }"
    )
    assert result.values["z"].shape == (1, "2*hits")


DEFAULT = """g (float[12] x, int64[2] target, float[4,2] w) => (float[?,2] y) <int64[2] target = {2, 6}> {
    r = Reshape (x, target)
    [use] y = MatMul (r, w)
}"""


def test_a_default_is_used_and_a_fault_that_rests_on_it_is_a_warning():
    result = infer(DEFAULT)
    assert (result.values["r"].shape, result.defaults) == ((2, 6), ("target",))
    assert [(d.rule, d.severity, d.location.node) for d in result.diagnostics] == [
        ("unusable-default", "warning", "use")
    ]


def test_before_ir_4_a_default_is_a_constant():
    assert errors('<ir_version: 3, opset_import: ["" : 9]>' + DEFAULT) == [("matmul", "use")]


def test_a_fault_in_the_shape_of_an_overridable_weight_is_still_an_error():
    assert errors("""g (float[2,3] x, float[2] b) => (float[2,3] y) <float[2] b = {1, 2}> {
        [use] y = Add (x, b)
    }""") == [("broadcast", "use")]


def test_why_leads_to_where_knowledge_was_lost():
    result = infer(
        """g (float[N,3] x) => (z) {
        a = Relu (x)
        [mystery] b = acme.Sharpen (a)
        c = Flatten (b)
        d = Abs (c)
        z = Neg (d)
    }""",
        why=["z"],
    )
    (why,) = result.explanations
    assert [(step.value, step.repeats) for step in why.steps] == [("b", 0), ("c", 1), ("z", 0)]
    (origin,) = why.origins
    assert (origin.location.node, origin.reason) == (
        "mystery",
        "`acme.Sharpen` is not a known operator",
    )
    assert [(o.location.node, o.values) for o in result.origins] == [("mystery", 4)]


def test_why_follows_a_known_type_back_to_the_input():
    result = infer(
        "g (float[N,3] x) => (z) { a = Relu (x) b = Transpose (a) z = Abs (b) }", why=["z"]
    )
    steps = result.explanations[0].steps
    assert [(s.value, s.type) for s in steps] == [
        ("x", "float32[N, 3]"),
        ("b", "float32[3, N]"),
        ("z", "float32[3, N]"),
    ]
