from onnxdoctor.support import onnx_shortcut

# The tests load onnx as the command line does, so this comes before all that imports it.
onnx_shortcut.allow()
from onnxdoctor.model import onnx_api  # noqa: F401, I001

import warnings
from pathlib import Path

import onnx
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from onnxdoctor.cli.main import program
from tests.support import text

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=1500, **_COMMON)
settings.load_profile("quick")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path.with_name(tmp_path.name + "-cache")))
    return tmp_path


@pytest.fixture
def save(folder):
    """Write ONNX text, a ModelProto or bytes, and give the relative path."""

    def write(content, name=None, opset=21):
        path = Path(name or ("model.onnxtxt" if isinstance(content, str) else "model.onnx"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = text(content, opset).encode()
        elif isinstance(content, onnx.ModelProto):
            content = content.SerializeToString()
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def doctor(folder):
    """Run the command line in this process, at 80 columns."""

    def run(*args, **options):
        arguments = [str(arg) for arg in args]
        return CliRunner().invoke(
            program, arguments, env={"COLUMNS": "80"}, catch_exceptions=False, **options
        )

    return run


@pytest.fixture(scope="session")
def operator_cases():
    """The operator tests in the onnx wheel: valid models, with inputs and outputs."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    # In onnx 1.19.0 these cases have caches wider than the specification allows.
    flawed = onnx.__version__ == "1.19.0"
    return [case for case in cases if not (flawed and case.name.endswith("rotary_dim"))]
