"""A safe fix cannot change what a working model computes."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnxdoctor.core import catalogue
from tests.support import check, parse, session

X = np.array([[1.5, -2, 3], [-4, 5, 0.25]], np.float32)
SIGNATURE = "g (float[N,3] x) => (float[N,3] y)"
WORKING = f"{SIGNATURE} {{ a = Neg (x) y = Elu <alpha = 2.0> (a) }}"


def header(imports, ir=10):
    return f"<ir_version: {ir}, opset_import: [{imports}]>"


def unnamed(source):
    model = parse(source)
    model.graph.name = ""
    return model


# The rule, the model to fix, and a model that computes what it should (None if it runs as it is).
CASES = [
    ("node-order", f"{SIGNATURE} {{ y = Abs (b) b = Exp (a) a = Neg (x) }}", None),
    (
        "dead-node",
        f"{SIGNATURE} <float[N,3] d, float w = {{2}}> {{ d = Mul (x, w) e = Exp (d) y = Neg (x) }}",
        None,
    ),
    (
        "dead-node",
        f"""{SIGNATURE} <bool c = {{1}}> {{ k = Abs (x) unused = Exp (x)
            y = If (c) <then_branch = t () => (a) {{ d = Exp (unused) a = Neg (k) }}, else_branch = e () => (b) {{ b = Abs (x) }}> }}""",
        None,
    ),
    (
        "unused-initializer",
        f"{SIGNATURE} <float u = {{1}}, float w = {{2}}> {{ y = Mul (x, w) }}",
        None,
    ),
    (
        "duplicate-weight",
        f"""{SIGNATURE} <float[3,6] a = {{{str([*range(18)])[1:-1]}}}, float[6,3] b = {{{str([n % 3 * 6 + n // 3 for n in range(18)])[1:-1]}}}>
            {{ h = MatMul (x, a) y = MatMul (h, b) }}""",
        None,
    ),
    ("unused-opset", header('"" : 21, "ai.onnx.ml" : 3') + WORKING, None),
    ("missing-opset", header('"" : 21') + f"{SIGNATURE} {{ y = ai.onnx.ml.Normalizer (x) }}", None),
    (
        "declared-type",
        f"{SIGNATURE} <float[N,5] a> {{ a = Neg (x) y = Abs (a) }}",
        None,
    ),
    ("loose-annotation", f"{SIGNATURE} <float[1,3] a> {{ a = Neg (x) y = Abs (a) }}", None),
    ("undeclared-shape", "g (float[N,3] x) => (y) { y = Neg (x) }", None),
    (
        "ir-version",
        header('"" : 9', 3) + f"{SIGNATURE} <float w = {{2}}> {{ y = Mul (x, w) }}",
        None,
    ),
    ("missing-name", unnamed(WORKING), None),
    (
        "duplicate-node-name",
        WORKING.replace("a =", "[n] a =", 1).replace("y =", "[n] y ="),
        WORKING,
    ),
    ("attribute-type", WORKING.replace("2.0", "2"), WORKING),
    *(
        ("attribute-became-input", graph, header(f'"" : {old}') + graph)
        for old, call in [
            (9, "Slice <starts = [1], ends = [3], axes = [1]> (x)"),
            (9, 'Pad <pads = [0, 1, 0, 2], value = 7.0, mode = "constant"> (x)'),
            (9, "Clip <max = 1.0> (x)"),
            (11, "Unsqueeze <axes = [0]> (x)"),
            (13, "ReduceMax <axes = [1], keepdims = 0> (x)"),
        ]
        for graph in [f"g (float[N,3] x) => (y) {{ y = {call} }}"]
    ),
    *(
        ("attribute-became-input", graph, header('"" : 9') + graph)
        for call in ["TopK <k = 2> (x)", "Split <axis = 1, split = [1, 2]> (x)"]
        for graph in [f"g (float[N,3] x) => (y, z) {{ y, z = {call} }}"]
    ),
]


def outputs(model):
    return [value.tolist() for value in session(model).run(None, {"x": X})]


def fix(doctor, path, *options):
    done = doctor("check", path, "--fix", *options, "--output-format", "json")
    return json.loads(done.stdout)["models"][0]


@pytest.mark.parametrize(("rule", "source", "twin"), CASES, ids=[case[0] for case in CASES])
def test_the_outputs_stay_the_same(doctor, save, rule, source, twin):
    model = parse(source) if isinstance(source, str) else source
    path = save(model)
    report = fix(doctor, path, "--weights")
    assert rule in [d["rule"] for d in report["fixed"]]
    assert report["diagnostics"] == []
    onnx.checker.check_model(path, full_check=True)
    assert outputs(path) == outputs(parse(twin) if twin else model)


def test_every_safe_fix_is_covered_above():
    safe = {entry.name for entry in catalogue.rules() if entry.fix and entry.safe}
    assert safe == {case[0] for case in CASES}


def test_upsample_becomes_a_resize_that_samples_alike(doctor, save):
    graph = "g (float[N,3] x) => (y) <float[2] s = {1, 2.5}> { y = Upsample (x, s) }"
    for opset in (10, 11, 13):
        assert fix(doctor, path := save(parse(graph, opset)), "--unsafe-fixes")["status"] == "ok"
        assert outputs(path) == outputs(parse(graph, 9))


DEAD = f"{SIGNATURE} {{ [spare] d = Exp (x) [more] e = Abs (d) y = Neg (x) }}"


def test_a_preview_shows_a_diff_and_writes_nothing(doctor, save):
    before = (path := save(parse(DEAD))).read_bytes()
    done = doctor("check", path, "--diff")
    assert "-   [spare] d = Exp (x)" in done.stdout
    assert (done.exit_code, path.read_bytes()) == (1, before)


def test_a_preview_shows_float16_as_numbers_and_not_as_bits(doctor, save):
    model = parse("""g (float16[2] x) => (float16[2] y)
      <float16[2] w = {15360, 49152}, float16 spare = {31743}, int16 whole = {15360}> {
      c = Constant <value = float16 {15872}> () z = Mul (x, c) y = Add (z, w) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float16([0.5]), "raw/half"))
    if "49152" not in onnx.printer.to_text(model):
        pytest.skip("the installed onnx prints no float16 elements")
    shown = " ".join(doctor("check", save(model), "--diff").stdout.split())
    for text in ("w = {1,-2}", "spare = {65504}", 'half" = {0.5}', "{1.5}", "whole = {15360}"):
        assert text in shown


def test_with_an_output_the_original_is_untouched(doctor, save):
    before = (path := save(parse(DEAD))).read_bytes()
    assert doctor("check", path, "--fix", "-o", "clean.onnx").exit_code == 0
    assert (path.read_bytes(), check(Path("clean.onnx")).diagnostics) == (before, ())


def test_a_pinned_size_is_not_written_into_the_model(doctor, save):
    fix(doctor, path := save(parse("g (float[N,3] x) => (y) { y = Neg (x) }")), "--dim", "N=2")
    assert onnx.load(path).graph.output[0].type.tensor_type.shape.dim[0].dim_param == "N"


def test_a_node_that_is_cut_off_by_a_typo_is_not_removed_as_dead(doctor, save):
    before = (
        path := save(parse(f"{SIGNATURE} {{ hidden = Exp (x) y = Neg (hiden) }}"))
    ).read_bytes()
    (found,) = fix(doctor, path)["diagnostics"]
    assert found["help"].endswith("did you mean `hidden`?")
    assert path.read_bytes() == before


def test_an_ignored_rule_is_not_fixed(doctor, save):
    assert "fixed" not in fix(doctor, save(parse(DEAD)), "--ignore", "dead-node")


def test_a_text_model_stays_text_and_its_comments_are_never_dropped(doctor, save):
    fix(doctor, path := save(DEAD))
    assert "Exp" not in path.read_text()
    commented = save(DEAD + " # keep me")
    done = doctor("check", commented, "--fix")
    assert (done.exit_code, "comments" in done.stderr) == (2, True)
    assert Path(commented).read_text().endswith("# keep me")
