"""A 4-bit model is quantised anew within a size, and a folder is repaired as a whole."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxdoctor
from onnxdoctor import DoctorError
from onnxdoctor.repair.blockwise import planning
from onnxdoctor.repair.blockwise.quantiser import Scheme, quantise, stored_bytes
from tests.pipeline import folders
from tests.pipeline.folders import V, graph, write
from tests.support import needs_recent_oracle, session

pytestmark = pytest.mark.usefixtures("folder")
WIDTH = 256


def product(name, x, y, shape, scheme):
    settings = f"K = {shape[0]}, N = {shape[1]}, bits = {scheme.bits}, block_size = {scheme.block}"
    return f"{y} = com.microsoft.MatMulNBits <{settings}> ({x}, {name}_q, {name}_s"


def symmetric(weight):
    """As onnxruntime's quantiser does by default: blocks of 32, round a zero point of 8."""
    blocks = weight.T.reshape(weight.shape[1], -1, 32)
    scales = np.abs(blocks).max(-1, keepdims=True) / 7
    levels = (np.rint(blocks / scales) + 8).astype(np.uint8)
    return levels[..., ::2] | levels[..., 1::2] << 4, scales[..., 0]


def language_model(*, in_4_bits):
    """Its first layer counts for far more than its second. The head is tied to the embeddings."""
    random = np.random.default_rng(0)
    table = random.normal(0, 0.2, (V, WIDTH))
    matrices = {
        "a": random.normal(0, 0.1, (WIDTH, WIDTH)),
        "b": random.normal(0, 0.002, (WIDTH, WIDTH)),
    }
    stored, nodes = {"table": table}, []
    for name, x, y in (("a", "e", "p"), ("b", "h", "r"), ("head", "s", "logits")):
        weight = matrices.get(name, table.T)
        if in_4_bits:
            stored[f"{name}_q"], stored[f"{name}_s"] = symmetric(weight)
            nodes.append(product(name, x, y, weight.shape, Scheme(4, 32)) + ")")
        else:
            stored |= {name: weight} if name in matrices else {}
            nodes.append(
                f"{'head = Transpose (table)' * (name == 'head')} {y} = MatMul ({x}, {name})"
            )
    body = "e = Gather (table, input_ids) {} h = Tanh (p) {} s = Add (h, r) {}".format(*nodes)
    return graph(
        f"g (int64[batch,seq] input_ids) => (float[batch,seq,{V}] logits) {{ {body} }}", **stored
    )


@pytest.fixture
def export():
    random = np.random.default_rng(1)
    lines = (" ".join(random.choice(folders.WORDS[4:], 20)) for _ in range(9))
    files = {
        "model.onnx": language_model(in_4_bits=False),
        "model_q4.onnx": language_model(in_4_bits=True),
    }
    return write(folders.language_model("m"), files | {"../lines.txt": "\n".join(lines)})


def divergence(path):
    feeds = {"input_ids": np.arange(4, V)[None]}
    a, b = (session(str(model)).run(None, feeds)[0][0] for model in ("m/model.onnx", path))
    a, b = (x - np.log(np.exp(x).sum(-1, keepdims=True)) for x in (a, b))
    return (np.exp(a) * (a - b)).sum(-1).mean()


def bits_of(path):
    nodes = (node for node in onnx.load(path).graph.node if node.op_type == "MatMulNBits")
    return [next(a.i for a in node.attribute if a.name == "bits") for node in nodes]


@needs_recent_oracle
@pytest.mark.parametrize("scheme", [Scheme(4, 16), Scheme(4, 32), Scheme(4, 128), Scheme(8, 32)])
@pytest.mark.parametrize("rows", [96, 100])
def test_onnxruntime_reads_what_is_packed(scheme, rows):
    weight = np.random.default_rng(0).normal(0.3, 1, (rows, 5)).astype(np.float32)
    made = quantise(weight, scheme)
    levels, scales, zeros = made.packed()
    node = product("w", "x", "y", weight.shape, scheme) + ", w_z)"
    model = graph(
        f"g (float[n,{rows}] x) => (float[n,5] y) {{ {node} }}", w_q=levels, w_s=scales, w_z=zeros
    )
    (restored,) = session(model).run(None, {"x": np.eye(rows, dtype=np.float32)})
    np.testing.assert_allclose(restored, made.restored(), atol=1e-5)
    assert np.linalg.norm(restored - weight) < 2 * 2.0**-scheme.bits * np.linalg.norm(weight)
    assert stored_bytes(rows, 5, scheme, 4) == levels.nbytes + scales.nbytes + zeros.nbytes


