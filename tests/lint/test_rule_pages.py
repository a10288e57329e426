"""Every rule's page is true: its example shows the rule, and its fix mends the example."""

import json
import re
import runpy

import onnx
import pytest

from onnxdoctor.core import catalogue
from tests.support import ROOT

EXAMPLES = {
    entry.name: match
    for entry in catalogue.rules()
    if (match := re.search(r"```(onnx|textproto|text)([^\n]*)\n(.*?)```", entry.page, re.DOTALL))
}
# Their pages say when a finding has this severity, and their examples show that case.
SHOWN_AS = {"repeat": "warning", "float16-loss": "error", "float16-underflow": "error"}
CHANGE_AN_OUTPUT = ("declared-type", "loose-annotation")  # in their examples, so it must be asked
FIXABLE = [name for name in EXAMPLES if catalogue.named(name).fix and name != "undeclared-shape"]


def diagnose(doctor, save, name, *extra):
    language, options, content = EXAMPLES[name].groups()
    words = options.split()
    command = words if words[:1] == ["run"] else ["check", *words]
    path = save(content.encode(), {"onnx": "m.onnxtxt", "textproto": "m.textproto"}.get(language))
    opset = re.search(r'"" : (\d+)', content)
    if opset and name != "unknown-opset" and int(opset[1]) > onnx.defs.onnx_opset_version():
        pytest.skip("the installed onnx does not know the example's opset")
    report = json.loads(doctor(*command, path, *extra, "--output-format", "json").stdout)
    return report["models"][0]["diagnostics"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_shows_the_rule_and_no_other_error(doctor, save, name):
    found = diagnose(doctor, save, name)
    severity = SHOWN_AS.get(name, catalogue.named(name).severity)
    assert severity in [d["severity"] for d in found if d["rule"] == name]
    assert {d["rule"] for d in found if d["severity"] == "error"} <= {name}
    assert all(d["help"] for d in found if d["severity"] != "info")


@pytest.mark.parametrize("name", FIXABLE)
def test_the_fix_mends_the_example(doctor, save, name):
    safe = catalogue.named(name).safe and name not in CHANGE_AN_OUTPUT
    after_safe = [d["rule"] for d in diagnose(doctor, save, name, "--fix", "-o", "fixed.onnx")]
    assert (name not in after_safe) == safe
    assert diagnose(doctor, save, name, "--fix", "--unsafe-fixes", "-o", "fixed.onnx") == []


def test_no_rule_has_the_name_of_a_family():
    assert not set(catalogue.families()) & set(catalogue.families().values())


def test_the_pages_in_the_manual_are_current():
    pages = runpy.run_path(str(ROOT / "scripts/generate_rule_pages.py"))["pages"]()
    committed = {path.name: path.read_text("utf-8") for path in (ROOT / "docs/rules").iterdir()}
    assert committed == pages, "run `make docs`"
