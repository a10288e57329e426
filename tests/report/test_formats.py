import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from onnxdoctor.report.formats import FORMATS
from tests.batch.zoo import BAD, GOOD, LFS
from tests.support import parse

WARNED = "g (float[2] x) => (float[2] y) { y = Relu (x)  [idle] z = Abs (x) }"
ODD_NAMES = [
    "[bold]a[/encoder] :smile: \x1b[31m\x9b\x00\uffff",
    "a\n::error file=x,line=1::forged\r%0A",
    '</failure>]]><b>&amp;"',
    "` <img src=x> | [link](http://example.invalid) *b* @someone `` \\| \\",
]


@pytest.fixture
def report(save, doctor, monkeypatch):
    for variable in ("GITHUB_WORKSPACE", "CI_PROJECT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    save(BAD, "zoo/a b.onnxtxt"), save(GOOD, "zoo/good.onnxtxt")
    save(LFS, "zoo/pointer.onnx"), save(WARNED, "zoo/warned.onnxtxt")

    def made(form, path="zoo", command="check"):
        outcome = doctor(command, path, "--output-format", form)
        assert (outcome.exit_code, outcome.stderr) == (1, "")
        return outcome.stdout

    return made


def sarif_results(text):
    return json.loads(text)["runs"][0]["results"]


def test_sarif_has_what_code_scanning_requires(report, folder):
    document = json.loads(report("sarif", folder / "zoo"))
    (run,) = document["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert document["version"] == "2.1.0"
    assert [r["level"] for r in run["results"]] == ["error", "error", "warning"]
    for rule in rules:
        assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        physical = result["locations"][0]["physicalLocation"]
        assert re.fullmatch(r"zoo/[\w%.]+", physical["artifactLocation"]["uri"])
        assert Path(unquote(physical["artifactLocation"]["uri"])).exists()
        assert physical["region"]["startLine"] == 1
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
    places = [r["locations"][0]["logicalLocations"][0] for r in run["results"]]
    assert [place["fullyQualifiedName"] for place in places] == ["main/swap", "model", "main/idle"]


def test_fingerprints_are_distinct_and_outlast_other_nodes(report, save):
    def prints():
        found = sarif_results(report("sarif"))
        return {r["partialFingerprints"]["onnxdoctor/v1"] for r in found}

    before = prints()
    save(BAD.replace("[swap]", "r = Relu (x) [swap]").replace("(x) }", "(r) }"), "zoo/a b.onnxtxt")
    assert prints() == before == {issue["fingerprint"] for issue in json.loads(report("gitlab"))}
    assert len(before) == 3


def test_paths_start_at_the_checkout(report, folder, monkeypatch):
    monkeypatch.setenv("CI_PROJECT_DIR", str(folder))
    monkeypatch.chdir("zoo")
    assert json.loads(report("gitlab", "."))[0]["location"]["path"] == "zoo/a b.onnxtxt"


def test_junit_fails_each_finding_and_passes_a_clean_model(report):
    root = ElementTree.fromstring(report("junit"))
    cases = [
        (case.get("classname"), case.get("name"), [failure.get("type") for failure in case])
        for case in root.iter("testcase")
    ]
    assert cases == [
        ("zoo/a b.onnxtxt", "transpose-perm › Transpose `swap`", ["error"]),
        ("zoo/good.onnxtxt", "check", []),
        ("zoo/pointer.onnx", "unreadable-model", ["error"]),
        ("zoo/warned.onnxtxt", "dead-node › Abs `idle`", ["warning"]),
    ]
    assert (root.get("tests"), root.get("failures")) == ("4", "3")


def test_github_gets_an_annotation_for_each_finding(report, save):
    save(LFS, "zoo/x,y%.onnx")
    lines = report("github").splitlines()
    assert [line.split("::")[1] for line in lines] == [
        "error file=zoo/a b.onnxtxt,title=onnxdoctor (transpose-perm)",
        "error file=zoo/pointer.onnx,title=onnxdoctor (unreadable-model)",
        "warning file=zoo/warned.onnxtxt,title=onnxdoctor (dead-node)",
        "error file=zoo/x%2Cy%25.onnx,title=onnxdoctor (unreadable-model)",
    ]
    assert "%0Ahelp: run `git lfs pull`" in lines[1]


def test_gitlab_gets_the_fields_that_it_requires(report):
    first, _, last = json.loads(report("gitlab"))
    assert first["description"].startswith("Transpose `swap`: ")
    assert (first["check_name"], first["severity"]) == ("transpose-perm", "major")
    assert last["location"] == {"path": "zoo/warned.onnxtxt", "lines": {"begin": 1}}


def test_jsonl_has_the_models_of_json(report):
    document = json.loads(report("json", command="infer"))
    head = {"schema_version": 1, "command": "infer"}
    lines = report("jsonl", command="infer").splitlines()
    assert [json.loads(line) for line in lines] == [head | model for model in document["models"]]


def test_markdown_has_an_overview_and_a_section_for_each_faulty_model(report):
    page = report("markdown")
    assert "2 ok, 1 failed, 1 unreadable" in page
    assert "| `transpose-perm` | error | 1 | 1 |" in page
    assert re.findall(r"### .*: (\w+)", page) == ["unreadable", "failed", "ok"]
    assert "| `x` | `float32[2]` |" in report("markdown", command="infer")


def test_a_batch_is_summed_up_and_one_model_is_not(report):
    lines = report("rich").splitlines()
    assert "  status: 2 ok, 1 failed, 1 unreadable" in lines[:3]
    assert ["dead-node", "warning", "1", "1"] in [line.split() for line in lines[:12]]
    assert "status" not in report("rich", "zoo/pointer.onnx")


@pytest.mark.parametrize("form", ["rich", "concise", "json", *FORMATS["check"]])
def test_a_file_gets_what_the_terminal_would(report, doctor, form):
    outcome = doctor("check", "zoo", "--output-format", form, "--output-file", "out")
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert Path("out").read_text(encoding="utf-8") == report(form)


@pytest.mark.parametrize(
    ("form", "read"),
    [("sarif", sarif_results), ("gitlab", json.loads), ("junit", ElementTree.fromstring)],
)
def test_an_empty_shard_still_gives_a_valid_report(save, doctor, form, read):
    outcome = doctor("check", save(BAD), "--shard", "2/2", "--output-format", form)
    assert (outcome.exit_code, len(read(outcome.stdout))) == (0, 0)


@pytest.mark.parametrize("name", ODD_NAMES, ids=["terminal", "github", "xml", "markdown"])
def test_text_from_a_model_stays_text(report, save, name):
    model = parse(BAD)
    model.graph.node[0].name = model.graph.node[0].input[0] = model.graph.input[0].name = name
    stem = "odd" if sys.platform == "win32" else re.sub("[/\0]", "", name)
    path = save(model, f"{stem}.onnx")
    made = {form: report(form, path) for form in ("rich", "concise", *FORMATS["check"])}
    for text in made.values():
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)

    assert json.loads(made["jsonl"])["diagnostics"][0]["location"]["node"] == name
    assert len(made["concise"].splitlines()) == 2
    assert re.fullmatch(r"::error file=[^:,]*,title=[^:,]*::.*\n", made["github"])
    assert len(json.loads(made["gitlab"])) == 1
    tags = [element.tag for element in ElementTree.fromstring(made["junit"]).iter()]
    assert tags == ["testsuites", "testsuite", "testcase", "failure"]
    assert not re.search(r"(?<!\\)\]\(", sarif_results(made["sarif"])[0]["message"]["text"])

    html = MarkdownIt("commonmark").enable("table").render(made["markdown"])
    ours = {"h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td", "code", "br"}
    assert set(re.findall(r"<(\w+)", html)) <= ours | {"strong", "ul", "li"}
    assert (html.count("<strong>"), html.count("<li>")) == (1, 2)  # the verdict and its grounds
    assert "help:" in re.findall(r"<td>.*</td>", html)[3]  # no cell was split


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("form", FORMATS["check"])
def test_a_file_name_need_not_be_unicode(report, save, form):
    text = report(form, save(BAD, "caf\udce9.onnxtxt"))
    assert ("caf%E9" if form == "sarif" else "udce9") in text.encode().decode()
