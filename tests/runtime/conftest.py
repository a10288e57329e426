import json

import pytest


@pytest.fixture
def run(doctor, save):
    """Run ONNX text, a ModelProto or a path, and give its JSON entry with the exit status."""

    def execute(model, *options, opset=21):
        path = model if hasattr(model, "is_file") else save(model, opset=opset)
        done = doctor("run", path, *options, "--output-format", "json")
        assert done.exit_code in (0, 1), done.output
        (entry,) = json.loads(done.stdout)["models"]
        found = [(d["rule"], d["location"]["node"]) for d in entry["diagnostics"]]
        return entry | {"exit": done.exit_code, "found": found}

    return execute


@pytest.fixture
def refusal(doctor, save):
    """The message of a job that cannot be done."""

    def execute(model, *options):
        done = doctor("run", save(model), *options)
        assert done.exit_code == 2, done.output
        assert "itself failed" not in done.output
        return done.stderr

    return execute


@pytest.fixture(params=["onnxruntime", "reference"])
def backend(request):
    return ("--backend", request.param)