def test_compensation_helps_on_inputs_that_it_has_not_seen():
    random = np.random.default_rng(0)
    weight, mixing = random.normal(size=(128, 40)), random.normal(size=(24, 128))
    seen, unseen = (random.normal(size=(2, 600, 24)) @ mixing).astype(np.float32)
    plain, compensated = (
        np.linalg.norm(unseen @ (quantise(weight, Scheme(4, 32), inputs).restored() - weight))
        for inputs in (None, seen)
    )
    assert compensated < 0.5 * plain


@needs_recent_oracle
@pytest.mark.parametrize(("room", "bits"), [(8_000, [4, 4]), (50_000, [8, 4]), (99_000, [8, 8])])
def test_the_room_goes_to_the_matrices_that_cost_most(doctor, export, room, bits):
    size = Path("m/model_q4.onnx").stat().st_size + room
    done = doctor(
        "repair",
        "m/model_q4.onnx",
        "--reference",
        "m/model.onnx",
        "--samples",
        "lines.txt",
        "--max-size",
        size,
        "-o",
        "out.onnx",
    )
    assert done.exit_code == 0, done.output
    assert Path("out.onnx").stat().st_size <= size
    assert bits_of("out.onnx")[:2] == bits
    assert divergence("out.onnx") < 0.5 * divergence("m/model_q4.onnx")


def test_a_size_that_cannot_be_reached_writes_nothing(export):
    result = onnxdoctor.repair("m", "out.onnx", variant="q4", samples="lines.txt", max_size="10k")
    assert ("is over --max-size" in result.errors[0].message, Path("out.onnx").exists()) == (
        True,
        False,
    )
    with pytest.raises(DoctorError, match="for a model with MatMulNBits"):
        onnxdoctor.repair("m/model.onnx", max_size="1M")


@needs_recent_oracle
@pytest.mark.slow
def test_a_gate_on_the_answers_decides_how_far_the_model_grows(export):
    start = divergence("m/model_q4.onnx")
    for name, share in (("loose", 0.7), ("strict", 0.01)):
        gate = {"kl_divergence": share * start}
        assert onnxdoctor.repair(
            "m", variant="q4", new_variant=name, samples="lines.txt", at_most=gate
        ).ok
        assert divergence(f"m/model_{name}.onnx") < 1.5 * share * start
    assert (bits_of("m/model_loose.onnx"), bits_of("m/model_strict.onnx")[0]) == ([4, 4, 4], 8)
    hopeless = onnxdoctor.repair(
        "m", variant="q4", new_variant="no", samples="lines.txt", at_most={"kl_divergence": -1}
    )
    assert (hopeless.ok, sorted(path.name for path in Path("m").glob("*no*"))) == (False, [])


def test_a_table_in_float16_makes_room(monkeypatch, export):
    monkeypatch.setattr(planning, "LEAST_TABLE", 100)
    size = Path("m/model_q4.onnx").stat().st_size
    assert onnxdoctor.repair("m", "out.onnx", variant="q4", samples="lines.txt", max_size=size).ok
    assert Path("out.onnx").stat().st_size <= size
    assert onnx.TensorProto.FLOAT16 in {
        t.data_type for t in onnx.load("out.onnx").graph.initializer
    }


def test_a_folder_becomes_a_new_one_that_works_by_itself(doctor):
    folders.translator("m", ["first", "later"], "onnx/")
    write(".", {"lines.txt": "c f\nb\nd a", "m/model.safetensors": "large", "m/old/x.json": "{}"})
    options = ["m", "--samples", "lines.txt", "--max-new-tokens", 3, "--precision", "float16"]
    done = doctor("repair", *options, "--at-least", "same_answers=1", "-o", "new")
    assert done.exit_code == 0, done.output
    old, new = (
        {str(p.relative_to(root)) for p in Path(root).rglob("*.*")} for root in ("m", "new")
    )
    assert old - new == {"model.safetensors", "old/x.json"}
    ours, theirs = (
        onnxdoctor.run(root, text="c f", no_probes=True).answers[0].text for root in ("m", "new")
    )
    assert ours == theirs
    assert doctor("repair", *options, "--new-variant", "fp16").exit_code == 0
    assert len([*Path("m/onnx").glob("*_fp16.onnx")]) == 3
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for again in (
        ["-o", "new"],
        ["-o", "lines.txt"],
        ["--new-variant", "fp16"],
        ["-o", "m/onnx/encoder_model.onnx"],
    ):
        assert doctor("repair", *options, *again).exit_code == 2
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
