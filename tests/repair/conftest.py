"""`repair` at the command line, with bare onnxruntime sessions as the oracle."""

import json
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import numpy as np
import onnx
import pytest

from tests.support import ROOT, parse, session

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())


@pytest.fixture
def repair(doctor, save):
    def run(model, *options, opset=21):
        model = parse(model, opset) if isinstance(model, str) else model
        path = model if isinstance(model, Path) else save(model)
        Path("out.onnx").unlink(missing_ok=True)
        done = doctor("repair", path, "-o", "out.onnx", *options, "--output-format", "json")
        assert done.exit_code in (0, 1), done.output
        jsonschema.validate(report := json.loads(done.stdout), SCHEMA)
        left = [d for d in report["models"][0]["diagnostics"] if d["severity"] != "info"]
        result = onnx.load("out.onnx") if Path("out.onnx").exists() else None
        assert (result is not None) == (done.exit_code == 0 or "--best-effort" in options)
        if result is not None:
            onnx.checker.check_model(result, full_check=True)
        return SimpleNamespace(
            **report["repair"],
            exit=done.exit_code,
            model=result,
            left=[d["rule"] for d in left],
            said=" ".join(t["message"] for d in left for t in (d, *d["related"])),
            run=lambda **feeds: session(result).run(None, feeds),
            operators=[node.op_type for node in result.graph.node] if result else None,
        )

    return run


@pytest.fixture
def samples(folder):
    def write(sets):
        Path("samples").mkdir()
        for number, feeds in enumerate(sets):
            np.savez(f"samples/{number}.npz", **feeds)
        return "--samples", "samples"

    return write
