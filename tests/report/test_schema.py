"""The real output of every command, against the published schema."""

import json
import runpy
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.batch.zoo import BAD, GOOD, LFS
from tests.support import ROOT, SHARED, needs_shared

SCHEMA = json.loads((ROOT / "docs" / "report.schema.json").read_text(encoding="utf-8"))

VARIED = """g (float[n,2] x, bool c, optional(float[2]) o, map(int64, float) m)
    => (seq(float[?,?]) s, int64[2,?] found, float[?,?] z) <float[3,2] w = {1, 2, 3, 4, 5, 6}> {
    s = SequenceConstruct (x)
    found = NonZero (x)
    unused = Add (x, w)
    z = If (c) <
        then_branch = t () => (float[?,?] a) { a = Relu (x) },
        else_branch = e () => (float[?,?] b) { b = Neg (x) }
    >
}"""
SCALED = "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { t = Mul (x, w)  y = Relu (t) }"


def closed(part):
    """The schema allows new keys. Our own output must have none that it does not describe."""
    if isinstance(part, list):
        return [closed(item) for item in part]
    if not isinstance(part, dict):
        return part
    shut = {"additionalProperties": False} if {"type", "properties"} <= set(part) else {}
    return shut | {key: closed(value) for key, value in part.items()}


VALIDATOR = Draft202012Validator(closed(SCHEMA))


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture
def zoo(save):
    graphs = {"good": GOOD, "bad": BAD, "varied": VARIED, "pointer": LFS, "scaled": SCALED}
    for name, graph in graphs.items():
        save(graph, f"zoo/{name}.onnxtxt")
    save(SCALED.replace("{1, 2}", "{9, -9}"), "rescaled.onnxtxt")
    Path("y.json").write_text('{"y": [1, 2]}')


def test_the_schema_is_that_of_the_types():
    generated = runpy.run_path(str(ROOT / "scripts/generate_schema.py"))["schema"]()
    assert generated == SCHEMA, "run `make docs`"


def test_the_schema_is_valid_and_refuses_a_wrong_report():
    Draft202012Validator.check_schema(SCHEMA)
    model = {"path": "a.onnx", "status": "ok", "diagnostics": []}
    document = {"schema_version": 1, "command": "check", "models": [model]}
    published = Draft202012Validator(SCHEMA)
    assert published.is_valid(document | {"added_later": True})
    assert not published.is_valid(document | {"command": "infer"})
    assert not published.is_valid(document | {"models": [model | {"status": "crashed"}]})
    assert not published.is_valid(model)
    assert not published.is_valid(document | {"models": [model | {"status": "fine"}]})
    for command in ("run", "diff", "reduce", "repair", "explain", "compare_torch", "other"):
        assert not published.is_valid(document | {"command": command})
    line = {"schema_version": 1, "command": "check", **model}
    assert published.is_valid(line)
    assert not published.is_valid(line | {"command": "run"})


@pytest.mark.parametrize(
    "command",
    [
        "check zoo",
        "check zoo --diff --target onnxruntime",
        "check zoo --write-baseline baseline.json",
        "infer zoo",
        "infer zoo --cost",
        "infer zoo/varied.onnxtxt --why found",
        "run zoo",
        "run zoo/scaled.onnxtxt --expect y.json --trace --profile",
        "run zoo/good.onnxtxt --backend reference",
        "diff zoo/scaled.onnxtxt zoo/varied.onnxtxt",
        "diff zoo/good.onnxtxt zoo/pointer.onnxtxt",
        "diff zoo/scaled.onnxtxt rescaled.onnxtxt --run",
        "diff zoo/good.onnxtxt --optimization none --optimization all",
        "reduce zoo/bad.onnxtxt -o small.onnx",
        "repair zoo/scaled.onnxtxt --precision float16 -o half.onnx",
        "explain",
    ],
)
def test_json_fits_the_schema(zoo, doctor, command):
    outcome = doctor(*command.split(), "--output-format", "json")
    assert outcome.exit_code in (0, 1), outcome.stderr
    VALIDATOR.validate(strict(outcome.stdout))


@pytest.mark.parametrize("command", ["check", "infer", "run"])
def test_each_line_of_jsonl_fits_the_schema(zoo, doctor, command):
    lines = doctor(command, "zoo", "--output-format", "jsonl").stdout.splitlines()
    assert len(lines) == 5
    for line in lines:
        VALIDATOR.validate(strict(line))


@needs_shared
def test_the_report_on_the_shared_faults_fits_the_schema(doctor):
    VALIDATOR.validate(strict(doctor("check", SHARED / "faults", "--output-format=json").stdout))
