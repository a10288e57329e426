"""The page as a file. test_browser.py has what only a browser can tell."""

import re
import subprocess
import sys
from html import unescape
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest
from onnx import helper

from onnxdoctor.commands.check import check
from onnxdoctor.core import catalogue
from onnxdoctor.core.settings import Settings
from onnxdoctor.report import formats
from onnxdoctor.report.html import page as writing
from onnxdoctor.report.html.charts import error_chart
from onnxdoctor.report.view import View
from tests.support import ROOT, parse, spawn

BAD = "g (float[2, 3] x) => (float[3, 2] y) { [swap] y = Transpose <perm = [1, 1]> (x) }"
GOOD = "g (float[N, 3] x) => (float[N, 3] y) { [abs] t = Abs (x) [act] y = Relu (t) }"
MARKUP = """"'></title></svg></script><img src=x onerror=alert(1)>{{7*7}}&amp;"""
LIMIT = 5_000_000


@pytest.fixture
def html(doctor):
    return lambda *args, **options: doctor(*args, "--output-format", "html", **options).stdout


def words(page):
    body = re.sub(r"(?s)<(style|script)>.*?</\1>", "", page)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def drawings(page):
    return page.count('<svg class="graph"')


def vocabulary(page):
    """Every tag, and every attribute of each."""
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, pairs: found.update([tag, *((tag, a) for a, _ in pairs)])
    parser.feed(page)
    return found


