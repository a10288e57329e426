"""Every form of a model is read, and whatever is no model is named for what it is."""

import gzip
import io
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import onnx
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

import onnxdoctor
from onnxdoctor.model import reader, tensors, wire
from onnxdoctor.model.blob import Extent
from tests.support import check, parse, text

GRAPH = "g (float[N,3] x) => (float[N,3] y) <float[3] w = {1, 2, 3}> {\n y = Mul (x, w)\n}"
GOOD = parse(GRAPH).SerializeToString()


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, b"data")
    return buffer.getvalue()


def nested(depth):
    inner = "y0 = Abs (x)"
    for level in range(depth):
        inner = (
            f"y{level + 1} = If (c) <then_branch = t () => (y{level}) {{ {inner} }}, "
            f"else_branch = e () => (z) {{ z = Abs (x) }}>"
        )
    return text(f"g (bool c, float[1] x) => (float[1] y{depth}) {{ {inner} }}").encode()


@pytest.mark.parametrize("form", ["onnxtxt", "textproto", "json"])
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\r"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
@pytest.mark.parametrize("name", ["m.{}", "m.onnx", None], ids=["named", "misnamed", "bytes"])
@pytest.mark.filterwarnings("ignore")
def test_text_is_read_whatever_its_encoding_line_ends_and_name(save, form, encoding, end, name):
    written = onnx.serialization.registry.get(form).serialize_proto(parse(GRAPH)).decode()
    content = f"\n{written}".replace("\n", end).encode(encoding)
    result = onnxdoctor.infer(save(content, name.format(form)) if name else content)
    assert (result.diagnostics, str(result.values["y"])) == ((), "float32[N, 3]")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (GOOD[:40], "cut off"),
        (GOOD[:2], "no graph"),
        (GOOD + b"\0" * 9, "corrupt"),
        (GOOD.replace(b"\n", b"\r\n"), "text mode"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><html></html>", "HTML"),
        (b"Entry not found", "plain text"),
        (b'{"hidden_size": 384}', "JSON"),
        (text("g (float[1] x) => (y) { y = Abs (x }").encode(), "line 2"),
        (zipped("m/data.pkl"), "torch.onnx.export"),
        (zipped("m.onnx"), "zip archive"),
        (pickle.dumps({"a": 1}), "pickle"),
        (gzip.compress(GOOD), "gunzip"),
        (struct.pack("<Q", 8) + b'{"w": 1}', "safetensors"),
        (b"\x0c\0\0\0TFL3", "TensorFlow Lite"),
        (b"\x0c\0\0\0ORTM", "ORT format"),
        (numpy_helper.from_array(np.ones(4, np.float32)).SerializeToString(), "single tensor"),
        (parse(GRAPH).graph.SerializeToString(), "bare graph"),
        (nested(40), "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_model_is_named(content, words):
    result = check(content)
    (found,) = result.diagnostics
    assert result.status == "unreadable"
    assert words in f"{found.message} {found.help}"


def test_nesting_that_protobuf_allows_is_followed():
    assert str(onnxdoctor.infer(nested(30)).values["y30"]) == "float32[1]"


def test_a_name_that_is_not_utf8_is_one_error():
    content = parse(GRAPH.replace("w", "QQ")).SerializeToString().replace(b"QQ", b"\xff\xfe")
    assert [(d.rule, d.location.value) for d in check(content).diagnostics] == [
        ("invalid-utf8", "\\xff\\xfe")
    ]


def with_weights(count):
    """Large tensors in every place and every storage."""
    raw = numpy_helper.from_array(np.arange(count, dtype=np.float32), "raw")
    typed = helper.make_tensor("typed", TensorProto.FLOAT, [count], [1.5] * count)
    varints = helper.make_tensor("varints", TensorProto.INT32, [count], [*range(count - 1), -1])
    branch = helper.make_graph(
        [helper.make_node("Constant", [], ["c"], value=raw)],
        "b",
        [],
        [helper.make_empty_tensor_value_info("c")],
    )
    model = parse(GRAPH)
    model.graph.initializer.extend([raw, typed, varints])
    model.graph.node.append(
        helper.make_node("If", ["x"], ["z"], then_branch=branch, else_branch=branch)
    )
    model.functions.append(
        helper.make_function("local", "F", [], ["c"], branch.node, model.opset_import)
    )
    return model.SerializeToString() + b"\xc0\x3e\x07"  # and a field of a later IR version


def test_large_tensors_stay_on_disk_and_come_back_byte_for_byte(save):
    content = with_weights(100_000)
    model = reader.read(save(content))
    assert model.proto.ByteSize() < 2000
    assert [tensors.held_entries(t, model) for t in model.proto.graph.initializer[1:]] == [
        {"raw_data": 400_000},
        {"float_data": 100_000},
        {"int32_data": 100_000},
    ]
    pieces = wire.restore(model.proto.SerializeToString(), model.origin.blob)
    assert b"".join(piece.read() for piece in pieces) == content


def test_memory_follows_the_graph_and_not_the_file(save):
    model = parse(GRAPH)
    check(model)  # so that imports are not counted
    model.graph.initializer.append(numpy_helper.from_array(np.zeros(8_000_000, np.float32), "big"))
    path = save(model)
    tracemalloc.start()
    try:
        assert check(path).ok
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@given(st.lists(st.tuples(st.integers(0, 899), st.integers(0, 255)), min_size=1, max_size=3))
def test_the_walk_never_changes_what_protobuf_would_read(edits):
    content = bytearray(with_weights(24))
    for position, byte in edits:
        content[position % len(content)] = byte
    blob = Extent.of(bytes(content))
    assert "internal-error" not in [d.rule for d in onnxdoctor.check(bytes(content)).diagnostics]
    try:
        expected, skeleton = onnx.ModelProto.FromString(blob.read()), wire.strip(blob, large=64)
    except (DecodeError, wire.WireError):  # the reader then leaves the whole to protobuf
        return
    restored = onnx.ModelProto.FromString(
        b"".join(piece.read() for piece in wire.restore(skeleton, blob))
    )
    assert restored.SerializeToString() == expected.SerializeToString()


@pytest.mark.parametrize(
    ("tensor", "words"),
    [
        (
            {"data_type": 1, "dims": [3], "raw_data": b"\0" * 24},
            "24 bytes in `raw_data`, but float32[3] takes 12",
        ),
        ({"data_type": 1, "dims": [3], "int64_data": [1, 2, 3]}, "belongs in `float_data`"),
        ({"data_type": 1, "dims": [3], "raw_data": b"\0" * 12, "float_data": [1, 2, 3]}, "at once"),
        ({"data_type": 1, "dims": [3]}, "no data"),
        ({"data_type": 1, "dims": [-3]}, "negative size"),
        ({"data_type": 99, "dims": [3]}, "does not exist"),
        ({"data_type": 22, "dims": [3], "raw_data": b"\0" * 3}, "int4[3] takes 2"),
    ],
)
def test_data_that_does_not_fit_its_tensor(tensor, words):
    model = parse(GRAPH)
    model.graph.initializer.append(TensorProto(name="odd", **tensor))
    (found,) = check(model).errors
    assert (found.rule, found.location.value) == ("tensor-data", "odd")
    assert words in found.message
