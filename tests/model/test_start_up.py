"""`check` does without onnx's slow imports, and leaves a host program's onnx whole."""

import os
import subprocess
import sys

import pytest

from tests.support import text

MODEL = text("g (float[N,3] x) => (float[N,3] y) { a = Dropout (x) y = LRN <size = 1> (a) }")
CHECK = f"import sys, onnxdoctor; assert onnxdoctor.check({MODEL.encode()!r}).diagnostics == ()\n"
USE_ONNX = f"""
import onnx.helper, onnx.onnx_cpp2py_export.checker as native
from onnx import numpy_helper, onnx_ml_pb2
model = onnx.parser.parse_model({MODEL!r})
onnx.checker.check_model(model, full_check=True)
assert onnx.onnx_ml_pb2 is onnx_ml_pb2 and onnx.onnx_cpp2py_export.checker is native
assert onnx.onnx_ml_pb2.__spec__.origin and isinstance(model, onnx.ModelProto)
import onnxdoctor; assert onnxdoctor.check(model).ok
"""
HEAVY = "print(sorted({'numpy', 'ml_dtypes', 'onnxruntime'} & set(sys.modules)))\n"
MOVED = """
import importlib
real = importlib.import_module
importlib.import_module = lambda name: real(name + "_moved" * (name == "onnx.onnx_cpp2py_export"))
"""


def run(program, **env):
    done = subprocess.run(
        [sys.executable, "-c", program],
        capture_output=True,
        text=True,
        env=os.environ | env,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_the_command_imports_neither_ml_dtypes_nor_onnxruntime(save):
    program = f"""import sys
from onnxdoctor.cli.main import program
try: program(["check", "{save(MODEL)}"])
except SystemExit as stop: assert stop.code == 0
{HEAVY}"""
    assert run(program).splitlines()[-1] == "[]"


@pytest.mark.parametrize("program", [CHECK + USE_ONNX, USE_ONNX + CHECK], ids=["after", "before"])
def test_a_host_program_can_use_onnx(program):
    assert run(program) == ""


def test_the_plain_import_can_be_asked_for():
    assert "numpy" in run(CHECK + HEAVY + USE_ONNX, ONNXDOCTOR_PLAIN_IMPORT="1")


def test_the_plain_import_takes_over_when_the_layout_changes():
    assert "numpy" in run(MOVED + CHECK + HEAVY + USE_ONNX)
