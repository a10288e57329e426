"""A report opens with its verdict, its grounds and the next step, and never contradicts them."""

import re
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

import onnxdoctor
from onnxdoctor.report import formats
from onnxdoctor.report.view import View
from tests.batch.zoo import BAD, GOOD
from tests.support import ROOT, parse

SCREEN = 24
EXAMPLES = ROOT / "examples"


def opening(text):
    """The first paragraph of a terminal's report: its first line, and its texts by their labels."""
    first, *rest = text.partition("\n\n")[0].splitlines()
    assert len(rest) < SCREEN
    pairs = re.findall(r"^  (\w[\w ]*): +(.*(?:\n {4,}.*)*)", "\n".join(rest), re.M)
    return first, {label: " ".join(said.split()) for label, said in pairs}


def chain(count, steps=(), spread=1.0):
    """Dense layers, with int8 weights where `steps` gives their scales."""
    random, layers, stored = np.random.default_rng(0), "", {}
    for i in range(count):
        weight = random.normal(0, spread, (16, 16)).astype(np.float32)
        if steps:
            layers += f"w{i} = DequantizeLinear (q{i}, s{i}) "
            stored[f"q{i}"] = np.round(weight / steps[i]).astype(np.int8)
            stored[f"s{i}"] = np.float32(steps[i])
        else:
            stored[f"w{i}"] = weight
        layers += f"[dense{i}] t{i + 1} = MatMul (t{i}, w{i}) "
    model = parse(f"g (float[N, 16] t0) => (float[N, 16] t{count}) {{ {layers} }}")
    model.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in stored.items())
    return model


def test_run_says_what_it_fed_and_what_it_held_the_outputs_to(doctor, save):
    path = save("g (float[2] x) => (float[2] y) { y = Relu (x) }")
    verdict, said = opening(doctor("run", path).stdout)
    assert verdict == "No faults in 1 model."
    assert said["inputs"] == "generated"
    assert said["expected"] == "no outputs were given to compare with"
    assert "--expect" in said["next"]

    save(b'{"y": [1, 0]}', "y.json")
    options = "--input=x=[1,-1]", "--expect=y.json", "--rtol=0.25"
    _, said = opening(doctor("run", path, *options).stdout)
    assert (said["inputs"], said["tolerance"]) == ("given", "rtol 0.25")
    assert said["expected"] == "1 of 1 output matches (2 elements compared)"


def test_a_batch_counts_the_models_that_a_ground_holds_for(doctor, save):
    for name in "abc":
        save(parse("g (float[2] x) => (float[2] y) { y = Abs (x) }"), f"zoo/{name}.onnx")
    np.savez("zoo/a.inputs.npz", x=np.ones(2, np.float32))
    np.savez("zoo/a.outputs.npz", y=np.ones(2, np.float32))
    _, said = opening(doctor("run", "zoo", "--test-data", "-j1").stdout)
    assert said["inputs"] == "generated (2 of 3) and stored test data (1 of 3)"


def test_diff_names_its_gate_and_the_ranking_to_act_on(doctor, save):
    a, b = save(chain(3), "a.onnx"), save(chain(3, (0.05, 0.9, 0.05)), "b.onnx")
    command = "diff", a, b, "--run", "--min-cosine=0.999"
    shown = doctor(*command).stdout
    verdict, said = opening(shown)
    assert verdict.endswith("1 of 1 output differs. Fails on outputs.")
    assert said["gate"] == "a cosine of at least 0.999"
    assert "generated inputs" in said["inputs"]
    assert said["next"].startswith("look at MatMul `dense1`")
    assert "diverges: first at MatMul `dense0`" in shown
    for form in ("rich", "concise", "markdown"):
        words = " ".join(doctor(*command, "--output-format", form).stdout.split())
        assert "act on this ranking, and not on MatMul `dense0`" in words


def test_rankings_that_agree_need_no_remark(doctor, save):
    a, b = save(chain(3), "a.onnx"), save(chain(3, (0.9, 0.05, 0.05)), "b.onnx")
    shown = doctor("diff", a, b, "--run").stdout
    assert opening(shown)[1]["next"].startswith("look at MatMul `dense0`")
    assert "act on this ranking" not in shown


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_the_other_formats_open_alike(doctor, save, form):
    shown = doctor("run", save(BAD), "--output-format", form).stdout
    text = shown.rpartition("</style>")[2]
    places = [text.index(part) for part in ("1 error in 1 model.", "generated", "says more")]
    assert places == sorted(places)
    assert places[-1] < text.index("names axis")


