"""The command line as a user meets it."""

import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from onnxdoctor.inference.ops import layout
from tests.support import ROOT, parse, spawn

HEALTHY = "g (float[batch,3] x) => (float[batch,3] y) { [act] y = Relu (x) }"
FAULTY = "g (float[2,3] x) => (float[?,?] y) { [swap] y = Transpose <perm = [1, 1]> (x) }"
UNTIDY = "g (float[2] x, float[2] spare) => (float[2] y) { y = Relu (x) }"


def chain(length, call="Neg"):
    nodes = " ".join(f"[n{i}] v{i + 1} = {call} (v{i})" for i in range(length))
    return f"g (float[batch,3] v0) => (float[batch,3] v{length}) {{ {nodes} }}"


@pytest.mark.parametrize(
    ("source", "options", "status"),
    [
        (HEALTHY, [], 0),
        (FAULTY, [], 1),
        (FAULTY, ["--exit-zero"], 0),
        (FAULTY, ["--ignore", "shapes"], 0),
        (FAULTY, ["--select", "transpose-perm", "--ignore", "shapes"], 1),
        (UNTIDY, [], 0),
        (UNTIDY, ["--fail-on", "warning"], 1),
        (b"no model", ["--select", "cycle"], 1),
        (HEALTHY, ["absent.onnx", "--exit-zero"], 2),
        (HEALTHY, ["--select", "transpose-prem"], 2),
        (HEALTHY, ["--dim", "btach=2"], 2),
        (HEALTHY, ["--dim", "batch=-1"], 2),
        (HEALTHY, ["--target", "tflite"], 2),
        (HEALTHY, ["-o", "out.onnx"], 2),
        (HEALTHY, ["--output-file", "model.onnxtxt"], 2),
    ],
)
def test_the_exit_status(doctor, save, source, options, status):
    assert doctor("check", save(source), *options).exit_code == status


def test_a_diagnostic_as_it_is_printed(doctor, save):
    assert doctor("check", save(FAULTY)).stdout.splitlines() == [
        "1 error in 1 model.",
        "  basis: the stored graph; nothing was run",
        "  next:  follow the help below; `onnxdoctor explain transpose-perm` says more",
        "",
        "error[transpose-perm]: `perm` [1, 1] names axis 1 twice",
        "  --> model.onnxtxt › Transpose `swap`",
        "",
        "  input  value  type           made by",
        "  ────────────────────────────────────",
        "  data   x      float32[2, 3]  input",
        "                        ^",
        "",
        "  help: list each axis from 0 to 1 exactly once; 0 is missing",
        "",
        "1 error in 1 model.",
    ]


def test_long_names_stay_whole_where_the_table_would_not_fit(doctor, save):
    name = "/model/encoder/layer.11/attention/self/Reshape_2_output_0"
    lines = doctor(
        "check", save(FAULTY.replace(" x)", f' "{name}")').replace("(x)", f'("{name}")'))
    ).stdout.splitlines()
    assert [line.strip() for line in lines[9:13]] == ["data   float32[2, 3]", "^", name, "input"]


def test_a_folder_is_searched_and_one_bad_file_does_not_stop_the_rest(doctor, save):
    save(b"", "zoo/a.onnx")
    save(parse(FAULTY), "zoo/deep/B.ONNX")
    save(HEALTHY, "zoo/c.onnxtxt")
    save(b"{}", "zoo/config.json")
    report = json.loads(doctor("check", "zoo", "--output-format", "json").stdout)
    assert {Path(m["path"]).name: m["status"] for m in report["models"]} == {
        "a.onnx": "unreadable",
        "B.ONNX": "failed",
        "c.onnxtxt": "ok",
    }


def test_standard_input_and_an_output_file(doctor, folder):
    done = doctor(
        "check",
        "-",
        "--output-format",
        "concise",
        "--output-file",
        "report",
        input=parse(FAULTY).SerializeToString(),
    )
    assert (done.exit_code, done.stdout) == (1, "")
    assert (
        Path("report").read_text("utf-8").startswith("- › Transpose `swap`: error[transpose-perm]")
    )


def test_a_finding_on_many_nodes_is_shown_once_with_its_count(doctor, save):
    shown = doctor("check", save(chain(200, "Neg <fast = 1>"))).stdout
    assert (shown.count("error[unknown-attribute]"), "199 more like it" in shown) == (1, True)


@pytest.mark.parametrize("command", ["check", "infer"])
@pytest.mark.parametrize("form", ["rich", "concise"])
def test_text_from_a_model_stays_text(doctor, save, command, form):
    model = parse(FAULTY)
    model.graph.node[0].name = "[/bold]\x1b[31m:smile:\n"
    assert (
        "[/bold]\\x1b[31m:smile:\\n" in doctor(command, save(model), "--output-format", form).stdout
    )


