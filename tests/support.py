"""What the tests share. Models are written in ONNX text, next to what is expected of them."""

import os
import subprocess
import sys
from pathlib import Path

import onnx
import onnx.parser
import pytest

import onnxdoctor
from onnxdoctor.model.ort_api import onnxruntime

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the shared data is not beside this clone"
)

# Older releases crash or misjudge on random input, and do not know what recent exporters write.
needs_recent_oracle = pytest.mark.skipif(
    onnx.defs.onnx_opset_version() < 29,
    reason="the oracle is onnx 1.24 with onnxruntime 1.32, or later",
)

_DOMAINS = {"local": 1, "com.microsoft": 1, "ai.onnx.ml": 3, "acme": 1}


def text(graph, opset=21):
    """A whole model, importing the domains that the graph mentions."""
    if graph.lstrip().startswith("<"):
        return graph
    imports = "".join(f', "{d}" : {v}' for d, v in _DOMAINS.items() if f"{d}." in graph)
    return f'<ir_version: 10, opset_import: ["" : {opset}{imports}]>\n{graph}'


def parse(graph, opset=21):
    if opset > onnx.defs.onnx_opset_version():
        pytest.skip(f"the installed onnx does not know opset {opset}")
    return onnx.parser.parse_model(text(graph, opset))


def _model(source, opset):
    return parse(source, opset) if isinstance(source, str) else source


def _sound(result):
    assert [d.message for d in result.diagnostics if d.rule == "internal-error"] == []
    return result


def check(source, opset=21, **options):
    return _sound(onnxdoctor.check(_model(source, opset), **options))


def infer(source, opset=21, **options):
    return _sound(onnxdoctor.infer(_model(source, opset), **options))


def errors(source, opset=21, **options):
    """Each error as (rule, node name)."""
    return [(d.rule, d.location.node) for d in check(source, opset, **options).errors]


def session(model, *, optimise=False):
    """A bare onnxruntime session: the oracle."""
    runtime = onnxruntime()
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    if not optimise:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return runtime.InferenceSession(source, options, ["CPUExecutionProvider"])


def spawn(*args, env=None, **options):
    """The program as a process of its own. The `doctor` fixture is quicker where that will do."""
    return subprocess.run(
        [sys.executable, "-m", "onnxdoctor", *map(str, args)],
        capture_output=True,
        check=False,
        env=os.environ | {"COLUMNS": "80"} | (env or {}),
        **options,
    )


def single(call, *operands, opset=21, outputs=1):
    """A model of one node named `n`, such as `single("Gather <axis = 1>", "float[N,3]", [0, 2])`.

    An operand is an input's type, "" for absent, `type = {values}`, or integers for a constant.
    """
    inputs, constants, names = [], [], []
    for index, operand in enumerate(operands):
        names.append(name := f"i{index}" if operand != "" else '""')
        if isinstance(operand, int):
            constants.append(f"int64 {name} = {{{operand}}}")
        elif isinstance(operand, list):
            constants.append(f"int64[{len(operand)}] {name} = {{{str(operand)[1:-1]}}}")
        elif "=" in operand:
            constants.append(operand.replace("=", f"{name} =", 1))
        elif operand:
            inputs.append(f"{operand} {name}")
    results = ", ".join(f"o{index}" for index in range(outputs))
    header = f"g ({', '.join(inputs)}) => ({results}) <{', '.join(constants)}>"
    return parse(f"{header} {{ [n] {results} = {call} ({', '.join(names)}) }}", opset)