def test_concise_stays_short_and_keeps_its_caveats(doctor, save):
    def model(factor):
        ends = ", ".join(f"float[n] y{i}" for i in range(60))
        weights = ", ".join(f"float k{i} = {{{factor + i}}}" for i in range(60))
        nodes = " ".join(f"y{i} = Mul (x, k{i})" for i in range(60))
        return f"g (float[n] x) => ({ends}) <{weights}> {{ {nodes} }}"

    paths = save(model(1), "a.onnxtxt"), save(model(2), "b.onnxtxt")
    lines = doctor("diff", *paths, "--run", "--output-format=concise").stdout.splitlines()
    assert len(lines) <= 12
    assert lines[-1].endswith("60 of 60 outputs differ. Fails on outputs.")
    assert any(line.startswith("inputs: ") and "generated" in line for line in lines)
    assert any(line.startswith("tolerance: rtol 0.001") for line in lines)
    everything = doctor("diff", *paths, "--run", "--output-format=concise", "--all").stdout
    assert everything.count(": differs") == 60


def test_concise_run_keeps_the_notes_and_the_probes(doctor, save):
    shown = doctor("run", save(GOOD), "--precision=float16", "--output-format=concise").stdout
    assert "note: every value is rounded to float16" in shown
    assert re.search(r"^probes: .*repeat held$", shown, re.M)


@pytest.mark.parametrize("form", ["rich", "markdown", "html"])
def test_a_finding_of_nan_never_stands_beside_no_nan(doctor, save, form):
    def report(operator):
        path = save(f"g (float[8] x) => (float[8] y) {{ y = {operator} (x) }}")
        return doctor("run", path, "--output-format", form).stdout

    assert "No NaN or Inf." in report("Abs")
    shown = report("Sqrt")  # the outputs that are shown come from a second try, and are finite
    assert "generated-inputs" in shown and "NaN" in shown
    assert "No NaN" not in shown


@pytest.mark.parametrize("form", ["rich", "concise", "markdown", "html"])
def test_no_step_is_called_repaired_if_the_model_was_not(doctor, form):
    source = EXAMPLES / "classifier.onnxtxt"
    shown = doctor("repair", source, "-o", "out.onnx", "--output-format", form).stdout
    shown = shown.rpartition("</style>")[2]
    assert "Not repaired" in shown and "attempted" in shown.lower()
    assert not re.search(r"(?i)(?<!not )repaired", shown)
    assert "good" not in re.findall(r'class="(?:card )?(\w+)"', shown)
    assert not Path("out.onnx").exists()


def test_diff_does_not_end_on_a_match_when_a_model_has_errors(doctor, save):
    path = save(BAD)
    done = doctor("diff", path, path, "--run", "--fail-on=none")
    verdict, said = opening(done.stdout)
    assert done.exit_code == 1
    assert "Fails on" in verdict + " ".join(done.stdout.splitlines()[:2])
    assert said["next"] == "mend the errors below, and compare again"


def test_an_interrupted_batch_shows_what_it_found_and_gives_no_verdict(save):
    def results():
        yield onnxdoctor.check(save(BAD))
        raise KeyboardInterrupt

    pieces = []
    with pytest.raises(KeyboardInterrupt):
        pieces += formats.render(results(), "rich", View("check", plain=True))
    assert pieces[0].startswith("Interrupted after 1 model, so there is no verdict.")
    assert "error[transpose-perm]" in pieces[0]


def test_concise_answers_for_each_target(doctor, save):
    targets = "--target=onnxruntime==1.17", "--target=onnxruntime==1.23"
    shown = doctor("check", save(GOOD), *targets, "--output-format=concise").stdout
    assert "model.onnxtxt: will it run on onnxruntime 1.17? no, on onnxruntime 1.23? yes\n" in shown


def test_concise_counts_the_rows_that_it_leaves_out(doctor, save):
    a, b = save(chain(8, (), 0.25), "a.onnx"), save(chain(8, [0.1] * 8, 0.25), "b.onnx")
    lines = doctor("diff", a, b, "--run", "--output-format=concise").stdout.splitlines()
    blamed = [number for number, line in enumerate(lines) if line.startswith("blame")]
    assert len(blamed) == 4
    assert lines[blamed[-1] + 1] == "… 4 more (--all lists them)"