def large(node, count=10_000):
    """A chain with an exporter's long names. `node` gives each one's operator and attributes."""
    nodes, last = [], "x"
    for index in range(count):
        name = f"/model/decoder/layers.{index}/self_attention/output/dense/Node"
        op_type, attributes = node(index)
        nodes.append(helper.make_node(op_type, [last], [f"{name}_output_0"], name, **attributes))
        last = last if op_type == "Softmax" else f"{name}_output_0"
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", "sequence", 8])
        for name in ("x", last)
    )
    graph = helper.make_graph(nodes, "g", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.parametrize("command", ["check", "infer", "run", "diff"])
def test_the_page_refers_to_nothing_outside_itself(html, save, command):
    paths = [save(GOOD, "good.onnxtxt")] * (command == "diff") + [save(BAD)]
    page = html(command, *paths)
    assert page.lstrip().startswith("<!DOCTYPE html>") and drawings(page) >= 1
    assert re.findall(r"https?:|@import|\bsrc=|url\((?!#)|href=\"(?!#)", page) == []
    assert {*re.findall(r'href="#([^"]*)"', page)} <= {*re.findall(r' id="([^"]*)"', page)}


@pytest.mark.parametrize("command", ["check", "infer", "run", "diff"])
def test_a_models_text_adds_no_tag_and_no_attribute(html, save, command):
    def made(text):
        model = parse(BAD)
        node, x = model.graph.node[0], model.graph.input[0]
        node.name = node.input[0] = x.name = model.producer_name = text
        x.type.tensor_type.shape.dim[0].dim_param = text
        model.opset_import.add(domain=text, version=1)
        return html(command, *[save(GOOD)] * (command == "diff"), save(model))

    page = made(MARKUP + "\u202e名")
    assert vocabulary(page) <= vocabulary(made("a_plain_name_that_is_as_long_as_the_other_one"))
    assert MARKUP + "\\u202e名" in words(page)
    assert page.isascii()


def test_the_example_of_every_rule_is_drawn_if_it_points_at_something():
    results = []
    for rule in catalogue.rules():
        if example := re.search(r"(?s)```onnx\n(.*?)```", rule.page):
            results.append(check(example[1].encode(), Settings(excerpts=True)))
    found = [d for result in results for d in result.diagnostics]
    assert "internal-error" not in {d.rule for d in found}
    placed = [d for d in found if d.location.op_type or d.location.value]
    page = "".join(formats.render(results, "html", View("check")))
    assert drawings(page) == len(placed) > 60


def test_drawings_come_from_workers_from_standard_input_and_past_the_cache(html, save):
    paths = [save(BAD, f"{name}.onnxtxt") for name in "ab"]
    assert [drawings(html("check", *paths, "-j", "2")) for _ in range(3)] == [2, 2, 2]
    assert drawings(html("check", "-", input=parse(BAD).SerializeToString())) == 1


def test_a_result_without_excerpts_still_has_a_page():
    page = "".join(formats.render([check(parse(BAD), Settings())], "html", View("check")))
    assert "names axis 1 twice" in words(page) and drawings(page) == 0


def test_a_file_that_is_no_model_is_a_finding(html, save):
    junk = save(b"no model at all", "junk.onnx")
    assert "unreadable-model" in words(html("check", junk))
    assert "could not be compared" in words(html("diff", junk, save(GOOD)))


def test_infer_lists_the_values_that_the_filter_leaves(html, save):
    assert "t float32[N, 3] Abs abs exact" in words(html("infer", save(GOOD)))
    filtered = words(html("infer", save(GOOD), "--filter", "Relu", "--why", "t"))
    assert "1 value of 3." in filtered and "How t came by its type" in filtered


def test_cost_is_shown_for_a_model_in_a_batchs_table_and_as_a_change(html, save):
    def dense(width, name):
        ones = ", ".join("1" * 4 * width)
        ends = f"g (float[N, 4] x) => (float[N, {width}] y) <float[4, {width}] w = {{{ones}}}>"
        return save(f"{ends} {{ y = MatMul (x, w) }}", name)

    small, wide = dense(3, "small.onnxtxt"), dense(6, "wide.onnxtxt")
    page = words(html("infer", small, "--cost"))
    for part in ("weights 48 bytes 48 bytes MACs 12* 12*N", "MatMul 12 48 bytes 12", "at N=1."):
        assert part in page
    rows = words(html("infer", small, wide, "--cost", "--dim", "N=10"))
    assert re.search("small.onnxtxt ok .* 12 48 bytes 120 wide.onnxtxt ok .* 24 96 bytes 240", rows)
    assert "parameters 12 24 +100% weights 48 bytes 96 bytes" in words(html("diff", small, wide))


def test_run_shows_what_was_fed_and_what_came_out(html, save):
    options = ("--input", "x=[[-1, 2, 3]]", "--trace", "--profile")
    page = words(html("run", save(GOOD), *options))
    for part in ("y float32[1, 3] 1 to 3 2", "repeat held", "Time by node", "= [1, 2, 3]"):
        assert part in page


def test_repair_shows_its_steps_its_figures_and_what_is_left(html):
    cured = words(html("repair", ROOT / "examples" / "traced.onnxtxt", "-o", "out.onnx"))
    for part in ("Repaired and verified", "before after size", "repaired baked-in-size", "proof"):
        assert part in cured
    page = html("repair", ROOT / "examples" / "classifier.onnxtxt", "-o", "other.onnx")
    assert re.search("Not repaired.* What was attempted .* What is left error conv", words(page))
    assert drawings(page.partition("What is left")[2]) == 1


def test_run_shows_what_came_of_each_set_of_test_data(html, save):
    np.savez("model.inputs.npz", x=np.ones((1, 3), np.float32))
    np.savez("model.outputs.npz", y=np.full((1, 3), 3, np.float32))
    page = words(html("run", save(parse(GOOD)), "--test-data"))
    assert re.search(r"Test data data set result largest error \S+ differs 2 ", page)


def test_check_shows_targets_and_what_a_fix_would_change(html, save):
    path = save("g (float[2] x) => (float[2] y) { [idle] d = Abs (x) y = Relu (x) }")
    page = html("check", path, "--diff", "--target", "onnxruntime")
    assert re.search(r"Will it run\? model onnxruntime.* model.onnxtxt yes", words(page))
    assert re.search(r'<span class="removed">-.*idle', page)


def test_the_chart_is_logarithmic_and_keeps_a_peak_among_thousands():
    chart = error_chart([0.0, *[2e-4] * 3000, 0.1, *[2e-4] * 3000, float("inf")], {3001: "Conv"})
    assert [label for _, label in chart.ticks] == ["100%", "10%", "1%", "0.1%", "0.01%"]
    [peak] = [column for column in chart.columns if column.is_source]
    assert (peak.y, peak.tooltip) == (250, "value 3,002: 10% error, enters at Conv")
    assert (chart.columns[0].y, chart.columns[-1].y) == (925, 0)


@pytest.mark.slow
def test_ten_thousand_nodes_with_a_finding_each_fit_in_five_megabytes(html, save):
    model = large(lambda i: ("Softmax", {"axis": i + 5}) if i else ("Relu", {}))
    page = html("infer", save(model))
    assert len(page) < LIMIT and drawings(page) > 200
    left_out = int(re.search(r"([\d,]+) more entries are left out", page)[1].replace(",", ""))
    assert page.count('class="card error"') + left_out == 9_999


@pytest.mark.slow
def test_a_diff_of_ten_thousand_changed_nodes_fits_too(html, save):
    a, b = (large(lambda i, by=by: ("Elu", {"alpha": i + by})) for by in (0.25, 0.5))
    page = html("diff", save(a, "a.onnx"), save(b, "b.onnx"))
    assert len(page) < LIMIT and drawings(page) > 200
    assert "Side by side" in page and "10,000 changes" in page


def test_all_lifts_the_limit(html, save, monkeypatch):
    monkeypatch.setattr(writing, "ROOM_FOR_LINES", 0)
    assert "1 more entry is left out" in html("check", save(BAD))
    assert drawings(html("check", save(BAD), "--all")) == 1


def test_a_legacy_encoding_of_standard_output_spoils_nothing():
    model = ROOT / "examples" / "collect.onnxtxt"
    done = spawn("check", model, "--output-format", "html", env={"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (1, b"")
    assert "Loop scan › body" in words(done.stdout.decode())


@pytest.mark.parametrize(("form", "loaded"), [("rich", ""), ("html", "jinja2")])
def test_only_the_page_pays_for_its_libraries(save, form, loaded):
    arguments = ["-m", "onnxdoctor", "check", save(BAD), "--no-cache", "--output-format", form]
    done = subprocess.run([sys.executable, "-Ximporttime", *arguments], capture_output=True)
    imported = re.findall(r"(?m)\| +(jinja2|numpy)[\w.]*\r?$", done.stderr.decode())
    assert " ".join(sorted(set(imported))) == loaded


def test_a_step_of_a_repair_is_drawn_before_and_after(html):
    page = html("repair", ROOT / "examples" / "traced.onnxtxt", "-o", "out.onnx")
    _, before, after = map(words, page.split("<figure"))
    assert "float32[1, 16]" in before and "float32[batch, 16]" in after
