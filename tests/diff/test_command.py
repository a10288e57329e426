import os
import shlex
import shutil
import subprocess
import sys

import pytest

from onnxdoctor.report.glyphs import curve
from tests.diff.test_running import net
from tests.support import parse

GRAPH = "g (float[N,3] x) => (float[N,3] y) <float k = {2}> { a = Mul (x, k) [soft] y = Softmax <axis = 0> (a) }"  # noqa: E501
EDITED = GRAPH.replace("axis = 0", "axis = 1").replace("{2}", "{3}")


@pytest.fixture
def pair(save):
    return save(parse(GRAPH), "a.onnx"), save(parse(EDITED), "b.onnx")


def test_the_report_at_a_terminal(doctor, pair):
    assert doctor("diff", *pair).stdout == (
        "2 changes. Fails on structure and weights.\n"
        "  models: a.onnx → b.onnx\n"
        "  basis:  the stored graphs and weights; nothing was run\n"
        "  gate:   no change of interface, structure or weights\n"
        "  next:   --run shows whether the results change\n"
        "\n"
        "Changes\n"
        "  structure: ~ Softmax `soft`: axis: 0 -> 1\n"
        "  weights:   ~ `k`, read by Mul #0 (→ `a`): 2 -> 3\n"
        "\n"
        "2 changes. Fails on structure and weights.\n"
    )


def test_a_mismatch_is_located_on_the_first_screen_and_has_a_chart(doctor, save):
    paths = save(net(), "a.onnx"), save(net(w1=0.2, w2=0.1, w3=0.1), "b.onnx")
    lines = doctor("diff", *paths, "--run").stdout.splitlines()
    assert any("diverges: first at" in line for line in lines[:24])
    assert len(lines) <= 48
    assert max(map(len, lines)) <= 80
    assert any("error by depth" in line for line in lines)


def test_the_chart_rises_with_the_error():
    top, middle, bottom, _ = (line[11:] for line in curve([0, 0.25, 0.75, float("inf")], 16))
    assert (top, middle, bottom) == ("  ██", "  ██", " ███")


def test_many_changes_are_cut_short_unless_all_are_asked_for(doctor, save):
    def model(step):
        nodes = " ".join(f"v{i + 1} = Elu <alpha = {i + step}.0> (v{i})" for i in range(40))
        return f"g (float v0) => (float v40) {{ {nodes} }}"

    paths = save(model(100), "a.onnxtxt"), save(model(200), "b.onnxtxt")
    assert "and 33 more changes" in doctor("diff", *paths).stdout
    assert doctor("diff", *paths, "--all").stdout.count("alpha") == 40


@pytest.mark.parametrize("form", ["rich", "concise", "markdown"])
def test_names_from_a_model_stay_text(doctor, save, form):
    a, b = parse(GRAPH), parse(EDITED)
    for model in (a, b):
        model.graph.node[1].name = "\x1b[2J\n```\n[/b]<img>"
        model.graph.output[0].name = model.graph.node[1].output[0] = "y|`@all"
    text = doctor(
        "diff", save(a, "a.onnx"), save(b, "b.onnx"), "--run", "--output-format", form
    ).stdout
    assert "\x1b" not in text
    assert "[/b]<img>" in text
    if form == "markdown":
        fences = [line for line in text.splitlines() if line.startswith("```")]
        assert fences == ["````diff", "````"]  # longer than the run of backticks in the name
        assert "| `` y\\|`@all `` | differs |" in text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("a.onnx", "give two models"),
        ("a.onnx b.onnx a.onnx", "give two models"),
        ("a.onnx gone.onnx", "does not exist"),
        ("a.onnx .", "is a folder"),
        ("- -", "standard input"),
        ("a.onnx b.onnx --seed 1", "go with --run"),
        ("a.onnx b.onnx --fail-on outputs", "go with --run"),
        ("a.onnx b.onnx --fail-on weight", "did you mean `weights`"),
        ("a.onnx b.onnx --dim M=2", "no dimension named `M`"),
        ("a.onnx b.onnx --output-file b.onnx", "would overwrite"),
        ("a.onnx --optimization all --optimization all", "are the same"),
        ("a.onnx --provider CPU --provider Snpe", "has no `SNPEExecutionProvider`"),
        ("a.onnx b.onnx --run --input x=[1]", "the model wants float32[N, 3]"),
    ],
)
def test_wrong_usage_is_named(doctor, pair, arguments, said):
    done = doctor("diff", *arguments.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in " ".join(done.stderr.split())


def test_a_file_that_is_no_model_is_a_finding(diff):
    report = diff(parse(GRAPH), b"<html></html>", "--fail-on", "none")
    assert [model["status"] for model in report["models"]] == ["ok", "unreadable"]
    assert report["status"] == 1


def test_standard_input_a_pin_and_a_report_file(doctor, pair, folder):
    options = ("--run", "--dim", "N=9", "--output-file", "report.txt")
    done = doctor("diff", "-", pair[0], *options, input=pair[0].read_bytes())
    assert (done.exit_code, done.stdout) == (0, "")
    assert "x: float32[9, 3]" in (folder / "report.txt").read_text()


@pytest.fixture
def git(folder, save):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    own = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    own |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "COLUMNS": "80"}

    def run(*arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
        return subprocess.run(command, env=own, check=True, capture_output=True, text=True).stdout

    run("init")
    (folder / ".gitattributes").write_text("*.onnx diff=onnx\n")
    save(parse(GRAPH), "-my model.onnx")
    run("add", ".")
    run("commit", "-m", "Add a model")
    save(parse(EDITED), "-my model.onnx")
    return run


PROGRAM = shlex.join([sys.executable, "-m", "onnxdoctor", "diff"])


def test_as_a_diff_driver(git):
    git("config", "diff.onnx.command", f"{PROGRAM} --")
    lines = git("diff").splitlines()
    assert lines[1] == "  models: a/-my model.onnx → b/-my model.onnx"
    assert "  structure: ~ Softmax `soft`: axis: 0 -> 1" in lines
    assert "-my model.onnx: added" in git("show", "--ext-diff")
    git("commit", "-am", "Edit it")
    git("mv", "--", "-my model.onnx", "moved.onnx")
    assert git("diff", "--cached").startswith(
        "No change.\n  models: a/-my model.onnx → b/moved.onnx\n"
    )


def test_as_a_textconv(git, save):
    git("config", "diff.onnx.textconv", f"{PROGRAM} --textconv --")
    assert [line for line in git("diff").splitlines() if line[:2] in ("- ", "+ ")] == [
        "-  weight k: float32[] = 2",
        "+  weight k: float32[] = 3",
        "-  [soft] y = Softmax <axis = 0> (a)",
        "+  [soft] y = Softmax <axis = 1> (a)",
    ]
    save(b"\0broken", "-my model.onnx")
    assert "+sha256:" in git("diff")