@pytest.mark.parametrize("columns", [40, 80])
@pytest.mark.parametrize("command", ["check", "infer"])
def test_output_fits_the_terminal(folder, command, columns):
    shown = spawn(
        command, ROOT / "examples", env={"COLUMNS": str(columns), "PYTHONUTF8": "1"}
    ).stdout.decode()
    assert columns - 8 < max(map(len, shown.splitlines())) <= columns


def test_colour_is_for_terminals_and_yields_to_no_color(save):
    path, terminal = save(FAULTY), {"FORCE_COLOR": "1", "TERM": "xterm"}
    assert b"\x1b[1;31m" in spawn("check", path, env=terminal).stdout
    assert b"31m" not in spawn("check", path, env=terminal | {"NO_COLOR": "1"}).stdout
    assert b"\x1b" not in spawn("check", path).stdout


def test_a_legacy_encoding_does_not_stop_the_report(save):
    done = spawn("check", save(FAULTY), env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr, b"names axis 1 twice" in done.stdout) == (1, b"", True)


def test_a_closed_pipe_ends_quietly(save):
    command = [sys.executable, "-m", "onnxdoctor", "infer", "--all", save(chain(5000))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_bug_of_ours_is_reported_as_such_and_costs_no_other_finding(doctor, save, monkeypatch):
    monkeypatch.setattr(layout, "product", None)
    model = (
        "g (float[2,seen_only_here] x) => (a, "
        "b) { a = Flatten (x) b = Transpose <perm = [1, 1]> (x) }"
    )
    done = doctor("check", save(model), "--exit-zero")
    assert done.exit_code == 2
    assert "error[internal-error]" in done.stdout
    assert "error[transpose-perm]" in done.stdout


def test_infer_summarises_a_large_model_and_lists_on_request(doctor, save):
    path = save(chain(3000))
    summary = doctor("infer", path).stdout
    assert len(summary.splitlines()) < 20
    assert "3,000 computed values: 3,000 exact" in summary
    assert len(doctor("infer", path, "--all").stdout.splitlines()) > 3000
    assert "11 values of 3,001" in doctor("infer", path, "--filter", "v299").stdout


def test_infer_pins_sizes_in_its_json(doctor, save):
    done = doctor("infer", save(HEALTHY), "--input-shape", "x=8x3", "--output-format", "json")
    assert json.loads(done.stdout)["models"][0]["values"]["y"] == {
        "kind": "tensor",
        "dtype": "float32",
        "shape": [8, 3],
    }


def test_infer_saves_a_model_that_onnx_accepts(doctor, save):
    source = (
        "g (float[N,3] x) => (y) <float[3] w = {1, 2, 3}> "
        "{ a = Mul (x, w) b = Concat <axis = 0> (a, a) y = Abs (b) }"
    )
    assert doctor("infer", save(parse(source)), "-o", "typed.onnx").exit_code == 0
    typed = onnx.load("typed.onnx")
    onnx.checker.check_model(typed, full_check=True)
    assert [
        v.type.tensor_type.shape.dim[0].dim_param
        for v in (*typed.graph.value_info, *typed.graph.output)
    ] == ["N", "2*N", "2*N"]
    assert typed.graph.initializer == parse(source).graph.initializer


def test_why_names_the_nearest_value_for_a_typo(doctor, save):
    done = doctor("infer", save(HEALTHY), "--why", "acct")
    assert (done.exit_code, "did you mean `act`?" in done.stderr) == (2, True)


def test_a_custom_operator_is_inferred_and_checked(save):
    options = ["--custom-ops", ROOT / "examples/custom_ops.py", "--output-format", "json"]
    model = "g (float[N,{}] x) => (y) {{ [fold] y = acme.Fold <{} = 2> (x) }}"

    def run(*fields):
        return json.loads(spawn("infer", save(model.format(*fields)), *options).stdout)["models"][0]

    result = run("W", "factor")
    assert result["values"]["y"]["shape"] == ["2*N", "W//2"]
    assert [c["expr"] for c in result["constraints"]] == ["W % 2 == 0"]
    assert [d["rule"] for d in run(5, "factor")["diagnostics"]] == ["operand-shape"]
    assert [d["rule"] for d in run(4, "facter")["diagnostics"]] == ["unknown-attribute"]


def test_a_broken_custom_file_is_named_with_its_line(doctor, save):
    done = doctor("check", save(HEALTHY), "--custom-ops", save(b"\n1 / 0\n", "ops.py"))
    assert (done.exit_code, "ops.py:2: ZeroDivisionError" in done.stderr) == (2, True)


def test_explain_prints_a_page_or_the_list(doctor):
    assert "y = Transpose <perm = [1, 0, 1]> (x)" in doctor("explain", "transpose-perm").stdout
    assert "sequence-elem-type" in doctor("explain").stdout
    assert "did you mean `dead-node`?" in doctor("explain", "dead-nodes").stderr
