"""The manual is true: its commands run, its output is real, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from onnxdoctor.batch import config
from tests.pipeline import folders
from tests.support import ROOT, parse

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_MORE_THAN_FILES = ("--scheduler", "--test")  # tests/batch and tests/reduce run those
# onnxruntime's optimiser changes the result of the model below, which is what these show.
FAILING = ("diff model.onnx --optimization",)
EXPORTS = {
    "whisper": lambda: folders.whisper("whisper"),
    "chat": lambda: folders.write(
        folders.language_model("chat"), {"model_q4.onnx": folders.decoder()}
    ),
    "classifier": lambda: folders.classifier("classifier"),
    "bare.onnx": lambda: folders.write(".", {"bare.onnx": folders.colour_graph()}),
    "hello.wav": lambda: folders.record("hello.wav", [5, -5] * 9),
    "cat.jpg": lambda: folders.paint("cat.jpg", "grey"),
    "photos/": lambda: folders.paint("photos/a.png", "red"),
}


def blocks(language, pages=PAGES):
    pattern = rf"^```{language}\n(.*?)^```"
    return [
        block
        for page in pages
        for block in re.findall(pattern, page.read_text("utf-8"), re.S | re.M)
    ]


SESSIONS = [block for block in blocks("console") if " examples/" in block.partition("\n")[0]]
COMMANDS = [
    line for block in blocks("sh") for line in block.splitlines() if line.startswith("onnxdoctor ")
]


@pytest.fixture
def examples(folder):
    shutil.copytree(ROOT / "examples", "examples")


@pytest.mark.parametrize("session", SESSIONS, ids=lambda block: block.partition("\n")[0])
def test_the_output_that_is_shown_is_real(doctor, examples, session):
    command, _, shown = session.partition("\n")
    printed = doctor(*shlex.split(command)[2:]).stdout
    for excerpt in shown.split("...\n"):
        assert excerpt in printed


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_runs(doctor, examples, save, command):
    words = shlex.split(re.split(r" [>|]", command)[0], comments=True)[1:]
    if set(words) & set(NEED_MORE_THAN_FILES):
        words.append("--help")
    healthy = parse(
        "g (int64[2] x) => (int64[2] y) <int64 one = {1}> { q = Div (one, x) y = Mul (q, x) }"
    )
    if "--min-cosine" in words:  # which measures floats
        healthy = parse("g (int64[2] x) => (float[2] y) { y = Cast <to = 1> (x) }")
    elif words[0] == "repair":  # which takes that for a fault
        healthy = parse("g (int64[2] x) => (int64[2] y) { y = Abs (x) }")
    faulty = parse("g (float[2] x) => (float[2] y) { y = Softmax <axis = 4> (x) }")
    for name in ("model.onnx", "old.onnx", "new.onnx", "int8.onnx", "zoo/a.onnx"):
        save(faulty if words[0] == "reduce" and "--optimization" not in words else healthy, name)
    np.savez("in.npz", x=np.array([1, 1]))
    save(b'{"x": [1, 1]}', "inputs/ones.json")
    np.savez("out.npz", y=np.array([1, 1]))
    for role in ("in", "out"):
        shutil.copy(f"{role}.npz", f"zoo/a.{role}puts.npz")
    save(b'{"baseline_version": 1, "models": {}}', "baseline.json")
    for name in {*words} & EXPORTS.keys():
        EXPORTS[name]()
    done = doctor(*words)
    assert done.exit_code == any(mark in command for mark in FAILING), done.output


def test_the_python_examples_hold(examples):
    programs = blocks("python", [ROOT / "docs/api.md"])
    assert programs
    for program in programs:
        exec(program, {})


def test_the_custom_operator_is_the_one_in_the_examples():
    (shown,) = blocks("python", [ROOT / "docs/extending.md"])
    assert shown in (ROOT / "examples/custom_ops.py").read_text("utf-8")


def test_the_configuration_loads(save):
    (shown,) = blocks("toml", [ROOT / "docs/configuration.md"])
    assert config.load(save(shown.encode(), "pyproject.toml")).settings.dims == {"batch": 8}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text("utf-8").partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []


def test_the_picture_shows_todays_output():
    def words(svg):
        return "".join(re.findall(r">([^<]*)</text>", svg))

    drawn = runpy.run_path(str(ROOT / "scripts/generate_picture.py"))["picture"]()
    assert "MaxPool" in drawn
    assert words(drawn) == words(Path(ROOT, "docs/infer.svg").read_text("utf-8")), "run `make docs`"
