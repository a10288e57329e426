"""A cost as the commands show it."""

import json
import re

import onnx
import pytest

from tests.support import parse


def layers(count=12, width=4):
    ones = ", ".join("1" * width**2)
    weights = ", ".join(f"float[{width},{width}] w{n} = {{{ones}}}" for n in range(count))
    nodes = " ".join(f"h{n + 1} = MatMul (h{n}, w{n})" for n in range(count))
    model = parse(
        f"g (float[batch,{width}] h0) => (float[batch,{width}] h{count}) <{weights}> {{{nodes}}}"
    )
    for n, node in enumerate(model.graph.node):
        node.name = f"/encoder/layer.{n}/dense/MatMul" if n < count - 1 else "/head/MatMul"
    return model


def test_the_terminal_has_formulas_folded_modules_and_bars(doctor, save):
    lines = doctor("infer", save(layers()), "--cost").stdout.splitlines()
    words = [line.split() for line in lines]
    assert ["MACs", "192*", "192*batch"] in words
    assert ["encoder.layer.{0..10}.dense", "176", "176", "92%", "█" * 10] in words
    assert any("at batch=1" in line for line in lines)
    assert lines[-1] == "No faults in 1 model."


def test_modules_come_from_what_the_newer_exporter_records(doctor, save):
    model = layers(2)
    for node, module in zip(model.graph.node, ("blocks.0.up", "out"), strict=True):
        node.name = f"node_{module[0]}"
        onnx.helper.set_metadata_props(node, {"namespace": f": Net/{module}: Linear/mm: aten.mm"})
    report = json.loads(doctor("infer", save(model), "--cost", "--output-format=json").stdout)
    assert [m["name"] for m in report["models"][0]["cost"]["modules"]] == ["blocks.0.up", "out"]


@pytest.mark.parametrize("form", ["concise", "markdown"])
def test_other_formats_have_the_figures_in_full(doctor, save, form):
    shown = doctor("infer", save(layers()), "--cost", "--dim=batch=1001", "--output-format", form)
    assert "192192" in shown.stdout


@pytest.mark.parametrize("form", ["rich", "concise", "markdown"])
def test_diff_shows_the_change(doctor, save, form):
    a, b = save(layers(4), "a.onnx"), save(layers(6), "b.onnx")
    shown = doctor("diff", a, b, "--dim=batch=2", "--output-format", form).stdout
    assert re.search(r"parameters\W+64\W+96\W+\+50%", shown)
    assert re.search(r"MACs\W+128\W+192\W+\+50%", shown)
