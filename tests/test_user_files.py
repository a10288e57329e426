"""Fuzzes the files that users write. Whatever they hold, the answer is never a bug of ours.

Run long with `pytest tests/test_user_files.py --hypothesis-profile long`.
"""

import io
from random import Random

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import parse, text

GRAPH = """g (float[N,3] x, int64[2] k) => (float[N,3] y) <float[3] w = {1, 2, 3}> {
    [spare] s = Abs (k)
    [scale] y = Mul (x, w)
}"""
CONFIG = b"""select = ["shapes"]
exclude = ["old/*"]
target = "onnxruntime==1.18:CUDA"
dims = { N = 2 }
input-shapes = { x = [2, 3], k = "2" }
[severity]
dead-node = "info"
[per-node-ignores]
"sp*" = ["ALL"]
"""
BASELINE = b"""{"baseline_version": 1, "models": {"model.onnx": [
{"rule": "dead-node", "graph": "main", "op_type": "Abs", "node": "spare"}]}}"""
INPUTS = b"""{"x": [[1, 2.5, "NaN"]],
"k": {"kind": "tensor", "dtype": "int64", "shape": [2], "data": [1, 2]}}"""
PIECES = (
    b"[",
    b"]",
    b"{",
    b"}",
    b'"',
    b"-1",
    b"1e999",
    b"null",
    b"true",
    b"[]",
    b"{}",
    b"\xff",
    b"\0",
    b"9" * 30,
    b",",
    b"\\",
    b'""',
    b"NaN",
)


def as_text(form):
    return onnx.serialization.registry.get(form).serialize_proto(parse(GRAPH))


def npz():
    buffer = io.BytesIO()
    np.savez(buffer, x=np.ones((2, 3), np.float32))
    return buffer.getvalue()


FILES = {
    "c.toml": (CONFIG, ["check", "model.onnx", "--config"]),
    "b.json": (BASELINE, ["check", "model.onnx", "--baseline"]),
    "i.json": (INPUTS, ["run", "model.onnx", "--inputs"]),
    "i.npz": (npz(), ["run", "model.onnx", "--inputs"]),
    "m.onnxtxt": (text(GRAPH).encode(), ["infer"]),
    "m.textproto": (as_text("textproto"), ["check"]),
    "m.json": (as_text("json"), ["check"]),
}


def damaged(content, random):
    changed = bytearray(content)
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(changed))
        elsewhere = random.randrange(len(content))
        new = random.choice((b"", random.choice(PIECES), content[elsewhere : elsewhere + 8]))
        changed[start : start + random.choice((0, 1, 1, 3, 8))] = new
    return bytes(changed)


@pytest.mark.parametrize("name", FILES)
@given(seed=st.integers(0, 2**40))
def test_a_damaged_file_gets_an_answer(doctor, save, name, seed):
    content, command = FILES[name]
    save(parse(GRAPH))
    done = doctor(*command, save(damaged(content, Random(seed)), name))
    assert "itself failed" not in " ".join(done.output.split())
    assert done.exit_code in (0, 1) or done.stderr.startswith("error: ")
