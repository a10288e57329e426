"""A result as text, in a failed assertion, in a notebook, and pickled."""

import json
import pickle
import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest

import onnxdoctor
from tests.support import parse

NAME = '"><script>alert(1)</script>\x1b[31m'
CALLS = {
    "check": ("faulty.onnx",),
    "infer": ("faulty.onnx",),
    "run": ("faulty.onnx",),
    "diff": ("sound.onnx", "faulty.onnx"),
    "reduce": ("faulty.onnx", "out.onnx"),
    "repair": ("faulty.onnx", "out.onnx"),
}


@pytest.fixture(autouse=True)
def models(save, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for name, axis in (("sound", 0), ("faulty", 4)):
        model = parse(f"g (float[2] x) => (float[2] y) {{ y = Softmax <axis = {axis}> (x) }}")
        model.graph.node[0].name = NAME
        save(model, f"{name}.onnx")


@pytest.fixture(params=CALLS)
def name(request):
    return request.param


@pytest.fixture
def result(name):
    return getattr(onnxdoctor, name)(*CALLS[name])


def test_it_prints_as_the_command_does_without_colour(doctor, name, result, monkeypatch):
    arguments = [part for a in CALLS[name] for part in (("-o", a) if a == "out.onnx" else (a,))]
    done = doctor(name, *arguments)
    report = json.loads(doctor(name, *arguments, "--output-format", "json").stdout)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert (f"{result}\n", result.ok) == (done.stdout, done.exit_code == 0)
    assert json.loads(result.report("json"))["models"] == report["models"]
    assert "\x1b" not in f"{result}{result!r}"


def test_it_pickles_with_its_report(result):
    twin = pickle.loads(pickle.dumps(result))
    assert (twin, str(twin), twin.ok) == (result, str(result), result.ok)
    assert type(result) is getattr(onnxdoctor, type(result).__name__)


def tags(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def test_a_notebook_gets_the_page_in_a_sandbox(name, result):
    ((tag, attributes),) = tags(result._repr_html_())
    if name == "reduce":  # which has no page
        assert tag == "pre"
        return
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == result.report("html")
    assert "<script>alert" not in attributes["srcdoc"]
    assert "&lt;script&gt;" in attributes["srcdoc"]


def test_a_failed_assertion_shows_the_first_finding_uncut(save):
    test = "import onnxdoctor\ndef test():\n r = onnxdoctor.check('faulty.onnx')\n assert r.ok, r"
    command = [sys.executable, "-m", "pytest", "-q", save(test.encode(), "test_it.py")]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    shown = re.search(r"^E +AssertionError: (.*)", printed, re.MULTILINE)[1]
    assert shown == repr(onnxdoctor.check("faulty.onnx"))
    assert shown.startswith("<CheckResult faulty.onnx: error[axis")
