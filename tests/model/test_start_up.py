"""`check` does without onnx's slow imports, and leaves a host program's onnx whole."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from onnxdoctor.model import onnx_api
from tests.support import text

MODEL = text("g (float[N,3] x) => (float[N,3] y) { a = Dropout (x) y = LRN <size = 1> (a) }")
SHORTCUT = "from onnxdoctor.support import onnx_shortcut; onnx_shortcut.allow()\n"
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
from onnxdoctor.cli.main import main
sys.argv[1:] = ["check", "{save(MODEL)}"]
try: main()
except SystemExit as stop: assert stop.code == 0
{HEAVY}"""
    assert run(program).splitlines()[-1] == "[]"


@pytest.mark.parametrize(
    "program", [SHORTCUT + CHECK + USE_ONNX, USE_ONNX + SHORTCUT + CHECK], ids=["after", "before"]
)
def test_onnx_is_whole_beside_the_shortcut(program):
    assert run(program) == ""


def test_the_plain_import_can_be_asked_for():
    assert "numpy" in run(SHORTCUT + CHECK + HEAVY + USE_ONNX, ONNXDOCTOR_PLAIN_IMPORT="1")


def test_the_plain_import_takes_over_when_the_layout_changes():
    assert "numpy" in run(MOVED + SHORTCUT + CHECK + HEAVY + USE_ONNX)


def test_a_host_program_gets_no_import_hook():
    after = """
own = [hook for hook in sys.meta_path if type(hook).__module__.startswith("onnxdoctor")]
assert not own and sys.modules["onnx"].helper and "onnx.onnx_ml_pb2" in sys.modules
"""
    assert run(CHECK + after) == ""


def test_the_public_ways_give_what_the_private_ones_do(monkeypatch):
    def answers():
        model = onnx_api.parse_text(MODEL)
        schema = onnx_api.definitions().get_schema("LRN", 21, "")
        types = {"a": model.graph.input[0].type}
        with pytest.raises(ValueError, match="line: 1"):
            onnx_api.parse_text("<")
        return (
            onnx_api.print_text(model),
            onnx_api.infer_node(schema, model.graph.node[1], types, {}),
            onnx_api.objections(),
            onnx_api.newest_opsets()["ai.onnx.ml"],
        )

    private = answers()
    monkeypatch.setattr(onnx_api, "_native", None)
    assert answers() == private
    beta = onnx_api.definitions().get_schema("LRN", 21, "").attributes["beta"]
    public = SimpleNamespace(default_value=onnx_api.default_of(beta))
    assert onnx_api.default_of(public).f == 0.75


def test_run_sends_the_model_to_its_worker_before_it_imports_numpy(save):
    program = f"""import sys
from onnxdoctor.cli.main import main
from onnxdoctor.runtime.execution.runner import Runner
Runner.preload = lambda self: print("numpy" in sys.modules)
sys.argv[1:] = ["run", "{save(MODEL)}", "--no-probes", "--exit-zero", "--output-file", "out"]
main()"""
    assert run(SHORTCUT + program) == "False"
