import json

import pytest


@pytest.fixture
def diff(doctor, save):
    """The JSON report on two models, with the exit status as `status`."""

    def run(a, b, *options):
        paths = [
            save(m, f"{n}.onnx{'txt' * isinstance(m, str)}") for m, n in ((a, "a"), (b, "b")) if m
        ]
        done = doctor("diff", *paths, *options, "--output-format", "json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout) | {"status": done.exit_code}

    return run


@pytest.fixture
def changes(diff):
    """Each change that is more than a name, as (level, kind, message)."""

    def run(a, b):
        found = diff(a, b)["changes"]
        return [(c["level"], c["kind"], c["message"]) for c in found if c["level"] != "names"]

    return run
