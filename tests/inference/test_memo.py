"""What is remembered of one node must not excuse the next, which only looks like it."""

import pytest

from onnxdoctor.support.memo import Memo
from tests.support import check

PAIR = """g (float[a,4] x, float[b,4] y, float[4] k) => (p, q) {{
  [sound] p = {}
  [faulty] q = {}
}}"""


@pytest.mark.parametrize(
    ("sound", "faulty", "rule"),
    [
        ("Add (x, x)", "Add (y)", "arity"),
        ("LayerNormalization (x, k, k)", 'LayerNormalization (y, "", k)', "arity"),
        ("Concat <axis = 0> (x, x)", "Concat (y, y)", "missing-attribute"),
        ("Softmax <axis = 1> (x)", "Softmax <axis = 1.0> (y)", "attribute-type"),
        ("Softmax <axis = 1> (x)", "Softmax <axis = 1> (k)", "axis"),
    ],
)
def test_a_fault_is_found_after_a_sound_node_of_its_kind(sound, faulty, rule):
    for _ in range(2):
        errors = check(PAIR.format(sound, faulty)).errors
        assert [(d.rule, d.location.node) for d in errors] == [(rule, "faulty")]


def test_a_full_memo_starts_anew():
    memo = Memo(2)
    assert [memo.keep(key, key * 2) for key in "abc"] == ["aa", "bb", "cc"]
    assert memo == {"c": "cc"}
