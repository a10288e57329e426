"""The algebra against Python's own arithmetic, on random expressions."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onnxdoctor import symbolic as s
from onnxdoctor.symbolic.summary import Need, summarise

A, B = s.symbol("a", serial=1), s.symbol("b", serial=2)
POINTS = [{"a": a, "b": b} for a, b in product((0, 1, 2, 3, 5, 8, 13, 64), repeat=2)]
MORE = settings(max_examples=settings().max_examples * 5)

_OPERATIONS = {
    "({} + {})": lambda x, y: x + y,
    "({} - {})": lambda x, y: x - y,
    "({} * {})": lambda x, y: x * y,
    "min({}, {})": s.minimum,
    "max({}, {})": s.maximum,
}
_leaves = st.sampled_from([("a", A), ("b", B)]) | st.integers(-4, 9).map(lambda n: (f"({n})", n))


def _branches(inner):
    binary = st.tuples(st.sampled_from(list(_OPERATIONS)), inner, inner).map(
        lambda t: (t[0].format(t[1][0], t[2][0]), _OPERATIONS[t[0]](t[1][1], t[2][1]))
    )
    divided = st.tuples(inner, st.sampled_from([-3, 2, 3, 4, 6])).map(
        lambda t: (f"({t[0][0]} // {t[1]})", s.floordiv(t[0][1], t[1]))
    )
    return binary | divided


expressions = st.recursive(_leaves, _branches, max_leaves=7)  # (Python source, the same as a Dim)


@MORE
@given(expressions)
def test_simplifying_keeps_the_value_and_the_bounds_hold(expression):
    source, dim = expression
    for point in POINTS:
        value = eval(source, dict(point))
        assert s.evaluate(dim, point) == eval(s.render(dim), dict(point)) == value
        assert s.lower(dim) <= value <= s.upper(dim)


@MORE
@given(expressions, expressions)
def test_a_comparison_is_right_or_undecided(first, second):
    seen = {eval(f"{first[0]} == {second[0]}", dict(point)) for point in POINTS}
    assert s.is_equal(first[1], second[1]) is None or seen == {s.is_equal(first[1], second[1])}


@MORE
@given(
    st.lists(
        st.tuples(st.sampled_from([s.equal, s.at_least]), expressions, expressions), max_size=3
    ),
    expressions,
)
def test_what_is_learned_holds_wherever_the_conditions_do(relations, probe):
    conditions = [relate(left[1], right[1]) for relate, left, right in relations]
    points = [p for p in POINTS if all(condition.holds(p) for condition in conditions)]
    knowledge = s.Knowledge()
    for condition in conditions:
        knowledge = knowledge and knowledge.assume(condition)
    if knowledge is None:
        assert points == []
        return
    statements = summarise([Need(c, None) for c in conditions if c.symbols])
    for point in points:
        assert s.evaluate(knowledge.simplify(probe[1]), point) == eval(probe[0], dict(point))
        assert all(eval(text, dict(point)) for text, _ in statements)


@given(st.text("ab+-*/%() 019,minx.\\\0é", max_size=20))
def test_any_label_parses_or_is_refused(label):
    parsed = s.parse(label, {"a": A, "b": B})
    if parsed is not None:
        assert s.evaluate(parsed, {"a": 7, "b": 11}) == eval(label.strip(), {"a": 7, "b": 11})


@pytest.mark.parametrize(
    ("dim", "expected"),
    [
        (s.floordiv(s.floordiv(A, 2), 4), "a//8"),
        (A + (-A - 4 * s.floordiv(-A, 4)), "4*((a + 3)//4)"),
        (s.floordiv(12 * A * B + 4 * B, 4 * B), "3*a + 1"),
        (s.minimum(A, A + 1), "a"),
        (s.broadcast(A, s.broadcast(B, A)), "broadcast(a, b)"),
        (s.broadcast(A, 0), "0"),
        (s.truncdiv(-7, 2), "-3"),
        (s.symbol("past + 1"), "`past + 1`"),
        (s.symbol("min"), "`min`"),
    ],
)
def test_the_spelling(dim, expected):
    assert s.render(dim) == expected
