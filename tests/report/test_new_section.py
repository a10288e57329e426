"""One new source file adds a section to every format of `run`'s report, and to the schema."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.support import ROOT

SECTION = '''"""How much of each output is zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from onnxdoctor.core.sections import Section, Table, code, number, section
from onnxdoctor.examination.sections import RunSection
from onnxdoctor.examination.state import Examination, Setup


@dataclass(frozen=True)
class Zeros(RunSection):
    zeros: dict[str, float]
    """The share of each output's elements that are zero."""

    @classmethod
    def measure(cls, setup: Setup, found: Examination) -> Self | None:
        outputs = found.outcome.values.items()
        return cls({n: float(np.mean(v == 0)) for n, v in outputs if isinstance(v, np.ndarray)})

    def describe(self) -> Iterator[Section]:
        rows = [(code(n), number(share, f"{share:.0%}")) for n, share in self.zeros.items()]
        yield section("Zeros", Table(("output", "share"), rows, line="zeros in {0}: {1}"))
'''
PROGRAM = """
import json, runpy, sys, onnxdoctor
result = onnxdoctor.run("model.onnxtxt", {"x": [-1.0, -2.0, -3.0, 4.0]})
reports = {form: result.report(form) for form in sys.argv[2:]}
print(json.dumps(reports | {"schema": runpy.run_path(sys.argv[1])["schema"]()}))
"""


def test_one_file_is_enough(save):
    save("g (float[4] x) => (float[4] y) { y = Relu (x) }")
    shutil.copytree(ROOT / "onnxdoctor", "copy/onnxdoctor")
    Path("copy/onnxdoctor/examination/sections/zeros.py").write_text(SECTION)
    forms = ("rich", "concise", "markdown", "html", "json", "jsonl")
    command = [sys.executable, "-c", PROGRAM, ROOT / "scripts/generate_schema.py", *forms]
    environment = os.environ | {"PYTHONPATH": str(Path("copy").resolve())}
    made = json.loads(subprocess.check_output(command, env=environment))

    assert "Zeros output share ───────────── y 75%" in " ".join(made["rich"].split())
    assert "model.onnxtxt: zeros in y: 75%\n" in made["concise"]
    assert "### Zeros\n\n| output | share |\n| --- | --- |\n| `y` | 75% |" in made["markdown"]
    assert "<h3>Zeros</h3>" in made["html"] and ">75%</td>" in made["html"]
    assert json.loads(made["jsonl"])["zeros"] == {"y": 0.75}
    report = json.loads(made["json"])
    assert report["models"][0]["zeros"] == {"y": 0.75}

    jsonschema.validate(report, made["schema"])
    report["models"][0]["zeros"] = {"y": "most"}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(report, made["schema"])
