from math import nan

from onnx import helper

from onnxdoctor.diff.listing import listing
from onnxdoctor.model.reader import read
from tests.support import parse

LONG = 10_000


def scaler(scale):
    model = parse("g (float[N] x) => (float[N] y) { [s] y = ai.onnx.ml.Scaler (x) }")
    model.graph.node[0].attribute.append(helper.make_attribute("scale", scale))
    return model


def entries(**changed):
    return [changed.get(f"at{index}", 0.0) for index in range(LONG)]


def test_entries_of_a_long_list_are_counted_and_the_first_is_placed(changes):
    [(_, _, message)] = changes(
        scaler(entries(at1=nan)), scaler(entries(at1=nan, at4097=2, at9999=3))
    )
    assert message == "Scaler `s`: scale: 2 of 10,000 entries changed, the first at [4097] (0 -> 2)"


def test_long_lists_with_other_bits_and_equal_values_are_equal(changes):
    assert changes(scaler(entries(at0=nan)), scaler(entries(at0=-nan, at2=-0.0))) == []


def test_a_long_list_that_changes_its_length(changes):
    [(_, _, message)] = changes(scaler(entries()), scaler([1.0]))
    assert message == "Scaler `s`: scale: 10,000 entries -> [1]"


def test_every_entry_of_a_long_list_shows_in_the_listing():
    a, b, again = ([*listing(read(scaler(entries(at4097=n))))] for n in (1.0, 2.0, 1.0))
    assert a == again != b
