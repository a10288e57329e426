"""Names of repeated layers are folded, and a pattern never stands for a name that is not there."""

import re
from itertools import product
from random import Random

import pytest

from onnxdoctor.support.wording import folded, magnitude, quoted


def expanded(pattern):
    def choices(braces):
        for run in braces.split(","):
            first, _, last = run.partition("..")
            yield from map(str, range(int(first), int(last or first) + 1))

    parts = re.split(r"\{(.*?)\}", pattern)
    options = [list(choices(part)) if at % 2 else [part] for at, part in enumerate(parts)]
    return ["".join(chosen) for chosen in product(*options)]


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        ([f"layer.{n}.w" for n in range(12)], ["layer.{0..11}.w"]),
        ([f"p.{n}.{k}" for n in range(3) for k in "kv"], ["p.{0..2}.k", "p.{0..2}.v"]),
        ([f"b{n}/l{m}" for n in range(6) for m in range(2)], ["b{0..5}/l{0,1}"]),
        (["x", "h1", "h2", "h3", "h7"], ["x", "h{1..3,7}"]),
        (["a1", "b", "a2"], ["a1", "b", "a2"]),
        (["t01", "t02", "t03"], ["t01", "t02", "t03"]),
        ([f"t{n * n}" for n in range(2, 8)], ["t4", "t9", "t16", "t25", "t36", "t49"]),
    ],
)
def test_folding(names, patterns):
    assert list(folded(names)) == patterns


def test_a_pattern_stands_for_exactly_its_names():
    random = Random(0)
    every = [f"s{a}/l{b}/c{c}" for a, b, c in product(range(4), range(12), range(3))]
    for count in range(1, len(every), 3):
        names = random.sample(every, count)
        found = folded(names)
        assert sorted(name for members in found.values() for name in members) == sorted(names)
        assert all(sorted(expanded(pattern)) == sorted(found[pattern]) for pattern in found)


def test_only_a_long_list_is_folded():
    assert quoted(["x1", "x2", "x3"]) == "`x1`, `x2` and `x3`"
    assert quoted(["ids", *(f"past.{n}" for n in range(24))]) == "`ids` and `past.{0..23}`"


def test_magnitudes():
    counts = (0, 9_999, 12_345, 999_999, 22_565_888, 124_400_000, 1_434_451_968)
    said = ["0", "9,999", "12.3 k", "1.00 M", "22.6 M", "124 M", "1.43 G"]
    assert [magnitude(count) for count in counts] == said
